"""The skipped pages that must be fetched after all, given what the fetched ones have shown."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

from more_itertools import chunked

from crawler.checks.model import AuditOptions
from crawler.checks.observation import Observation, PageStatus
from crawler.checks.ruleset import new_regressions
from crawler.checks.site import Changes, Site
from crawler.discovery.freshness import Freshness
from crawler.discovery.urls import normalise
from crawler.monitor.confirmation import Change
from crawler.monitor.precedence import of_one_run
from crawler.monitor.storage.observations import StoredPage, digest_of
from crawler.run.auditing.publisher import AuditPublisher
from crawler.run.run import Run
from crawler.store.contexts import PageContext
from crawler.store.database import BATCH
from crawler.store.tasks import Kind, Task

_FAILING_SHARE = 0.1  # of a template's fetched pages; fewer may have failed by chance


def requeue_skipped(publisher: AuditPublisher) -> None:
    """Queue the skipped pages of templates that regressed, and those that link to newly dead URLs.

    Their lastmod is unchanged, but a rebuilt site need not move it.
    """
    run = publisher.run
    templates = _regressed_templates(run, publisher.confirming().changes())
    templates |= _suspect_templates(run, publisher.audit.auditor.options)
    dead = _newly_dead(run)
    if not (templates or dead):
        return
    key, due = lru_cache(maxsize=20_000)(normalise), []  # most links are on every page
    tasks = run.frontier.tasks(Kind.PAGE)
    skipped = (t for t in tasks if t.context_as(PageContext).reason == Freshness.UNCHANGED)
    for task, page in _known(run, skipped):
        regressed = page.template in templates
        if regressed or not dead.isdisjoint(map(key, page.observation.links)):
            reason = Freshness.TEMPLATE_CHANGED if regressed else Freshness.DEAD_LINK
            was = task.context_as(PageContext)
            context = PageContext(
                listed=was.listed, lastmod=was.lastmod, reason=reason, requeued=True
            )
            due.append((task.id, context))
    with run.store.database.transaction():
        run.frontier.requeue(due)
        run.pages.drop(task_id for task_id, _ in due)


def _regressed_templates(run: Run, changes: Iterable[tuple[Task, Change]]) -> set[str]:
    """Return the templates in which pages regressed without being edited."""
    regressed, failed = set(), Counter[str]()
    for task, change in changes:
        context = task.context_as(PageContext)
        if context.reason == Freshness.LASTMOD_ADVANCED:
            continue
        if change.failed:
            failed[change.template] += context.listed
        elif change.opens:
            regressed.add(change.template)
    if +failed:
        fetched = Counter(page.template for _, page in _known(run, run.frontier.fetched(Kind.PAGE)))
        regressed.update(t for t, pages in failed.items() if pages >= fetched[t] * _FAILING_SHARE)
    return regressed


def _suspect_templates(run: Run, options: AuditOptions) -> set[str]:
    """Return the templates in which the fetched pages, taken as a site, show a regression."""

    def seen(urls: Iterable[str]) -> Iterator[Observation]:
        for batch in chunked(urls, BATCH):
            yield from map(of_one_run, run.pages.of_pages(batch))

    def with_stored(urls: Iterable[str]) -> Iterator[tuple[StoredPage, Observation]]:
        for batch in chunked(seen(urls), BATCH):
            known = run.site.observations.lookup(now.url for now in batch)
            yield from ((known[now.url], now) for now in batch if now.url in known)

    fetched = {normalise(task.url) for task in run.frontier.fetched(Kind.PAGE)}
    changed = {
        now.url: page.template
        for page, now in with_stored(fetched)
        if now.packed_audit and page.digest != digest_of(now)
    }
    changes = Changes(lambda: ((page.observation, now) for page, now in with_stored(changed)))
    site = Site(options, lambda: seen(fetched), changes=changes)
    found = new_regressions(site) if changed else ()
    return {changed[url] for url, _ in found if url in changed}


def _newly_dead(run: Run) -> set[str]:
    """Return the URLs that it has become a fault to link to."""
    statuses = (PageStatus.GONE, PageStatus.REDIRECTED, PageStatus.UNSEEN)
    seen = (of_one_run(of_page) for status in statuses for of_page in run.pages.by_page(status))
    dead = {page.url for page in seen if _is_dead_end(page)}
    known = run.site.observations.lookup(dead)
    return dead - {url for url, page in known.items() if _is_dead_end(page.observation)}


def _is_dead_end(page: Observation) -> bool:
    """Return True if the page is gone, or lies behind a chain or loop of redirects."""
    return page.status is PageStatus.GONE or len(page.redirects or ()) > 1


def _known(run: Run, tasks: Iterable[Task]) -> Iterator[tuple[Task, StoredPage]]:
    """Yield each task with the stored state of the page at which it ended."""
    for batch in chunked(tasks, BATCH):
        urls = [normalise((t.outcome and t.outcome.final_url) or t.url) for t in batch]
        known = run.site.observations.lookup(urls)
        yield from ((t, known[url]) for t, url in zip(batch, urls, strict=True) if url in known)
