"""A known page as one run's reports show it: how well it was covered, and what changed."""

from crawler.checks.packing import unpack
from crawler.checks.page_results import KnownPage, PageStatus
from crawler.reports.view import Coverage, PageView


def view_of(page: KnownPage, run_id: str) -> PageView:
    seen = page.sighting
    coverage = _coverage(page, run_id)
    audit = unpack(seen.audit) if seen.audit else None
    shown = (seen.url, coverage, seen.seen_at, seen.missed or seen.note, audit)
    if audit is None or coverage is not Coverage.CHECKED or page.earlier == seen.audit:
        return PageView(*shown)
    earlier = unpack(page.earlier) if page.earlier else None
    if earlier and earlier.rules != audit.rules:
        return PageView(*shown)  # other rules are no news about the page
    before = {finding.cause: finding for finding in (earlier.findings if earlier else ())}
    now = frozenset(finding.cause for finding in audit.findings)
    fixed = tuple(finding for cause, finding in before.items() if cause not in now)
    return PageView(*shown, now.difference(before), fixed)


def _coverage(page: KnownPage, run_id: str) -> Coverage:
    seen = page.sighting
    if seen.audit is None:
        return Coverage.NOT_SEEN if seen.status is PageStatus.UNSEEN else Coverage(seen.status)
    if seen.missed:
        return Coverage.NOT_RECHECKED
    return Coverage.CHECKED if page.run_id == run_id else Coverage.KEPT
