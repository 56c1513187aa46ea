"""Scrapy's cookie jar, which also takes the cookies that a browser earned."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from scrapy import Request, Spider
from scrapy.http import Response

from crawler.compat.cookies import OfflineCookiesMiddleware

BrowserCookie = Mapping[str, Any]  # as Playwright gives them


class Cookies(OfflineCookiesMiddleware):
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
