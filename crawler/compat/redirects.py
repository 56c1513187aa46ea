"""A hook in Scrapy's redirect middleware, whose public one comes after it has logged the URL."""

from scrapy import Request
from scrapy.downloadermiddlewares.redirect import RedirectMiddleware
from scrapy.http import Response


class HookedRedirectMiddleware(RedirectMiddleware):
    def follow(self, redirected: Request, request: Request, reason: int | str) -> Request:
        """Called for each hop. Counts and logs it, and raises IgnoreRequest past the limit."""
        return super()._redirect(redirected, request, reason)

    def follow_with_get(self, request: Request, response: Response, url: str, why: str) -> Request:
        return self.follow(self._redirect_request_using_get(request, response, url), request, why)

    def _redirect(self, redirected: Request, request: Request, reason: int | str) -> Request:
        return self.follow(redirected, request, reason)
