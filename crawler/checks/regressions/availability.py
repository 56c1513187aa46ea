"""A page that worked answers with an error, or no longer answers."""

from collections.abc import Iterator
from typing import NamedTuple

from crawler.checks.model import Finding
from crawler.checks.observation import AUDITED, NO_ANSWER, Observation, PageStatus
from crawler.checks.regressions import Loss, loss_rule

UNAVAILABLE = loss_rule(
    "unavailable",
    "became_unavailable",
    "The page now answers with an error, or not at all",
    "Find the cause in the server's log and serve the page again",
    row_type="(server)",
    cost="Google crawls the site more slowly, and drops pages that keep failing.",
)


class Availability(NamedTuple):
    indexed: bool  # Google could index it when it last answered
    error: int | None  # its HTTP status, if it is down


def _read(page: Observation) -> Availability | None:
    if page.status in (PageStatus.UNSEEN, PageStatus.TYPED):
        return None
    indexed = page.status in AUDITED and page.indexable is not False
    return Availability(indexed, page.http_status if page.is_down else None)


def _lost(before: Availability, now: Availability) -> Iterator[Finding]:
    if before.indexed and before.error is None and now.error is not None:
        value = "No page was served" if now.error == NO_ANSWER else f"HTTP {now.error}"
        yield UNAVAILABLE.finding(None, "status", value=value)


LOSS = Loss(
    [UNAVAILABLE],
    _read,
    _lost,
    deindexes=lambda page: True,
    phrases={UNAVAILABLE: "began to answer with an error, or not at all"},
)
