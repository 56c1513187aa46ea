"""Audit a page's structured data."""

from crawler.items import Page
from crawler.run.job import Job
from pipelines.stage import Derivation


class AuditPipeline(Derivation):
    def derive(self, page: Page, job: Job) -> None:
        if job.auditor and page.capture and page.markup is not None:
            document = page.capture.document
            page.audit = job.auditor.audit(page.markup, document.url, document)
