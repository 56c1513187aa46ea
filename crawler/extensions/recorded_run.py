"""The run of a user's own spider, whose responses `InboxMiddleware` records."""

from typing import cast

from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.defer import deferred_from_coro

from crawler.errors import Halt
from crawler.extensions.dispatcher import Dispatcher
from crawler.extensions.run import CAPPED, RunExtension
from crawler.items import Page
from crawler.spiders.base import SourceSpider
from crawler.spiders.recorded import SpiderErrors

_INTERRUPTIONS = ("shutdown", "memusage_exceeded")  # of Scrapy's reasons for closing a spider


class RecordedRunExtension(RunExtension):
    """Ends the run when the spider closes, and closes the spider when the run fails.

    It has no watchdog: the spider may be idle on purpose, in a process that is not ours to end.
    """

    def __init__(self, crawler: Crawler, sources: list[SourceSpider]) -> None:
        super().__init__(crawler, sources)
        self._spider_errors = SpiderErrors(crawler)

    def _spider_opened(self) -> None:
        super()._spider_opened()
        if self.dispatcher is None or self.dispatcher.stopped:
            raise CloseSpider("run_stopped")

    def _dispatcher_for(self, spider: SourceSpider) -> Dispatcher:
        return Dispatcher(self._crawler, spider, self._held, on_stop=self._run_stopped)

    def _run_stopped(self) -> None:
        """Close the spider after an error, since its responses could not be kept."""
        engine = self._crawler.engine
        if self.dispatcher and self.dispatcher.error and engine.running:
            deferred_from_coro(engine.close_spider_async(reason="run_stopped"))

    async def _finish_on_close(self, reason: str) -> None:
        if (dispatcher := self.dispatcher) is None or reason in _INTERRUPTIONS:
            return
        dispatcher.writer.commit()
        async for left_over in dispatcher.work():
            await dispatcher.completion.finish_without_item(cast(Page, left_over))
        if reason == "closespider_errorcount":
            message = "CLOSESPIDER_ERRORCOUNT ended the crawl. The log has the tracebacks."
            dispatcher.error = dispatcher.error or Halt(message, code="spider_error")
        elif reason not in ("finished", "run_stopped", "start_error"):
            dispatcher.run.notice(CAPPED.format(reason.upper()))
        await self.finish()

    def _judge(self, spider: SourceSpider) -> None:
        self._spider_errors.judge(spider.run)
        super()._judge(spider)
