"""Extract a page's record and its scenario's row."""

from typing import Any

from crawler.items import Page
from crawler.run.auditing.publisher import AuditPublisher
from crawler.run.publisher import Publisher
from crawler.store.tasks import Kind
from pipelines.base import PagePipeline


class RecordsPipeline(PagePipeline):
    def open_run(self, publisher: Publisher) -> None:
        self._extracts = publisher.extracts if isinstance(publisher, AuditPublisher) else None
        self._source = publisher.run.state.source

    def process_page(self, page: Page) -> dict[str, Any]:
        if self._extracts and page.task.kind is Kind.PAGE:
            source = page.task.context.get("source", self._source)
            # A feed's pages are the site's, so their records need the site's lookups.
            source = "site" if source == "merchant" else source
            page.extracts = self._extracts.extract(page, source)
        return {}
