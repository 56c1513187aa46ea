"""The stored site as an audit's outputs show it: how well it was covered, and what changed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from crawler.checks.model import Cause, Finding, PageAudit
from crawler.checks.packing import unpack
from crawler.checks.page_results import KnownPage, PageStatus
from crawler.reports.view import Coverage, PageView
from crawler.store.queries import Audit, Queries


def site_wide_findings(queries: Queries) -> list[Finding]:
    return [finding for url, finding in queries.site_findings() if url is None]


def page_views(queries: Queries, audit: Audit) -> Iterator[PageView]:
    """A page's findings include those that site checks gave it."""
    now, before = _by_page(queries), _by_page(queries, audit.number - 1)
    for page in queries.compared(audit):
        if page.result.status is not PageStatus.CONSULTED:
            view = _view_of(page, audit)
            if view.url in now or view.url in before:
                view = _with(view, now[view.url], (now if audit.is_first else before)[view.url])
            yield view


def _by_page(queries: Queries, at: int | None = None) -> defaultdict[str | None, list[Finding]]:
    found = defaultdict(list)
    for url, finding in queries.site_findings(at):
        found[url].append(finding)
    return found


def _with(view: PageView, now: list[Finding], before: list[Finding]) -> PageView:
    own = view.audit or PageAudit()
    audit = replace(own, findings=(*own.findings, *now)) if now else view.audit
    new, fixed = _changes(before, now)
    fixed = fixed if view.audit else ()  # what went with its page was not put right
    return replace(view, audit=audit, new=view.new | new, fixed=view.fixed + fixed)


def _view_of(page: KnownPage, of: Audit) -> PageView:
    seen, coverage = page.result, _coverage(page, of.run_id)
    audit = unpack(seen.audit) if seen.audit else None
    shown = (seen.url, coverage, seen.seen_at, seen.missed or seen.note, audit)
    if audit is None or coverage is not Coverage.CHECKED or page.since != of.number or of.is_first:
        return PageView(*shown)
    earlier = PageAudit()
    if page.earlier and page.earlier.audit:
        earlier = unpack(page.earlier.audit)
        reread = page.earlier.seen_at == seen.seen_at and earlier.fingerprint != audit.fingerprint
        if reread or earlier.rules != audit.rules:
            return PageView(*shown)  # other rules are no news about the page
    return PageView(*shown, *_changes(earlier.findings, audit.findings))


def _changes(
    before: Iterable[Finding], now: Iterable[Finding]
) -> tuple[frozenset[Cause], tuple[Finding, ...]]:
    """What is new, and what is fixed."""
    old, causes = {f.cause: f for f in before}, frozenset(finding.cause for finding in now)
    return causes.difference(old), tuple(f for cause, f in old.items() if cause not in causes)


def _coverage(page: KnownPage, run_id: str) -> Coverage:
    seen = page.result
    if seen.audit is None:
        return Coverage.NOT_SEEN if seen.status is PageStatus.UNSEEN else Coverage(seen.status)
    if seen.missed:
        return Coverage.NOT_RECHECKED
    return Coverage.CHECKED if page.run_id == run_id else Coverage.KEPT
