"""Apply the page checks."""

from typing import Any

from crawler.checks.model import finding_json
from crawler.discovery.urls import normalise
from crawler.items import Page
from crawler.run.auditing.publisher import AuditPublisher
from crawler.run.publisher import Publisher
from pipelines.base import PagePipeline


class AuditPipeline(PagePipeline):
    def open_run(self, publisher: Publisher) -> None:
        self._audit = publisher.audit if isinstance(publisher, AuditPublisher) else None

    def process_page(self, page: Page) -> dict[str, Any]:
        if not (self._audit and page.capture) or page.markup is None:
            return {}
        page.audit = self._audit.check(page.capture, page.markup)
        served = page.capture.document.url
        url = normalise(served)
        shown = self._audit.ignoring.applied(page.audit, url)
        found = [finding_json(f, url, served, shown.places.get(f)) for f in shown.findings]
        return {"findings": found}
