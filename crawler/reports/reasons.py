"""Why a page was not seen, in words. Machine outputs keep the codes."""

import re

from crawler.ladder.tiers import Reason, Tier
from crawler.wording import counted

_ATTEMPT = re.compile(rf"({'|'.join(Tier)})=(\w+)")
_WORDS: dict[str, str] = {
    Reason.CHALLENGE: "a bot challenge stood in the way",
    Reason.JS_SHELL: "the page is empty without JavaScript",
    Reason.MISSING_CONTENT: "the page lacks the content (an outage notice, a waiting room, a "
    "consent wall or a sign-in form stands in its place, or a required element is missing)",
    Reason.EMPTY_BODY: "the answer was empty",
    Reason.TIMEOUT: "the server did not answer in time",
    Reason.DNS_ERROR: "the host's name was not found",
    Reason.CONNECTION_ERROR: "the connection failed",
    Reason.TLS_ERROR: "the secure connection failed",
    Reason.TOO_LARGE: "the page is too large",
    Reason.TOO_MANY_REDIRECTS: "it redirects too often",
    Reason.ROBOTS_DISALLOWED: "robots.txt closes it to crawlers",
    Reason.ROBOTS_UNREACHABLE: "robots.txt could not be read",
    Reason.REFUSED_ADDRESS: "its address is private or denied",
    Reason.ACTION_LINK: "it leads to a URL that would act, as by deleting or signing out",
    Reason.INVALID_URL: "it is not a valid URL",
    Reason.BROWSER_UNAVAILABLE: "no browser could be started",
    Reason.BROWSER_ERROR: "the browser failed",
    Reason.CRASHED: "fetching it crashed the crawler",
    "http_401": "the server asks for a sign-in",
    "http_403": "the server refused it",
    "http_404": "the page was not found",
    "http_410": "the page is gone",
    "http_429": "the server asked for fewer requests",
}


def in_words(note: str) -> str:
    """Put a note such as `get=http_403; fetch=challenge` in words. Return any other as it is."""
    attempts = [_ATTEMPT.fullmatch(part) for part in note.split("; ")]
    if not all(attempts):
        return note
    first_tier: dict[str, str] = {}
    for tier, reason in (attempt.groups() for attempt in attempts if attempt):
        first_tier.setdefault(reason, tier)
    return "; ".join(
        _words(reason) if tier == Tier.GET else f"in a browser, {_words(reason)}"
        for reason, tier in first_tier.items()
    )


def is_closed_by_robots(note: str | None) -> bool:
    return (note or "").endswith(f"={Reason.ROBOTS_DISALLOWED}")


def dropped_routes(count: int) -> str:
    """Return the notice that so many hash routes were not audited."""
    return (
        f"Dropped the fragment of {counted(count, 'URL')} with a hash route (#/ or #!), so those "
        "views were not audited. Google does not index such routes: give each a path of its own."
    )


def explained(reason: str) -> str:
    """Return the reason in words, with the code by which to find it in the staging table."""
    return f"{_meaning(reason)} ({reason})"


def _words(reason: str) -> str:
    return _meaning(reason) + (f" (HTTP {reason[5:]})" if reason.startswith("http_") else "")


def _meaning(reason: str) -> str:
    if reason.startswith("http_"):
        return _WORDS.get(reason, "the server answered with an error")
    return _WORDS.get(reason, reason.replace("_", " "))
