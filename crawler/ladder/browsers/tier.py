"""One browser tier: keeps a browser running, and turns its renderings into responses."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from random import choice
from time import monotonic
from typing import Any, NoReturn

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy.responsetypes import responsetypes
from scrapy.settings import BaseSettings

from crawler import limits
from crawler.errors import Fault
from crawler.ladder.browsers.driver import NO_SANDBOX, Driver, launch_options
from crawler.ladder.browsers.guard import Sockets
from crawler.ladder.browsers.install import find_browser, named_browser, remedy
from crawler.ladder.browsers.navigation import BrowserResponse
from crawler.ladder.browsers.render_request import RenderRequest
from crawler.ladder.browsers.session import Jars, Rendering, Session
from crawler.ladder.outcome import CLEARANCE, TierFailed
from crawler.ladder.politeness.identity import PRODUCT, product_token
from crawler.ladder.politeness.url_policy import UrlPolicy
from crawler.ladder.tiers import Reason, Tier

# English only: another language would change the content that sites serve.
LOCALES = ("en-US", "en-GB", "en-CA", "en-AU")
SCREENS = ((1920, 1080), (1536, 864), (1440, 900), (1366, 768), (1680, 1050), (2560, 1440))
TOOLBAR_HEIGHTS = range(110, 160)  # the browser's bars and the desktop's, in pixels
# For a chosen user agent that says Mobile: scripts tell a phone by its width too.
PHONE = {"is_mobile": True} | {
    name: {"width": 412, "height": 732} for name in ("screen", "viewport")
}


def _random_screen() -> dict[str, dict[str, int]]:
    """Return a screen and a window for the stealth tier.

    Only what differs between people on the same browser is varied. The version and the platform
    stay true, because client hints, workers, fonts and TLS would contradict any others.
    """
    width, height = choice(SCREENS)
    return {
        "screen": {"width": width, "height": height},
        "viewport": {"width": width, "height": height - choice(TOOLBAR_HEIGHTS)},
    }


class BrowserTier:
    def __init__(self, crawler: Crawler, tier: Tier, warn: Callable[[str], None]) -> None:
        self.opened = False
        self._crawler = crawler
        self._settings = crawler.settings
        self._tier = tier
        self._warn = warn
        self._screen, self._locale = _random_screen(), choice(LOCALES)
        # A person's browser always sends Accept-Language, and Googlebot never does.
        names_a_crawler = product_token(self._settings.get("TIERCRAWL_USER_AGENT") or "") != PRODUCT
        self._accept_language = tier is Tier.STEALTHY_FETCH and not names_a_crawler
        self._sessions: list[Session] = []  # the last takes new pages; others finish theirs
        self._jars: Jars = {}
        self._sockets = Sockets(UrlPolicy.of(crawler))
        self._endpoint = self._settings.get("TIERCRAWL_BROWSER_ENDPOINT") or None
        self._named = named_browser(self._settings.get("TIERCRAWL_BROWSER"))
        self._launching = asyncio.Lock()
        self._unavailable = False

    async def download(self, request: Request) -> Response:
        render_request = RenderRequest.of(request, self._tier, self._settings)
        started = monotonic()
        try:
            rendering = await self._render(render_request)
        except TierFailed as failure:
            # One page's crash fails the others in that browser, so each is tried once more.
            left = render_request.timeout - (monotonic() - started)
            if failure.reason is not Reason.BROWSER_ERROR or left < render_request.timeout / 2:
                raise
            rendering = await self._render(replace(render_request, timeout=left))
        request.meta["download_latency"] = rendering.latency
        request.meta[CLEARANCE] = rendering.clearance
        return _response(rendering.response, request)

    async def run_a_script(self) -> str:
        """Start a browser as a page would, run a script in it, and return its version."""
        session = await self._session()
        return await session.run_a_script(self._context_options(session))

    async def close(self) -> bool:
        return all(await asyncio.gather(*(session.close() for session in self._sessions)))

    def kill(self) -> None:
        for session in self._sessions:
            session.kill()

    async def _render(self, request: RenderRequest) -> Rendering:
        # The launch arguments that confine WebSockets reach neither a remote browser nor a proxy.
        confined = not (self._endpoint or request.proxy)
        if confined and not self._sessions:
            await self._sockets.admit([request.url])  # the likeliest, which spares a second launch
        session = await self._session()
        rendering = await self._render_in(session, request)
        lacked = confined and await self._sockets.admit(rendering.sockets) - session.sockets
        if lacked and request.method == "GET":  # a form is not sent twice for a WebSocket's sake
            with suppress(TierFailed):  # the first rendering is better than none
                return await self._render_in(await self._session(), request)
        return rendering

    async def _render_in(self, session: Session, request: RenderRequest) -> Rendering:
        try:
            return await session.render(request, self._context_options(session))
        finally:
            if session is not self._sessions[-1] and session.idle:
                await session.close()

    async def _session(self) -> Session:
        async with self._launching:
            if self._unavailable:
                raise TierFailed(Reason.BROWSER_UNAVAILABLE)
            old = self._sessions[-1] if self._sessions else None
            if old and old.alive:
                if old.pages < limits.PAGES_PER_BROWSER and old.sockets == self._sockets.admitted:
                    return old
                with suppress(Exception):  # cookies are not worth failing a page for
                    self._jars = await old.jars()
                if old.idle:
                    await old.close()
            return await self._launch()

    async def _launch(self) -> Session:
        sockets, executable = self._sockets.admitted, find_browser(self._named)
        if not (self._endpoint or executable):
            self._fail_to_launch(None)
        options = launch_options(
            executable,
            sockets,
            stealthy=self._tier is Tier.STEALTHY_FETCH,
            accept_language=self._accept_language,
        )
        driver = Driver(self._endpoint, options)
        session = Session(self._crawler, driver, self._jars, sockets)
        self._sessions = [*(older for older in self._sessions if older.alive), session]
        try:
            await session.open()
        except asyncio.CancelledError:
            session.kill()
            raise
        except Exception:
            await session.close()
            self._fail_to_launch(executable)
        if driver.sandbox_failed:
            self._warn(NO_SANDBOX)
        self.opened = True
        return session

    def _fail_to_launch(self, executable: str | None) -> NoReturn:
        if self.opened:  # it has worked before, and may again
            raise TierFailed(Reason.BROWSER_ERROR) from None
        self._unavailable = True
        self._warn(_why_unavailable(self._endpoint, self._named, executable))
        raise TierFailed(Reason.BROWSER_UNAVAILABLE) from None

    def _context_options(self, session: Session) -> dict[str, Any]:
        options: dict[str, Any] = {
            "user_agent": self._settings.get("USER_AGENT") or session.user_agent,
            "ignore_https_errors": not self._settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"),
            "accept_downloads": False,
        }
        own = options["user_agent"]
        if self._tier is Tier.STEALTHY_FETCH:
            options |= self._screen
            options["user_agent"] = session.user_agent.replace("HeadlessChrome", "Chrome")
        if self._accept_language:
            options["locale"] = self._locale
        if self._settings.get("TIERCRAWL_USER_AGENT"):
            options |= {"user_agent": own} | (PHONE if "Mobile" in own else {})
        return options


def _response(response: BrowserResponse, request: Request) -> Response:
    parts: dict[str, Any] = {
        "status": response.status,
        "headers": response.headers,
        "body": response.body,
        "request": request,
    }
    if response.rendered:
        return HtmlResponse(response.url, encoding="utf-8", **parts)
    kind = responsetypes.from_args(headers=response.headers, url=response.url, body=response.body)
    return kind(response.url, **parts)


def _why_unavailable(endpoint: str | None, named: str | None, executable: str | None) -> str:
    if endpoint:  # which is never shown: it often holds a token
        release = version("patchright").rpartition(".")[0]
        return (
            "No browser answers at TIERCRAWL_BROWSER_ENDPOINT. Start one, or unset it. "
            f"A Playwright server must be of version {release}."
        )
    cost = "so pages that need a browser will fail"
    if named:
        fault = "would not start" if executable else "is not a program"
        return f"TIERCRAWL_BROWSER={named} {fault}, {cost}. Correct or unset it."
    cause = (
        f"{executable} would not start" if executable else "No Chrome, Edge or Chromium was found"
    )
    return f"{cause}, {cost}. {remedy()}"


def try_browser(settings: BaseSettings) -> str:
    """Run a script in each tier, visiting nothing. Describe the browser, or raise Fault."""
    crawler = Crawler(Spider, settings.copy_to_dict())
    remote = settings.get("TIERCRAWL_BROWSER_ENDPOINT")
    name = "The remote browser" if remote else find_browser(settings.get("TIERCRAWL_BROWSER"))
    warnings: list[str] = []
    # A crawl's kind of loop, which on Windows is not asyncio's default.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        for tier in (Tier.FETCH, Tier.STEALTHY_FETCH):
            browser = BrowserTier(crawler, tier, warnings.append)
            try:
                release = runner.run(browser.run_a_script())
            except TierFailed:
                raise Fault(warnings[-1]) from None
            except Exception:
                raise Fault(f"{name} started, but ran no script. Try another browser.") from None
            finally:
                runner.run(browser.close())
    return " ".join([f"{name} ({release}) ran a script.", *set(warnings)])
