"""A crawl's browsers: started on first need, shared, and stopped together."""

import asyncio
import logging
from collections import Counter
from typing import TYPE_CHECKING, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.ladder.outcome import TierFailed
from crawler.ladder.tiers import Reason, Tier

if TYPE_CHECKING:
    from crawler.ladder.browsers.tier import BrowserTier

logger = logging.getLogger(__name__)


class Browsers:
    def __init__(self, crawler: Crawler) -> None:
        self.attempts: Counter[Tier] = Counter()
        self.errors: Counter[Tier] = Counter()  # faults of the browser itself
        self._crawler = crawler
        pages = crawler.settings.getint("TIERCRAWL_BROWSER_PAGES")
        self._page_slots = asyncio.Semaphore(max(pages, 1))
        self._tiers: dict[Tier, BrowserTier] = {}
        self._visits: set[asyncio.Task[Response]] = set()
        self._warnings: set[str] = set()
        self._stopped = False
        self._closing: asyncio.Task[bool] | None = None

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        """Return the crawler's one instance."""
        if "_tiercrawl_browsers" not in vars(crawler):
            vars(crawler)["_tiercrawl_browsers"] = cls(crawler)
        browsers: Self = vars(crawler)["_tiercrawl_browsers"]
        return browsers

    @property
    def opened(self) -> bool:
        """Return True if any browser was ever started."""
        return any(tier.opened for tier in self._tiers.values())

    async def download(self, tier: Tier, request: Request) -> Response:
        if self._stopped:
            raise TierFailed(Reason.BROWSER_UNAVAILABLE)
        # A task of its own, so that stopping can end it wherever it waits.
        visit = asyncio.create_task(self._visit(tier, request))
        self._visits.add(visit)
        visit.add_done_callback(self._visits.discard)
        try:
            return await visit
        except asyncio.CancelledError:
            if self._stopped:
                raise TierFailed(Reason.BROWSER_UNAVAILABLE) from None
            raise

    async def close(self) -> bool:
        """Close every browser within a few seconds. Return False if one had to be killed."""
        if self._closing is None:
            self._stop_visits()
            self._closing = asyncio.create_task(self._close_tiers())
        return await asyncio.shield(self._closing)

    def abort(self) -> None:
        """Fail the visits in flight, and all later ones, and kill the browsers."""
        self._stop_visits()
        for tier in self._tiers.values():
            tier.kill()

    async def _visit(self, tier: Tier, request: Request) -> Response:
        async with self._page_slots:
            try:
                response = await self._tier(tier).download(request)
            except TierFailed as failure:
                if failure.reason is not Reason.BROWSER_UNAVAILABLE:
                    self.attempts[tier] += 1
                if failure.reason is Reason.BROWSER_ERROR:
                    self.errors[tier] += 1
                raise
        self.attempts[tier] += 1
        return response

    def _tier(self, tier: Tier) -> "BrowserTier":
        if tier not in self._tiers:
            from crawler.ladder.browsers.tier import BrowserTier

            self._tiers[tier] = BrowserTier(self._crawler, tier, self._warn_once)
        return self._tiers[tier]

    def _warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            logger.warning(message)

    def _stop_visits(self) -> None:
        self._stopped = True
        for visit in self._visits:
            visit.cancel()

    async def _close_tiers(self) -> bool:
        await asyncio.gather(*self._visits, return_exceptions=True)
        return all(await asyncio.gather(*(tier.close() for tier in self._tiers.values())))
