"""Scrapy's cookie jar, which lends its cookies to a browser and takes those that it earned."""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from http.cookiejar import Cookie
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Response
from scrapy.http.cookies import CookieJar
from scrapy.utils.httpobj import urlparse_cached

from crawler.compat.cookies import OfflineCookiesMiddleware
from crawler.ladder.climb import tier_of
from crawler.ladder.outcome import JAR
from crawler.ladder.tiers import Tier

BrowserCookie = Mapping[str, Any]  # as Playwright gives them


@dataclass(frozen=True)
class JarView:
    """The jar as it is when a page opens. An earlier copy would undo a later request's cookies."""

    jar: CookieJar
    host: str

    def __iter__(self) -> Iterator[BrowserCookie]:
        return (_for_browser(cookie, self.host) for cookie in self.jar if not cookie.is_expired())


class Cookies(OfflineCookiesMiddleware):
    def process_request(self, request: Request, spider: Spider | None = None) -> None:
        super().process_request(request)
        meta = request.meta
        if tier_of(request) is not Tier.GET and not meta.get("dont_merge_cookies"):
            host, jar = urlparse_cached(request).hostname or "", self.jars[meta.get("cookiejar")]
            meta[JAR] = JarView(jar, host)

    def process_response(
        self, request: Request, response: Response, spider: Spider | None = None
    ) -> Request | Response:
        if b"Set-Cookie" not in response.headers:
            return response
        return super().process_response(request, response)

    def adopt(self, cookies: Iterable[BrowserCookie], host: str, jar_key: object) -> bool:
        """Keep those of a browser's cookies that `host` would be sent. False if there are none."""
        headers = [_set_cookie(cookie) for cookie in cookies if _is_for(cookie["domain"], host)]
        if headers:
            url = f"https://[{host}]/" if ":" in host else f"https://{host}/"
            request = Request(url, meta={"cookiejar": jar_key})
            self.process_response(request, Response(url, headers={"Set-Cookie": headers}))
        return bool(headers)


def _for_browser(cookie: Cookie, host: str) -> BrowserCookie:
    # Python files a host without a dot under `.local`.
    dotless = cookie.domain.lstrip(".") in (f"{host}.local", f"[{host}].local")
    return {
        "name": cookie.name,
        "value": cookie.value or "",
        "domain": cookie.domain.lstrip(".").removesuffix(".local") if dotless else cookie.domain,
        "path": cookie.path,
        "secure": cookie.secure,
        "httpOnly": any(map(cookie.has_nonstandard_attr, ("HttpOnly", "httponly"))),
    }


def _is_for(domain: str, host: str) -> bool:
    return f".{host}".endswith(domain) if domain.startswith(".") else host == domain.strip("[]")


def _set_cookie(cookie: BrowserCookie) -> str:
    parts = [f"{cookie['name']}={cookie['value']}", f"Path={cookie.get('path', '/')}"]
    if cookie["domain"].startswith("."):
        parts.append(f"Domain={cookie['domain']}")
    if cookie.get("expires", -1) > 0:
        parts.append(f"Max-Age={round(cookie['expires'] - time.time())}")
    if cookie.get("secure"):
        parts.append("Secure")
    return "; ".join(parts)
