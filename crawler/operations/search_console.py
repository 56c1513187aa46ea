"""Asking Search Console's API for a project's traffic, and for its verdicts on a few pages."""

import logging
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta

from more_itertools import unique_everseen

from crawler.checks.traffic import most_clicked_first
from crawler.clock import now, timestamp
from crawler.config.project import Project
from crawler.discovery.urls import normalise
from crawler.errors import Exit, Fault, Locked, TiercrawlError
from crawler.monitor.inspections import InspectedPage, inspected_pages, stored_inspections
from crawler.monitor.result import PageView, latest_result
from crawler.monitor.storage import SiteState
from crawler.operations.traffic import store_traffic
from crawler.reports.issues import Issues
from crawler.run.start import open_store
from crawler.services.search_console import Forbidden, OutOfQuota, SearchConsole, covers
from crawler.wording import counted, printable

logger = logging.getLogger(__name__)

_PAGES_OF_EACH = 3  # template and issue
_MOST_PAGES = 200  # in one run, since a call takes seconds
_RESTING_DAYS = 7  # before a page is inspected again
_KEPT_DAYS = 30
_MOST_FAULTS = 3  # each was retried for a minute


def pull_traffic(project: Project, api: SearchConsole) -> Exit:
    """Store the newest period's traffic. It is a failure if there is none where there was some."""
    logger.info("Reading the property %s.", api.property)
    if traffic := api.traffic():
        logger.info("%s", store_traffic(project, traffic).summary)
        return Exit.OK
    logger.warning("Search Console has no impression of the property in the last 28 days.")
    with open_store(project) as store:
        if not SiteState(store).traffic.totals():
            return Exit.OK
    logger.error(
        "The stored traffic was kept. "
        "Check that this is the site's property, and that Google still indexes the site."
    )
    return Exit.HALTED


def _choose(pages: Iterable[PageView], property_: str, resting: Container[str]) -> list[str]:
    """Return the most clicked pages of each issue and template, as they are served.

    Each one's first page comes before any second, so that a small quota reaches them all.
    """
    issues, templates, clicks = Issues(), defaultdict(list), {}
    for page in pages:
        wanted = (page.in_audit or page.clicks) and page.url not in resting
        if wanted and covers(property_, page.served):
            issues.add(page)
            templates[page.template].append(page.served)
            clicks[page.served] = page.clicks or 0
    places = [
        (place, url)
        for urls in (*(issue.urls for issue in issues.ranked()), *templates.values())
        for place, url in enumerate(most_clicked_first(urls, clicks)[:_PAGES_OF_EACH])
    ]
    places.sort(key=lambda each: (each[0], -clicks[each[1]]))
    return list(unique_everseen(url for _, url in places))


def inspect_pages(project: Project, api: SearchConsole) -> None:
    """Store Google's verdicts on the pages that are due, and print where they differ from ours."""
    with open_store(project) as store, store.database.lock("_inspect", wait=0) as won:
        if not won:
            raise Locked(f"Another command is inspecting the pages of {project.slug}.")
        state = SiteState(store)
        if not (result := latest_result(state, project.config)):
            logger.warning("No page was inspected, because none has been crawled yet.")
            return
        stored = stored_inspections(state)
        times = {url: each.inspected_at for url, each in stored.items()}
        stored.delete(times.keys() - _within(_KEPT_DAYS, times))
        due = _choose(result.pages(), api.property, _within(_RESTING_DAYS, times))
        quota = project.config.search_console.inspections_per_day
        left = max(0, quota - len(_within(1, times)))
        if left < min(len(due), _MOST_PAGES):
            logger.warning(
                "%s due, but search_console.inspections_per_day leaves %d for now.",
                counted(len(due), "page is", "pages are"),
                left,
            )
        try:
            _ask(api, due[: min(left, _MOST_PAGES)], state)
        finally:
            print(printable("\n".join(_comparison(inspected_pages(state).values()))))


def _within(days: int, times: Mapping[str, str]) -> set[str]:
    """Return the keys of the times in the last days. One in the future is a wrong clock's."""
    first, last = timestamp(now() - timedelta(days)), timestamp()
    return {key for key, time in times.items() if first < time <= last}


def _ask(api: SearchConsole, urls: Sequence[str], state: SiteState) -> None:
    """Store each verdict as it comes, and skip a page that Google refuses or fails on."""
    logger.info("Asking Google about %s.", counted(len(urls), "page"))
    failures: dict[str, TiercrawlError] = {}
    for done, url in enumerate(urls):
        try:
            inspection = api.inspect(url)
        except OutOfQuota as error:
            rest = counted(len(urls) - done, "page")
            logger.warning("%s That leaves %s for tomorrow.", error, rest)
            break
        except (Forbidden, Fault) as error:
            failures[url] = error
            faults = sum(isinstance(failure, Fault) for failure in failures.values())
            if faults == _MOST_FAULTS or len(failures) == len(urls):
                raise
        else:
            stored_inspections(state).update({normalise(url): inspection})
    for url, failure in failures.items():
        logger.warning("%s was not inspected. %s", url, failure)


def _comparison(pages: Iterable[InspectedPage]) -> Iterator[str]:
    pages = list(pages)
    differing = [page for page in pages if page.disagreements]
    indexed = sum(bool(page.inspection.indexed) for page in pages)
    yield (
        f"Of {counted(len(pages), 'inspected page')}, Google has indexed {indexed:,}, "
        f"and its verdict differs from ours on {len(differing):,}."
    )
    for inspection, disagreements in differing:
        yield f"{inspection.url} ({inspection.dates})"
        for about, ours, google, caveat in disagreements:
            yield f"  {about}. Ours: {ours}. Google's: {google}. {caveat}".rstrip()
