"""Sharing cookies between Scrapy's jars and the browsers, so that a block is passed only once."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.cookiejar import Cookie
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.http.cookies import CookieJar
from scrapy.utils.httpobj import urlparse_cached

from crawler.compat.middlewares import OfflineCookiesMiddleware
from crawler.ladder.climb import tier_of
from crawler.ladder.outcome import JAR, BrowserCookie, Clearance
from crawler.ladder.tiers import Tier

# After this many solvers in a row whose climb helped no other page, pages climb side by side.
MAX_UNHELPFUL_SOLVERS = 2


@dataclass(frozen=True)
class JarView:
    """A live view of a jar for a browser. An earlier copy would undo a later request's cookies."""

    jar: CookieJar
    host: str

    def __iter__(self) -> Iterator[BrowserCookie]:
        return (_for_browser(cookie, self.host) for cookie in self.jar if not cookie.is_expired())


class PageJar(CookieJar):
    """The cookies of one page load. It lives in `meta["cookiejar"]`, and ends with the request."""


class _Jars(defaultdict[Any, CookieJar]):
    def __missing__(self, key: Any) -> CookieJar:
        return key if isinstance(key, PageJar) else super().__missing__(key)


class Cookies(OfflineCookiesMiddleware):
    """With TIERCRAWL_STATELESS, each redirect chain has a jar of its own, as at Google.

    The shared jar then holds only the cookies that passed a challenge, and each page starts with
    those.
    """

    stateless = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = super().from_crawler(crawler)
        middleware.jars = _Jars(CookieJar)
        middleware.stateless = crawler.settings.getbool("TIERCRAWL_STATELESS")
        return middleware

    def process_request(self, request: Request, spider: Spider | None = None) -> None:
        meta = request.meta
        if self.stateless and not meta.get("redirect_times"):
            meta["cookiejar"] = own = PageJar()
            for cookie in self.jars[None]:
                own.set_cookie(cookie)
        super().process_request(request)
        if tier_of(request) is not Tier.GET and not meta.get("dont_merge_cookies"):
            host, jar = urlparse_cached(request).hostname or "", self.jars[meta.get("cookiejar")]
            meta[JAR] = JarView(jar, host)

    def process_response(
        self, request: Request, response: Response, spider: Spider | None = None
    ) -> Request | Response:
        if b"Set-Cookie" not in response.headers:
            return response
        return super().process_response(request, response)

    def adopt(self, clearance: Clearance, host: str, jar_key: object, *, blocked: bool) -> bool:
        """Keep a browser's cookies for later requests to `host`. Return False if it has none."""
        cookies = clearance.cookies
        if self.stateless:
            if not (blocked or clearance.challenged):
                return False
            cookies, jar_key = clearance.challenge_cookies, None
        if headers := [_set_cookie(each) for each in cookies if _is_for(each["domain"], host)]:
            url = f"https://[{host}]/" if ":" in host else f"https://{host}/"
            request = Request(url, meta={"cookiejar": jar_key})
            self.process_response(request, Response(url, headers={"Set-Cookie": headers}))
        return any(_is_for(cookie["domain"], host) for cookie in clearance.cookies)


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


@dataclass(frozen=True, slots=True)
class Pass:
    """The user agent to send with a browser's cookies, which sites often bind to it."""

    user_agent: str
    number: int  # how many times a browser has got past this host's block


class Clearances:
    """Passes a site's block once for all its pages. The key is the host name, as for cookies.

    The first request to be blocked becomes the host's solver and climbs. The others wait for it,
    then try `get` again with the cookies and the user agent that its browser came back with.
    """

    def __init__(self) -> None:
        self.passes: dict[str, Pass] = {}
        self._solvers: dict[str, asyncio.Event] = {}
        self._unhelpful_solvers: Counter[str] = Counter()

    def grant(self, host: str, user_agent: str, *, past_a_block: bool) -> None:
        number = self._number(host)
        # A browser that merely rendered a page must not displace the one that passed the block.
        if past_a_block or not number:
            self.passes[host] = Pass(user_agent, number + 1 if past_a_block else number)

    def confirm(self, host: str) -> None:
        """Record that a page that had been blocked got through with the host's pass."""
        del self._unhelpful_solvers[host]

    def has_newer(self, host: str, sent: Pass | None) -> bool:
        return self._number(host) > (sent.number if sent else 0)

    async def wait(self, host: str, sent: Pass | None) -> None:
        """Wait until there is a newer pass than the one sent, or no solver is running."""
        while not self.has_newer(host, sent) and (solver := self._solvers.get(host)):
            await solver.wait()

    def wants_solver(self, host: str) -> bool:
        return self._unhelpful_solvers[host] < MAX_UNHELPFUL_SOLVERS

    @contextmanager
    def solving(self, host: str) -> Iterator[None]:
        self._unhelpful_solvers[host] += 1
        self._solvers[host] = asyncio.Event()
        try:
            yield
        finally:
            self._solvers.pop(host).set()

    def _number(self, host: str) -> int:
        return self.passes[host].number if host in self.passes else 0
