"""Sending a page through the pipelines, and finishing it however it leaves them.

Scrapy's item signals cannot serve for that: they carry whatever the last pipeline returned.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from traceback import extract_tb
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.extensions.corestats import CoreStats
from scrapy.pipelines import ItemPipelineManager

from crawler.errors import Fault, TiercrawlError
from crawler.extensions.run import RunExtension
from crawler.items import Page, current_page


class PageProcessor(ItemPipelineManager):
    """The ITEM_PROCESSOR of our spiders."""

    crawler: Crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        with _blaming_pipeline("as it was built"):
            return super().from_crawler(crawler)

    async def open_spider_async(self) -> None:
        try:
            with _blaming_pipeline("in open_spider"):
                await super().open_spider_async()
        except Fault:
            # It logs a traceback of its own if a spider closes that never opened.
            if (stats := self.crawler.get_extension(CoreStats)) and self.crawler.spider:
                stats.spider_opened(self.crawler.spider)
            raise

    async def process_item_async(self, item: Any) -> Any:
        page = item if isinstance(item, Page) else None
        current_page.set(page)
        runs = RunExtension.of(self.crawler)
        dispatcher = runs.dispatcher
        if page is None or dispatcher is None:
            return await super().process_item_async(item)
        try:
            item = await super().process_item_async(item)
            runs.items["kept"] += 1
            return item
        except Exception as error:
            page.dropped = True
            runs.items["dropped" if isinstance(error, DropItem) else "raised"] += 1
            if not isinstance(error, DropItem):
                runs.note_raised("An item pipeline", error)
            raise
        finally:
            dispatcher.completion.take_back(page)


@contextmanager
def _blaming_pipeline(when: str) -> Iterator[None]:
    """Ours do no work before a run is open, so the fault is in one that the user added."""
    try:
        yield
    except TiercrawlError:
        raise
    except Exception as error:
        place = extract_tb(error.__traceback__)[-1]
        raise Fault(
            f"An item pipeline raised {error!r} {when} ({place.filename}, line {place.lineno}). "
            "Mend it, or take it out of ITEM_PIPELINES."
        ) from error
