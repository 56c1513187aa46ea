"""Extract a page's record and its scenario's row."""

from crawler.items import Page
from crawler.run.auditing.audit_job import AuditJob
from crawler.run.job import Job
from crawler.store.tasks import Kind
from pipelines.stage import Derivation


class RecordsPipeline(Derivation):
    def derive(self, page: Page, job: Job) -> None:
        if isinstance(job, AuditJob) and page.task.kind is Kind.PAGE and page.capture:
            page.extracts = job.extracts.extract(page, page.task.context.get("source", job.source))
