"""A session of the Chrome DevTools Protocol."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from patchright.async_api import CDPSession

logger = logging.getLogger(__name__)

Message = dict[str, Any]
Decider = Callable[[Message], Awaitable[None]]


class DevTools:
    def __init__(self, session: CDPSession) -> None:
        self._session = session
        self._deciding: set[asyncio.Task[None]] = set()
        self._open = True

    async def send(self, method: str, **parameters: Any) -> Message:
        return await self._session.send(method, parameters)

    def on(self, event: str, listener: Callable[[Message], None]) -> None:
        self._session.on(event, listener)

    async def intercept(
        self, decide: Decider, *patterns: Mapping[str, str], challenged: Decider | None = None
    ) -> None:
        """Hold each matching request, and each hop of a redirect, until `decide` releases it.

        `challenged` answers for a matching request that the server wants a password for.
        """

        def hold(decider: Decider, paused: Message) -> None:
            if self._open:
                task = asyncio.create_task(_quietly(decider, paused))
                self._deciding.add(task)
                task.add_done_callback(self._deciding.discard)

        self.on("Fetch.requestPaused", lambda paused: hold(decide, paused))
        if challenged:
            self.on("Fetch.authRequired", lambda paused: hold(challenged, paused))
        await self.send("Fetch.enable", patterns=[*patterns], handleAuthRequests=bool(challenged))

    async def release(
        self, paused: Message, headers: Mapping[str, str] | None = None, **overrides: str
    ) -> None:
        """Let a request go on. Added `headers` do not follow it through a redirect."""
        changes: Message = dict(overrides)
        if headers:
            replaced = {name.lower() for name in headers}
            own = paused["request"]["headers"]
            kept = {name: value for name, value in own.items() if name.lower() not in replaced}
            changes["headers"] = [
                {"name": name, "value": value} for name, value in {**kept, **headers}.items()
            ]
        await self.send("Fetch.continueRequest", requestId=paused["requestId"], **changes)

    async def redirect(self, paused: Message, url: str) -> None:
        await self.send(
            "Fetch.fulfillRequest",
            requestId=paused["requestId"],
            responseCode=307,
            responseHeaders=[{"name": "Location", "value": url}],
        )

    async def refuse(self, paused: Message) -> None:
        await self.send("Fetch.failRequest", requestId=paused["requestId"], errorReason="Aborted")

    def abandon(self) -> None:
        """Stop deciding. Requests that are held stay so until their page closes."""
        self._open = False
        for task in self._deciding:
            task.cancel()


def response_header(paused: Message, name: str) -> str:
    """Return the values of a held response's header, joined by commas. `name` is in lower case."""
    headers = paused.get("responseHeaders", ())
    return ", ".join(each["value"] for each in headers if each["name"].lower() == name)


async def _quietly(decide: Decider, paused: Message) -> None:
    try:
        await decide(paused)
    except Exception as error:
        # Usual when a page moves on or closes. The request was not released, so it was not sent.
        logger.debug("A held browser request was dropped: %s", type(error).__name__)
