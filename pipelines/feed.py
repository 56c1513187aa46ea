"""Add what only a feed wants: the page's text, with `-a with_content=true`."""

from typing import Any

from crawler.items import Page
from crawler.run.publisher import Publisher
from pipelines.base import PagePipeline


class FeedPipeline(PagePipeline):
    def open_run(self, publisher: Publisher) -> None:
        self._with_content = publisher.run.project.options.with_content

    def process_page(self, page: Page) -> dict[str, Any]:
        if not self._with_content:
            return {}
        capture = page.as_served or page.capture
        document = capture and capture.document
        return {"content": document.text if document and document.is_text else None}
