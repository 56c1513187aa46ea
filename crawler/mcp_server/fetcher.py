"""One call's fetching, in a process of its own: a reactor starts once, and a page may hang.

It reads a `Job` from standard input, and writes a line of JSON for each URL as that ends.
"""

import os
import sys
from collections.abc import AsyncIterator
from typing import Any

import msgspec
from lxml import etree
from parsel import css2xpath
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response
from scrapy.settings import Settings
from twisted.python.failure import Failure

from crawler import clock
from crawler.checks.ignoring import Ignoring
from crawler.checks.model import AuditOptions, Severity
from crawler.cli import console
from crawler.config.project import CONTACT_VARIABLE, PROXY_VARIABLE, Project, load_project
from crawler.crawling import crawl
from crawler.discovery.urls import normalise
from crawler.errors import plain
from crawler.ladder.climb import durur_of
from crawler.ladder.outcome import FETCHED, Fetched
from crawler.ladder.tiers import describe
from crawler.markup.document import Document
from crawler.markup.tree import Element, text_of
from crawler.mcp_server.addresses import named_urls, readable_projects
from crawler.mcp_server.results import (
    Result,
    as_json,
    corrected,
    described,
    located,
    paged,
    site_text,
    tidied,
)
from crawler.operations.given_page import GivenPage
from crawler.operations.inspection import inspect
from crawler.records.fields import compile_xpath
from crawler.reports.recommendations import condensed
from crawler.run.auditing.run_audit import options_on
from crawler.run.scrapy_settings import apply_project

NODES_SHOWN = 10
NODE_CHARACTERS = 1500


class Job(msgspec.Struct, kw_only=True):
    urls: list[str] = []
    project: str | None = None
    settings: dict[str, str] = {}  # the server's own `-s`
    audit: bool = False  # or else its content is wanted
    selector: str | None = None
    html: bool = False
    offset: int = 0
    limit: int  # of findings, or of characters


def audited(source: GivenPage, project: Project | None, offset: int, limit: int) -> Result:
    today = clock.now().date()
    options = options_on(today, project.config) if project else AuditOptions()
    _, markup, whole = inspect(source, options)
    ignoring = Ignoring.on(today, project.config.audit.ignore if project else ())
    shown = ignoring.applied(whole, normalise(source.document.url))
    audit = condensed(shown)
    findings = sorted(audit.findings, key=lambda found: list(Severity).index(found.severity))
    return {
        "rules": options.rules,
        "eligible": dict(audit.features),
        "findings": paged(
            findings, lambda f: described(f) | located(f, audit.places.get(f)), offset, limit
        ),
        "corrections": None if offset else paged(source.corrected(options).corrections, corrected),
        "ignored_findings": len(whole.findings) - len(shown.findings),
        "nodes_total": len(markup.nodes),
        "nodes": [site_text(node, NODE_CHARACTERS) for node in markup.nodes[:NODES_SHOWN]],
        "coverage": "This page alone: no site checks or regressions. Nothing was stored.",
    }


def content(document: Document, job: Job) -> Result:
    if not document.is_text:
        return {"bytes": len(document.body), "omitted": "It is not text."}
    matches = None
    if job.selector:
        found = compile_xpath(css2xpath(job.selector))(document.tree)
        assert isinstance(found, list)
        text, matches = "\n".join(_shown(each, job.html) for each in found), len(found)
    else:
        text = document.visible_text if document.is_html and not job.html else document.text
    end = job.offset + job.limit
    return {
        "matches": matches,
        "content": site_text(text[job.offset : end], job.limit),
        "characters": len(text),
        "next_offset": end if end < len(text) else None,
    }


def _shown(found: object, html: bool) -> str:
    if not isinstance(found, Element):
        return str(found)
    if html:
        return etree.tostring(found, encoding="unicode", method="html", with_tail=False)
    return text_of(found)


class AgentSpider(Spider):
    name = "mcp"
    custom_settings = {"ITEM_PIPELINES": {}, "TIERCRAWL_STATELESS": True}
    job: Job
    project: Project | None

    async def start(self) -> AsyncIterator[Request]:
        for url in self.job.urls:
            asked = {"url": url}
            yield Request(url, self._got, errback=self._failed, dont_filter=True, cb_kwargs=asked)

    def _got(self, response: Response, url: str) -> None:
        job = self.job
        fetched: Fetched = response.meta[FETCHED]
        _write(
            {
                "url": url,
                "status": "ok",
                "final_url": response.url,
                "http_status": response.status,
                "tier": fetched.tier,
                "failed_tiers": describe(fetched.attempts) or None,
            }
            | (
                audited(GivenPage.of(response), self.project, job.offset, job.limit)
                if job.audit
                else content(fetched.document, job)
            )
        )

    def _failed(self, failure: Failure) -> None:
        request: Any = failure.request  # type: ignore[attr-defined]
        durur = durur_of(failure)
        seen = {"status": "durur", "http_status": durur.http_status, "failed_tiers": str(durur)}
        _write({"url": request.cb_kwargs["url"]} | seen)


def _write(result: Result) -> None:
    sys.stdout.buffer.write(f"{as_json(tidied(result))}\n".encode())
    sys.stdout.flush()


def _settings(job: Job, project: Project | None) -> Settings:
    settings = Settings({"LOG_INSTALL_ROOT_HANDLER": False})
    settings.setmodule("crawler.settings", "project")
    settings.setdict(job.settings, "cmdline")
    if project:
        apply_project(settings, project, named_urls(project.config))
        return settings
    # Leaving the project out must not be a way round its deny_hosts.
    denied = [host for each in readable_projects() for host in each.config.deny_hosts]
    own = {name: os.environ.get(name) for name in (CONTACT_VARIABLE, PROXY_VARIABLE)}
    settings.setdict(own | {"TIERCRAWL_NAMED_URLS": [], "TIERCRAWL_DENY_HOSTS": denied}, "spider")
    return settings


def main() -> None:
    job = msgspec.json.decode(sys.stdin.buffer.read(), type=Job)
    console.install()
    try:
        project = load_project(job.project) if job.project else None
        process = AsyncCrawlerProcess(_settings(job, project))
        console.quieten()
        crawl(process, AgentSpider, {"job": job, "project": project})
    except Exception as error:
        _write({"error": str(plain(error))})


if __name__ == "__main__":
    main()
