"""What a fetched page tells the project about its pages."""

from collections.abc import Iterator

from crawler.audit.packing import pack
from crawler.audit.sightings import Sighting, Standing
from crawler.discovery.urls import normalise
from crawler.items import Page
from crawler.tasks import Kind

# Keys of a task's context, by which `site` says that a page is not simply to be audited.
CANONICAL, NOINDEX, UNWANTED = "canonical", "noindex", "unwanted"
STILL_FOUND = "still_found"  # of an orphan: its addresses that the crawl reached another way


def sightings_of(page: Page) -> Iterator[Sighting]:
    outcome, context = page.outcome, page.task.context
    asked, at = normalise(page.task.url), outcome.fetched_at
    ended = normalise(outcome.final_url or asked)
    if page.task.kind is Kind.ORPHAN or outcome.gone:
        standing = Standing.GONE if outcome.gone else Standing.ORPHANED
        lost = {asked, ended}.difference(context.get(STILL_FOUND, ()))
        yield from (Sighting(url, standing, at) for url in sorted(lost))
    elif page.capture is None or page.audit is None:
        if not context.get(UNWANTED):
            yield Sighting(asked, Standing.UNSEEN, at, outcome.error_message or page.problem)
    else:
        if ended != asked:
            yield Sighting(asked, Standing.REDIRECTED, at, ended)
        if context.get(UNWANTED):
            return
        canonical = context.get(CANONICAL)
        if context.get(NOINDEX):
            yield Sighting(ended, Standing.NOINDEX, at)
        else:
            standing = Standing.FOLDED if canonical else Standing.AUDITED
            yield Sighting(ended, standing, at, canonical, pack(page.audit), extracts=page.extracts)
