"""Sending a page through the pipelines, and finishing it however it leaves them.

Scrapy's item signals cannot serve for that: they carry whatever the last pipeline returned.
"""

from typing import Any

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.pipelines import ItemPipelineManager

from crawler.extensions.run import RunExtension
from crawler.items import Page, current_page


class PageProcessor(ItemPipelineManager):
    """The ITEM_PROCESSOR of our spiders."""

    crawler: Crawler

    async def process_item_async(self, item: Any) -> Any:
        page = item if isinstance(item, Page) else None
        current_page.set(page)
        dispatcher = RunExtension.of(self.crawler).dispatcher
        if page is None or dispatcher is None:
            return await super().process_item_async(item)
        try:
            return await super().process_item_async(item)
        except Exception as error:
            page.dropped = True
            if not isinstance(error, DropItem):
                dispatcher.run.notice(
                    f"An item pipeline raised {type(error).__name__}. The log names the pages."
                )
            raise
        finally:
            dispatcher.take_back(page)
