"""What a fetched page tells the project about its pages."""

from collections.abc import Iterator

from crawler.checks.packing import pack
from crawler.checks.page_results import PageResult, PageStatus
from crawler.discovery.urls import normalise
from crawler.items import Page
from crawler.store.tasks import Kind

# Keys of a task's context, by which `site` says that a page is not simply to be audited.
CANONICAL, NOINDEX, UNWANTED = "canonical", "noindex", "unwanted"
STILL_FOUND = "still_found"  # of an orphan: its addresses that the crawl reached another way


def results_of(page: Page) -> Iterator[PageResult]:
    outcome, context = page.outcome, page.task.context
    asked, at = normalise(page.task.url), outcome.fetched_at
    ended = normalise(outcome.final_url or asked)
    if page.task.kind is Kind.ORPHAN or outcome.gone:
        status = PageStatus.GONE if outcome.gone else PageStatus.ORPHANED
        lost = {asked, ended}.difference(context.get(STILL_FOUND, ()))
        yield from (PageResult(url, status, at) for url in sorted(lost))
    elif page.capture is None or page.audit is None:
        if not context.get(UNWANTED):
            yield PageResult(asked, PageStatus.UNSEEN, at, outcome.error_message or page.problem)
    else:
        if ended != asked:
            yield PageResult(asked, PageStatus.REDIRECTED, at, ended)
        if context.get(UNWANTED):
            return
        canonical = context.get(CANONICAL)
        if context.get(NOINDEX):
            yield PageResult(ended, PageStatus.NOINDEX, at)
        else:
            status = PageStatus.FOLDED if canonical else PageStatus.AUDITED
            yield PageResult(ended, status, at, canonical, pack(page.audit), extracts=page.extracts)
