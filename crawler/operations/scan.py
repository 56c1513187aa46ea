"""A scan: the `site` spider on a project that lasts only as long as the command."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import orjson
from scrapy.crawler import Crawler

from crawler.cli.console import print_safely
from crawler.discovery.rehosting import path_of
from crawler.discovery.static_site import StaticSite
from crawler.discovery.urls import normalise
from crawler.errors import Halt
from crawler.formats.json_schemas import check
from crawler.ladder.handler import REFUSED_CERTIFICATE
from crawler.ladder.tiers import Reason
from crawler.masking import masked
from crawler.monitor.result import PageView
from crawler.operations.sampling import SamplingSpider
from crawler.operations.scan_sides import Side, base_url
from crawler.reports.scan import Extent, ScanReport
from crawler.reports.summary import AuditSummary
from crawler.reports.view import AuditView
from crawler.run.auditing.publication import Publication
from crawler.run.run import Run
from crawler.spiders.site.publisher import SitePublisher
from crawler.store.contexts import PageContext
from crawler.store.tasks import Kind, Task
from crawler.wording import printable, shown

MOST_REQUESTS = 300
_NO_HTTPS = (Reason.CONNECTION_ERROR, Reason.TIMEOUT, Reason.TLS_ERROR)


class ScanPublication(Publication):
    spider: "ScanSpider"

    def write_files(self, view: AuditView) -> AuditSummary:
        return self.spider.report(view)


class ScanPublisher(SitePublisher):
    publication_class = ScanPublication
    spider: "ScanSpider"

    def publication(self) -> Publication:
        publication = super().publication()
        assert isinstance(publication, ScanPublication)
        publication.spider = self.spider
        return publication


class ScanSpider(SamplingSpider):
    publisher_class = ScanPublisher
    publisher: ScanPublisher
    side: Side

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        side: Side = arguments["side"]
        spider = cls.for_project(crawler, side.project)
        spider.side, spider.watched_urls = side, [*side.first]
        spider.most_requests = math.inf if side.whole else MOST_REQUESTS
        for name, value in side.settings.items():
            if isinstance(value, dict):
                crawler.settings[name].update(value, "spider")
            else:
                crawler.settings.set(name, value, "cmdline")
        return spider

    def open(self, run: Run) -> None:
        super().open(run)
        self.publisher.spider = self

    def is_listed(self, task: Task) -> bool:
        return isinstance(self.side.source, StaticSite) or super().is_listed(task)

    def _unlisted(self) -> Iterator[Task]:
        """Also yield each of the side's pages that no link or sitemap led to by any of its URLs."""
        yield from super()._unlisted()
        # A folder's new pages are not live yet, which is no failure.
        guessed = isinstance(self.side.source, str) and not self.side.earlier
        for urls in self.side.pages:
            if not any(self.run.frontier.find(Kind.PAGE, url) for url in urls):
                yield Task(urls[0], context=PageContext(guessed=guessed))

    def judge(self) -> None:
        frontier = self.run.frontier
        tried = {task.url: task.outcome for task in frontier.tasks(Kind.PAGE) if task.outcome}
        self.side.tried = tried
        if self.extent().is_sample or frontier.surplus():
            urls = {*tried, *filter(None, (outcome.final_url for outcome in tried.values()))}
            self.side.sample = {path_of(normalise(url)) for url in urls}
        if self.side.notice:
            self.run.notice(self.side.notice)
        # A certificate that is refused is a fault to tell of, and no reason to use http.
        unanswered = all((o.error_message or "").endswith(_NO_HTTPS) for o in tried.values())
        refused = self.crawler.stats.get_value(REFUSED_CERTIFICATE)
        if self.side.may_lack_https and unanswered and not refused:
            self.side.lacks_https = True
            raise Halt(f"{self.side.home} does not answer, so http is tried.", code="no_https")
        super().judge()
        ended = self._where_starts_ended()
        if ended and not any(map(self._site.owns, ended)):
            raise Halt(
                f"{self.start_urls[-1]} leads to another site, {ended[-1][:200]}. Scan that one.",
                code="other_site",
            )

    def report(self, view: AuditView) -> AuditSummary:
        """Give the side its results, and write their report while the pages can still be read."""
        side, view = self.side, replace(view, project="", domain=self.origin())
        compared = side.compare(side.earlier) if side.earlier else None
        if side.earlier and side.earlier.sample is not None:
            view = _new_only_in(side.earlier.sample, view)
        live = side.named or self.config.staging_of
        results = ScanReport(view, self.extent(), compared, side.renamed, live)
        if side.report:
            results.write(side.report)
        side.results = results
        return results.summary

    def origin(self) -> str:
        """Return the site's address as it serves it, which may add www or https."""
        own = filter(self._site.owns, self._where_starts_ended())
        return base_url(next(own, self.config.domain))

    def extent(self) -> Extent:
        frontier, strata = self.run.frontier, self.pages.strata
        tried = {task.url: task.outcome for task in frontier.tasks(Kind.PAGE) if task.outcome}
        found = {*strata, *(url for url, _ in frontier.urls(Kind.PAGE, PageContext))}
        seen = {
            url: outcome.final_url or url
            for url, outcome in tried.items()
            if url in strata and (outcome.ok or outcome.gone)
        }
        sitemaps = self.sitemaps.waiting + frontier.waiting([Kind.SITEMAP])
        return Extent(self.requests, len(tried), len(found) - len(tried), sitemaps, strata, seen)

    def _where_starts_ended(self) -> list[str]:
        tasks = (self.run.frontier.find(Kind.PAGE, url) for url in self.start_urls)
        return [t.outcome.final_url or t.url for t in tasks if t and t.outcome and t.outcome.ok]


def _new_only_in(paths: set[str], view: AuditView) -> AuditView:
    """Drop the marks `new` and `regression` outside `paths`, which the earlier side did not try."""

    def known(url: str) -> bool:
        return path_of(normalise(url)) in paths

    def pages() -> Iterator[PageView]:
        for page in view.pages():
            yield (
                page if known(page.url) else replace(page, new=frozenset(), regressions=frozenset())
            )

    incidents = [
        replace(each, urls=[*filter(known, each.urls)]) if each.template else each
        for each in view.incidents
    ]
    return replace(view, pages=pages, incidents=[each for each in incidents if each.urls])


def show(side: Side, *, as_json: bool) -> None:
    """Print the results, if there are any."""
    if side.results is None:
        return
    report = str(shown(side.report)) if side.report else None
    if as_json:
        check(data := side.results.as_json(report), "scan")
        print_safely(masked(orjson.dumps(data, option=orjson.OPT_INDENT_2).decode()))
    else:
        print("\n".join(map(printable, side.results.lines(report))))
