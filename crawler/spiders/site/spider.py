"""A site's crawl: sitemaps, then pages with URL patterns taking turns, then orphans."""

import math
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from functools import partial
from typing import Any
from urllib.parse import urljoin

from scrapy.http import Response

from crawler import limits
from crawler.config.arguments import Scope
from crawler.config.project import Project
from crawler.discovery.freshness import Freshness
from crawler.discovery.urls import hash_route
from crawler.errors import Halt
from crawler.items import Page
from crawler.ladder.outcome import NO_ROBOTS, RAW, plain_headers
from crawler.ladder.politeness.url_policy import UrlPolicy
from crawler.run.auditing.change_guard import ChangeGuard
from crawler.run.run import Run
from crawler.run.scrapy_settings import has_item_consumers
from crawler.spiders.auditing import AuditSpider
from crawler.spiders.base import SHARING, Output, Phase
from crawler.spiders.site.coverage import HASH_ROUTE
from crawler.spiders.site.follow_up import requeue_skipped
from crawler.spiders.site.incremental import Incremental, most_clicked_urls
from crawler.spiders.site.publisher import SitePublisher
from crawler.spiders.site.walk import (
    Walk,
    absolute,
    from_robots,
    from_sitemap,
    site_scope,
    start_urls,
    watched_urls,
)
from crawler.store.contexts import (
    BeyondContext,
    Context,
    OrphanContext,
    PageContext,
    SitemapContext,
)
from crawler.store.frontier_queries import Tally
from crawler.store.tasks import Kind, Task
from crawler.wording import counted

# Copies are free, but a site can make them without end.
FETCHES_PER_PAGE = 10
FOLLOW_UPS = 2  # the pages of the first may turn out to be dead themselves
ALWAYS_QUEUED = 10_000  # so few rows cost little, and keep the counts exact across workers
_ITEMS = "items of skipped pages"  # a phase


class SiteSpider(AuditSpider):
    name = "site"
    custom_settings = {"TIERCRAWL_STATELESS": True}
    skill = "site-ops"
    scope = AuditSpider.scope + SHARING + Scope(("site", "watch"), ("full",))
    callbacks = {Kind.ROBOTS: "parse_robots", Kind.SITEMAP: "parse_sitemap"}
    publisher_class = SitePublisher
    publisher: SitePublisher

    def __init__(self, project: Project, source: str) -> None:
        super().__init__(project, source)
        config, site = self.config, self.config.site
        self.start_urls = start_urls(config)
        self.sitemap_urls = absolute(config, site.sitemaps)
        self.watched_urls = watched_urls(config)
        self._site = site_scope(config)
        self._allowed = 0
        self.most_pages = site.max_pages

    def named_urls(self) -> Iterable[str]:
        return [*super().named_urls(), *self.sitemap_urls]

    def is_listed(self, task: Task) -> bool:
        return task.url in (*self.start_urls, *self.sitemap_urls, *self.watched_urls)

    def open(self, run: Run) -> None:
        super().open(run)
        self._walk = Walk(run, self._site, self.start_urls)
        self._incremental = Incremental(self.publisher)
        self._followed_up: Tally | None = None  # as the last follow-up found it

    async def start(self) -> AsyncIterator[Task]:
        for url in self.start_urls:
            yield Task(url)
        for url in filter(hash_route, self.config.site.start_urls):
            yield Task(
                urljoin(self.config.domain, url), Kind.BEYOND, context=BeyondContext(why=HASH_ROUTE)
            )

    def phases(self) -> Iterable[Phase]:
        return [
            Phase("sitemaps", [Kind.ROBOTS, Kind.SITEMAP], self._sitemaps),
            Phase("sample", [Kind.SAMPLE], self._sample),
            Phase("pages", [Kind.PAGE], self.start, allowance=self._allowance),
            Phase("unlisted", [Kind.PAGE], self._unlisted, allowance=self._allowance),
            *self._follow_up_phases(),
            Phase(_ITEMS, [Kind.SAMPLE], self._reopen_skipped),
            *self.confirming_phases(),
            Phase("orphans", [Kind.ORPHAN], partial(self.publisher.coverage.orphans, self._site)),
            *self.closing_phases(),
        ]

    def reuse(self, tasks: Sequence[Task]) -> list[Page]:
        pages = [task for task in tasks if task.kind is Kind.PAGE]
        self._allowed -= len(pages)
        for task in pages:
            self._walk.use_latest_lastmod(task)
        skipped = self._incremental.reuse(pages)
        for page in skipped:
            page.found += self._walk.follow(page, page.links or ())
        super().reuse(tasks)
        return skipped

    def passed_on(self, task: Task) -> None:
        if task.kind is Kind.PAGE:
            self._incremental.forget(task)

    def request_options(self, task: Task) -> dict[str, Any]:
        if task.kind is Kind.PAGE:
            return {"headers": self._incremental.conditions(task)}
        if task.kind in (Kind.ROBOTS, Kind.SITEMAP):
            meta = {RAW: True, "download_maxsize": limits.SITEMAP_BYTES}
            return {"meta": meta | {NO_ROBOTS: task.kind is Kind.ROBOTS}}
        if task.kind is Kind.ORPHAN and task.context_as(OrphanContext).former_home:
            UrlPolicy.of(self.crawler).name(task.url)
        return super().request_options(task)

    def is_unmodified(self, task: Task, response: Response) -> bool:
        return self._incremental.is_unmodified(task, plain_headers(response))

    def parse_robots(self, response: Response, page: Page) -> Output:
        if not self.sitemap_urls:
            yield from from_robots(page.task.url, page.document.text, self._site)

    def parse_sitemap(self, response: Response, page: Page) -> Output:
        most = max(self.config.site.max_pages * FETCHES_PER_PAGE, ALWAYS_QUEUED)
        yield from self._walk.listed(page.task, from_sitemap(page, self._site), most)

    def parse(self, response: Response, page: Page) -> Output:
        if page.task.kind is Kind.PAGE:
            self._incremental.forget(page.task)
            page.links = self._walk.read(page)
            yield from self._walk.follow(page, page.links)
            yield from self._walk.left_out(page)
        elif page.task.kind is Kind.CONFIRM:
            self._walk.read(page)
        yield from self._item(page)

    def errback(self, page: Page) -> Output:
        task = page.task
        match task.kind:
            case Kind.ROBOTS if not self.sitemap_urls:
                yield from from_robots(task.url, "", self._site)
            case Kind.SITEMAP:
                why = page.outcome.error_message or page.problem or "its response was lost"
                task.context_as(SitemapContext).trouble = why
            case Kind.PAGE:
                context = task.context_as(PageContext)
                context.unwanted = not self._site.keeps(task.url)
                if task.reused:
                    context.damaged = True  # in the inbox, so the next crawl must fetch it
                # A page that is down tonight still links where it did.
                known = self._incremental.forget(task)
                yield from self._walk.follow(page, [] if page.outcome.gone else known)
        yield from self._item(page)

    def judge(self) -> None:
        found, least = self.run.frontier.tally().total, self.config.site.min_urls
        if found < least:
            raise Halt(
                f"Discovery found {counted(found, 'URL')}, fewer than min_urls "
                f"({least:,}). Check the sitemaps and the start URLs, or lower it.",
                code="too_few_urls",
            )
        super().judge()

    def _item(self, page: Page) -> Output:
        """Yield the page, unless it is skipped and may yet be fetched after all."""
        if not _is_skipped(page.task) or _ITEMS in self.run.state.notes.seeded_phases:
            yield page

    def _reopen_skipped(self) -> list[Task]:
        """Queue the skipped pages to be read from the inbox, if their items are wanted."""
        if has_item_consumers(self.settings):
            frontier = self.run.frontier
            frontier.read_again([t.id for t in frontier.tasks(Kind.PAGE) if _is_skipped(t)])
        return []

    def _follow_up_phases(self) -> Iterator[Phase]:
        for n in range(FOLLOW_UPS):
            yield Phase(f"skipped {n}", [Kind.SAMPLE], self._requeue_skipped)
            yield Phase(f"newly linked {n}", [Kind.PAGE], allowance=self._allowance)

    def _requeue_skipped(self) -> list[Task]:
        tally = self.run.frontier.tally()
        if tally.reused and tally != self._followed_up:  # or no page could show anything new
            self._followed_up = tally
            requeue_skipped(self.publisher)
        return []

    def _sitemaps(self) -> list[Task]:
        named = [Task(url, Kind.SITEMAP) for url in self.sitemap_urls]
        robots = (urljoin(url, "/robots.txt") for url in self.start_urls)
        return named + [Task(url, Kind.ROBOTS, context=Context(guessed=True)) for url in robots]

    def _sample(self) -> list[Task]:
        """Queue the start, watched and most clicked pages, and bring the sample forward.

        The sample's pages are in the frontier already, since only a sitemap gives a lastmod. The
        others join it if max_pages would leave them out.
        """
        frontier = self.run.frontier

        def waiting() -> Iterator[Task]:
            for task in frontier.queued(Kind.PAGE):
                self._walk.use_latest_lastmod(task)
                yield task

        if not frontier.waiting([Kind.SAMPLE]):  # or a run that was killed has done it
            urls = [*self.start_urls, *self.watched_urls, *most_clicked_urls(self.run)]
            frontier.add(map(Task, urls))
            first = urls if frontier.waiting([Kind.PAGE]) > self.config.site.max_pages else []
            named = (task.id for url in first if (task := frontier.find(Kind.PAGE, url)))
            frontier.bring_forward({*named, *self._incremental.draw_sample(waiting())})
        return []

    def _unlisted(self) -> Iterator[Task]:
        """Yield the known pages if a sitemap failed and a start page is gone or replaced.

        A holding page in place of the sitemap and the start page would hide every other page.
        """
        guard = ChangeGuard(self.run)
        starts = filter(None, (self.run.frontier.find(Kind.PAGE, url) for url in self.start_urls))
        unlisted = self.publisher.coverage.behind_failed_sitemaps()
        if unlisted and any(t.outcome and (t.outcome.gone or guard.differs(t)) for t in starts):
            site = self._site
            yield from (Task(u) for u in unlisted if site.includes(u) and not site.distrusts(u))

    def _allowance(self) -> int:
        """Return how many more pages this worker may claim.

        Counting reads the whole run, so it is done only when the last allowance is used up.
        """
        if self._allowed <= 0:
            budget = self.config.site.max_pages
            claimed, free = self.run.frontier.spent(Kind.PAGE)
            left = min(budget - (claimed - free), budget * FETCHES_PER_PAGE - claimed)
            self._allowed = math.ceil(left / 8)  # other workers may be drawing on it too
        return self._allowed


def _is_skipped(task: Task) -> bool:
    reused = task.reused and task.kind is Kind.PAGE
    return reused and task.context_as(PageContext).reason == Freshness.UNCHANGED
