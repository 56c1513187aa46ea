"""Extract a page's structured data, in every syntax."""

from typing import Any

from crawler.discovery.rehosting import to_staging
from crawler.items import Page
from crawler.markup.extract import extract_markup
from crawler.run.publisher import Publisher
from pipelines.base import PagePipeline


class StructuredDataPipeline(PagePipeline):
    def open_run(self, publisher: Publisher) -> None:
        self._rehosting = to_staging(publisher.config.domain, publisher.config.staging_of)

    def process_page(self, page: Page) -> dict[str, Any]:
        if not (page.capture and page.task.kind.audited):
            return {}
        page.rehost(self._rehosting)
        page.markup = extract_markup(page.capture.document)
        return {"structured_data": page.markup.nodes}
