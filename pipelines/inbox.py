"""Make the raw response durable before anything is derived from it."""

from scrapy.exceptions import DropItem

from crawler.items import Page
from pipelines.stage import Pipeline


class InboxPipeline(Pipeline):
    async def process_item(self, page: Page) -> Page:
        recorded = page.task.outcome is page.outcome
        if not recorded and not await self.feeder.journal.capture(page):
            raise DropItem("the run has stopped")
        return page
