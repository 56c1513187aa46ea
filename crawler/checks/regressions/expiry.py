"""The `unavailable_after` of a page that Google could index has passed."""

from collections.abc import Iterator
from typing import NamedTuple

from crawler.checks.model import Finding
from crawler.checks.observation import AUDITED, READ, Observation
from crawler.checks.regressions import Loss, head_was_read, loss_rule

EXPIRED = loss_rule(
    "unavailable-after",
    "became_noindex",
    "The page's unavailable_after has passed, so Google drops it",
    "Remove the date from its robots tag or header, or move it on",
    cost="Google drops such a page from its results.",
)


class Expiry(NamedTuple):
    expired_at: str | None
    indexed: bool
    # Earlier rules read no dates, so a page that they call indexable may have expired before.
    unsure_until: str


def _read(page: Observation) -> Expiry | None:
    if page.status not in READ or not (page.indexable or page.expired_at):
        return None
    indexed = page.status in AUDITED and not page.expired_at
    return Expiry(page.expired_at, indexed, "" if head_was_read(page) else page.seen_at)


def _lost(before: Expiry, now: Expiry) -> Iterator[Finding]:
    if before.indexed and now.expired_at and before.unsure_until < now.expired_at:
        yield EXPIRED.finding(None, "robots", value=now.expired_at)


LOSS = Loss(
    [EXPIRED],
    _read,
    _lost,
    deindexes=lambda page: True,
    phrases={EXPIRED: "passed the date in unavailable_after"},
)
