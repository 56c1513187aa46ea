"""A project's configuration. The defaults are here; `schemas/` describes and checks each key."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from crawler.records.specs import Concept
from crawler.tiers import Tier


@dataclass(frozen=True)
class Politeness:
    delay: float = 0.25
    concurrency: int = 4
    autothrottle: bool = True


@dataclass(frozen=True)
class Requirement:
    css: str
    match: str = ""


@dataclass(frozen=True)
class Ladder:
    max_tier: Tier = Tier.STEALTHY_FETCH
    require: tuple[Requirement, ...] = ()
    timeout: float = 30
    retries: int = 2
    challenge_wait: float = 15
    proxy: str | None = None
    verify_certificates: bool = True


@dataclass(frozen=True)
class Audit:
    rules: str = "google"
    strict_parse: bool = False
    fail_on: str | None = None
    render_sample: int = 0
    merchant_checks: bool | None = None
    price_parity_sample: bool | int = False

    @property
    def parity_pages(self) -> int:
        return 10 if self.price_parity_sample is True else int(self.price_parity_sample)


@dataclass(frozen=True)
class Site:
    start_urls: tuple[str, ...] = ()
    sitemaps: tuple[str, ...] = ()
    traverse: tuple[str, ...] = ()
    target: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    max_pages: int = 10_000
    max_depth: int = 20
    min_urls: int = 0
    max_age_days: float = 30


@dataclass(frozen=True, kw_only=True)
class Mirror:
    """What sweeps and feeds have in common."""

    on_refusal: str = "warn"
    changelog_events: int = 500
    keep_days: float = 30
    links: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Config:
    project_id: str
    domain: str
    contact_email: str
    profiles: tuple[str, ...] = ()
    currency: str | None = None
    urls: tuple[str, ...] = ()
    max_urls: int = 50
    scenario: str = "generic"
    approval: str = "auto"
    cache: str = "off"
    cache_ttl: float = 86_400
    politeness: Politeness = field(default_factory=Politeness)
    ladder: Ladder = field(default_factory=Ladder)
    audit: Audit = field(default_factory=Audit)
    site: Site = field(default_factory=Site)
    concepts: Mapping[str, Concept] = field(default_factory=dict)

    @property
    def checks_merchant(self) -> bool:
        said = self.audit.merchant_checks
        return "e-commerce" in self.profiles if said is None else said


@dataclass(frozen=True)
class RunOptions:
    """Spider arguments that make sense for one run only, and so have no place in the file."""

    urls_file: str | None = None
    with_content: bool = False
    sheet: str = "update"
    full: bool = False
    source: str | None = None
    dry_run: bool = False
    accept_shrink: bool = False
