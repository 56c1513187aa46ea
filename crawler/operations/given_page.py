"""A page that is looked at outside any run: fetched through the ladder, or read from a file."""

import os
from collections.abc import AsyncIterator
from pathlib import Path
from typing import NamedTuple, Self

from scrapy import Request, Spider
from scrapy.http import Response
from twisted.python.failure import Failure

from crawler import limits
from crawler.checks.auditor import AuditOptions
from crawler.checks.corrections import CorrectedPage, correct
from crawler.discovery.urls import fetchable
from crawler.errors import BadInput, Halt
from crawler.formats import typed_urls
from crawler.formats.text_files import open_input
from crawler.ladder.climb import durur_of
from crawler.ladder.outcome import FETCHED, plain_headers
from crawler.markup.document import Document
from crawler.reports.reasons import in_words
from crawler.run.stop_rules import remedies_of


class GivenPage(NamedTuple):
    """A page to inspect. One that comes from a file has no status and no headers."""

    document: Document
    status: int | None = None
    headers: dict[str, str] | None = None

    @classmethod
    def of(cls, response: Response) -> Self:
        return cls(response.meta[FETCHED].document, response.status, plain_headers(response))

    def corrected(self, options: AuditOptions) -> CorrectedPage:
        return correct(self.document, options, status=self.status, headers=self.headers)


class SinglePage(Spider):
    """A spider that fetches `url` through the ladder, and appends the result to `outcomes`."""

    name = "inspect"
    custom_settings = {"ITEM_PIPELINES": {}, "TIERCRAWL_STATELESS": True}
    url: str
    outcomes: list[GivenPage | Halt]

    async def start(self) -> AsyncIterator[Request]:
        yield Request(self.url, self._fetched, errback=self._failed, dont_filter=True)

    def _fetched(self, response: Response) -> None:
        self.outcomes.append(GivenPage.of(response))

    def _failed(self, failure: Failure) -> None:
        durur = durur_of(failure)
        remedy = "Check the address, or save the page from a browser and inspect that file."
        remedy = remedies_of(self.crawler).get(durur.attempts[-1].reason, remedy)
        message = f"{self.url} could not be fetched: {in_words(str(durur))}. Tiers tried: {durur}."
        self.outcomes.append(Halt(f"{message} {remedy}"))


def url_named(target: str) -> str | None:
    """Return the URL to fetch, or None for a file.

    A name without a scheme is never fetched, because it may be a mistyped file name.
    """
    if os.path.exists(target) or not typed_urls.has_scheme(target.strip()):  # noqa: PTH110
        return None
    if typed_urls.has_credentials(target):
        raise BadInput("The URL holds a password. Save the page and inspect that file.")
    url = fetchable(target)
    if url is None:
        raise BadInput(f"{target!r} is not an http or https URL. Give one, or a file's path.")
    return url


def read_file(path: Path) -> GivenPage:
    if not os.path.exists(path) and typed_urls.complete(str(path), None, "https"):  # noqa: PTH110
        raise BadInput(f"{path} does not exist. If it is a URL, begin it with https://.")
    with open_input(path) as file:
        body = file.read(limits.PAGE_BYTES + 1)
    if len(body) > limits.PAGE_BYTES:
        raise BadInput(f"{path} is over {limits.PAGE_BYTES // limits.MIB} MiB. Give one page.")
    document = Document(path.absolute().as_uri(), body, "text/html")
    if not body.strip():
        raise BadInput(f"{path} is empty. It should hold HTML or JSON-LD.")
    if not is_markup(document):
        raise BadInput(f"{path} holds neither HTML nor JSON-LD. Save the page as HTML only.")
    if document.text.lstrip().startswith(("{\\rtf", "From:", "MIME-Version:")):
        raise BadInput(f"{path} is rich text or a web archive. Save the page as HTML only.")
    return GivenPage(document)


def is_markup(document: Document) -> bool:
    return document.is_text and (document.is_json or "<" in document.text)
