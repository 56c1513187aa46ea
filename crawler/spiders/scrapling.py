"""`scrapy crawl scrapling`: audit a list of URLs."""

import logging
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from scrapy.http import Response

from crawler.config.arguments import Scope
from crawler.discovery.urls import fetchable, hash_route
from crawler.errors import BadInput, Exit
from crawler.formats.url_list import ListedUrl, UrlList, parse_urls, read_url_file
from crawler.items import Page
from crawler.monitor.publish import Reach
from crawler.monitor.result import latest_result
from crawler.reports.reasons import dropped_routes
from crawler.reports.topics import Topics
from crawler.run.auditing.publisher import AuditPublisher
from crawler.run.auditing.recheck import Recheck, urls_to_recheck
from crawler.run.run import Run
from crawler.spiders.auditing import AuditSpider
from crawler.spiders.base import SHARING, Output, Phase
from crawler.spiders.site.walk import Walk, site_scope, start_urls
from crawler.store.contexts import PageContext
from crawler.store.tasks import Kind, Task
from crawler.wording import counted

logger = logging.getLogger(__name__)


class ListPublisher(AuditPublisher):
    def reach(self) -> Reach:
        named = [self.run.project.arguments.get(name) for name in ("urls", "urls_file")]
        named += filter(None, [self.run.project.options.issue])
        return Reach(scope=self.scope_of(named), listed=True, partial=True)

    def publish(self) -> Exit:
        run, given = self.run, self.run.project.options.issue
        recheck = None
        if given is not None and (before := latest_result(run.site, self.config)):
            with suppress(BadInput):  # it was closed while this run waited for approval
                recheck = Recheck(Topics(run.project.slug, before), given)
        exit_code = super().publish()
        if recheck and (after := latest_result(run.site, self.config)):
            verdict = recheck.verdict(run.site, after)
            for number, line in enumerate(verdict.lines):
                run.result(f"recheck {number}", line)
            if self.config.audit.fail_on == "issue" and not verdict.is_gone:
                return Exit.FINDINGS
        return exit_code


class ScraplingSpider(AuditSpider):
    name = "scrapling"
    custom_settings = {"TIERCRAWL_STATELESS": True}
    skill = "scrapling-ops"
    scope = AuditSpider.scope + SHARING + Scope(("urls", "max_urls"), ("urls_file", "issue"))
    publisher_class = ListPublisher

    def read_inputs(self) -> object:
        urls = self._list.urls
        # An issue has as many pages as it has, unless this very command sets a limit.
        if self.project.options.issue is None or "max_urls" in self.project.arguments:
            self.require_within_max_urls("list", len(urls))
        if self._list.notice:
            logger.info("%s", self._list.notice)
        return [urls, super().read_inputs()]

    def open(self, run: Run) -> None:
        super().open(run)
        if self.project.options.issue:
            self._walk = Walk(run, site_scope(self.config), start_urls(self.config))

    def named_urls(self) -> Iterable[str]:
        return [self.config.domain, *(listed.url for listed in self._list.urls)]

    async def start(self) -> AsyncIterator[Task]:
        if self._list.skipped and self._list.notice:
            self.run.notice(self._list.notice)
        urls = [fetchable(listed.url) or listed.url for listed in self._list.urls]
        routes = [hash_route(listed.url) for listed in self._list.urls]
        distinct = set(zip(urls, routes, strict=True))
        if routed := sum(bool(route) for _, route in distinct):
            self.run.notice(dropped_routes(routed))
        if repeats := len(urls) - len(distinct):
            self.run.notice(f"The list has {counted(repeats, 'repeat')}; each URL is fetched once.")
        for url, listed in zip(urls, self._list.urls, strict=True):
            yield Task(url, supplied=listed.supplied)

    def parse(self, response: Response, page: Page) -> Output:
        """Read a rechecked page's links too, since the issue may be one of them."""
        if self.project.options.issue and page.task.kind is Kind.PAGE and page.document.is_html:
            page.task.context_as(PageContext).rechecked = True
            page.links = self._walk.links_again(page)
        yield page

    def phases(self) -> Sequence[Phase]:
        pages = Phase("list", [Kind.PAGE], self.start, keep_repeats=True)
        return [pages, *self.confirming_phases(), *self.closing_phases()]

    def judge(self) -> None:
        staged = (outcome for _, _, outcome in self.run.frontier.staged())
        if self.project.options.issue is not None and any(each.http_status for each in staged):
            return  # the site answers, and a page that still fails is the verdict
        if self.project.options.accept_change:
            super().judge()
        else:
            self.judge_list()

    @cached_property
    def _list(self) -> UrlList:
        project, domain = self.project, self.config.domain
        typed = project.arguments.get("urls")
        if (issue := project.options.issue) is not None:
            if typed is not None or project.options.urls_file is not None:
                raise BadInput("-a issue names its own URLs, so leave out urls and urls_file.")
            return UrlList([ListedUrl(url, url) for url in urls_to_recheck(project, issue)])
        if project.options.urls_file is not None:
            if typed is not None:
                raise BadInput("Give either -a urls or -a urls_file, not both.")
            return read_url_file(project.folder.find(project.options.urls_file), domain)
        if typed is not None or self.config.urls:
            return parse_urls(self.config.urls if typed is None else typed, domain)
        raise BadInput(
            "There are no URLs to fetch. Add -a urls=A,B or -a urls_file=FILE, or list them "
            f'under "urls" in {project.folder.config}.'
        )
