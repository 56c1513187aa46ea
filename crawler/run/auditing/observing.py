"""Turning each `Page` of a run into observations, and reading those back."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial

from crawler.checks.observation import EARLIER, Observation, PageStatus, pack_links
from crawler.discovery.urls import normalise
from crawler.items import Page
from crawler.ladder.tiers import Reason
from crawler.monitor.observing import with_response
from crawler.monitor.precedence import folded, of_one_run
from crawler.run.run import Run
from crawler.store.contexts import OrphanContext, PageContext
from crawler.store.tasks import Kind

INTERMITTENT = "its answers come and go"
WALLED = "it gives the same bare page as other URLs, as a block or a holding page does"
NOT_HTML = "it no longer gives HTML"


def observe(page: Page) -> Iterator[Observation]:
    """Return what the response says of the URL that was asked for, and of where it ended."""
    task, outcome, capture = page.task, page.outcome, page.capture
    context, served = task.context_as(PageContext), outcome.final_url or task.url
    asked, ended = normalise(task.url), normalise(served)
    observation = partial(
        Observation,
        seen_at=outcome.fetched_at,
        seen_in=EARLIER if task.reused else context.seen_in,
        linked=task.kind is not Kind.ORPHAN,
    )
    hops = context.hops or (served,)  # a browser tells only where it ended
    redirect = partial(
        observation, asked, PageStatus.REDIRECTED, note=ended, page_url=task.url, redirects=hops
    )
    profile = context.fetched_as
    if context.is_void:
        note = WALLED if context.walled else INTERMITTENT
        yield observation(asked, PageStatus.UNSEEN, note=note, page_url=task.url)
    elif context.was_html:
        yield observation(
            asked, PageStatus.UNSEEN, note=NOT_HTML, page_url=task.url, confirmed=context.down
        )
    elif context.sign_in and task.redirected(outcome):
        yield redirect(indexable=False, fetch_profile=profile, linked=True)
    elif task.kind is Kind.ORPHAN and task.redirected(outcome):
        yield redirect()
    elif task.kind is Kind.ORPHAN or outcome.gone:
        status = PageStatus.GONE if outcome.gone else PageStatus.ORPHANED
        still_found = context.still_found if isinstance(context, OrphanContext) else ()
        for url in sorted({asked, ended}.difference(still_found)):
            spelling = task.url if url == asked else served
            yield observation(url, status, page_url=spelling, http_status=outcome.http_status)
    elif capture is None or page.audit is None:
        if not context.unwanted:
            why = outcome.error_message or page.problem
            endless = context.hops and (why or "").endswith(Reason.TOO_MANY_REDIRECTS)
            yield observation(
                asked,
                PageStatus.UNSEEN,
                note=why,
                confirmed=context.down,
                redirects=hops if endless else None,
                page_url=task.url,
                http_status=outcome.http_status,
            )
    else:
        if ended != asked:
            yield redirect()
        if context.unwanted:
            return
        noindex, canonical = context.noindex, context.canonical
        status = PageStatus.FOLDED if canonical else PageStatus.AUDITED
        seen = observation(
            ended,
            PageStatus.NOINDEX if noindex else status,
            note=None if noindex else canonical,
            page_url=served,
            http_status=outcome.http_status,
            fetch_profile=profile,
            packed_links=None if page.links is None else pack_links(page.links),
            extracts=None if noindex else page.extracts,
        )
        yield with_response(seen, capture, page.markup, page.audit, audited=not noindex)


def observation_of(run: Run, url: str) -> Observation | None:
    """Return what the run saw of one page, before canonicals are resolved."""
    seen = run.pages.of_page(url)
    return of_one_run(seen) if seen else None


def folding(run: Run) -> Callable[[Observation], Observation]:
    """Return a function that resolves an observation's canonical among the run's pages."""

    @lru_cache(maxsize=1024)  # a page's variants all name it as their canonical
    def lookup(url: str) -> Observation | None:
        seen = observation_of(run, url)
        if seen and seen.status is PageStatus.UNSEEN:
            known = run.site.observations.lookup([url])
            return known[url].observation if known else seen
        return seen

    return lambda seen: folded(seen, lookup)


def observations_of(run: Run, status: PageStatus | None = None) -> Iterator[Observation]:
    """Return one for each page, or for each with this status, with canonicals resolved."""
    fold = folding(run)
    for of_page in run.pages.by_page(status):
        seen = fold(of_page[0] if len(of_page) == 1 else of_one_run(of_page))
        if status in (None, seen.status):
            yield seen
