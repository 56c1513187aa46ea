"""The one place that says whether a URL may be requested, on any tier."""

import asyncio
import logging
import re
import socket
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from ipaddress import IPv4Address, IPv6Address, ip_address
from time import monotonic
from typing import Generic, TypeVar
from urllib.parse import urljoin
from urllib.request import getproxies

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler import limits
from crawler.discovery.rehosting import Rehosting
from crawler.discovery.urls import fetchable, without_password
from crawler.errors import BadInput
from crawler.ladder.climb import never_connected, reason_for
from crawler.ladder.outcome import REDIRECT_STATUSES, ROBOTS_FILE
from crawler.ladder.politeness.addresses import (
    AddressRule,
    Origin,
    is_public,
    literal_address,
    origin_of,
)
from crawler.ladder.politeness.backoff import backoff, retry_after
from crawler.ladder.politeness.identity import PRODUCT, product_token
from crawler.ladder.politeness.robots import Robots, read_robots
from crawler.ladder.tiers import Reason

IN_THE_CLEAR = (
    "%s asks for a password, which was not sent: over http it would cross a public network "
    "unencrypted. Use the site's https:// address, or name the variables in `auth` (see "
    "SECURITY.md) to send it all the same."
)

_QUOTED = re.compile(r'"(?>[^"\\]|\\.)*+"?')
_BASIC = re.compile(r"(?:^|,)\s*+basic(?=[\s,]|$)(?!\s*+=)", re.IGNORECASE)

Key = TypeVar("Key")
Value = TypeVar("Value")

MAX_CACHED = 10_000

logger = logging.getLogger(__name__)

ROBOTS_REDIRECTS = 10  # RFC 9309 §2.3.1.2 asks for at least five
ROBOTS_LIFETIME = 24 * 3600  # §2.4
ADDRESS_LIFETIME = 60
FAILURE_LIFETIME = 30

_TRANSIENT = frozenset({Reason.ROBOTS_UNREACHABLE, Reason.CONNECTION_ERROR})


class Asked(Enum):
    NOT_YET = auto()
    SAFELY = auto()
    IN_THE_CLEAR = auto()  # over http, and not within a private network


@dataclass
class BasicAuth:
    """A password that is sent only once its origin has asked for it (RFC 7617)."""

    authorization: str = field(repr=False)  # the header's value
    asked: Asked = Asked.NOT_YET


def offers_basic(www_authenticate: str) -> bool:
    """Return True if Basic is among the header's challenges (RFC 9110 §11.6.1)."""
    return bool(_BASIC.search(_QUOTED.sub("", www_authenticate)))


class LookupCache(Generic[Key, Value]):
    """A cache in which concurrent callers share one look-up.

    `find` returns a value, and for how many seconds it holds.
    """

    def __init__(self, find: Callable[[Key], Awaitable[tuple[Value, float]]]) -> None:
        self._find = find
        self._known: dict[Key, tuple[Value, float]] = {}
        self._pending: dict[Key, asyncio.Task[Value]] = {}

    async def get(self, key: Key) -> Value:
        known = self._known.get(key)
        if known and monotonic() < known[1]:
            return known[0]
        if key not in self._pending:
            self._pending[key] = asyncio.create_task(self._look_up(key))
        # One caller that is cancelled must not cancel the look-up for the rest.
        return await asyncio.shield(self._pending[key])

    async def _look_up(self, key: Key) -> Value:
        try:
            value, lifetime = await self._find(key)
        finally:
            del self._pending[key]
        if len(self._known) >= MAX_CACHED:
            del self._known[next(iter(self._known))]
        self._known[key] = value, monotonic() + lifetime
        return value


class UrlPolicy:
    @classmethod
    def of(cls, crawler: Crawler) -> "UrlPolicy":
        """Return the crawler's policy, which the middleware, the browsers and the spider share."""
        policy: UrlPolicy | None = vars(crawler).get("tiercrawl_url_policy")
        if policy is None:
            policy = vars(crawler)["tiercrawl_url_policy"] = cls(crawler)
        return policy

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        self._crawler = crawler
        self._rule = AddressRule(settings.getlist("TIERCRAWL_DENY_HOSTS"))
        self._to_staging = Rehosting(*settings.getlist("TIERCRAWL_STAGING") or [""])
        self._credentials = _by_origin(settings.getdict("TIERCRAWL_CREDENTIALS"))
        self.basic_auth = {
            origin: BasicAuth(headers["Authorization"])
            for origin, headers in _by_origin(settings.getdict("TIERCRAWL_BASIC_AUTH")).items()
        }
        self._addresses = LookupCache(self._resolve)
        self._robots = LookupCache(self._load_robots)
        for url in settings.getlist("TIERCRAWL_NAMED_URLS"):
            self.name(url)

    def name(self, url: str) -> None:
        """Allow this URL's host and port, whatever address they have."""
        if origin := origin_of(url):
            self._rule.name(origin)

    async def refusal(self, url: str, *, page: bool) -> Reason | None:
        """Return why `url` must not be requested, if so. robots.txt applies only to a `page`."""
        origin = origin_of(url)
        if origin is None:
            return Reason.INVALID_URL
        if self._rule.is_denied(origin) or self._to_staging.covers(str(origin)):
            return Reason.REFUSED_ADDRESS
        if not self._rule.is_named(origin) and (reason := await self._addresses.get(origin.host)):
            return reason
        if page and self._obeys_robots:
            return (await self._robots.get(origin)).refusal(url)
        return None

    def on_staging(self, url: str) -> str | None:
        """Return the staging copy's URL for a production `url`, or None for any other."""
        return self._to_staging(fetchable(url) or url) if self._to_staging.covers(url) else None

    def allows_peer(self, url: str, address: IPv4Address | IPv6Address) -> bool:
        """Return True if the address connected to is allowed, since DNS answers may change."""
        origin = origin_of(url)
        return origin is not None and self._rule.allows(origin, address)

    def credentials(self, url: str) -> Mapping[str, str]:
        """Return the secret headers that belong to this URL's origin."""
        origin = origin_of(url) if self._credentials else None
        return self._credentials.get(origin, {}) if origin else {}

    @property
    def has_credentials(self) -> bool:
        return bool(self._credentials)

    @property
    def awaits_challenge(self) -> bool:
        """Return True while a password is held back because its origin has not asked for it."""
        return any(auth.asked is Asked.NOT_YET for auth in self.basic_auth.values())

    async def note_challenge(self, url: str, www_authenticate: str, proxy: str | None) -> None:
        """Add the origin's password to its credentials, if this 401 asks for it and it is safe."""
        origin = origin_of(url)
        auth = self.basic_auth.get(origin) if origin else None
        if not (origin and auth and offers_basic(www_authenticate)):
            return
        safe = origin.scheme == "https" or all(
            [await self._is_private(hop) for hop in (url, proxy) if hop]
        )
        if auth.asked is not Asked.NOT_YET:
            return
        auth.asked = Asked.SAFELY if safe else Asked.IN_THE_CLEAR
        if safe:
            own = self._credentials.get(origin, {})
            self._credentials[origin] = {"Authorization": auth.authorization, **own}
        else:
            logger.warning(IN_THE_CLEAR, origin)

    async def crawl_delay(self, url: str) -> float:
        """Return the Crawl-delay of a page that `refusal` has let through."""
        origin = origin_of(url)
        return (await self._robots.get(origin)).crawl_delay if origin and self._obeys_robots else 0

    @property
    def _obeys_robots(self) -> bool:
        return self._crawler.settings.getbool("ROBOTSTXT_OBEY")

    async def _look_up(self, host: str) -> list[IPv4Address | IPv6Address]:
        """Return the host's addresses, or none if it does not resolve."""
        if literal := literal_address(host):
            return [literal]
        lookup = asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        try:
            found = await asyncio.wait_for(lookup, self._crawler.settings.getfloat("DNS_TIMEOUT"))
        except (OSError, UnicodeError):
            return []
        return [ip_address(entry[4][0]) for entry in found]

    async def _is_private(self, url: str) -> bool:
        origin = origin_of(url if "://" in url else f"http://{url}")
        addresses = await self._look_up(origin.host) if origin else []
        return bool(addresses) and not any(map(is_public, addresses))

    async def _resolve(self, host: str) -> tuple[Reason | None, float]:
        settings = self._crawler.settings
        if settings["TIERCRAWL_FOLDER"]:  # no other host is asked, nor even looked up
            return Reason.REFUSED_ADDRESS, ADDRESS_LIFETIME
        if not (addresses := await self._look_up(host)):
            # Behind a proxy, it may be that only the proxy can resolve names.
            proxied = settings["TIERCRAWL_PROXY"] or getproxies().keys() & {"http", "https"}
            return (None if proxied else Reason.DNS_ERROR), FAILURE_LIFETIME
        public = all(map(is_public, addresses))
        return (None if public else Reason.REFUSED_ADDRESS), ADDRESS_LIFETIME

    async def _load_robots(self, origin: Origin) -> tuple[Robots, float]:
        settings = self._crawler.settings
        robots, pause = await self._fetch_robots(origin)
        for retry in range(settings.getint("TIERCRAWL_RETRIES")):
            if robots.refuses_all not in _TRANSIENT:
                break
            await asyncio.sleep(max(pause, backoff(settings.getfloat("TIERCRAWL_BACKOFF"), retry)))
            robots, pause = await self._fetch_robots(origin)
        self._crawler.stats.inc_value(f"tiercrawl/robots/{robots.refuses_all or 'read'}")
        if robots.crawl_delay > limits.CRAWL_DELAY_SECONDS and self._obeys_robots:
            logger.warning(
                "%s/robots.txt asks for %g seconds between pages, which counts as a refusal. "
                "Ask the site's owner for a Crawl-delay of at most %d.",
                origin,
                robots.crawl_delay,
                limits.CRAWL_DELAY_SECONDS,
            )
        was_read = robots.refuses_all in (None, Reason.ROBOTS_DISALLOWED)
        return robots, ROBOTS_LIFETIME if was_read else FAILURE_LIFETIME

    async def _fetch_robots(self, origin: Origin) -> tuple[Robots, float]:
        """Return the origin's rules, and the pause that the server asked for."""
        url = f"{origin}/robots.txt"
        chain: dict[str, object] = {}  # what one hop hands to the next
        for hop in range(ROBOTS_REDIRECTS + 1):
            try:
                response = await self._download(url, origin, chain)
                location = response.headers.get("Location")
                if response.status not in REDIRECT_STATUSES or not location:
                    break
                url = without_password(urljoin(url, location.decode(errors="replace")))
                url = self.on_staging(url) or url
                chain = {"cookiejar": response.meta.get("cookiejar"), "redirect_times": hop + 1}
            except Exception as error:
                logger.debug("Could not fetch robots.txt of %s: %r", origin, error)
                host_is_down = hop == 0 and never_connected(error)
                reason = reason_for(error) if host_is_down else Reason.ROBOTS_UNREACHABLE
                return Robots(refuses_all=reason), 0
        agent = product_token(self._crawler.settings["ROBOTSTXT_USER_AGENT"] or PRODUCT)
        pause = retry_after(response.headers.get("Retry-After"))
        return read_robots(response.status, response.body, agent), pause

    async def _download(self, url: str, origin: Origin, chain: dict[str, object]) -> Response:
        meta = chain | {
            ROBOTS_FILE: True,
            "dont_redirect": True,
            "allow_offsite": True,
            # A browser may be holding the host's last place while it waits for this response.
            "download_slot": f"{origin}/robots.txt",
        }
        return await self._crawler.engine.download_async(Request(url, meta=meta))


def _by_origin(credentials: Mapping[str, Mapping[str, str]]) -> dict[Origin, Mapping[str, str]]:
    found: dict[Origin, Mapping[str, str]] = {}
    for url, headers in credentials.items():
        origin = origin_of(url)
        if origin is None:
            raise BadInput("Each key of TIERCRAWL_CREDENTIALS must be an http or https origin.")
        # A secret read from a file tends to keep its line ending.
        own = {name: value.strip() for name, value in headers.items()}
        found[origin] = {**found.get(origin, {}), **own}
    return found
