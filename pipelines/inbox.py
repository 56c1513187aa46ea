"""Let a page pass only once its raw response is durable."""

from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from crawler.extensions.dispatcher import Dispatcher
from crawler.items import current_page
from crawler.signals import run_opened


class InboxPipeline:
    """A page that one of our spiders has parsed is durable already, and does not wait."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        pipeline = cls()
        crawler.signals.connect(pipeline.open_run, run_opened)
        return pipeline

    def open_run(self, dispatcher: Dispatcher) -> None:
        self._writer = dispatcher.writer

    async def process_item(self, item: Any) -> Any:
        page = current_page.get()
        if page and page.capture and not await self._writer.capture(page):
            raise DropItem("the run has stopped, or holds this URL already")
        return item
