"""A scan: the `site` spider on a project that lasts only as long as the command."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import urljoin, urlsplit

from scrapy import Spider
from scrapy.crawler import Crawler

from crawler.config.model import RunOptions
from crawler.config.project import CONTACT_VARIABLE, PROXY_VARIABLE, Project
from crawler.config.schema import as_config
from crawler.discovery.scope import host_of
from crawler.discovery.urls import fetchable
from crawler.errors import BadInput, Exit
from crawler.formats import typed_urls
from crawler.reports.audit import summarise
from crawler.reports.html import write_html
from crawler.reports.overview import Overview
from crawler.reports.summary import AuditSummary
from crawler.reports.view import AuditView
from crawler.run.auditing.publication import Publication
from crawler.run.run import Run
from crawler.run.start import scratch_folder
from crawler.spiders.site.publisher import SitePublisher
from crawler.spiders.site.spider import SiteSpider

Crawl = Callable[[type[Spider], Mapping[str, Any]], Exit]  # `CrawlingCommand.crawl`
EVERY_PAGE = 10_000_000
_LOCAL = re.compile(r"(?:localhost|[\d.]+|\[.*])(?::(?!443\b)\d+)?|.*:(?!8?443\b)\d+")


@dataclass
class Scan:
    """A scan's settings and, once it has been published, its results."""

    project: Project
    report: Path | None  # None writes no report
    whole: bool  # it reads every page, however many requests that takes
    exit_code: Exit = Exit.OK
    view: AuditView | None = None  # both stay None if the run was halted
    summary: AuditSummary | None = None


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
        "domain": "{}://{}".format(*urlsplit(url)),
        "contact_email": os.environ.get(CONTACT_VARIABLE, "").strip(),
        "approval": "report-only",
        "workers": 1,
        "ladder": {"proxy": os.environ.get(PROXY_VARIABLE) or None},
        "site": {"start_urls": [*dict.fromkeys([home, url])], "max_pages": EVERY_PAGE},
    }
    for name, block in blocks.items():
        config[name] = {**config.get(name, {}), **block}
    folder = scratch_folder("scan")
    return Project(folder, as_config(config), RunOptions(), {}, scratch=folder)


def scan_site(crawl: Crawl, project: Project, report: Path | None, *, whole: bool) -> Scan:
    """Crawl and audit a temporary project's site. A process can do so only once."""
    scan = Scan(project, report, whole)
    scan.exit_code = crawl(ScanSpider, {"scan": scan})
    return scan


class ScanPublication(Publication):
    scan: Scan

    def write_files(self, view: AuditView) -> AuditSummary:
        self.scan.view, self.scan.summary = view, (summary := summarise(view))
        if self.scan.report:
            write_html(self.scan.report, view, summary, "")
        return summary


class ScanPublisher(SitePublisher):
    publication_class = ScanPublication
    scan: Scan

    def publication(self) -> Publication:
        publication = super().publication()
        assert isinstance(publication, ScanPublication)
        publication.scan = self.scan
        return publication


class ScanSpider(SiteSpider):
    publisher_class = ScanPublisher
    publisher: ScanPublisher
    scan: Scan

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        scan = arguments["scan"]
        spider = cls.for_project(crawler, scan.project)
        spider.scan = scan
        return spider

    def open(self, run: Run) -> None:
        super().open(run)
        self.publisher.scan = self.scan


def show(scan: Scan, *, as_json: bool) -> None:
    """Print the results, if there are any."""
    if scan.view and scan.summary:
        print(Overview(scan.view, scan.summary).headline)
