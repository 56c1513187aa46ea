"""What a fetched page tells the project about its pages."""

from collections.abc import Iterator
from functools import partial

from crawler.checks.packing import pack
from crawler.checks.page_results import EARLIER, PageResult, PageStatus
from crawler.discovery.urls import normalise
from crawler.items import Page
from crawler.store.tasks import Kind

# Keys of a task's context, by which `site` says that a page is not simply to be audited.
CANONICAL, NOINDEX, UNWANTED = "canonical", "noindex", "unwanted"
STILL_FOUND = "still_found"  # of an orphan: its addresses that the crawl reached another way
SEEN_IN = "seen_in"  # in a replay: the number of the run that fetched it


def results_of(page: Page) -> Iterator[PageResult]:
    outcome, context = page.outcome, page.task.context
    seen_in = context.get(SEEN_IN, EARLIER if page.task.reused else None)
    result = partial(PageResult, seen_at=outcome.fetched_at, seen_in=seen_in)
    asked = normalise(page.task.url)
    ended = normalise(outcome.final_url or asked)
    if page.task.kind is Kind.ORPHAN or outcome.gone:
        status = PageStatus.GONE if outcome.gone else PageStatus.ORPHANED
        lost = {asked, ended}.difference(context.get(STILL_FOUND, ()))
        yield from (result(url, status) for url in sorted(lost))
    elif page.capture is None or page.audit is None:
        if not context.get(UNWANTED):
            yield result(asked, PageStatus.UNSEEN, note=outcome.error_message or page.problem)
    else:
        if ended != asked:
            yield result(asked, PageStatus.REDIRECTED, note=ended)
        if context.get(UNWANTED):
            return
        canonical = context.get(CANONICAL)
        if context.get(NOINDEX):
            yield result(ended, PageStatus.NOINDEX)
        else:
            status = PageStatus.FOLDED if canonical else PageStatus.AUDITED
            yield result(
                ended, status, note=canonical, audit=pack(page.audit), extracts=page.extracts
            )
