"""Fill in a page's row of the staging table."""

from typing import Any

from crawler.formats.staging import staging_row
from crawler.items import Page
from crawler.run.publisher import Publisher
from pipelines.base import PagePipeline


class StagingPipeline(PagePipeline):
    def open_run(self, publisher: Publisher) -> None:
        self._scenario = publisher.config.scenario

    def process_page(self, page: Page) -> dict[str, Any]:
        if page.task.position is None:
            return {}
        url = page.task.supplied or page.task.url
        return staging_row(page.task.position, url, page.outcome, self._scenario)
