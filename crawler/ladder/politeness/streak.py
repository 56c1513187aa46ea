"""When a host's failures are an outage, and how long to wait for its end."""

from collections.abc import Iterator
from dataclasses import dataclass

from crawler.ladder.tiers import Reason, http_reason

FAILURES = 20  # requests in a row, on any tier
SLOW_FAILURES, SLOW_SECONDS = 5, 60  # timeouts and pauses would make twenty take too long
FEW_URLS = 50  # trying so few costs the site little, and gives each its own reason
_FIRST_GAP = 5.0

_OF_THE_HOST = {
    *map(http_reason, (401, 403, 408, 429)),
    *(Reason.CHALLENGE, Reason.MISSING_CONTENT, Reason.TIMEOUT, Reason.ROBOTS_UNREACHABLE),
    *(Reason.DNS_ERROR, Reason.CONNECTION_ERROR, Reason.TLS_ERROR),
}


def may_be_outage(reason: str) -> bool:
    """Whether a host that is down, or refuses us, would fail every page in this way."""
    return reason in _OF_THE_HOST or reason.startswith("http_5")


@dataclass
class Streak:
    """A host's failures since it last served a page."""

    began: float
    failures: int = 0
    reason: str = ""
    not_before: float = 0.0  # from Retry-After

    def add(self, reason: str, at: float, retry_after: float = 0) -> None:
        self.failures += 1
        self.reason = reason
        self.not_before = max(self.not_before, at + retry_after)

    def is_outage(self, at: float) -> bool:
        slow = self.failures >= SLOW_FAILURES and at - self.began >= SLOW_SECONDS
        return slow or self.failures >= FAILURES


def probe_times(patience: float) -> Iterator[float]:
    """Seconds into an outage: at once, at doubling distances, and when patience ends."""
    at = 0.0
    while at < patience:
        yield at
        at = 2 * at + _FIRST_GAP
    yield patience
