"""The tools that look at pages as they are now, and store nothing."""

import json
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Annotated

import msgspec
from cssselect import SelectorError
from lxml.etree import XPathError
from msgspec.structs import replace
from parsel import css2xpath
from pydantic import Field

from crawler import limits, processes
from crawler.config.project import load_project
from crawler.errors import BadInput, Fault, Halt
from crawler.ladder.tiers import Reason
from crawler.markup.document import Document
from crawler.mcp_server.addresses import owner, readable_projects, web_url
from crawler.mcp_server.fetcher import Job, audited
from crawler.mcp_server.results import Limit, Offset, Result
from crawler.operations.given_page import GivenPage, is_markup
from crawler.operations.scheduler import STOP_SECONDS
from crawler.records.fields import compile_xpath

MOST_URLS = 5
CONTENT_CHARACTERS = 15_000  # shared by a call's URLs
DEADLINE_SECONDS = 50  # many clients give up on a call after a minute
PASTED_URL = "https://pasted.invalid/"
_REFUSED = "It is denied, or private and named by no project. Only a person can change that."

ProjectName = Annotated[
    str | None,
    Field(description="Whose settings and rules apply. Default: the project that names the host."),
]


@dataclass(frozen=True)
class LivePages:
    settings: dict[str, str]

    def inspect(
        self,
        url: str | None = None,
        html: Annotated[str | None, Field(description="HTML or JSON-LD itself.")] = None,
        project: ProjectName = None,
        offset: Offset = 0,
        limit: Limit = 20,
    ) -> Result:
        """Audit one page's structured data as it is now: findings, eligibility and nodes.

        Give `url` to fetch it, or `html` to try a fix before it is deployed. With both, nothing
        is fetched, and `html` is read as the page at `url`. `offset` pages the findings.
        """
        if html is not None:
            return _pasted(html, url, project, offset, limit)
        if url is None:
            raise BadInput("Give a url to fetch, or html to read.")
        (page,) = self._fetched([url], project, Job(audit=True, offset=offset, limit=limit))
        if page["status"] != "ok":
            why = ". ".join(page[key] for key in ("failed_tiers", "advice") if key in page)
            raise Halt(f"{page['url']} could not be fetched: {why}")
        return page

    def fetch(
        self,
        urls: Annotated[list[str], Field(min_length=1, max_length=MOST_URLS)],
        selector: Annotated[
            str | None,
            Field(max_length=500, description="CSS, which may end in ::text or ::attr(name)."),
        ] = None,
        html: Annotated[bool, Field(description="Give markup instead of visible text.")] = False,
        project: ProjectName = None,
        offset: Offset = 0,
    ) -> Result:
        """Read a few pages, whole or narrowed by a selector, with one match a line.

        Plain HTTP is tried first, and a browser only if the page needs one. robots.txt is obeyed.
        A URL that no tier could fetch has the status `durur`. `offset` counts characters.
        """
        try:
            selector = (selector or "").strip() or None
            compile_xpath(css2xpath(selector or "*"))
        except (SelectorError, XPathError, ValueError, RecursionError) as error:
            raise BadInput(f"{selector!r} is not a CSS selector: {error}") from None
        job = Job(
            selector=selector, html=html, offset=offset, limit=CONTENT_CHARACTERS // len(urls)
        )
        pages = self._fetched(urls, project, job)
        fetched = sum(page["status"] == "ok" for page in pages)
        return {"pages": pages, "coverage": {"asked": len(pages), "fetched": fetched}}

    def _fetched(self, given: list[str], slug: str | None, job: Job) -> list[Result]:
        chosen = None if slug is None else load_project(slug)
        urls = [*dict.fromkeys(web_url(text, chosen) for text in given)]
        projects, groups = [] if chosen else readable_projects(), defaultdict(list)
        for url in urls:
            project = chosen or owner(url, projects)
            groups[project.slug if project else None].append(url)
        jobs = [replace(job, urls=u, project=p, settings=self.settings) for p, u in groups.items()]
        with ThreadPoolExecutor(len(jobs)) as pool:
            pages = {page["url"]: page for done in pool.map(_run, jobs) for page in done}
        return [pages[url] for url in urls]


def _run(job: Job) -> list[Result]:
    line = processes.python("crawler.mcp_server.fetcher")
    with processes.start(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        try:
            output, late = child.communicate(msgspec.json.encode(job), DEADLINE_SECONDS)[0], False
        except subprocess.TimeoutExpired:
            processes.interrupt(child)
            processes.wait_or_kill(child, STOP_SECONDS)
            output, late = child.communicate()[0], True
    ended = [json.loads(whole) for whole in output.split(b"\n")[:-1]]
    if errors := [each["error"] for each in ended if "error" in each]:
        raise Fault(errors[0])
    missing = [url for url in job.urls if all(page["url"] != url for page in ended)]
    if missing and not late:
        raise Fault(f"Reading {missing[0]} failed. The server's standard error says why.")
    advice = f"It took over {DEADLINE_SECONDS} seconds. Ask for it alone, or with start_crawl."
    ended += [{"url": url, "status": "durur", "advice": advice} for url in missing]
    for page in ended:
        if page.get("failed_tiers", "").endswith(Reason.REFUSED_ADDRESS):
            page["advice"] = _REFUSED
    return [page | {"project": job.project} for page in ended]


def _pasted(html: str, url: str | None, slug: str | None, offset: int, limit: int) -> Result:
    body = html.removeprefix("\ufeff").encode(errors="replace")
    if len(body) > limits.PAGE_BYTES:
        raise BadInput(f"html is over {limits.PAGE_BYTES // limits.MIB} MiB. Give one page.")
    project = None if slug is None else load_project(slug)
    address = PASTED_URL if url is None else web_url(url, project)
    project = project or owner(address, readable_projects())
    document = Document(address, body, "text/html", "utf-8")
    if not is_markup(document):
        raise BadInput("html holds neither HTML nor JSON-LD. Give the text itself, not a path.")
    about = {"url": url and address, "project": project.slug if project else None}
    return about | audited(GivenPage(document), project, offset, limit)
