"""Keeping a browser context's cookies in step with one of Scrapy's jars."""

import asyncio
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from playwright.async_api import BrowserContext

Cookie = Mapping[str, Any]  # in Playwright's shape


class JarCopy:
    """Only what has changed in the jar is copied, or it would undo what a page has set since."""

    def __init__(self) -> None:
        self._copied: dict[tuple[str, ...], Cookie] = {}
        self._earned: set[tuple[str, ...]] = set()
        self._updating = asyncio.Lock()

    async def update(self, context: BrowserContext, cookies: Iterable[Cookie]) -> None:
        async with self._updating:
            await self._copy_changes(context, cookies)

    async def _copy_changes(self, context: BrowserContext, cookies: Iterable[Cookie]) -> None:
        before, now = self._copied, {_key(cookie): cookie for cookie in cookies}
        changes: list[Any] = [{**before[key], "expires": 1} for key in before.keys() - now.keys()]
        changes += [
            cookie
            for key, cookie in now.items()
            if cookie != before.get(key) and (*key, cookie["value"]) not in self._earned
        ]
        for cookie in changes:
            with suppress(Exception):  # Chromium refuses some that Python takes
                await context.add_cookies([cookie])
            self._earned = {each for each in self._earned if each[:-1] != _key(cookie)}
        self._copied = now

    def note_earned(self, cookies: Iterable[Cookie]) -> None:
        """These go into the jar, and need not come back."""
        self._earned.update((*_key(cookie), cookie["value"]) for cookie in cookies)


def _key(cookie: Cookie) -> tuple[str, ...]:
    return cookie["domain"], cookie["path"], cookie["name"]
