"""Redirects that end in a response or a `Durur`, and never just vanish."""

import re
from contextlib import suppress

from scrapy import Request, Spider
from scrapy.downloadermiddlewares.offsite import OffsiteMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached
from w3lib.html import get_meta_refresh

from crawler.compat.redirects import HookedRedirectMiddleware
from crawler.discovery.urls import without_password
from crawler.ladder.climb import Climb, give_up
from crawler.ladder.outcome import CLIMB
from crawler.ladder.politeness.addresses import origin_of
from crawler.ladder.politeness.url_policy import UrlPolicy
from crawler.ladder.tiers import Reason
from crawler.markup.document import Document

REFRESH_WINDOW = 4096  # bytes from the top, as in Scrapy's own middleware

_STATUSES = frozenset({301, 302, 303, 307, 308})
_REFRESH = re.compile(rb"""http-equiv\s*=\s*["']?refresh""")


class Redirects(HookedRedirectMiddleware):
    """The scheduler drops a redirect to a URL that it has seen, or that is offsite, without a word
    to the errback. So each hop is checked here, and then passes the scheduler unfiltered.
    """

    def process_response(
        self, request: Request, response: Response, spider: Spider | None = None
    ) -> Request | Response:
        if response.status not in _STATUSES:
            return response
        try:
            return super().process_response(request, response)
        except ValueError as error:
            raise give_up(request, Reason.INVALID_URL, response.status) from error

    def refresh(self, request: Request, response: Response, document: Document) -> Request | None:
        """Follow a meta refresh, unless it only reloads the page or is a slow time-out."""
        top = document.body[:REFRESH_WINDOW]
        if not _REFRESH.search(top.lower()) or request.meta.get("dont_redirect"):
            return None
        settings = self.crawler.settings
        if not settings.getbool("METAREFRESH_ENABLED") or not document.is_html:
            return None
        with suppress(ValueError):
            ignored = ("script", *settings.getlist("METAREFRESH_IGNORE_TAGS"))
            text = document.text[:REFRESH_WINDOW]
            delay, url = get_meta_refresh(text, response.url, document.encoding, ignored)
            prompt = delay is not None and delay <= settings.getint("METAREFRESH_MAXDELAY")
            if url and prompt and origin_of(url) and not _same_page(url, response.url):
                return self.follow_with_get(request, response, url, "meta refresh")
        return None

    def follow(self, redirected: Request, request: Request, reason: int | str) -> Request:
        status = reason if isinstance(reason, int) else None
        url = without_password(redirected.url)
        own = UrlPolicy.of(self.crawler).on_staging(url)
        # A staging page that only leads to itself on production is refused, and is no loop.
        redirected = redirected.replace(url=own if own and own != request.url else url)
        redirected.meta[CLIMB] = climb = Climb.of(request)
        try:
            redirected = super().follow(redirected, request, reason)
        except IgnoreRequest as error:
            raise give_up(request, Reason.TOO_MANY_REDIRECTS, status) from error
        if offsite := self.crawler.get_downloader_middleware(OffsiteMiddleware):
            redirected.dont_filter = climb.dont_filter
            try:
                offsite.process_request(redirected)
            except IgnoreRequest as error:
                raise give_up(redirected, Reason.REFUSED_ADDRESS, status) from error
        redirected.dont_filter = True
        # They describe the page that was asked for, and another might answer 304 to them.
        for condition in ("If-None-Match", "If-Modified-Since"):
            redirected.headers.pop(condition, None)
        # Scrapy would go on pacing the new host as if it were the old one.
        if redirected.meta.get("download_slot") == urlparse_cached(request).hostname:
            del redirected.meta["download_slot"]
        return redirected


def _same_page(one: str, other: str) -> bool:
    return one.partition("#")[0] == other.partition("#")[0]
