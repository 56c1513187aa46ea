"""A site's crawl: sitemaps, then pages breadth first, then orphans."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from typing import Any
from urllib.parse import urljoin

import orjson

from crawler import limits
from crawler.discovery.freshness import Freshness
from crawler.discovery.scope import SiteScope
from crawler.discovery.urls import fetchable
from crawler.errors import Exit, Halt
from crawler.items import Page
from crawler.ladder.outcome import NO_ROBOTS, RAW
from crawler.ladder.tiers import Reason
from crawler.run import stop_rules
from crawler.run.auditing.audit_job import AuditJob
from crawler.run.auditing.page_results import UNWANTED
from crawler.run.job import Phase
from crawler.spiders.site import sitemaps
from crawler.spiders.site.cached_result import CachedResult
from crawler.spiders.site.coverage import Coverage
from crawler.spiders.site.incremental import Prior, recall
from crawler.spiders.site.walk import Walk
from crawler.store.sitemap_log import SitemapLog
from crawler.store.tasks import GUESSED, Kind, Task
from crawler.wording import counted

# Copies are free, but a site can make them without end.
FETCHES_PER_PAGE = 10
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


class SiteJob(AuditJob):
    spider = "site"
    skill = "site-ops"
    joinable = True

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        site = self.config.site
        self._starts = self._absolute(site.start_urls or [self.config.domain])
        homes = [self.config.domain, *self._starts]
        self._scope = SiteScope(homes, site.traverse, site.target, site.exclude)
        self._priors: dict[int, Prior] = {}
        self._allowed = 0

    def named_urls(self) -> Iterable[str]:
        return [self.config.domain, *self._starts, *self._absolute(self.config.site.sitemaps)]

    def phases(self) -> Sequence[Phase]:
        return [
            Phase("sitemaps", [Kind.ROBOTS, Kind.SITEMAP], self._sitemaps),
            Phase("pages", [Kind.PAGE], lambda: map(Task, self._starts), allowance=self._allowance),
            Phase("orphans", [Kind.ORPHAN], self._coverage.orphans),
            *self.closing_phases(),
        ]

    def prepare(self, tasks: Sequence[Task]) -> list[Page]:
        pages = [task for task in tasks if task.kind is Kind.PAGE]
        self._allowed -= len(pages)
        for task in pages:
            self._walk.settle_lastmod(task)
        skipped = []
        for task, prior in zip(pages, recall(self.run, self._log, pages), strict=True):
            task.context["reason"] = prior.reason
            self._priors[task.id] = prior
            if prior.reason is Freshness.UNCHANGED and task.outcome is None:
                self.not_modified(task)
                if prior.derived and self._still_holds(prior.derived):
                    skipped.append(self._skip(task, prior.derived))
        super().prepare(tasks)
        return skipped

    def not_modified(self, task: Task) -> None:
        logged = self._priors[task.id].logged
        assert logged is not None
        assert logged.copy is not None
        task.reuse(logged.copy)

    def request_options(self, task: Task) -> dict[str, Any]:
        if task.kind is Kind.PAGE:
            return {"headers": self._priors[task.id].conditions}
        if task.kind in (Kind.ROBOTS, Kind.SITEMAP):
            meta = {RAW: True, "download_maxsize": limits.SITEMAP_BYTES}
            return {"meta": meta | {NO_ROBOTS: task.kind is Kind.ROBOTS}}
        return super().request_options(task)

    def wants_markup(self, page: Page) -> bool:
        return page.task.kind not in (Kind.ROBOTS, Kind.SITEMAP)

    def follow(self, page: Page) -> None:
        match page.task.kind:
            case Kind.ROBOTS:
                page.found += sitemaps.from_robots(page)
            case Kind.SITEMAP:
                page.found += sitemaps.from_sitemap(page, self._scope)
                self._walk.listed(page.found)
            case Kind.PAGE:
                self._follow_page(page)
            case _:
                super().follow(page)

    def judge(self) -> None:
        tally, site = self.run.frontier.tally(), self.config.site
        if tally.total < site.min_urls:
            raise Halt(
                f"Discovery found {counted(tally.total, 'URL')}, fewer than min_urls "
                f"({site.min_urls:,}). Check the sitemaps and the start URLs, or lower it.",
                code="too_few_urls",
            )
        failed = [t.outcome for t, _ in self.run.frontier.troubles() if t.kind is Kind.PAGE]
        stop_rules.require_majority(
            tally.ok,
            (
                outcome.error_message
                for outcome in failed
                if outcome and outcome.error_message
                # Dead links and forbidden pages are findings, unless they are all that there is.
                if not tally.ok
                or not (outcome.gone or outcome.error_message.endswith(Reason.ROBOTS_DISALLOWED))
            ),
        )
        super().judge()

    def publish(self) -> Exit:
        run, reasons = self.run, Counter[str]()

        def fetched() -> Iterator[Task]:
            for task in run.frontier.tasks(Kind.PAGE):
                reasons[task.context.get("reason", Freshness.FIRST_SEEN)] += 1
                # The cache may predate the lastmod that would be stored with it.
                yield replace(task, location=None) if task.context.get("cached") else task

        orphans = [task.url for task in run.frontier.tasks(Kind.ORPHAN)]
        with run.store.database.transaction():
            self._log.record(fetched(), run.state)
            self._log.deactivate(orphans, run.state)
            self._coverage.remember()
        run.state.notes["tables"] = {"Why pages were fetched or skipped": dict(reasons)}
        if orphans:
            run.result("orphans", f"Orphaned: {counted(len(orphans), 'URL')} no longer found.")
        return super().publish()

    def _absolute(self, urls: Iterable[str]) -> list[str]:
        return [fetchable(urljoin(self.config.domain, url)) or url for url in urls]

    def _sitemaps(self) -> list[Task]:
        named = [Task(url, Kind.SITEMAP) for url in self._absolute(self.config.site.sitemaps)]
        robots = (urljoin(url, "/robots.txt") for url in self._starts)
        return named or [Task(url, Kind.ROBOTS, context={GUESSED: True}) for url in robots]

    def _allowance(self) -> int:
        """Counting reads the whole run, so it is done only when the last count is used up."""
        if self._allowed <= 0:
            budget = self.config.site.max_pages
            claimed, free = self.run.frontier.spent(Kind.PAGE)
            left = min(budget - (claimed - free), budget * FETCHES_PER_PAGE - claimed)
            self._allowed = math.ceil(left / 8)  # other workers may be drawing on it too
        return self._allowed

    def _still_holds(self, derived: CachedResult) -> bool:
        """If not, the page goes through the pipelines again, from the inbox."""
        current = derived.cache_key == self._recipe and derived.day in (None, self.run.state.date)
        return current and not self.exporting

    def _skip(self, task: Task, derived: CachedResult) -> Page:
        assert task.outcome is not None
        del self._priors[task.id]
        task.context |= derived.notes
        page = Page(task, task.outcome, sightings=derived.results)
        self._walk.queue(page, derived.links)
        return page

    def _follow_page(self, page: Page) -> None:
        task, prior = page.task, self._priors.pop(page.task.id)
        if page.capture is None:
            task.context[UNWANTED] = not self._scope.keeps(task.url)
            super().follow(page)
            # A page that is down tonight still links where it did.
            known = prior.derived.links if prior.derived and not page.outcome.gone else []
            self._walk.queue(page, known)
            if task.reused:
                task.context["damaged"] = True  # in the inbox, so the next crawl must fetch it
            return
        notes, links = self._walk.read(task, page.capture)
        task.context |= notes
        page.links = links
        super().follow(page)
        self._walk.queue(page, links)
        headers, document = page.capture.headers, page.capture.document
        expires = self.config.checks_merchant and b"pricevaliduntil" in document.lowered
        task.derived = CachedResult(
            "" if page.problem else self._recipe,
            self.run.state.date if expires else None,
            links,
            page.sightings,
            notes,
            {ask: headers[said] for said, ask in _CONDITIONS.items() if said in headers},
        ).pack()

    @cached_property
    def _recipe(self) -> str:
        config = self.config
        settings = [config.scenario, config.domain, self._starts]
        patterns = [config.site.traverse, config.site.target, config.site.exclude]
        whole = [self.audit.fingerprint, settings, patterns, self.extracts.fingerprint()]
        return sha256(orjson.dumps(whole)).hexdigest()[:16]

    @cached_property
    def _log_source(self) -> str:
        """A scenario that stays out of the sheet may be about another site altogether."""
        return self.source if self.extracts.feeds_sheet else f"{self.source}/{self.config.scenario}"

    @cached_property
    def _log(self) -> SitemapLog:
        return SitemapLog(self.run.store.database, self.project.slug, self._log_source)

    @cached_property
    def _coverage(self) -> Coverage:
        return Coverage(self.run, self._log, self._log_source)

    @cached_property
    def _walk(self) -> Walk:
        return Walk(self.run, self._scope, self._starts)
