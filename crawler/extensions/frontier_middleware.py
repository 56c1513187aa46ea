"""The spider middleware between our spiders and the frontier."""

from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import Any, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from twisted.python.failure import Failure

from crawler.discovery.actions import acts
from crawler.discovery.urls import fetchable
from crawler.extensions.dispatcher import Dispatcher, task_for
from crawler.extensions.outages import ASKED_FOR
from crawler.extensions.run import RunExtension
from crawler.items import Page
from crawler.ladder.climb import durur_of
from crawler.ladder.outcome import FETCHED, HELD, NO_ACTIONS, NO_SIGN_IN, WANTED, Durur
from crawler.ladder.politeness.downloader import is_wanted
from crawler.ladder.tiers import Attempt, Reason, Tier
from crawler.store.tasks import Task


class FrontierMiddleware:
    """Makes requests from the frontier, and sends the tasks that callbacks yield back to it.

    A response is durable before a callback sees it.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._runs = RunExtension.of(crawler)
        crawler.signals.connect(self._scheduled, signals.request_scheduled)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        """Yield each run's requests. The dispatcher reads the spider's `start` itself."""
        scraping = self._crawler.engine.scraper.slot
        while dispatcher := self._runs.dispatcher:
            with dispatcher.stopping_on_error():
                async for work in dispatcher.work():
                    if isinstance(work, Task) and fetchable(work.url):
                        yield self._request(dispatcher, work)
                        continue
                    if scraping and scraping.closing:  # its pipelines take no more items
                        return
                    page = work if isinstance(work, Page) else _invalid(dispatcher, work)
                    for output in await self._parse(dispatcher, page):
                        yield output
            await self._runs.finish()

    def _request(self, dispatcher: Dispatcher, task: Task) -> Request:
        request = Request(
            task.url,
            partial(self._fetched, dispatcher, task),
            errback=partial(self._failed, dispatcher, task),
            dont_filter=True,  # the frontier has already deduplicated
            **dispatcher.spider.request_options(task),
        )
        request.meta[WANTED] = partial(dispatcher.awaits, task)
        request.meta[HELD] = partial(dispatcher.outages.holds, task.url)
        request.meta[ASKED_FOR] = task.url
        request.meta[NO_SIGN_IN] = True
        request.meta[NO_ACTIONS] = not (dispatcher.spider.is_listed(task) and acts(task.url))
        return request

    async def _fetched(self, dispatcher: Dispatcher, task: Task, response: Response) -> list[Any]:
        if not dispatcher.arrived(task):
            return []
        for key in (WANTED, HELD, ASKED_FOR, NO_SIGN_IN, NO_ACTIONS):
            del response.meta[key]  # a callback may pass the rest on
        dispatcher.outages.served(task, response)
        if response.status == HTTPStatus.NOT_MODIFIED and task.stored:
            if not dispatcher.spider.is_unmodified(task, response):
                dispatcher.request_again(task)
                return []
            task.reuse(task.stored)
            with dispatcher.stopping_on_error():
                if stored := dispatcher.stored_page(task):
                    return await self._parse(dispatcher, stored)
            return []
        page = Page.from_response(task, response, response.meta[FETCHED])
        durable = await dispatcher.writer.capture(page)
        outputs = await self._parse(dispatcher, page, response) if durable else []
        response.meta.pop(FETCHED, None)  # Scrapy holds on to its latest request
        return outputs

    async def _failed(self, dispatcher: Dispatcher, task: Task, failure: Failure) -> list[Any]:
        if not dispatcher.arrived(task):
            return []
        page = Page.from_durur(task, durur := durur_of(failure))
        with dispatcher.stopping_on_error():
            reason = durur.attempts[-1].reason
            kept = not durur.led_to_sign_in and dispatcher.outages.keeps(page, reason)
            if kept or dispatcher.passes_on(page):
                return []
        return await self._parse(dispatcher, page)

    async def _parse(
        self, dispatcher: Dispatcher, page: Page, response: Response | None = None
    ) -> list[Any]:
        """Run the callback, and return its outputs for the engine.

        The page goes last, since it is finished together with all that it found.
        """
        spider, task, outputs = dispatcher.spider, page.task, []
        callback = getattr(spider, spider.callbacks.get(task.kind, "parse"))
        try:
            response = response or page.stored_response()
            result = callback(response, page) if response else spider.errback(page)
            async for output in as_async_generator(result or ()):
                if found := task_for(output, task.depth + 1):
                    page.found.append(found)
                else:
                    outputs.append(output)
        except CloseSpider:
            raise
        except Exception as error:
            page.fail(error)
        others = [output for output in outputs if output is not page]
        if len(others) == len(outputs) or not task.kind.staged:
            await dispatcher.completion.finish_without_item(page)
            return others
        with dispatcher.stopping_on_error():  # the first page reads the repeats from the database
            repeats = dispatcher.completion.repeats.get(task.position or 0, ())
            dispatcher.completion.hand_over(page)
            return [*others, *(_listed_again(page, *repeat) for repeat in repeats), page]
        return others

    def _scheduled(self, request: Request) -> None:
        """Drop a request that is no longer wanted, even a retry, redirect or higher tier."""
        if not is_wanted(request):
            raise IgnoreRequest("the run has stopped")


def _listed_again(page: Page, position: int, url: str) -> Page:
    task = replace(page.task, position=position, supplied=url, outcome=page.outcome)
    return Page(task, page.outcome, page.capture)


def _invalid(dispatcher: Dispatcher, task: Task) -> Page:
    dispatcher.arrived(task)
    return Page.from_durur(task, Durur((Attempt(Tier.GET, Reason.INVALID_URL),), task.url, None))
