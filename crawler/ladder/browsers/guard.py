"""The checks on every request that a browser makes, including redirect hops and WebSockets."""

import asyncio
from collections.abc import Iterable

from crawler.ladder.browsers.devtools import DevTools, Message
from crawler.ladder.politeness.addresses import Origin, origin_of
from crawler.ladder.politeness.url_policy import UrlPolicy

UNNEEDED = frozenset({"Image", "Media", "Font"})

MAX_ORIGINS = 20  # of a tier's WebSockets, since each may cost a launch and a second rendering
NOWHERE = "refused.invalid"


async def guard(devtools: DevTools, policy: UrlPolicy) -> None:
    """Drop what is unneeded or refused, and give each origin its own credentials.

    On a browser's session this covers every frame, worker and pop-up; on a page's, that page.
    """

    async def decide(paused: Message) -> None:
        url = paused["request"]["url"]
        needed = paused["resourceType"] not in UNNEEDED
        if needed and (own := policy.on_staging(url)):
            await devtools.redirect(paused, own)
        elif not needed or await policy.refusal(url, page=False):
            await devtools.refuse(paused)
        else:
            await devtools.release(paused, policy.credentials(url))

    await devtools.intercept(decide, {"urlPattern": "*"})


class Sockets:
    """Applies the address rule to WebSockets, which DevTools can report but cannot hold.

    Playwright's own routing replaces `WebSocket` in the page: the page can see that, a worker
    escapes it, and patchright lacks it. So Chromium is told to send every WebSocket to a proxy that
    does not exist, except to the origins that the policy has admitted. It reads that list only at
    launch.
    """

    def __init__(self, policy: UrlPolicy) -> None:
        self.admitted: frozenset[Origin] = frozenset()
        self._policy = policy

    async def admit(self, urls: Iterable[str]) -> set[Origin]:
        """Return the origins of `urls` to which the next browser may open WebSockets."""
        # Together, so that names that never resolve cost one timeout between them.
        return set(filter(None, await asyncio.gather(*map(self._admit, urls))))

    async def _admit(self, url: str) -> Origin | None:
        handshake = "http" + url.removeprefix("ws") if url.startswith("ws") else url
        origin = origin_of(handshake)
        if origin is None or await self._policy.refusal(handshake, page=False):
            return None
        if len(self.admitted) < MAX_ORIGINS:
            self.admitted |= {origin}
        return origin if origin in self.admitted else None


def proxy_arguments(admitted: Iterable[Origin]) -> list[str]:
    """Return the launch arguments that confine WebSockets to the admitted origins.

    They also keep Chromium from the environment's proxy: Scrapy chooses each request's own.
    """
    direct = ["<-loopback>"]  # which Chromium would otherwise exempt. Later rules win.
    for scheme, host, port in admitted:
        name = f"[{host}]" if ":" in host else host
        direct.append(f"{scheme.replace('http', 'ws')}://{name}:{port}")
    return [
        # `socks` takes the schemes that are not listed, which are ws and wss.
        f"--proxy-server=http=direct://;https=direct://;socks={NOWHERE}",
        f"--proxy-bypass-list={';'.join(direct)}",
        f"--host-resolver-rules=MAP {NOWHERE} ^NOTFOUND",
    ]
