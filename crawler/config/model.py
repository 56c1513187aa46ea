"""A project's configuration. Each key is declared once, as crawler/config_keys.py describes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

from crawler.config.auditing import Audit
from crawler.config.fetching import (
    AUTH_RULES,
    HOLDS,
    LADDER_RULES,
    Auth,
    Ladder,
    Politeness,
    Site,
    Variable,
)
from crawler.config.sources import FEED_RULES, TYPED_IN_RULES, Feed, Mirror, Sweep, TypedIn
from crawler.config_keys import (
    LETTERS,
    SHARED,
    Address,
    Amount,
    Count,
    Email,
    Name,
    Number,
    OneOrMore,
    Positive,
    Text,
    Texts,
    Timezone,
    about,
)
from crawler.heartbeat import PING_VARIABLE
from crawler.records.matches import MATCH_RULES, Match
from crawler.records.specs import Concept

URLS_VARIABLE = "TIERCRAWL_NOTIFY_URLS"

_ConceptName = Annotated[
    str, about(f"A concept's name is {LETTERS}", pattern="^[a-z][a-z0-9_-]{0,63}$")
]
_SourceName = Annotated[
    str, about(f"A name is {LETTERS}", pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$(?!\n)")
]
_Host = Annotated[str, about("One host, such as maps.example.", pattern=r"^[^\s,]+$")]


@dataclass(frozen=True)
class DataForSeo:
    """The paid cross-check. Other tools may keep keys of their own here."""

    budget_credits_per_day: Annotated[
        Amount, about("The most credits that the project may spend in any 24 hours.")
    ] = 500
    credits_per_url: Annotated[
        Positive, about("The credits that checking one page counts for.")
    ] = 3
    base_url: Annotated[Address, about("The address of the API.")] = "https://api.dataforseo.com"


@dataclass(frozen=True)
class SearchConsole:
    """How `tiercrawl search-console` uses Google's API."""

    property: Annotated[
        Text | None,
        about(
            "The property, such as `sc-domain:shop.example` or `https://shop.example/`. "
            "By default, the narrowest of the account's that has `domain`.",
            nullable=True,
        ),
    ] = None
    inspections_per_day: Annotated[
        Count,
        about("The most URLs to inspect in any 24 hours. Other tools share Google's 2,000."),
        about(maximum=2000),
    ] = 2000
    base_url: Annotated[Address, about("The address of the API.")] = (
        "https://searchconsole.googleapis.com"
    )


@dataclass(frozen=True)
class RecordsRequest:
    source: Annotated[str, about("The source whose records are listed.")]
    to: Annotated[tuple[Email, ...], about("Who gets the request.", minItems=1)]
    every_days: Annotated[Positive, about("The least time between two requests.", maximum=3650)] = 7
    fields: Annotated[Texts, about("The fields to list beside each id.")] = ()
    subject: Annotated[Text, about("The subject line.")] = "Records request"
    text: Annotated[str, about("What you ask for.")] = (
        "Please send copies of the public records that you hold on the entries below."
    )


@dataclass(frozen=True)
class Notify:
    """What `tiercrawl notify` sends, and where runs ping."""

    to: Annotated[
        tuple[Email, ...], about("Who gets alerts by mail. By default, contact_email.")
    ] = ()
    urls_env: Annotated[Variable, about(f"{HOLDS} the chat and webhook addresses.")] = URLS_VARIABLE
    ping_env: Annotated[Variable, about(f"{HOLDS} the heartbeat address.")] = PING_VARIABLE
    requests: Annotated[
        Mapping[Name, RecordsRequest],
        about("By name: periodic requests that list a source's recent records."),
    ] = field(default_factory=dict)


@dataclass(frozen=True)
class McpServer:
    """Its MCP server, for `audit --sf-live`."""

    url: Annotated[Address, about("The server's Streamable HTTP address.")] = (
        "http://127.0.0.1:11435/mcp"
    )
    allowed_directory: Annotated[
        str | None, about("The folder in which the server may write.", nullable=True)
    ] = None
    timeout: Annotated[Positive, about("Seconds to wait for one answer.")] = 30
    max_wait_seconds: Annotated[
        Positive, about("Seconds for everything, loading and exporting included.")
    ] = 600
    poll_seconds: Annotated[Positive, about("Seconds between two questions about progress.")] = 2
    busy_retries: Annotated[Count, about("Further tries of a call that is refused as busy.")] = 3


@dataclass(frozen=True)
class ScreamingFrog:
    """Screaming Frog. Other tools may keep keys here too."""

    mcp: Annotated[McpServer, SHARED] = field(default_factory=McpServer)


@dataclass(frozen=True)
class Schedule:
    cron: Annotated[
        str,
        about(
            "Minute, hour, day, month and weekday, such as `0 9 * * 3`, or `@daily`.", format="cron"
        ),
    ]
    command: Annotated[
        str,
        about(
            "What follows `tiercrawl`, without the project: "
            "`crawl SPIDER`, `audit`, `compare`, `export`, `notify`, `prune`, `report`, "
            "`search-console` or `status`."
        ),
    ]
    timezone: Annotated[Timezone, about("The zone whose clock `cron` reads.")] = "UTC"
    args: Annotated[
        Mapping[str, str | Number | bool] | Texts,
        about("A block of arguments by name, or a list of command-line words."),
    ] = ()
    name: Annotated[
        Text | None,
        about("Shown in the log. A named schedule keeps its history when it is edited."),
    ] = None


@dataclass(frozen=True)
class Config:
    """A project's configuration."""

    project_id: Annotated[Text, about("The project's name in events.")]
    domain: Annotated[Address, about("The site's address, such as https://shop.example.")]
    contact_email: Annotated[
        Email,
        about(
            "Sent with every request, so that a site's owner can reach you. "
            "Set it here or in TIERCRAWL_CONTACT_EMAIL."
        ),
    ]
    profiles: Annotated[
        Texts, about("What kind of site this is. `e-commerce` turns the merchant checks on.")
    ] = ()
    currency: Annotated[
        str | None,
        about("The shop's currency as a three-letter ISO 4217 code, such as EUR."),
        about(pattern="^[A-Z]{3}$", nullable=True),
    ] = None
    urls: Annotated[Texts, about("The pages that `scrapling` fetches.")] = ()
    watch: Annotated[Texts, about("URLs or paths that every `site` crawl fetches.")] = ()
    max_urls: Annotated[OneOrMore, about("A longer list is refused, never cut.")] = 50
    scenario: Annotated[Name, about(f"A label for the staging rows: {LETTERS}")] = "generic"
    approval: Annotated[
        str,
        about(
            "`auto` writes the sheet, `report-only` leaves the workbook alone, "
            "`manual` waits for `tiercrawl approve`.",
            enum=["auto", "report-only", "manual"],
        ),
    ] = "auto"
    workers: Annotated[
        OneOrMore | None,
        about(
            "Processes that share a crawl or an audit on this machine. "
            "Without it, a second starts only when one core cannot keep up."
        ),
        about(maximum=64, nullable=True),
    ] = None
    cache: Annotated[
        str,
        about("Use stored pages instead of fetching. `read-only` adds none to the cache."),
        about(enum=["off", "read-write", "read-only"]),
    ] = "off"
    cache_ttl: Annotated[
        Amount, about("Seconds for which a cached response is used.", maximum=1e9)
    ] = 86_400
    retention_days: Annotated[
        Amount | None,
        about("After each run, prune what is superseded and older than this.", maximum=36_500),
    ] = None
    inbox_compression: Annotated[
        str,
        about("`zstd` compresses inbox parts at once. That saves less than waiting three days."),
        about(enum=["none", "zstd"]),
    ] = "none"
    staging_of: Annotated[
        Address | None,
        about("The address of the production site, if `domain` is a staging copy of it."),
    ] = None
    product_feed: Annotated[
        Text | None,
        about("The Merchant Center feed that `merchant` checks: a file or a URL.", nullable=True),
    ] = None
    politeness: Politeness = field(default_factory=Politeness)
    ladder: Annotated[Ladder, LADDER_RULES] = field(default_factory=Ladder)
    auth: Annotated[
        tuple[Annotated[Auth, AUTH_RULES], ...] | None,
        about(
            "A list of sign-ins, each naming the environment variables that hold its secrets. "
            "Without it, TIERCRAWL_HTTP_USER and TIERCRAWL_HTTP_PASSWORD answer a Basic challenge.",
            nullable=True,
        ),
    ] = None
    audit: Audit = field(default_factory=Audit)
    dataforseo: Annotated[DataForSeo, SHARED] = field(default_factory=DataForSeo)
    search_console: SearchConsole = field(default_factory=SearchConsole)
    site: Site = field(default_factory=Site)
    concepts: Annotated[
        Mapping[_ConceptName, Concept], about("The kinds of page that become records, by name.")
    ] = field(default_factory=dict)
    on_refusal: Annotated[
        str,
        about("`fail` exits with 3 when a changed layout keeps the concepts' old records."),
        about(enum=["warn", "fail"]),
    ] = "warn"
    sweeps: Annotated[
        Mapping[_SourceName, Sweep], about("Searchable rosters to mirror, by source name.")
    ] = field(default_factory=dict)
    feeds: Annotated[
        Mapping[_SourceName, Annotated[Feed, FEED_RULES]],
        about("Socrata datasets to mirror, by source name."),
    ] = field(default_factory=dict)
    typed_in: Annotated[
        Mapping[Name, Annotated[TypedIn, TYPED_IN_RULES]],
        about("By source: the records that `tiercrawl ingest` takes."),
    ] = field(default_factory=dict)
    matches: Annotated[
        Mapping[Name, Annotated[Match, MATCH_RULES]],
        about("By name: rows of a feed that may concern a source's records."),
    ] = field(default_factory=dict)
    deny_hosts: Annotated[
        tuple[_Host, ...], about("Hosts, with their subdomains, that no tier ever contacts.")
    ] = ()
    stale_after_hours: Annotated[
        Mapping[Name, Annotated[Positive | None, about(nullable=True)]],
        about(
            "For each source, the hours without a successful run before it is stale, or null for "
            "never. By default, its schedule or its past rhythm decides."
        ),
    ] = field(default_factory=dict)
    notify: Notify = field(default_factory=Notify)
    schedules: Annotated[
        tuple[Schedule, ...], about("What `tiercrawl schedule` runs, and when.")
    ] = ()
    sf: Annotated[ScreamingFrog, SHARED] = field(default_factory=ScreamingFrog)

    @property
    def mirrors(self) -> Mapping[str, Mirror]:
        """Return every source that has a snapshot."""
        return {**self.typed_in, **self.sweeps, **self.feeds}

    @property
    def checks_merchant(self) -> bool:
        chosen = self.audit.merchant_checks
        return "e-commerce" in self.profiles if chosen is None else chosen


FILE_RULES = about(
    additionalProperties=True,
    properties={"$schema": {"description": "Lets an editor check this file.", "type": "string"}},
)


@dataclass(frozen=True)
class RunOptions:
    """Spider arguments that have no key in the file."""

    urls_file: Annotated[str | None, about("A text, CSV or xlsx file of URLs.")] = None
    issue: Annotated[
        str | None,
        about("Recheck the pages of this issue or incident, and say whether it is gone."),
    ] = None
    with_content: Annotated[bool, about("Put each page's body in its feed item.")] = False
    sheet: Annotated[
        str, about("`replace` forgets the pages of earlier runs.", enum=["update", "replace"])
    ] = "update"
    full: Annotated[bool, about("Fetch every page, changed or not.")] = False
    join: Annotated[
        bool, about("Work on the run in progress, with its arguments, instead of starting one.")
    ] = False
    source: Annotated[str | None, about("One sweep or feed, instead of all.")] = None
    dry_run: Annotated[
        bool, about("Fetch, judge and print what would change, and change nothing.")
    ] = False
    accept_shrink: Annotated[bool, about("Let a snapshot shrink past its guard, this once.")] = (
        False
    )
    sf: Annotated[str | None, about("The Screaming Frog export to audit, or `newest`.")] = None
    sf_live: Annotated[bool, about("Ask a running Screaming Frog first.")] = False
    fetch: Annotated[bool, about("Also crawl the export's URLs.")] = False
    accept_change: Annotated[
        bool, about("Publish although most pages or records changed, this once.")
    ] = False
    reports: Annotated[
        bool, about("`false` skips the four audit reports, which cover every page.")
    ] = True
    junit: Annotated[str | None, about("Write the run's findings here as JUnit XML.")] = None
