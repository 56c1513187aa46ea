"""Raising and reporting a request's final failure, once a project's middlewares have seen it."""

import logging
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError, HttpErrorMiddleware

from crawler.ladder.climb import document_of
from crawler.ladder.escalation import NO_CONTENT
from crawler.ladder.outcome import (
    FAILED,
    FETCHED,
    PROBE,
    ROBOTS_FILE,
    Durur,
    Fetched,
    request_failed,
)
from crawler.ladder.tiers import Reason

# Our commands print every message of the `crawler` logger, and give failures only as a summary.
logger = logging.getLogger("tiercrawl.ladder")

_OWN_REFUSALS = (Reason.ROBOTS_DISALLOWED, Reason.REFUSED_ADDRESS)


class FailureMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        crawler.signals.connect(self._report, request_failed)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_response(self, request: Request, response: Response) -> Response:
        durur: Durur | None = request.meta.pop(FAILED, None)
        if durur is None:
            return response
        response.request = response.request or request
        recovered = response.status < 300 and response.status != durur.http_status
        if not (recovered or self._is_allowed(response)):
            raise durur
        tier = durur.attempts[-1].tier
        request.meta[FETCHED] = Fetched(tier, durur.attempts[:-1], document_of(response, tier))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if durur := request.meta.pop(FAILED, None):
            raise durur from exception

    def _is_allowed(self, response: Response) -> bool:
        """Return True if Scrapy lets this status through, but never for a wall or shell's 200."""
        stock = self._crawler.get_spider_middleware(HttpErrorMiddleware)
        if stock is None or (response.status < 300 and response.status not in NO_CONTENT):
            return False
        try:
            stock.process_spider_input(response)
        except HttpError:
            return False
        return True

    def _report(self, request: Request, durur: Durur) -> None:
        # A solver has reported its failure already, and a page reports that of its robots.txt.
        if durur.reported or ROBOTS_FILE in request.meta:
            return
        durur.reported = True
        crawler, reason = self._crawler, durur.attempts[-1].reason
        crawler.stats.inc_value(f"tiercrawl/durur/{reason}")
        if reason == Reason.ROBOTS_DISALLOWED:
            crawler.stats.inc_value("robotstxt/forbidden")
        stock = crawler.get_spider_middleware(HttpErrorMiddleware)
        if stock and isinstance(durur, HttpError) and not request.errback:
            stock.process_spider_exception(durur.response, durur)
        handled = request.errback or PROBE in request.meta
        expected = handled or isinstance(durur, HttpError) or reason in _OWN_REFUSALS
        level = logging.INFO if expected else logging.ERROR
        extra = {"spider": crawler.spider}
        logger.log(level, "Error downloading %s: %s", request, durur, extra=extra)
