"""`tiercrawl search-console`: a project's traffic, and Google's verdicts on a few pages."""

import logging
import os
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta

from more_itertools import unique_everseen

from crawler.checks.traffic import Traffic, TrafficTotals, most_clicked_first
from crawler.clock import now, timestamp
from crawler.config.project import Project
from crawler.config.schedules import call_of
from crawler.discovery.scope import host_of
from crawler.discovery.urls import normalise
from crawler.errors import BadInput, Exit, Fault, Halt, Locked, TiercrawlError
from crawler.formats.performance_export import MOST_PAGES, read_export
from crawler.monitor.backup import save_traffic
from crawler.monitor.inspections import InspectedPage, inspected_pages, stored_inspections
from crawler.monitor.result import PageView, latest_result
from crawler.monitor.storage import SiteState
from crawler.reports.issues import Issues
from crawler.run.project_state import open_store
from crawler.run.start import record_outcome
from crawler.services.search_console import (
    KEY_VARIABLE,
    Forbidden,
    OutOfQuota,
    SearchConsole,
    covers,
)
from crawler.spiders.site.walk import start_urls
from crawler.wording import counted, printable

logger = logging.getLogger(__name__)

SOURCE = "search-console"  # under which `status` and `notify` tell of its failures
_PAGES_OF_EACH = 3  # template and issue
_MOST_INSPECTED = 200  # in one run, since a call takes seconds
_REINSPECT_AFTER_DAYS = 7
_KEPT_DAYS = 30
_MOST_FAULTS = 3  # each was retried for a minute


def update_project(project: Project, file: str | None, *, inspect: bool) -> Exit:
    """Store the traffic of the export or else the API. A failed pull counts as a failed run."""
    try:
        halt = _update(project, file, inspect)
    except TiercrawlError as error:
        if file is None and _uses_api(project) and not isinstance(error, Locked):
            with suppress(TiercrawlError, OSError):  # the state itself may be what failed
                record_outcome(project, SOURCE, error)
        raise
    if halt:
        logger.error("%s", halt)
    record_outcome(project, SOURCE, halt)
    return halt.exit_code if halt else Exit.OK


def _uses_api(project: Project) -> bool:
    """Return True if the project schedules this command, or a key for the API is set."""
    scheduled = any(call_of(each).command == SOURCE for each in project.config.schedules)
    return scheduled or bool(os.environ.get(KEY_VARIABLE))


def _update(project: Project, file: str | None, inspect: bool) -> Halt | None:
    api = halt = None
    if file is None or inspect:  # first, so that a refused key changes nothing
        api = SearchConsole(project.config.search_console, project.config.domain, os.environ)
    if file is not None:
        logger.info("%s", store_traffic(project, read_export(project.folder.find(file))).summary)
        logger.info(
            "An export stops at %s pages, so the others' clicks are unknown.", f"{MOST_PAGES:,}"
        )
    elif api:
        halt = _pull_traffic(project, api)
    if api and inspect:
        inspect_pages(project, api)
    return halt


def _pull_traffic(project: Project, api: SearchConsole) -> Halt | None:
    """Store the newest period's traffic. Return a halt if there is none where there was some."""
    logger.info("Reading the property %s.", api.property)
    if traffic := api.traffic():
        logger.info("%s", store_traffic(project, traffic).summary)
        return None
    logger.warning("Search Console has no impression of the property in the last 28 days.")
    with open_store(project) as store:
        if not SiteState(store).traffic.totals():
            return None
    return Halt(
        "The stored traffic was kept. "
        "Check that this is the site's property, and that Google still indexes the site."
    )


def store_traffic(project: Project, traffic: Traffic) -> TrafficTotals:
    """Replace the project's traffic. Raise BadInput, and keep it, if no row is about its site."""
    config = project.config
    ours = {host_of(normalise(url)) for url in (config.domain, *start_urls(config))}
    if ours.isdisjoint(host_of(normalise(url)) for url in traffic.rows):
        example = next((f" The first is {normalise(url)[:200]}." for url in traffic.rows), "")
        raise BadInput(
            f"Search Console gave no page of {config.domain}, so the stored traffic was kept."
            f"{example} Use that site's property."
        )
    with open_store(project) as store, store.database.lock("_publish"):
        state, imported_at = SiteState(store), timestamp()
        with store.database.transaction():
            state.traffic.replace(traffic, imported_at)
            state.join_traffic()
        save_traffic(project.folder, traffic, imported_at)
        totals = state.traffic.totals()
    assert totals is not None
    return totals


def _choose(pages: Iterable[PageView], property_: str, recent: Container[str]) -> list[str]:
    """Return the most clicked pages of each issue and template, as they are served.

    Each one's first page comes before any second, so that a small quota reaches them all.
    """
    issues, templates, clicks = Issues(), defaultdict(list), {}
    for page in pages:
        wanted = (page.in_audit or page.clicks) and page.url not in recent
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
        due = _choose(result.pages(), api.property, _within(_REINSPECT_AFTER_DAYS, times))
        quota = project.config.search_console.inspections_per_day
        left = max(0, quota - len(_within(1, times)))
        if left < min(len(due), _MOST_INSPECTED):
            logger.warning(
                "%s due, but search_console.inspections_per_day leaves %d for now.",
                counted(len(due), "page is", "pages are"),
                left,
            )
        try:
            _ask(api, due[: min(left, _MOST_INSPECTED)], state)
        finally:
            print(printable("\n".join(_comparison(inspected_pages(state).values()))))


def _within(days: int, times: Mapping[str, str]) -> set[str]:
    """Return the keys whose times lie in the last days. A time in the future does not count."""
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
