"""A project's configuration. The defaults are here; `schemas/` describes and checks each key."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from crawler.ladder.tiers import Tier
from crawler.records.guards import Guards
from crawler.records.matches import Match
from crawler.records.specs import Concept, FieldSpec
from crawler.records.typed_in import TypedField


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
    proxy: str | None = field(default=None, repr=False)  # the environment's may hold a password
    verify_certificates: bool = True


@dataclass(frozen=True)
class Auth:
    """Names of environment variables, never the secrets themselves."""

    user_env: str | None = None
    password_env: str | None = None
    headers_env: Mapping[str, str] = field(default_factory=dict)
    origin: str | None = None


@dataclass(frozen=True)
class Audit:
    rules: str = "google"
    strict_parse: bool = False
    default_status: str = "TODO"
    fail_on: str | None = None
    render_sample: int = 0
    merchant_checks: bool | None = None
    price_parity_sample: bool | int = False
    cross_validate_dfs: bool = False

    @property
    def parity_pages(self) -> int:
        return 10 if self.price_parity_sample is True else int(self.price_parity_sample)


@dataclass(frozen=True)
class DataForSeo:
    budget_credits_per_day: float = 500
    credits_per_url: float = 3
    base_url: str = "https://api.dataforseo.com"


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


@dataclass(frozen=True, kw_only=True)
class Feed(Mirror):
    portal: str
    dataset: str
    key: str
    where: str | None = None
    select: str | None = None
    date_field: str | None = None
    window_days: float | None = None
    timezone: str | None = None
    page_size: int = 1_000
    token_env: str | None = None
    time_box_seconds: float = 300
    min_refresh_minutes: float = 0
    patience: int = 5
    min_row_share: float = 0.5
    shrink_floor: int = 50
    max_keyless_share: float = 0.1


@dataclass(frozen=True, kw_only=True)
class TypedIn(Mirror):
    id: str = "id"
    fields: Mapping[str, TypedField] = field(default_factory=dict)


@dataclass(frozen=True)
class RecordsRequest:
    source: str
    to: tuple[str, ...]
    every_days: float = 7
    fields: tuple[str, ...] = ()
    subject: str = "Records request"
    text: str = "Please send copies of the public records that you hold on the entries below."


@dataclass(frozen=True)
class Notify:
    to: tuple[str, ...] = ()
    requests: Mapping[str, RecordsRequest] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Sweep(Mirror):
    search_url: str
    item: FieldSpec
    id: FieldSpec
    terms: str | tuple[str, ...] = "a-z"  # any other text names a file
    next_page: FieldSpec | None = None
    first_page: int = 1
    max_pages: int = 200
    no_results: FieldSpec | None = None
    list_fields: Mapping[str, FieldSpec] = field(default_factory=dict)
    detail_url: FieldSpec | None = None
    fields: Mapping[str, FieldSpec] = field(default_factory=dict)
    name_field: str = "name"
    details: str = "all"
    photo: FieldSpec | None = None
    photo_side: int = 1024
    photo_refresh_days: float = 7
    budget_minutes: float = 22
    guards: Guards = field(default_factory=Guards)


@dataclass(frozen=True)
class FrogServer:
    url: str = "http://127.0.0.1:11435/mcp"
    allowed_directory: str | None = None
    timeout: float = 30
    max_wait_seconds: float = 600
    poll_seconds: float = 2
    busy_retries: int = 3


@dataclass(frozen=True)
class ScreamingFrog:
    mcp: FrogServer = field(default_factory=FrogServer)


@dataclass(frozen=True)
class Schedule:
    cron: str
    command: str
    timezone: str = "UTC"
    args: Mapping[str, str | float | bool] | tuple[str, ...] = ()
    name: str | None = None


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
    workers: int | None = None
    cache: str = "off"
    cache_ttl: float = 86_400
    inbox_compression: str = "none"
    politeness: Politeness = field(default_factory=Politeness)
    ladder: Ladder = field(default_factory=Ladder)
    auth: tuple[Auth, ...] | None = None
    audit: Audit = field(default_factory=Audit)
    dataforseo: DataForSeo = field(default_factory=DataForSeo)
    site: Site = field(default_factory=Site)
    concepts: Mapping[str, Concept] = field(default_factory=dict)
    sweeps: Mapping[str, Sweep] = field(default_factory=dict)
    feeds: Mapping[str, Feed] = field(default_factory=dict)
    typed_in: Mapping[str, TypedIn] = field(default_factory=dict)
    matches: Mapping[str, Match] = field(default_factory=dict)
    deny_hosts: tuple[str, ...] = ()
    stale_after_hours: Mapping[str, float] = field(default_factory=dict)
    notify: Notify = field(default_factory=Notify)
    schedules: tuple[Schedule, ...] = ()
    sf: ScreamingFrog = field(default_factory=ScreamingFrog)

    @property
    def mirrors(self) -> Mapping[str, Mirror]:
        """Every source that has a snapshot."""
        return {**self.typed_in, **self.sweeps, **self.feeds}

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
    join: bool = False
    source: str | None = None
    dry_run: bool = False
    accept_shrink: bool = False
    sf: str | None = None
    sf_live: bool = False
    fetch: bool = False
