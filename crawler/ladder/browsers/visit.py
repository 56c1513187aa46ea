"""One page's visit: navigate, wait until it has settled, and take what is there."""

import asyncio
import json
from dataclasses import dataclass, replace
from time import monotonic
from urllib.parse import urldefrag

from crawler.ladder.block_detection import detect_block
from crawler.ladder.browsers.devtools import DevTools, Message
from crawler.ladder.browsers.navigation import BrowserResponse, Navigation
from crawler.ladder.browsers.render_request import RenderRequest
from crawler.ladder.outcome import TierFailed
from crawler.ladder.tiers import Reason
from crawler.markup.document import Document

POLL_SECONDS = 0.05
QUIET_SECONDS = 0.2  # without a change or a request, after which scripts are taken to be done
# The longest waits, counted from when the document was parsed.
BUSY_SECONDS = 3.0  # tickers and long polls never go quiet
CONTENT_SECONDS = 5.0  # for a shell to fill, a selector to match or promised JSON-LD to arrive
MARKUP_SECONDS = 1.0  # for JSON-LD that nothing promised

# Runs in an isolated world, where the page can neither see it nor tamper with what it calls.
# It leaves out the HTML when that is too large, or, unless `afresh`, the same as last time.
READ_PAGE = """(selectors, maxLength, afresh) => {
    if (document.readyState === "loading") return null;
    // Open shadow roots are written into their hosts, in a copy where nothing runs or loads.
    let root = document.documentElement;
    if (root && [...root.querySelectorAll("*")].some(element => element.shadowRoot)) {
        const inert = document.implementation.createHTMLDocument("");
        const flat = node => {
            const copy = inert.importNode(node, true);
            if (node.nodeType !== Node.ELEMENT_NODE) return copy;
            const copies = [copy, ...copy.querySelectorAll("*")];
            [node, ...node.querySelectorAll("*")].forEach((host, at) => {
                copies[at].prepend(...[...host.shadowRoot?.childNodes ?? []].map(flat));
            });
            return copy;
        };
        root = flat(root);
    }
    const has = selector => {
        try { return !!(root?.matches(selector) || root?.querySelector(selector)); }
        catch { return true; }
    };
    const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
    const html = doctype + (root?.outerHTML ?? "");
    const changed = afresh || html !== globalThis.lastSeen;
    globalThis.lastSeen = html;
    const programs = [...document.querySelectorAll("script")].filter(s => !/json/i.test(s.type));
    const tooLarge = maxLength !== null && html.length > maxLength;
    return {
        url: location.href,
        html: changed && !tooLarge ? html.toWellFormed() : null,
        tooLarge,
        state: {
            active: programs.length > 0 || has("[onload], meta[http-equiv=refresh i]"),
            selectors_match: selectors.every(has),
            has_markup: has('script[type*="ld+json" i]'),
            promises_markup: programs.some(script => script.text.includes("ld+json")),
        },
    };
}"""

# The share of the timeout after which a page that is there is taken, settled or not.
SETTLE_SHARE = 0.8


@dataclass(frozen=True, slots=True)
class ReadyState:
    active: bool  # the page has some means of changing itself
    selectors_match: bool
    has_markup: bool
    promises_markup: bool  # an inline script speaks of JSON-LD


def seconds_to_wait(
    state: ReadyState, block: Reason | None, *, quiet: bool, challenge_wait: float
) -> float:
    """Return the age in seconds at which a page in this state is taken as it is."""
    if not state.active:
        return 0
    if block is Reason.CHALLENGE:
        return challenge_wait
    if block or not state.selectors_match or (state.promises_markup and not state.has_markup):
        return CONTENT_SECONDS
    if not quiet:
        return BUSY_SECONDS
    return 0 if state.has_markup else MARKUP_SECONDS


class Visit:
    def __init__(self, devtools: DevTools, navigation: Navigation, request: RenderRequest) -> None:
        self._devtools = devtools
        self._navigation = navigation
        self._request = request
        self._settle_by = monotonic() + request.timeout * SETTLE_SHARE
        self._settle_by += request.render_wait * (1 - SETTLE_SHARE)  # which is not to be cut short
        self._source: BrowserResponse | None = None  # the response that `_page` was rendered from
        self._page: BrowserResponse | None = None
        self._block: Reason | None = None
        self._parsed_at = self._changed_at = 0.0
        self._challenged_at: float | None = None

    @property
    def challenged(self) -> bool:
        return self._challenged_at is not None

    async def run(self) -> BrowserResponse:
        """Return the settled page. The caller must set a deadline, since a page may hang."""
        navigation = self._navigation
        starting = asyncio.create_task(navigation.start())
        reading = asyncio.create_task(self._until_settled())
        try:
            # Reading can block on a busy renderer or a held navigation, while the outcome is known.
            while not (navigation.outcome or reading.done()):
                await asyncio.wait([reading], timeout=POLL_SECONDS)
                if starting.done():
                    starting.result()
            return self._result(navigation.outcome or reading.result())
        finally:
            for task in (starting, reading):
                if not task.cancel():
                    task.exception()

    def _result(self, outcome: BrowserResponse | Reason) -> BrowserResponse:
        if outcome is Reason.TOO_MANY_REDIRECTS and self._page and self._block is Reason.CHALLENGE:
            return self._page  # an interstitial that reloads for ever is still an interstitial
        if isinstance(outcome, Reason):
            raise TierFailed(outcome)
        return outcome

    async def _until_settled(self) -> BrowserResponse:
        while True:
            state = await self._read_page() if self._navigation.at_rest else None
            if state and self._page and self._has_settled(state):
                return self._page
            await asyncio.sleep(POLL_SECONDS)

    async def _read_page(self) -> ReadyState | None:
        navigation = self._navigation
        source = navigation.shown
        seen = await self._evaluate_unless_replaced(source)
        if not seen or source is None:
            return None
        if seen["tooLarge"]:
            raise TierFailed(Reason.TOO_LARGE)
        if seen["html"] is not None:
            self._note(source, seen["url"], seen["html"])
        if not navigation.at_rest or navigation.shown is not self._source:
            return None
        state = ReadyState(**seen["state"])
        return replace(state, active=True) if "Refresh" in source.headers else state

    async def _evaluate_unless_replaced(self, source: BrowserResponse | None) -> Message | None:
        """Read the page, or return None if it reloads meanwhile, when Chromium may never answer."""
        evaluating = asyncio.create_task(self._evaluate())
        try:
            while not evaluating.done() and self._navigation.shown is source:
                await asyncio.wait([evaluating], timeout=POLL_SECONDS)
            return evaluating.result() if evaluating.done() else None
        finally:
            evaluating.cancel()

    async def _evaluate(self) -> Message | None:
        request, send = self._request, self._devtools.send
        limit = None if request.max_bytes == float("inf") else request.max_bytes
        # A call meant for the previous document may have read this one, and set its `lastSeen`.
        afresh = self._navigation.shown is not self._source
        call = f"({READ_PAGE})(...{json.dumps([request.selectors, limit, afresh])})"
        try:
            world = await send(
                "Page.createIsolatedWorld", frameId=self._navigation.frame, worldName="reader"
            )
            context = world["executionContextId"]
            reply = await send(
                "Runtime.evaluate", expression=call, contextId=context, returnByValue=True
            )
        except Exception as error:
            if "Protocol error" not in str(error):
                raise
            return None  # the document was replaced meanwhile
        seen: Message | None = reply["result"].get("value")
        return seen

    def _note(self, source: BrowserResponse, url: str, html: str) -> None:
        now, body = monotonic(), html.encode()
        if len(body) > self._request.max_bytes:
            raise TierFailed(Reason.TOO_LARGE)
        headers = {
            str(name).lower(): value for name, value in source.headers.to_unicode_dict().items()
        }
        verdict = detect_block(Document(url, body, "text/html", "utf-8"), source.status, headers)
        cleared = self._block is Reason.CHALLENGE and verdict is not Reason.CHALLENGE
        if source is not self._source or cleared:
            self._parsed_at = now
        if verdict is Reason.CHALLENGE and self._challenged_at is None:
            self._challenged_at = now
        self._source, self._block, self._changed_at = source, verdict, now
        self._page = replace(source, url=urldefrag(url).url, body=body, rendered=True)

    def _has_settled(self, state: ReadyState) -> bool:
        now = monotonic()
        if self._navigation.loading:
            self._changed_at = now
        # Reloading does not buy an interstitial more time.
        since = self._challenged_at if self._block is Reason.CHALLENGE else None
        wait = seconds_to_wait(
            state,
            self._block,
            quiet=now - self._changed_at >= QUIET_SECONDS,
            challenge_wait=self._request.challenge_wait,
        )
        if state.active and self._block is not Reason.CHALLENGE:
            wait = max(wait, self._request.render_wait)
        return now >= min((since or self._parsed_at) + wait, self._settle_by)
