"""What a Scrapy request and the settings ask of a browser."""

from base64 import b64decode
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from scrapy import Request
from scrapy.settings import BaseSettings, default_settings
from scrapy.utils.httpobj import urlparse_cached

from crawler.ladder.outcome import JAR, NO_ACTIONS, RENDER_WAIT, WAIT_FOR, BrowserCookie
from crawler.ladder.tiers import Tier

# Headers that a browser writes itself, or is given in another way.
_NOT_PASSED_ON = (
    *("accept-encoding", "connection", "content-", "cookie", "from", "host", "if-"),
    *("proxy-", "referer", "sec-", "user-agent"),
)


@dataclass(frozen=True, slots=True)
class Proxy:
    server: str
    username: str = ""
    password: str = field(default="", repr=False)

    @classmethod
    def of(cls, request: Request) -> Self | None:
        """Return the proxy that Scrapy's middleware set, with the credentials in its header."""
        if not (server := request.meta.get("proxy")):
            return None
        scheme, _, token = (request.headers.get("Proxy-Authorization") or b"").partition(b" ")
        if scheme.lower() != b"basic":
            return cls(server)
        username, _, password = b64decode(token).decode("latin-1").partition(":")
        return cls(server, username, password)

    def options(self) -> dict[str, str]:
        # Chromium goes around a proxy for loopback unless that rule is subtracted.
        options = {"server": self.server, "bypass": "<-loopback>"}
        if self.username:
            options |= {"username": self.username, "password": self.password}
        return options


@dataclass(frozen=True, slots=True)
class RenderRequest:
    url: str
    method: str
    body: bytes
    content_type: str | None  # of `body`
    contact: str | None  # for the `From` header
    referrer: str
    headers: Mapping[str, str] = field(repr=False)  # the spider's own, for the URL's origin
    cookies: Iterable[BrowserCookie] = field(repr=False)
    jar: Hashable = field(repr=False)  # requests share cookies if this and the proxy are equal
    stateless: bool  # it shares neither cookies nor storage with any other
    proxy: Proxy | None
    timeout: float
    max_bytes: float
    selectors: tuple[str, ...]
    challenge_wait: float
    render_wait: float
    no_actions: bool

    @classmethod
    def of(cls, request: Request, tier: Tier, settings: BaseSettings) -> Self:
        meta, headers = request.meta, request.headers.to_unicode_dict()
        stealthy = tier is Tier.STEALTHY_FETCH
        max_bytes = meta.get("download_maxsize", settings.getint("DOWNLOAD_MAXSIZE"))
        render_wait = float(meta.get(RENDER_WAIT, settings.get("TIERCRAWL_RENDER_WAIT")) or 0)
        timeout = meta.get("download_timeout") or settings.getfloat("DOWNLOAD_TIMEOUT")
        anonymous = stealthy and not settings.get("TIERCRAWL_USER_AGENT")
        jar, cookies = meta.get("cookiejar"), meta.pop(JAR, None)
        if cookies is None:  # Scrapy's jars are not in use, so the header stands as written
            jar = ("header", written := headers.get("Cookie", ""))
            cookies = _cookies_in(written, urlparse_cached(request).hostname or "")
        return cls(
            url=request.url,
            method=request.method,
            body=request.body,
            content_type=headers.get("Content-Type"),
            contact=None if anonymous else headers.get("From"),
            referrer=headers.get("Referer", ""),
            headers={str(name): value for name, value in headers.items() if _is_own(name, value)},
            cookies=cookies,
            jar=jar,
            stateless=settings.getbool("TIERCRAWL_STATELESS"),
            proxy=Proxy.of(request),
            timeout=timeout + render_wait,
            max_bytes=max_bytes or float("inf"),
            selectors=tuple(meta.get(WAIT_FOR) or ()),
            challenge_wait=settings.getfloat("TIERCRAWL_CHALLENGE_WAIT") if stealthy else 0,
            render_wait=render_wait,
            no_actions=bool(meta.get(NO_ACTIONS)),
        )


def _is_own(name: str | bytes, value: str) -> bool:
    is_stock = value == default_settings.DEFAULT_REQUEST_HEADERS["Accept"]
    return not is_stock and not str(name).lower().startswith(_NOT_PASSED_ON)


def _cookies_in(header: str, host: str) -> list[BrowserCookie]:
    pairs = (pair.strip().partition("=") for pair in header.split(";") if pair.strip())
    return [{"name": name, "value": value, "domain": host, "path": "/"} for name, _, value in pairs]
