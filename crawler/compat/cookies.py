"""Scrapy's cookie middleware, without its download of the public suffix list."""

from collections.abc import Iterable
from functools import cache
from http.cookiejar import Cookie

from scrapy import Request
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.http.cookies import CookieJar
from scrapy.utils.httpobj import urlparse_cached
from tldextract import TLDExtract


class OfflineCookiesMiddleware(CookiesMiddleware):
    def _process_cookies(
        self, cookies: Iterable[Cookie], *, jar: CookieJar, request: Request
    ) -> None:
        """RFC 6265 §5.3, step 5."""
        host = urlparse_cached(request).hostname
        for cookie in cookies:
            domain = cookie.domain.removeprefix(".")
            if cookie.domain_specified and not _suffix_list()(domain).domain:
                if domain != host:
                    continue
                cookie.domain = domain
            jar.set_cookie_if_ok(cookie, request)


@cache
def _suffix_list() -> TLDExtract:
    """The copy that ships with tldextract."""
    return TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)
