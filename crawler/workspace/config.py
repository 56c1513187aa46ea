"""A project's configuration. The defaults are here; `schemas/` describes and checks each key."""

from dataclasses import dataclass, field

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
    rules: str = "baseline"
    strict_parse: bool = False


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
    politeness: Politeness = field(default_factory=Politeness)
    ladder: Ladder = field(default_factory=Ladder)
    audit: Audit = field(default_factory=Audit)


@dataclass(frozen=True)
class RunOptions:
    """Spider arguments that make sense for one run only, and so have no place in the file."""

    urls_file: str | None = None
    with_content: bool = False
