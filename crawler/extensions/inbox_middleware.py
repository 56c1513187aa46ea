"""The downloader middleware that records the responses of a spider that is not one of ours."""

from typing import Self, cast

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.discovery.urls import fetchable
from crawler.extensions.run import RunExtension
from crawler.items import Page
from crawler.ladder.outcome import CLIMB, FETCHED, Durur, request_failed
from crawler.ladder.politeness.downloader import PacedDownloader
from crawler.ladder.tiers import Attempt, http_reason
from crawler.spiders.recorded import ASKED, RecordedSpider
from crawler.store.contexts import PageContext
from crawler.store.tasks import Kind, Task


class InboxMiddleware:
    """Stores and audits each response before its callback sees it.

    Only scheduled requests are pages. Those of robots.txt and media pipelines are not.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._runs = RunExtension.of(crawler)
        crawler.signals.connect(self._scheduled, signals.request_scheduled)
        crawler.signals.connect(self._failed, request_failed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_response(self, request: Request, response: Response) -> Response:
        dispatcher = self._runs.dispatcher
        if not (dispatcher and ASKED in request.meta and FETCHED in request.meta):
            return response
        task, fetched = _task(request), request.meta[FETCHED]
        if response.status >= 300:  # the spider asked to see it, but it is not the page
            cast(RecordedSpider, dispatcher.spider).handled.add(task.url)
            last = Attempt(fetched.tier, http_reason(response.status))
            self._failed(request, Durur((*fetched.attempts, last), response.url, response.status))
            return response
        if not fetched.document.is_html:
            task.context_as(PageContext).unwanted = True
        page = Page.from_response(task, response, fetched)
        with cast(PacedDownloader, self._crawler.engine.downloader).not_counted():
            await dispatcher.completion.finish_without_item(page)
        return response

    def _scheduled(self, request: Request) -> None:
        if CLIMB not in request.meta:  # or else it is a redirect, a retry or a higher tier
            fingerprint = self._crawler.request_fingerprinter.fingerprint
            form = "" if request.method == "GET" else fingerprint(request).hex()
            request.meta[ASKED] = fetchable(request.url) or request.url, form

    def _failed(self, request: Request, durur: Durur) -> None:
        if ASKED in request.meta and (dispatcher := self._runs.dispatcher):
            dispatcher.completion.finish(Page.from_durur(_task(request), durur))


def _task(request: Request) -> Task:
    url, form = request.meta[ASKED]
    depth = request.meta.get("depth", 0)
    return Task(url, Kind.FORM if form else Kind.PAGE, depth=depth, variant=form)
