"""The address rule for WebSockets, which DevTools can report but cannot hold.

Playwright's own routing replaces `WebSocket` in the page: the page can see that, a worker escapes
it, and patchright lacks it. So Chromium is told to send every WebSocket to a proxy that does not
exist, except to the origins that the policy has admitted. It reads that list only at launch.
"""

import asyncio
from collections.abc import Iterable

from crawler.ladder.politeness.addresses import Origin, origin_of
from crawler.ladder.politeness.url_policy import UrlPolicy

MAX_ORIGINS = 20  # for a tier in a crawl, since each may cost a launch and a second rendering
NOWHERE = "refused.invalid"


class Sockets:
    def __init__(self, policy: UrlPolicy) -> None:
        self.admitted: frozenset[Origin] = frozenset()
        self._policy = policy

    async def admit(self, urls: Iterable[str]) -> set[Origin]:
        """The origins of `urls` to which the next browser may open WebSockets."""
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
    """They also keep Chromium from the environment's proxy: Scrapy chooses each request's own."""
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
