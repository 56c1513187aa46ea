"""Extract a page's structured data, in every syntax."""

from crawler.items import Page
from crawler.markup.extract import extract_markup
from crawler.run.job import Job
from pipelines.stage import Derivation


class StructuredDataPipeline(Derivation):
    def derive(self, page: Page, job: Job) -> None:
        if page.capture and job.wants_markup(page):
            page.markup = extract_markup(page.capture.document)
