"""Extract a page's structured data, in every syntax."""

from typing import Any

from crawler.items import Page
from crawler.markup.extract import extract_markup
from crawler.run.publisher import Publisher
from pipelines.base import PagePipeline


class StructuredDataPipeline(PagePipeline):
    def open_run(self, publisher: Publisher) -> None:
        """It needs nothing of the run."""

    def process_page(self, page: Page) -> dict[str, Any]:
        if not (page.capture and page.task.kind.audited):
            return {}
        page.markup = extract_markup(page.capture.document)
        return {"structured_data": page.markup.nodes}
