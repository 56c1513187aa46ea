"""One answer for everyone who asks the same question, even at the same time."""

import asyncio
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

CAPACITY = 10_000


class LookupCache(Generic[Key, Value]):
    """`find` returns a value, and for how many seconds it holds."""

    def __init__(self, find: Callable[[Key], Awaitable[tuple[Value, float]]]) -> None:
        self._find = find
        self._known: dict[Key, tuple[Value, float]] = {}
        self._pending: dict[Key, asyncio.Task[Value]] = {}

    async def get(self, key: Key) -> Value:
        known = self._known.get(key)
        if known and monotonic() < known[1]:
            return known[0]
        if key not in self._pending:
            self._pending[key] = asyncio.create_task(self._learn(key))
        # One asker that gives up must not cancel the answer for the rest.
        return await asyncio.shield(self._pending[key])

    async def _learn(self, key: Key) -> Value:
        try:
            value, lifetime = await self._find(key)
        finally:
            del self._pending[key]
        if len(self._known) >= CAPACITY:
            del self._known[next(iter(self._known))]
        self._known[key] = value, monotonic() + lifetime
        return value
