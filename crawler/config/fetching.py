"""The configuration of what is fetched, how, and how fast."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

from crawler import limits
from crawler.config_keys import (
    CENTURY,
    Address,
    Amount,
    Count,
    Css,
    OneOrMore,
    Positive,
    Regex,
    about,
)
from crawler.ladder.tiers import Tier

_Places = tuple[Annotated[str, about(format="url-or-path")], ...]
_Patterns = tuple[Regex, ...]


@dataclass(frozen=True)
class Politeness:
    """The pace, for each host."""

    delay: Annotated[
        Amount, about("Seconds between requests. A longer Crawl-delay in robots.txt prevails.")
    ] = 0.25
    concurrency: Annotated[OneOrMore, about("Requests at once.")] = 4
    autothrottle: Annotated[bool, about("Slow down when the host does.")] = True
    outage_wait: Annotated[
        Amount, about("Seconds to wait for a host that fails midway, before the run pauses.")
    ] = 120


@dataclass(frozen=True)
class Requirement:
    """A page that lacks the element goes up a tier."""

    css: Annotated[Css, about("A CSS selector for what must be there.")]
    match: Annotated[Regex, about("A regular expression for the URLs it applies to.")] = ""


@dataclass(frozen=True)
class Ladder:
    """How pages are fetched."""

    max_tier: Annotated[Tier, about("The last tier to try.", enum=[t.value for t in Tier])] = (
        Tier.STEALTHY_FETCH
    )
    require: Annotated[
        tuple[Requirement, ...], about("What pages must contain to count as fetched.")
    ] = ()
    timeout: Annotated[Positive, about("Seconds that one attempt may take.")] = 30
    retries: Annotated[
        Count, about("Further tries on the same tier after a 429, a 5xx or a dropped connection.")
    ] = 2
    challenge_wait: Annotated[
        Amount, about("Seconds that the stealth tier waits for an interstitial to clear.")
    ] = 15
    proxy: Annotated[
        Address | None,
        about("An HTTP proxy for every tier. One that needs a password goes in TIERCRAWL_PROXY."),
        about(nullable=True),
    ] = field(default=None, repr=False)  # the environment's may hold a password
    verify_certificates: Annotated[
        bool, about("Refuse a site whose TLS certificate is not valid.")
    ] = True
    min_tier: Annotated[
        Tier,
        about("The first tier to try. `fetch` audits every page as rendered."),
        about(enum=[t.value for t in Tier]),
    ] = Tier.GET
    render_wait: Annotated[
        Annotated[Amount, about(maximum=limits.RENDER_WAIT_SECONDS)] | None,
        about(
            "Seconds that a browser leaves a page's scripts to run, at least. "
            "By default, until they go quiet, and 5 for `render_sample`.",
            nullable=True,
        ),
    ] = None
    user_agent: Annotated[
        Annotated[str, about(format="user-agent")] | None,
        about(
            "`googlebot-mobile`, `googlebot-desktop` or a whole user agent, for every tier and "
            "for robots.txt. It is for your own sites.",
            nullable=True,
        ),
    ] = None

    @property
    def fetched_as(self) -> str:
        """Return a key for the settings that can change a page though the site did not."""
        wait = self.render_wait if self.render_wait is None else float(self.render_wait)
        chosen = (self.min_tier.value, wait, self.user_agent)
        return "" if chosen == (Tier.GET, None, None) else "|".join(map(str, chosen))


_ORDER = {
    "description": f"The order of the tiers is fixed as {', '.join(Tier)}; "
    "use min_tier and max_tier to cut it short.",
    "const": [tier.value for tier in Tier],
}
LADDER_RULES = about(properties={"order": _ORDER})

Variable = Annotated[str, about(pattern="^[A-Z_][A-Z0-9_]*$")]
HOLDS = "The name, in capitals, of the variable that holds"
_Header = Annotated[
    str,
    about("A header's name has letters, digits, hyphens and underscores."),
    about(pattern="^[A-Za-z0-9_-]+$"),
]


@dataclass(frozen=True)
class Auth:
    """A sign-in has user_env and password_env, or headers_env, or all three."""

    user_env: Annotated[Variable | None, about(f"{HOLDS} the Basic auth user.", nullable=True)] = (
        None
    )
    password_env: Annotated[
        Variable | None, about(f"{HOLDS} the Basic auth password.", nullable=True)
    ] = None
    headers_env: Annotated[
        Mapping[_Header, Annotated[Variable, about(f"{HOLDS} the header's value.")]],
        about("Header names, each with the variable that holds its whole value."),
    ] = field(default_factory=dict)
    origin: Annotated[
        Address | None,
        about(
            "The one scheme, host and port that gets these secrets, such as https://shop.example. "
            "By default, domain.",
            nullable=True,
        ),
    ] = None


AUTH_RULES = about(dependentRequired={"user_env": ["password_env"], "password_env": ["user_env"]})


@dataclass(frozen=True)
class Site:
    """What `site` crawls."""

    start_urls: Annotated[
        _Places, about("Where links are followed from, as URLs or paths. Empty means `domain`.")
    ] = ()
    sitemaps: Annotated[
        _Places, about("URLs or paths. Empty means those in robots.txt, else /sitemap.xml.")
    ] = ()
    traverse: Annotated[
        _Patterns,
        about("Regular expressions for the pages whose links are followed. Empty means all."),
    ] = ()
    target: Annotated[
        _Patterns, about("Regular expressions for the pages to audit and extract. Empty means all.")
    ] = ()
    exclude: Annotated[_Patterns, about("Regular expressions for the pages never to fetch.")] = ()
    max_pages: Annotated[
        OneOrMore, about("The most pages to crawl. Noindex and folded pages do not count.")
    ] = 10_000
    max_depth: Annotated[Count, about("Links followed from a start URL or a sitemap entry.")] = 20
    min_urls: Annotated[Count, about("Halt if discovery finds fewer URLs.")] = 0
    max_age_days: Annotated[
        Amount, about("Fetch a page again after this long, whatever its lastmod says."), CENTURY
    ] = 7
    template_sample: Annotated[
        Count,
        about(
            "Fetch at least this many unchanged pages of each template anyway, and enough for "
            "all to have their turn within max_age_days. 0 turns it off."
        ),
    ] = 5
