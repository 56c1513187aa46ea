"""Shape a page into the item that `-O items.jsonl` exports."""

from typing import Any

from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.exceptions import DropItem

from crawler.checks.model import finding_json
from crawler.discovery.urls import normalise
from crawler.items import Page
from pipelines.stage import Pipeline


class FeedPipeline(Pipeline):
    async def process_item(self, page: Page) -> dict[str, Any]:
        if not page.staging:
            raise DropItem("only listed and discovered pages are exported")
        *repeats, last = (row | self._details(page) for row in page.staging)
        for item in repeats:  # a pipeline returns one item, and a repeated URL needs several
            await self.crawler.signals.send_catch_log_async(
                signals.item_scraped, item=item, response=None, spider=self.crawler.spider
            )
        return last

    def _details(self, page: Page) -> dict[str, Any]:
        outcome = ItemAdapter(page.outcome)
        url = normalise(outcome["final_url"] or page.task.url)
        details = {
            "final_url": outcome["final_url"],
            "http_status": outcome["http_status"],
            "structured_data": page.markup.nodes if page.markup else [],
            "findings": [
                finding_json(finding, url, outcome["final_url"] or page.task.url)
                for finding in (page.audit.findings if page.audit else ())
            ],
        }
        if self.feeder.job.project.options.with_content:
            document = page.capture and page.capture.document
            details["content"] = document.text if document and document.is_text else None
        return details
