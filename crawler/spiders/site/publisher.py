"""Publishing a site's audit, and what lets the next crawl skip its pages."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from hashlib import sha256

import orjson
from more_itertools import ilen

from crawler.checks.site import Changes
from crawler.checks.site.closed_pages import CLOSED
from crawler.discovery.freshness import Freshness
from crawler.errors import Exit
from crawler.items import Page
from crawler.ladder.politeness.addresses import origin_of
from crawler.monitor.incidents import read_incidents
from crawler.monitor.publish import Reach
from crawler.run.auditing.change_guard import ChangeGuard, live_pages
from crawler.run.auditing.images import Images
from crawler.run.auditing.publisher import AuditPublisher
from crawler.run.auditing.site_files import (
    Sitemaps,
    is_doubtful_entry,
    remember_doubtful_entries,
    remember_hreflang,
    remember_robots,
    remember_sitemaps,
)
from crawler.run.run import Run
from crawler.spiders.site.cached_page import NO_KEY, CachedPage
from crawler.spiders.site.coverage import CrawlCoverage
from crawler.spiders.site.walk import site_scope, start_urls
from crawler.store.contexts import OrphanContext, PageContext
from crawler.store.sitemap_log import SitemapLog
from crawler.store.tasks import Kind, Task
from crawler.wording import counted


class SitePublisher(AuditPublisher):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        source = run.state.source
        if not self.extracts.feeds_sheet:  # it may be about another site altogether
            source += f"/{self.config.scenario}"
        self.log = SitemapLog(run.store.database, run.project.slug, source)
        self.coverage = CrawlCoverage(run, self.log, source)

    @cached_property
    def guard(self) -> ChangeGuard:
        return ChangeGuard(self.run, owns=site_scope(self.config).owns)

    @cached_property
    def cache_key(self) -> str:
        """Return a digest of everything that would change the result of an unchanged page."""
        config = self.config
        settings = [config.scenario, config.domain, config.staging_of, start_urls(config)]
        patterns = [config.site.traverse, config.site.target, config.site.exclude]
        whole = [self.audit.fingerprint, settings, patterns, self.extracts.fingerprint()]
        return sha256(orjson.dumps(whole)).hexdigest()[:16]

    def collect(self, page: Page) -> None:
        super().collect(page)
        task, capture = page.task, page.capture
        if task.kind is not Kind.PAGE or capture is None:
            return
        expires = self.config.checks_merchant and b"pricevaliduntil" in capture.document.lowered
        key = NO_KEY if page.problem or page.dropped else self.cache_key
        task.derived = CachedPage.of(page, key, self.run.state.date if expires else None).pack()

    def reach(self) -> Reach:
        site, config = self.config.site, self.config
        patterns = site.traverse, site.target, site.exclude
        scope = self.scope_of(start_urls(config), site.sitemaps, patterns, config.staging_of)
        return Reach(
            scope=scope, complete=not self.coverage.has_gaps, partial=self.coverage.is_narrowed
        )

    def remember_files(self) -> Changes:
        run, config, coverage = self.run, self.config, self.coverage
        origins = sorted({str(origin_of(url)) for url in start_urls(config)})
        pages = run.frontier.urls(Kind.PAGE, PageContext)
        sitemaps = Sitemaps(
            [url for url, context in pages if context.listed],
            self.scope_of(origins, config.site.sitemaps) if coverage.knows_sitemaps else None,
            coverage.sitemaps_down(),
            site_scope(config).admits,
        )
        return Changes(
            closed=remember_robots(run, run.frontier.tasks(Kind.ROBOTS), run.state.number),
            were_in_sitemaps=remember_sitemaps(run, sitemaps, run.state.number),
            had_hreflang=remember_hreflang(
                run, sitemaps, run.frontier.tasks(Kind.SITEMAP), run.state.number
            ),
        )

    def halted(self) -> None:
        super().halted()
        if self.extracts.feeds_sheet:
            self.publication().note_pages_closed()
            self.run.state.notes.disallowed = self._is_explained_by_robots()

    def _is_explained_by_robots(self) -> bool:
        """Return True if robots.txt closed every page to us, and people hear of that incident."""
        run = self.run
        if all(task.outcome and task.outcome.disallowed for task in run.frontier.tasks(Kind.PAGE)):
            incidents = read_incidents(run.site, self.config.domain)
            return any(incident.cause.rule == CLOSED.id for incident in incidents)
        return False

    def publish(self) -> Exit:
        run, reasons, doubtful = self.run, Counter[str](), []
        oldest: dict[str, str] = {}  # by reason: the time of its oldest response

        def fetched() -> Iterator[Task]:
            for task in run.frontier.tasks(Kind.PAGE):
                reason = task.context_as(PageContext).reason or Freshness.FIRST_SEEN
                reasons[reason] += 1
                at = task.outcome.fetched_at if task.outcome else run.state.started_at
                oldest[reason] = min(at, oldest.get(reason, at))
                if is_doubtful_entry(task):
                    doubtful.append(replace(task, derived=None))
                # The cache may predate the lastmod that would be stored with it.
                yield replace(task, location=None) if task.context.cached else task

        moved, unlinked, orphans = [], [], []
        for task in run.frontier.tasks(Kind.ORPHAN):
            if task.outcome and task.redirected(task.outcome):
                moved.append(task.url)
            elif not (context := task.context_as(OrphanContext)).maybe_linked:
                unlinked.append(task.url)
                if not (context.still_found or (task.outcome and task.outcome.gone)):
                    orphans.append(task.url)
        with run.store.database.transaction():
            self.log.record(fetched(), run.state)
            self.log.deactivate(moved + unlinked, run.state)
            self.coverage.remember()
            if self.extracts.feeds_sheet:
                remember_doubtful_entries(run, doubtful, run.state.number)
        run.state.notes.tables = {"Why pages were fetched or skipped": dict(reasons)}
        self._report_unread(reasons[Freshness.UNCHANGED], oldest.get(Freshness.UNCHANGED))
        if moved:
            run.result("moved", f"Moved: {counted(len(moved), 'URL')} now redirecting.")
        if pages := ilen(live_pages(run, orphans)):
            run.result("orphans", f"Orphaned: {counted(pages, 'URL')} no longer found.")
        if self.extracts.feeds_sheet:
            Images(run).suggest_check()
        return super().publish()

    def _report_unread(self, pages: int, since: str | None) -> None:
        if pages and since:
            unread = f"{counted(pages, 'page')} with an unchanged lastmod"
            self.run.result("unread", f"Not read: {unread}, the oldest since {since[:10]}.")
