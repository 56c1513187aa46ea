"""A scan: the `site` spider on a project that lasts only as long as the command."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import urljoin, urlsplit

import orjson
from scrapy.crawler import Crawler

from crawler.cli.console import print_safely
from crawler.config.model import RunOptions
from crawler.config.project import CONTACT_VARIABLE, PROXY_VARIABLE, Project
from crawler.config.schema import as_config
from crawler.discovery.scope import host_of
from crawler.discovery.urls import fetchable
from crawler.errors import BadInput, Exit, Halt
from crawler.formats import typed_urls
from crawler.formats.json_schemas import check
from crawler.masking import masked
from crawler.operations.sampling import SamplingSpider
from crawler.reports.scan import Extent, ScanReport
from crawler.reports.summary import AuditSummary
from crawler.reports.view import AuditView
from crawler.run.auditing.publication import Publication
from crawler.run.project_state import scratch_folder
from crawler.run.run import Run
from crawler.spiders.site.publisher import SitePublisher
from crawler.store.contexts import PageContext
from crawler.store.tasks import Kind
from crawler.wording import printable, shown

MOST_REQUESTS = 300
EVERY_PAGE = 10_000_000
_LOCAL = re.compile(r"(?:localhost|[\d.]+|\[.*])(?::(?!443\b)\d+)?|.*:(?!8?443\b)\d+")


@dataclass
class Scan:
    """A scan's settings and, once it has been published, its results."""

    project: Project
    report: Path | None  # None writes no report
    whole: bool  # it reads every page, however many requests that takes
    exit_code: Exit = Exit.OK
    results: ScanReport | None = None  # None if the run was halted

    @property
    def summary(self) -> AuditSummary | None:
        return self.results.summary if self.results else None


def site_url(typed: str) -> str:
    """Return the URL that a person means. Only a development server's is taken to be http."""
    text = typed_urls.tidy(typed)
    if typed_urls.has_credentials(text):
        raise BadInput(
            "The URL holds a password. Set TIERCRAWL_HTTP_USER and TIERCRAWL_HTTP_PASSWORD instead."
        )
    scheme = "http" if _LOCAL.fullmatch(re.split("[/?#]", text)[0]) else "https"
    if url := fetchable(typed_urls.complete(text, None, scheme) or ""):
        return url
    raise BadInput(f"{typed!r} is not a site's address. Give one such as https://shop.example.")


def report_name(url: str) -> Path:
    return Path(f"{re.sub(r'[^a-z0-9.]+', '-', host_of(url)).strip('-')}-scan.html")


def temporary_project(url: str, **blocks: Mapping[str, Any]) -> Project:
    """Return a project for the URL's site, which is deleted when the process ends.

    `blocks` are blocks of the configuration, whose keys take the place of a scan's own.
    """
    home = urljoin(url, "/")
    config: dict[str, Any] = {
        "project_id": "scan",
        "domain": _origin(url),
        "contact_email": os.environ.get(CONTACT_VARIABLE, "").strip(),
        "approval": "report-only",
        "workers": 1,
        "audit": {"merchant_checks": True},  # they judge only the pages that offer a product
        "politeness": {"outage_wait": 20},
        "ladder": {"proxy": os.environ.get(PROXY_VARIABLE) or None},
        "site": {"start_urls": [*dict.fromkeys([home, url])], "max_pages": EVERY_PAGE},
    }
    for name, block in blocks.items():
        config[name] = {**config.get(name, {}), **block}
    folder = scratch_folder("scan")
    return Project(folder, as_config(config), RunOptions(), {}, scratch=folder)


def require_writable(file: Path) -> None:
    """Raise BadInput now, rather than after the crawl."""
    folder = next(parent for parent in file.absolute().parents if parent.exists())
    if file.is_dir():
        raise BadInput(f"{file} is a folder. Name a file to write.")
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise BadInput(f"No file can be written in {folder}. Name another place for {file.name}.")


class ScanPublication(Publication):
    spider: "ScanSpider"

    def write_files(self, view: AuditView) -> AuditSummary:
        scan = self.spider.scan
        scan.results = self.spider.report(replace(view, project=""))
        return scan.results.summary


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
    scan: Scan

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        scan = arguments["scan"]
        spider = cls.for_project(crawler, scan.project)
        spider.scan, spider.most_requests = scan, math.inf if scan.whole else MOST_REQUESTS
        return spider

    def open(self, run: Run) -> None:
        super().open(run)
        self.publisher.spider = self

    def judge(self) -> None:
        super().judge()
        ended = self._where_starts_ended()
        if ended and not any(map(self._site.owns, ended)):
            raise Halt(
                f"{self.start_urls[-1]} leads to another site, {ended[-1][:200]}. Scan that one.",
                code="other_site",
            )

    def report(self, view: AuditView) -> ScanReport:
        """Return the results, and write their report while the pages can still be read."""
        results = self.results(replace(view, domain=self.origin()))
        if self.scan.report:
            results.write(self.scan.report)
        return results

    def results(self, view: AuditView) -> ScanReport:
        return ScanReport(view, self.extent())

    def origin(self) -> str:
        """Return the site's address as it serves it, which may add www or https."""
        own = filter(self._site.owns, self._where_starts_ended())
        return _origin(next(own, self.config.domain))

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


def _origin(url: str) -> str:
    return "{}://{}".format(*urlsplit(url))


def show(scan: Scan, *, as_json: bool) -> None:
    """Print the results, if there are any."""
    if scan.results is None:
        return
    report = str(shown(scan.report)) if scan.report else None
    if as_json:
        check(data := scan.results.as_json(report), "scan")
        print_safely(masked(orjson.dumps(data, option=orjson.OPT_INDENT_2).decode()))
    else:
        print("\n".join(map(printable, scan.results.lines(report))))
