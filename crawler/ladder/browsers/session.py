"""One running browser, from its launch until it is closed or killed."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Hashable, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

from patchright.async_api import Browser, BrowserContext, Page
from scrapy.crawler import Crawler

from crawler.ladder.browsers.devtools import DevTools
from crawler.ladder.browsers.driver import Driver
from crawler.ladder.browsers.guard import guard
from crawler.ladder.browsers.navigation import BrowserResponse, Navigation
from crawler.ladder.browsers.render_request import Proxy, RenderRequest
from crawler.ladder.browsers.visit import Visit
from crawler.ladder.outcome import BrowserCookie, Clearance, TierFailed
from crawler.ladder.politeness.addresses import Origin
from crawler.ladder.politeness.url_policy import UrlPolicy
from crawler.ladder.signatures import FIREWALL_COOKIE
from crawler.ladder.tiers import Reason

logger = logging.getLogger(__name__)

LAUNCH_SECONDS = 60
CLOSE_PAGE_SECONDS = 5
CLOSE_SECONDS = 20  # missing it halts the run, so a busy machine must make it too

Owner = tuple[Proxy | None, Hashable]  # of a context: a proxy and a cookie jar
Jars = dict[Owner, Any]  # each context's cookies, as Playwright's storage state


class JarCopy:
    """Keeps a browser context's cookies in step with one of Scrapy's jars.

    Only what has changed in the jar is copied, or it would undo what a page has set since.
    """

    def __init__(self) -> None:
        self._copied: dict[tuple[str, ...], BrowserCookie] = {}
        self._earned: set[tuple[str, ...]] = set()
        self.lock = asyncio.Lock()  # to hold during an update

    async def update(self, context: BrowserContext, cookies: Iterable[BrowserCookie]) -> None:
        before, now = self._copied, {_cookie_key(cookie): cookie for cookie in cookies}
        changes: list[Any] = [{**before[key], "expires": 1} for key in before.keys() - now.keys()]
        changes += [
            cookie
            for key, cookie in now.items()
            if cookie != before.get(key) and (*key, cookie["value"]) not in self._earned
        ]
        for cookie in changes:
            with suppress(Exception):  # Chromium refuses some that Python takes
                await context.add_cookies([cookie])
            self._earned = {each for each in self._earned if each[:-1] != _cookie_key(cookie)}
        self._copied = now

    def note_earned(self, cookies: Iterable[BrowserCookie]) -> None:
        """Record cookies that the browser set, which need not be copied back from the jar."""
        self._earned.update((*_cookie_key(cookie), cookie["value"]) for cookie in cookies)


def _cookie_key(cookie: BrowserCookie) -> tuple[str, ...]:
    return cookie["domain"], cookie["path"], cookie["name"]


@dataclass(frozen=True, slots=True)
class Rendering:
    response: BrowserResponse
    clearance: Clearance
    latency: float
    sockets: list[str]  # the URLs of the WebSockets that the page tried to open


class Session:
    _browser: Browser  # once it is open

    def __init__(
        self, crawler: Crawler, driver: Driver, jars: Jars, sockets: frozenset[Origin]
    ) -> None:
        self.alive = True
        self.sockets = sockets  # where its pages may open WebSockets
        self.pages = 0  # opened so far
        self.user_agent = ""  # the browser's own
        self._driver = driver
        self._policy = UrlPolicy.of(crawler)
        self._crawler = crawler
        self._jars = jars
        self._remote = bool(driver.endpoint)
        self._contexts: dict[Owner, BrowserContext] = {}
        self._creating_context = asyncio.Lock()
        self._copies: defaultdict[Owner, JarCopy] = defaultdict(JarCopy)
        self._devtools: DevTools | None = None
        self._deadlines: set[asyncio.Timeout] = set()  # of the visits in flight

    @property
    def idle(self) -> bool:
        return not self._deadlines

    async def open(self) -> None:
        async with self._within(LAUNCH_SECONDS):
            browser = self._browser = await self._driver.start()
            browser.on("disconnected", lambda _: self._lost())
            self._devtools = DevTools(await browser.new_browser_cdp_session())
            self.user_agent = (await self._devtools.send("Browser.getVersion"))["userAgent"]
            if not self._remote:
                await guard(self._devtools, self._policy)

    async def render(self, request: RenderRequest, options: dict[str, Any]) -> Rendering:
        """Visit a page within its timeout."""
        self.pages += 1
        opened: BrowserContext | Page | None = None  # for this visit alone
        deadline = asyncio.timeout(request.timeout)
        self._deadlines.add(deadline)
        try:
            async with self._within(request.timeout, deadline):
                owner = request.proxy, request.jar
                if request.stateless:
                    opened = context = await self._new_context(owner, options)
                    page, copy = await context.new_page(), JarCopy()
                else:
                    context = await self._kept_context(owner, options)
                    opened = page = await context.new_page()
                    copy = self._copies[owner]
                async with copy.lock:
                    await copy.update(context, request.cookies)
                rendering = await self._visit(page, request, options["user_agent"])
                copy.note_earned(rendering.clearance.cookies)
                return rendering
        except Exception as error:
            failure = error
        finally:
            await self._clean_up(opened)
            self._deadlines.discard(deadline)
        raise TierFailed(self._reason_for(failure)) from None

    async def run_a_script(self, options: dict[str, Any]) -> str:
        """Run a script on a blank page, and return the browser's version."""
        async with self._within(LAUNCH_SECONDS):
            page = await self._browser.new_page(**options)
            devtools = DevTools(await page.context.new_cdp_session(page))
            await devtools.send("Runtime.evaluate", expression="document.title")
        return self._browser.version

    async def jars(self) -> Jars:
        """Return each context's cookies, for the browser that takes over from this one."""
        async with self._within(CLOSE_PAGE_SECONDS):
            return self._jars | {
                owner: {"cookies": await context.cookies()}
                for owner, context in list(self._contexts.items())
            }

    async def close(self) -> bool:
        """Close the browser. Return False if it would not close, and was killed."""
        if not self.alive:
            return True
        self.alive = False
        try:
            async with self._within(CLOSE_SECONDS):
                await self._driver.stop()
        except Exception as error:
            return not isinstance(error, TimeoutError)  # otherwise it had died already
        finally:
            self.kill()
        return True

    def kill(self) -> None:
        self.alive = False
        self._driver.processes.kill()
        if self._devtools:
            self._devtools.abandon()
        for deadline in self._deadlines:
            with suppress(RuntimeError):  # it has ended already
                deadline.reschedule(0)

    @asynccontextmanager
    async def _within(
        self, seconds: float, deadline: asyncio.Timeout | None = None
    ) -> AsyncIterator[None]:
        """Time out, and kill a driver that has frozen: a cancelled call waits for its reply."""
        killing = asyncio.get_running_loop().call_later(seconds + CLOSE_PAGE_SECONDS, self.kill)
        try:
            async with deadline or asyncio.timeout(seconds):
                yield
        finally:
            killing.cancel()

    def _lost(self) -> None:
        if self.alive:
            self.kill()

    async def _new_context(self, owner: Owner, options: dict[str, Any]) -> BrowserContext:
        proxy = owner[0]
        own: dict[str, Any] = {
            "proxy": proxy and proxy.options(),
            "storage_state": self._jars.get(owner),
        }
        return await self._browser.new_context(**options | own)

    async def _kept_context(self, owner: Owner, options: dict[str, Any]) -> BrowserContext:
        async with self._creating_context:
            if owner not in self._contexts:
                self._contexts[owner] = await self._new_context(owner, options)
            return self._contexts[owner]

    async def _visit(self, page: Page, request: RenderRequest, user_agent: str) -> Rendering:
        sessions = [DevTools(await page.context.new_cdp_session(page))]
        navigation = Navigation(sessions[0], self._policy, request)
        page.on("crash", lambda _: navigation.end(Reason.BROWSER_ERROR))
        try:
            await navigation.watch()
            if self._remote:  # others may be using that browser, so only our page is guarded
                sessions.append(DevTools(await page.context.new_cdp_session(page)))
                await guard(sessions[-1], self._policy)
            visit = Visit(sessions[0], navigation, request)
            response = await visit.run()
        finally:
            self._crawler.stats.inc_value("tiercrawl/browser/navigations", navigation.count)
            for devtools in sessions:
                devtools.abandon()
        cookies = await page.context.cookies(response.url)
        cleared_in_place = visit.challenged and navigation.count == 1
        firewalls = [c for c in cookies if cleared_in_place or FIREWALL_COOKIE.fullmatch(c["name"])]
        passed = [*navigation.retry_cookies, *firewalls]
        clearance = Clearance(user_agent, cookies, visit.challenged, passed)
        return Rendering(response, clearance, navigation.latency or 0.0, navigation.sockets)

    async def _clean_up(self, opened: BrowserContext | Page | None) -> None:
        """Close the page, or its own context, and kill the browser if it no longer answers."""
        task = asyncio.current_task()
        if not self.alive or (task and task.cancelling()):
            return
        try:
            async with self._within(CLOSE_PAGE_SECONDS):
                if opened:
                    await opened.close()
                if self._devtools:  # closing a page succeeds even when the driver is dead
                    await self._devtools.send("Browser.getVersion")
        except Exception:
            self.kill()

    def _reason_for(self, failure: Exception) -> Reason:
        if not self.alive:
            return Reason.BROWSER_ERROR
        if isinstance(failure, TierFailed):
            return failure.reason
        if isinstance(failure, TimeoutError):
            return Reason.TIMEOUT
        logger.debug("The browser failed: %r", failure)
        return Reason.BROWSER_ERROR
