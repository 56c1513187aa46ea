"""From a page to the pages that it leads to."""

from collections.abc import Iterable, Sequence
from typing import Any

from crawler.discovery.directives import directives
from crawler.discovery.links import LinkReader
from crawler.discovery.scope import SiteScope
from crawler.discovery.traps import CALENDAR, Traps, turns_calendar
from crawler.discovery.urls import normalise
from crawler.formats.envelope import Capture
from crawler.items import Page
from crawler.ladder.tiers import Reason
from crawler.run.auditing.page_results import CANONICAL, NOINDEX, UNWANTED
from crawler.run.run import Run
from crawler.spiders.site.coverage import TOO_DEEP
from crawler.store.tasks import Kind, Task

_QUEUED_REMEMBERED = 500_000  # beyond that, the frontier's own index does the deduplicating


class Walk:
    def __init__(self, run: Run, scope: SiteScope, starts: Sequence[str]) -> None:
        self._run = run
        self._scope = scope
        self._starts = starts
        self._links = LinkReader(scope.admits)
        self._traps = Traps()
        self._queued: set[int] = set()
        self._relisted: dict[str, str] = {}

    def listed(self, tasks: Iterable[Task]) -> None:
        """A sitemap's pages are queued already, so a link to one is neither deep nor a trap."""
        for task in (task for task in tasks if task.kind is Kind.PAGE):
            if hash(task.url) in self._queued and (lastmod := task.context.get("lastmod")):
                self._relisted[task.url] = max(lastmod, self._relisted.get(task.url, ""))
            self._queued.add(hash(task.url))

    def settle_lastmod(self, task: Task) -> None:
        """Of a page that is listed more than once, the latest counts."""
        if again := self._relisted.get(task.url):
            task.context["lastmod"] = max(again, task.context.get("lastmod", ""))

    def read(self, task: Task, capture: Capture) -> tuple[dict[str, Any], list[str]]:
        """What the page says of itself, and where it leads."""
        document, scope = capture.document, self._scope
        if not scope.owns(document.url) and task.url in self._starts:
            self._run.notice(
                f"{task.url} leads to {document.url}. To crawl that, make it the domain."
            )
        if not (document.is_html and scope.owns(document.url)):
            return {UNWANTED: True}, []
        walks = task.url in self._starts or scope.walks(document.url)
        links = self._links.links(document) if walks else []
        said = directives(document, capture.headers)
        notes: dict[str, Any] = {NOINDEX: True} if said.noindex else {}
        if not scope.keeps(document.url):
            notes[UNWANTED] = True
        canonical = said.canonical
        if (
            canonical
            and normalise(canonical) != normalise(document.url)
            and scope.admits(canonical)
        ):
            return notes | {CANONICAL: normalise(canonical)}, [canonical, *links]
        return notes, links

    def queue(self, page: Page, links: Iterable[str]) -> None:
        task, queued = page.task, self._queued
        task.free = self._is_free(page)
        if len(queued) > _QUEUED_REMEMBERED:
            queued.clear()
        for url in [url for url in links if hash(url) not in queued]:
            # A page's canonical is the same page, so it lies no deeper.
            same = normalise(url) == task.context.get(CANONICAL, "")
            depth = task.depth + (not same)
            why: str | None
            if depth > self._run.project.config.site.max_depth:
                # A calendar ends here every night, which must not count as an incomplete crawl.
                why = CALENDAR if turns_calendar(task.url, url) else TOO_DEEP
            else:
                why = self._traps.trap(url)
                queued.add(hash(url))
            page.found.append(
                Task(url, Kind.BEYOND, context={"why": why}) if why else Task(url, depth=depth)
            )

    def _is_free(self, page: Page) -> bool:
        task, outcome = page.task, page.outcome
        if not outcome.ok:
            return (outcome.error_message or "").endswith(Reason.ROBOTS_DISALLOWED)
        if outcome.final_url and outcome.final_url != task.url:
            queued_too = self._run.frontier.find(Kind.PAGE, outcome.final_url) is not None
            if queued_too:
                return True
        return CANONICAL in task.context or NOINDEX in task.context
