"""Let the job follow a page, then mark it done together with all that it led to."""

from crawler.items import Page
from crawler.run.job import Job
from pipelines.stage import Derivation


class FrontierPipeline(Derivation):
    def derive(self, page: Page, job: Job) -> None:
        job.follow(page)
        if page.capture:
            page.capture.document.release()

    def process_item(self, page: Page) -> Page:
        self.feeder.journal.complete(super().process_item(page))
        return page
