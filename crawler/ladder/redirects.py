"""The redirect middleware, under which every redirect ends in a response or a `Durur`."""

from scrapy import Request, Spider
from scrapy.downloadermiddlewares.offsite import OffsiteMiddleware
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from crawler.compat.middlewares import HookedRedirectMiddleware
from crawler.discovery.links import refresh_of
from crawler.discovery.urls import fetchable, without_password
from crawler.ladder.climb import Climb, give_up
from crawler.ladder.outcome import CLIMB, REDIRECT_STATUSES
from crawler.ladder.politeness.url_policy import UrlPolicy
from crawler.ladder.tiers import Reason
from crawler.markup.document import Document


class Redirects(HookedRedirectMiddleware):
    """Checks each hop itself, and then sends it past the scheduler's filters.

    The scheduler would drop a redirect to a seen or offsite URL without calling the errback.
    """

    def process_response(
        self, request: Request, response: Response, spider: Spider | None = None
    ) -> Request | Response:
        if response.status not in REDIRECT_STATUSES:
            return response
        try:
            return super().process_response(request, response)
        except ValueError as error:
            raise give_up(request, Reason.INVALID_URL, response.status) from error

    def refresh(self, request: Request, response: Response, document: Document) -> Request | None:
        """Follow a Refresh header or meta refresh, unless it only reloads or is a slow time-out."""
        settings = self.crawler.settings
        if request.meta.get("dont_redirect") or not document.is_html:
            return None
        header = (response.headers.get("Refresh") or b"").decode(errors="replace")
        refresh = refresh_of(document, header, settings.getlist("METAREFRESH_IGNORE_TAGS"))
        if not refresh or not settings.getbool("METAREFRESH_ENABLED"):
            return None
        delay, url = refresh
        prompt = delay <= settings.getint("METAREFRESH_MAXDELAY")
        if url and prompt and url != fetchable(response.url):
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
