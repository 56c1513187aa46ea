"""Our pipelines alone, for pages that are not among a spider's items."""

from contextlib import suppress

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.utils.conf import build_component_list
from scrapy.utils.misc import build_from_crawler, load_object

from crawler.extensions.dispatcher import Dispatcher
from crawler.items import Page, current_page
from crawler.settings import ITEM_PIPELINES


class PagePipelines:
    def __init__(self, crawler: Crawler) -> None:
        paths = build_component_list(ITEM_PIPELINES)
        self._pipelines = [build_from_crawler(load_object(path), crawler) for path in paths]

    async def process(self, dispatcher: Dispatcher, page: Page) -> None:
        """Returns once the page is finished. No feed and no other pipeline sees it."""
        current_page.set(page)
        with suppress(DropItem):
            for pipeline in self._pipelines:
                await pipeline.process_item(page)
            dispatcher.completion.finish(page)
