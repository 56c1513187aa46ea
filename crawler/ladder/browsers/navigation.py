"""Follows a page's main frame, wherever redirects and scripts take it."""

from base64 import b64decode, b64encode
from dataclasses import dataclass, replace
from time import monotonic

from scrapy.http import Headers

from crawler import limits
from crawler.discovery.actions import acts
from crawler.discovery.urls import without_password
from crawler.ladder.browsers.devtools import DevTools, Message, response_header
from crawler.ladder.browsers.guard import MAX_ORIGINS
from crawler.ladder.browsers.render_request import RenderRequest
from crawler.ladder.compression import content_codings
from crawler.ladder.outcome import REDIRECT_STATUSES
from crawler.ladder.politeness.addresses import origin_of
from crawler.ladder.politeness.url_policy import UrlPolicy
from crawler.ladder.tiers import Reason
from crawler.markup.document import Document

BODILESS_STATUSES = frozenset({204, 205, 304})
RENDERED_TYPES = frozenset({"text/html", "application/xhtml+xml"})
CONTENT_BEARING = frozenset({"Script", "XHR", "Fetch"})
# Chromium reports these responses as errors, and would show a page of its own instead.
UNSHOWN_ERROR_PAGE = (
    "net::ERR_HTTP_RESPONSE_CODE_FAILURE",  # it is empty
    "net::ERR_INVALID_AUTH_CREDENTIALS",
    "net::ERR_CONTENT_DECODING_FAILED",
)
ABORTED = "net::ERR_ABORTED"

# Parts of Chromium's network errors (net/base/net_error_list.h). The first that is found decides.
NET_ERRORS = (
    ("ERR_NAME_", Reason.DNS_ERROR),
    ("ERR_DNS_", Reason.DNS_ERROR),
    ("TIMED_OUT", Reason.TIMEOUT),
    ("CERT", Reason.TLS_ERROR),
    ("SSL", Reason.TLS_ERROR),
    ("ERR_TOO_MANY_REDIRECTS", Reason.TOO_MANY_REDIRECTS),
    ("TOO_BIG", Reason.TOO_LARGE),
    ("ERR_UNSAFE_", Reason.REFUSED_ADDRESS),
    ("URL_SCHEME", Reason.REFUSED_ADDRESS),
    ("ERR_INVALID_URL", Reason.INVALID_URL),
    ("ERR_INSUFFICIENT_RESOURCES", Reason.BROWSER_ERROR),
    ("ERR_OUT_OF_MEMORY", Reason.BROWSER_ERROR),
)


@dataclass(frozen=True, slots=True)
class BrowserResponse:
    url: str
    status: int
    headers: Headers
    body: bytes = b""
    rendered: bool = False  # `body` is the DOM in UTF-8, not the bytes received

    @property
    def content_type(self) -> str:
        return (self.headers.get("Content-Type") or b"").decode("latin-1")


class Navigation:
    def __init__(self, devtools: DevTools, policy: UrlPolicy, request: RenderRequest) -> None:
        self.frame = ""
        self.shown: BrowserResponse | None = None  # the response behind the document on screen
        self.outcome: BrowserResponse | Reason | None = None  # set when there is nothing to render
        self.latency: float | None = None
        self.count = 0  # of navigations; a redirect's hops are one
        self.loading: set[str] = set()  # requests that may yet bring content
        self.sockets: list[str] = []  # the URLs of the first WebSockets that the page tried
        # What the browser held when it last tried again, as it does once a challenge is solved.
        self.retry_cookies: list[Message] = []
        self._urls: set[str] = set()  # that the main frame has asked for
        self._devtools = devtools
        self._policy = policy
        self._request = request
        self._sent_at = 0.0
        self._latest = ""  # the id of the last navigation
        self._under_way = False
        self._response: BrowserResponse | None = None  # to the last navigation
        self._received = 0

    @property
    def at_rest(self) -> bool:
        return self.shown is not None and not self._under_way

    async def watch(self) -> None:
        devtools, proxy = self._devtools, self._request.proxy
        self.frame = (await devtools.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        devtools.on("Page.frameNavigated", self._committed)
        devtools.on("Network.requestWillBeSent", self._requested)
        devtools.on("Network.dataReceived", self._count_bytes)
        devtools.on("Network.loadingFinished", self._finished)
        devtools.on("Network.loadingFailed", self._failed)
        devtools.on("Network.webSocketCreated", self._socket_created)
        await devtools.send("Page.enable")
        await devtools.send("Network.enable", maxTotalBufferSize=0, maxResourceBufferSize=0)
        # A service worker left by an earlier page would answer for the site, out of our sight.
        await devtools.send("Network.setBypassServiceWorker", bypass=True)
        await devtools.intercept(
            self._decide,
            {"resourceType": "Document", "requestStage": "Request"},
            {"resourceType": "Document", "requestStage": "Response"},
            # Only a held request's challenge reaches us. Any other would wait for a password.
            *({"resourceType": kind} for kind in (*CONTENT_BEARING, "Stylesheet")),
            *({"urlPattern": f"{origin}/*"} for origin in self._policy.basic_auth),
            # Playwright answers challenges itself once it holds a proxy's password.
            challenged=None if proxy and proxy.username else self._challenged,
        )

    async def start(self) -> None:
        url, referrer = self._request.url, self._request.referrer
        reply = await self._devtools.send("Page.navigate", url=url, referrer=referrer)
        if (error := reply.get("errorText")) and not self.count:
            self.end(reason_for(error))

    def end(self, outcome: BrowserResponse | Reason) -> None:
        self.outcome = self.outcome or outcome

    async def _decide(self, paused: Message) -> None:
        is_page = paused["resourceType"] == "Document" and paused["frameId"] == self.frame
        if paused["resourceType"] in ("XHR", "Fetch"):
            asked = {name.lower() for name in paused["request"]["headers"]}  # a script's own win
            own = self._own_headers(paused).items()
            await self._devtools.release(paused, {k: v for k, v in own if k.lower() not in asked})
        elif not is_page or "responseErrorReason" in paused:
            await self._devtools.release(paused)
        elif "responseStatusCode" in paused:
            await self._receive(paused)
        else:
            await self._send(paused)

    async def _challenged(self, paused: Message) -> None:
        """Note a challenge, which may be to a script, and dismiss the browser's password prompt."""
        challenge, proxy = paused["authChallenge"], self._request.proxy
        if challenge["source"] == "Server":
            url, via = paused["request"]["url"], proxy.server if proxy else None
            await self._policy.note_challenge(url, challenge["scheme"], via)
        await self._devtools.send(
            "Fetch.continueWithAuth",
            requestId=paused["requestId"],
            authChallengeResponse={"response": "CancelAuth"},
        )

    def _own_headers(self, paused: Message) -> dict[str, str]:
        """Return the spider's headers if the request is to their origin. They may be secret."""
        same_origin = origin_of(paused["request"]["url"]) == origin_of(self._request.url)
        return dict(self._request.headers) if same_origin else {}

    async def _send(self, paused: Message) -> None:
        request, first = self._request, not self.count
        url, starts = paused["request"]["url"], paused["networkId"] != self._latest
        # A challenge returns to its URL, perhaps with a parameter. A currency switch moves on.
        again = any(f"{url}&".startswith((f"{seen}?", f"{seen}&")) for seen in self._urls)
        self._urls.add(url)
        if starts:
            self.count += 1
        self._latest, self._under_way = paused["networkId"], True
        self._response, self._received = None, 0
        if self.count > limits.REDIRECTS:
            return self.end(Reason.TOO_MANY_REDIRECTS)
        if own := self._policy.on_staging(url):
            return await self._devtools.redirect(paused, own)
        if request.no_actions and acts(url):
            return self.end(Reason.ACTION_LINK)
        if refusal := await self._policy.refusal(url, page=True):
            return self.end(refusal)
        if again and request.stateless:
            held = await self._devtools.send("Network.getCookies", urls=[*self._urls])
            self.retry_cookies = held["cookies"]
        headers = self._own_headers(paused) | ({"From": request.contact} if request.contact else {})
        overrides = {}
        if first and request.method != "GET":
            overrides = {"method": request.method, "postData": b64encode(request.body).decode()}
            if request.content_type:
                headers["Content-Type"] = request.content_type
        self._sent_at = monotonic()
        return await self._devtools.release(paused, headers, **overrides)

    async def _receive(self, paused: Message) -> None:
        if self.latency is None:
            self.latency = monotonic() - self._sent_at
        response = self._response = _response(paused)
        if response.status in REDIRECT_STATUSES and "Location" in response.headers:
            await self._devtools.release(paused)
        elif response.status in BODILESS_STATUSES:
            if self.shown is None:
                self.end(response)
            await self._devtools.refuse(paused)
        elif _declared_length(paused) > self._request.max_bytes:
            self.end(Reason.TOO_LARGE)
        elif all(content_codings(response_header(paused, "content-encoding"))):
            # Given `gzip, identity`, Chromium would show the compressed bytes as the page.
            self.end(response if response.status >= 400 else Reason.CONNECTION_ERROR)
        elif _is_page(response):
            await self._devtools.release(paused)
        else:
            await self._take_file(paused, response)

    async def _take_file(self, paused: Message, response: BrowserResponse) -> None:
        """Read the bytes before the browser can wrap them in a viewer or save them."""
        body = await self._read(paused)
        if isinstance(body, Reason):
            self.end(body)
        elif not response.content_type and Document(response.url, body).is_html:
            await self._devtools.send(
                "Fetch.fulfillRequest",
                requestId=paused["requestId"],
                responseCode=response.status,
                responseHeaders=[{"name": "Content-Type", "value": "text/html"}],
                body=b64encode(body).decode(),
            )
        else:
            self.end(replace(response, body=body))

    async def _read(self, paused: Message) -> bytes | Reason:
        send, body = self._devtools.send, bytearray()
        stream = await send("Fetch.takeResponseBodyAsStream", requestId=paused["requestId"])
        while len(body) <= self._request.max_bytes:
            try:
                chunk = await send("IO.read", handle=stream["stream"], size=limits.MIB)
            except Exception:
                return Reason.CONNECTION_ERROR
            body += b64decode(chunk["data"]) if chunk["base64Encoded"] else chunk["data"].encode()
            if chunk["eof"]:
                encoded = response_header(paused, "content-encoding")
                cut_short = len(body) < _declared_length(paused) and not encoded
                return Reason.CONNECTION_ERROR if cut_short else bytes(body)
        return Reason.TOO_LARGE

    def _committed(self, event: Message) -> None:
        frame = event["frame"]
        if frame["loaderId"] == self._latest and "unreachableUrl" not in frame:
            self.shown, self._under_way = self._response, False
            self.loading.clear()

    def _requested(self, event: Message) -> None:
        if event.get("type") in CONTENT_BEARING and event.get("frameId") == self.frame:
            self.loading.add(event["requestId"])

    def _socket_created(self, event: Message) -> None:
        if len(self.sockets) < MAX_ORIGINS and event["url"] not in self.sockets:
            self.sockets.append(event["url"])

    def _count_bytes(self, event: Message) -> None:
        if event["requestId"] == self._latest:
            self._received += event["dataLength"]  # after decompression
            if self._received > self._request.max_bytes:
                self.end(Reason.TOO_LARGE)

    def _finished(self, event: Message) -> None:
        self.loading.discard(event["requestId"])

    def _failed(self, event: Message) -> None:
        self._finished(event)
        if event["requestId"] != self._latest:
            return
        error = event["errorText"]
        if self._response and self._response.status >= 400 and error in UNSHOWN_ERROR_PAGE:
            self.end(self._response)
        elif error == ABORTED and self.shown:
            self._under_way = False
        else:
            self.end(reason_for(error))


def _response(paused: Message) -> BrowserResponse:
    headers = Headers()
    for header in paused.get("responseHeaders", ()):
        # These two describe the bytes on the wire, which the browser has already decoded.
        if header["name"].lower() not in ("content-encoding", "content-length"):
            headers.appendlist(header["name"], header["value"])
    return BrowserResponse(
        without_password(paused["request"]["url"]), paused["responseStatusCode"], headers
    )


def _is_page(response: BrowserResponse) -> bool:
    disposition = response.headers.get("Content-Disposition") or b"inline"
    media_type = response.content_type.partition(";")[0].strip().lower()
    return media_type in RENDERED_TYPES and not disposition.lower().startswith(b"attachment")


def _declared_length(paused: Message) -> int:
    length = response_header(paused, "content-length")
    return int(length) if length.isdecimal() and len(length) < 20 else 0


def reason_for(error: str) -> Reason:
    """Return the reason for a Chromium network error, by default a connection error."""
    found = (reason for fragment, reason in NET_ERRORS if fragment in error)
    return next(found, Reason.CONNECTION_ERROR)
