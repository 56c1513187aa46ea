"""The runs of our own spiders, whose requests come from the frontier."""

import asyncio
import logging

from scrapy import signals
from scrapy.crawler import Crawler

from crawler.errors import Fault, Halt
from crawler.extensions.dispatcher import Dispatcher
from crawler.extensions.item_feeds import probe_feeds, rewind_feeds
from crawler.extensions.run import CAPPED, RunExtension
from crawler.extensions.watchdog import Activity, Watchdog
from crawler.run.joining import share_inputs
from crawler.run.run import run_opened
from crawler.spiders.auditing import AuditSpider
from crawler.spiders.base import SourceSpider

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.25


class FrontierRunExtension(RunExtension):
    """Looks after the runs' item feeds, and ends a run that stalls or meets a CLOSESPIDER limit."""

    def __init__(self, crawler: Crawler, sources: list[SourceSpider]) -> None:
        probe_feeds(crawler)
        super().__init__(crawler, sources)
        self._stall_seconds = crawler.settings.getfloat("TIERCRAWL_STALL_SECONDS")
        limit = self._stall_seconds + crawler.settings.getfloat("DOWNLOAD_TIMEOUT")
        self._watchdog = Watchdog(limit, self._activity, self._stalled)
        self._held.callback(self._watchdog.close)
        crawler.signals.connect(self._watchdog.progress, signals.request_left_downloader)
        crawler.signals.connect(self._watchdog.run_opened, run_opened)
        crawler.signals.connect(self._spider_idle, signals.spider_idle)

    def _spider_opened(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._let_scraper_close()
        if self._stall_seconds > 0:
            self._watchdog.start()
        super()._spider_opened()

    def _let_scraper_close(self) -> None:
        """Tell a closing scraper, now or later, that its last item is done.

        Scrapy checks that only after a response, and a stored page's item comes without one.
        """
        slot = self._crawler.engine.scraper.slot
        if not (slot and slot.closing and slot.is_idle()):
            self._loop.call_later(_POLL_SECONDS, self._let_scraper_close)
        elif not slot.closing.called:
            slot.closing.callback(self._sources[0])

    def _dispatcher_for(self, spider: SourceSpider) -> Dispatcher:
        return Dispatcher(self._crawler, spider, self._held, on_progress=self._watchdog.progress)

    def _start(self, dispatcher: Dispatcher) -> None:
        super()._start(dispatcher)
        spider, run = dispatcher.spider, dispatcher.run
        if not spider.joins and "join" in spider.scope.options:
            share_inputs(run, self._crawler.settings.getlist("TIERCRAWL_NAMED_URLS"))
        rewind_feeds(self._crawler, run)

    def _spider_idle(self) -> None:
        if self.dispatcher is None:  # what remains is the user's: pipelines close, feeds upload
            self._watchdog.close()

    def _activity(self) -> Activity:
        dispatcher = self.dispatcher
        if dispatcher:
            dispatcher.workers.kill_frozen()
        if self.concluding or self._opening or (dispatcher and dispatcher.seeding):
            return Activity.COMPUTING
        if self._store.database.in_use:
            return Activity.QUERYING
        return Activity.WAITING if dispatcher and dispatcher.is_waiting() else Activity.FETCHING

    def _stalled(self, fault: Fault) -> None:
        if dispatcher := self.dispatcher:
            self._loop.call_soon_threadsafe(dispatcher.stop, fault)

    async def _finish_on_close(self, reason: str) -> None:
        if self.dispatcher and reason.startswith("closespider_"):
            await self._cap(self.dispatcher, reason.upper())

    async def _cap(self, dispatcher: Dispatcher, setting: str) -> None:
        """End the run at a CLOSESPIDER limit. An audit publishes, but a snapshot must be whole."""
        run, self._waiting = dispatcher.run, []
        if not isinstance(dispatcher.spider, AuditSpider):
            logger.warning("%s ended the crawl before its snapshot was whole.", setting)
            return
        if not dispatcher.stopped:
            dispatcher.writer.commit()
            tally = run.frontier.tally()
            too_soon = f"{setting} ended the crawl before its first page. Raise it."
            dispatcher.stop(
                None if tally.ok or tally.failed else Halt(too_soon, code="too_few_urls")
            )
            if not (run.following or dispatcher.error):
                run.frontier.end_samples()
                run.notice(CAPPED.format(setting))
                run.mark("tier_escalate", "done")
        await self.finish()
