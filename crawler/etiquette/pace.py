"""Scrapy's downloader, taught Crawl-delay and back-off.

Every request on every tier waits in its host's download slot, so that is where the pace is set.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

from scrapy import Request, Spider
from scrapy.core.downloader import Downloader, Slot
from scrapy.crawler import Crawler

# A struggling host's extra delay starts at this share of TIERCRAWL_BACKOFF and doubles up to all
# of it. Each good answer then multiplies it by RECOVERY.
FIRST_PENALTY = 1 / 8
RECOVERY = 0.7
# How many waiting requests may stand outside CONCURRENT_REQUESTS.
MOST_SET_ASIDE = 256


class PacedSlot(Slot):
    """Keeps its limits apart from `delay`, which AutoThrottle overwrites and jitter shortens."""

    floor = 0.0
    penalty = 0.0
    paused_until = 0.0

    def download_delay(self) -> float:
        usual = max(super().download_delay(), self.floor)
        return max(usual + self.penalty, self.paused_until - self.lastseen)


class PacedDownloader(Downloader):
    def __init__(self, crawler: Crawler) -> None:
        self._backoff = crawler.settings.getfloat("TIERCRAWL_BACKOFF")
        self._floored: dict[str, PacedSlot] = {}  # kept when Scrapy discards an idle slot
        self._slowed: set[PacedSlot] = set()
        self._set_aside = 0
        super().__init__(crawler)

    def keep_apart(self, request: Request, seconds: float) -> None:
        """Leave at least `seconds` between requests to this host."""
        key, slot = self._get_slot(request)
        slot.floor = max(slot.floor, seconds)
        self._floored[key] = slot

    def slow_down(self, request: Request, pause: float = 0.0) -> None:
        """The host is struggling: send it nothing for `pause` seconds, and less after that."""
        _, slot = self._get_slot(request)
        slot.penalty = min(max(2 * slot.penalty, FIRST_PENALTY * self._backoff), self._backoff)
        if pause:
            slot.paused_until = max(slot.paused_until, monotonic() + pause)
        self._slowed.add(slot)

    def speed_up(self, request: Request) -> None:
        if self._slowed:
            _, slot = self._get_slot(request)
            slot.penalty *= RECOVERY
            if slot.penalty < FIRST_PENALTY * self._backoff / 2:
                slot.penalty = 0.0

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """Let another request take the place of one that waits inside this block."""
        self._set_aside += 1
        self._wake_engine()
        try:
            yield
        finally:
            self._set_aside -= 1

    def needs_backout(self) -> bool:
        """Requests that wait out one host's trouble do not keep the other hosts waiting."""
        waiting = self._set_aside
        if self._slowed:
            recent = monotonic() - self._SLOT_GC_INTERVAL
            self._slowed = {
                slot
                for slot in self._slowed
                if slot.queue or (slot.penalty and slot.lastseen > recent)
            }
            waiting += sum(len(slot.queue) for slot in self._slowed)
        return 0 < self.total_concurrency <= len(self.active) - min(waiting, MOST_SET_ASIDE)

    def _get_slot(self, request: Request, spider: Spider | None = None) -> tuple[str, PacedSlot]:
        key, slot = super()._get_slot(request)
        if not isinstance(slot, PacedSlot):
            slot = self._floored.get(key) or PacedSlot(slot.concurrency, slot.delay, slot.jitter)
            self.slots[key] = slot
        return key, slot

    def _process_queue(self, slot: Slot) -> None:
        super()._process_queue(slot)
        if slot in self._slowed and slot.queue:
            self._wake_engine()

    def _wake_engine(self) -> None:
        # Left alone, the engine looks for room only when a download ends, or every five seconds.
        if running := self.crawler.engine._slot:
            running.nextcall.schedule()
