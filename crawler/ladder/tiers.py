"""The ladder's vocabulary: its tiers, and why an attempt on one fails."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Tier(StrEnum):
    """The means of fetching, cheapest first."""

    GET = "get"
    FETCH = "fetch"
    STEALTHY_FETCH = "stealthy_fetch"

    def is_above(self, other: "Tier") -> bool:
        return list(Tier).index(self) > list(Tier).index(other)


class Reason(StrEnum):
    """Why a tier failed, where an HTTP status (`http_reason`) does not say it."""

    CHALLENGE = "challenge"
    JS_SHELL = "js_shell"
    MISSING_CONTENT = "missing_content"
    EMPTY_BODY = "empty_body"
    TIMEOUT = "timeout"
    DNS_ERROR = "dns_error"
    CONNECTION_ERROR = "connection_error"
    TLS_ERROR = "tls_error"
    TOO_LARGE = "too_large"
    TOO_MANY_REDIRECTS = "too_many_redirects"
    ROBOTS_DISALLOWED = "robots_disallowed"
    ROBOTS_UNREACHABLE = "robots_unreachable"
    REFUSED_ADDRESS = "refused_address"
    ACTION_LINK = "action_link"  # nobody listed it, and a request for it would change something
    INVALID_URL = "invalid_url"
    BROWSER_UNAVAILABLE = "browser_unavailable"
    BROWSER_ERROR = "browser_error"
    CRASHED = "crashed"  # the process died, again and again, while fetching it


NOT_ASKED = (Reason.ROBOTS_DISALLOWED, Reason.ACTION_LINK)  # we chose not to make the request


def http_reason(status: int) -> str:
    return f"http_{status}"


@dataclass(frozen=True, slots=True)
class Attempt:
    """A tier that was tried and failed."""

    tier: Tier
    reason: str


def describe(attempts: Iterable[Attempt]) -> str:
    """Return the attempts as text, such as `get=http_403; fetch=challenge`."""
    return "; ".join(f"{attempt.tier}={attempt.reason}" for attempt in attempts)
