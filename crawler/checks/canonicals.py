"""Folding a page into its canonical, but only into one that is really there."""

from collections.abc import Callable
from dataclasses import replace

from crawler.checks.page_results import PageResult, PageStatus

_HOPS = 5


def settle_fold(seen: PageResult, lookup: Callable[[str], PageResult | None]) -> PageResult:
    """A page whose canonical is dead, hidden or in a loop is audited itself, not lost."""
    if seen.status is not PageStatus.FOLDED or seen.audit is None:  # an export names no canonical
        return seen
    target: PageResult | None = seen
    for _ in range(_HOPS):
        if target is None or target.status not in (PageStatus.FOLDED, PageStatus.REDIRECTED):
            break
        target = lookup(target.note or "")
    if target and target.status in (PageStatus.AUDITED, PageStatus.RENDERED):
        return replace(seen, audit=None, extracts=None)
    return replace(seen, status=PageStatus.AUDITED, note=None)
