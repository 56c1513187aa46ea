"""Clear a site once, not page by page.

The first request to be blocked becomes the host's scout and climbs. The others wait for it, then
try `get` again with the cookies and the user agent that its browser came back with.
"""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

# After this many scouts in a row whose climb helped no other page, pages climb side by side.
VAIN_SCOUTS = 2


@dataclass(frozen=True, slots=True)
class Pass:
    """Goes with the cookies in the jar, which sites often bind to the user agent."""

    user_agent: str
    number: int  # how many times a browser has got past this host's block


class Clearances:
    """Keyed by host name, as cookies are."""

    def __init__(self) -> None:
        self.passes: dict[str, Pass] = {}
        self._scouts: dict[str, asyncio.Event] = {}
        self._vain_scouts: Counter[str] = Counter()

    def grant(self, host: str, user_agent: str, *, past_a_block: bool) -> None:
        number = self._number(host)
        # A browser that merely rendered a page must not displace the one that passed the block.
        if past_a_block or not number:
            self.passes[host] = Pass(user_agent, number + past_a_block)

    def confirm(self, host: str) -> None:
        """A page that had been blocked got through with the host's pass."""
        del self._vain_scouts[host]

    def has_newer(self, host: str, sent: Pass | None) -> bool:
        return self._number(host) > (sent.number if sent else 0)

    async def wait(self, host: str, sent: Pass | None) -> None:
        """Return when there is a better pass than the one sent, or nobody is out for one."""
        while not self.has_newer(host, sent) and (scout := self._scouts.get(host)):
            await scout.wait()

    def wants_scout(self, host: str) -> bool:
        return self._vain_scouts[host] < VAIN_SCOUTS

    @contextmanager
    def scouting(self, host: str) -> Iterator[None]:
        self._vain_scouts[host] += 1
        self._scouts[host] = asyncio.Event()
        try:
            yield
        finally:
            self._scouts.pop(host).set()

    def _number(self, host: str) -> int:
        return self.passes[host].number if host in self.passes else 0
