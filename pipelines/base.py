"""What our pipelines share: they work on pages, and a page that they fail on stops only itself."""

import logging
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, Self

from itemadapter import ItemAdapter, is_item
from scrapy.crawler import Crawler

from crawler.items import Page, current_page
from crawler.run.publisher import Publisher
from crawler.signals import run_opened

logger = logging.getLogger(__name__)


class PagePipeline(ABC):
    """Any item that is not a page passes through untouched."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        pipeline = cls()
        crawler.signals.connect(pipeline.open_run, run_opened)
        return pipeline

    @abstractmethod
    def open_run(self, publisher: Publisher) -> None: ...

    @abstractmethod
    def process_page(self, page: Page) -> dict[str, Any]:
        """Returns the fields to set on the page's item."""

    async def process_item(self, item: Any) -> Any:
        if (page := current_page.get()) is None:
            return item
        try:
            fields = self.process_page(page)
        except Exception as error:
            logger.debug("%s failed on %s", type(self).__name__, page.task.url, exc_info=True)
            page.fail(error)
            return item
        if fields and is_item(item):
            adapter = ItemAdapter(item)
            for name, value in fields.items():
                # An earlier pipeline may have chosen an item without that field, or a frozen one.
                with suppress(KeyError, AttributeError):
                    adapter[name] = value
        return item
