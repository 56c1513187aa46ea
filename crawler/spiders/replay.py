"""`tiercrawl audit`: the inbox through the pipelines again, without asking the site."""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from functools import cached_property

from scrapy.http import Response

from crawler.config.project import Project
from crawler.errors import BadInput, Exit, Fault
from crawler.formats.manifest import read_tasks
from crawler.items import Page
from crawler.monitor.publish import Reach
from crawler.monitor.storage.audits import AuditKind
from crawler.run.auditing.inbox_history import InboxHistory, audited_manifests
from crawler.run.auditing.publisher import AuditPublisher
from crawler.run.auditing.site_files import (
    Sitemaps,
    is_listed,
    remember_doubtful_entries,
    remember_hreflang,
    remember_robots,
    remember_sitemaps,
)
from crawler.run.run import Run
from crawler.spiders.auditing import AUDITING, AuditSpider
from crawler.spiders.base import SHARING, Output, Phase
from crawler.spiders.export_rows import ExportRows
from crawler.spiders.site.cached_page import NO_KEY, CachedPage
from crawler.spiders.site.walk import Walk, site_scope, start_urls
from crawler.store.contexts import PageContext
from crawler.store.sitemap_log import SitemapLog
from crawler.store.tasks import Kind, Task


class ReplayPublisher(AuditPublisher):
    source_kind = "tool_computed"

    def collect(self, page: Page) -> None:
        super().collect(page)
        if page.capture and _is_of_site(page.task) and self._log_is_lost:
            # Without its build, the next crawl could draw no sample and would miss a new template.
            page.task.derived = CachedPage.of(page, NO_KEY).pack()

    def publish(self) -> Exit:
        self._restore_sitemap_log()
        self._restore_site_files()
        return super().publish()

    def reach(self) -> Reach:
        return Reach(AuditKind.REPLAY)

    def _restore_site_files(self) -> None:
        for heading, path in InboxHistory(self.run).in_force():
            if heading.source == "site":
                with suppress(Fault):  # the replay has reported the damage
                    remember_robots(self.run, read_tasks(path), heading.number)
                    remember_doubtful_entries(self.run, read_tasks(path), heading.number)
                    if self._log_is_lost:
                        read = Sitemaps([task.url for task in read_tasks(path) if is_listed(task)])
                        remember_sitemaps(self.run, read, heading.number)
                        remember_hreflang(self.run, read, read_tasks(path), heading.number)
                return

    def _restore_sitemap_log(self) -> None:
        """Rebuild the log if `_state/` was lost, so that the next crawl is still incremental."""
        if self._log_is_lost:
            self._log.record(
                filter(_is_of_site, self.run.frontier.tasks(Kind.PAGE)), self.run.state
            )

    @cached_property
    def _log(self) -> SitemapLog:
        return SitemapLog(self.run.store.database, self.run.project.slug, "site")

    @cached_property
    def _log_is_lost(self) -> bool:
        return next(self._log.active_urls(), None) is None


class ReplaySpider(AuditSpider):
    """Replays the inbox. It has no `name`, so that `scrapy list` leaves it out."""

    skill = "schema-audit"
    scope = SHARING + AUDITING
    publisher_class = ReplayPublisher
    steps = (
        "validate_sf_inputs",
        "parse_sf_structured_data",
        "transform",
        "optional_dfs_cross_check",
        "request_approval",
        "write_excel",
        "render_report",
    )

    @classmethod
    def source_names(cls, project: Project) -> list[str]:
        return [cls.joined_source()]

    @classmethod
    def joined_source(cls) -> str:
        return "audit"

    def rebuilds(self) -> bool:
        return True

    def read_inputs(self) -> object:
        if not audited_manifests(self.project.folder):
            raise BadInput(
                f"{self.project.folder.inbox} holds no crawl to audit again. First run: "
                f"tiercrawl crawl site {self.project.slug}"
            )
        return [
            [path.name for path in audited_manifests(self.project.folder)],
            super().read_inputs(),
        ]

    def open(self, run: Run) -> None:
        super().open(run)
        self._walk = Walk(run, site_scope(self.config), start_urls(self.config))

    def parse(self, response: Response, page: Page) -> Output:
        context = page.task.context_as(PageContext)
        if (_is_of_site(page.task) or context.rechecked) and not context.unwanted:
            page.links = self._walk.links_again(page)
        yield page

    def phases(self) -> Sequence[Phase]:
        pages = [Kind.PAGE, Kind.MISS, Kind.ORPHAN, Kind.HOME]
        return [Phase("replay", pages, self.start), Phase("render", [Kind.RENDER])]

    async def start(self) -> AsyncIterator[Task]:
        """Yield the inbox's tasks, and audit its exports directly, since their rows need none."""
        history = InboxHistory(self.run)
        # The inbox holds an export already parsed.
        self.run.mark("parse_sf_structured_data", "skipped")
        for heading, _ in history.in_force():
            if saved := heading.facts.get("export"):
                try:
                    await ExportRows(self.run, self.publisher.audit.auditor, saved).store()
                except BadInput:
                    self.run.notice(
                        f"{saved['part']} is missing or damaged, so the rest of it was left out."
                    )
        for task in history.tasks():
            yield task


def _is_of_site(task: Task) -> bool:
    return task.kind is Kind.PAGE and task.context.source == "site"
