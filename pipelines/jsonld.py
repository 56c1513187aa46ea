"""Extract a page's structured data, in every syntax."""

from copy import deepcopy
from typing import Any, Self

from scrapy.crawler import Crawler

from crawler.discovery.rehosting import to_staging
from crawler.items import Page
from crawler.markup.extract import extract_markup
from crawler.run.publisher import Publisher
from crawler.run.scrapy_settings import has_item_consumers
from pipelines.base import PagePipeline


class StructuredDataPipeline(PagePipeline):
    shares_items = False  # with a feed or a user's pipeline

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        pipeline = super().from_crawler(crawler)
        pipeline.shares_items = has_item_consumers(crawler.settings)
        return pipeline

    def open_run(self, publisher: Publisher) -> None:
        self._rehosting = to_staging(publisher.config.domain, publisher.config.staging_of)

    def process_page(self, page: Page) -> dict[str, Any]:
        if not (page.capture and page.task.kind.audited):
            return {}
        page.rehost(self._rehosting)
        page.markup = extract_markup(page.capture.document)
        nodes = page.markup.nodes
        # The audit reads these nodes, and must not see what a user's pipeline does to the item.
        return {"structured_data": deepcopy(nodes) if self.shares_items else nodes}
