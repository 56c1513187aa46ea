"""Give a page its staging row: one for each time that its URL was listed."""

from functools import lru_cache

from crawler.formats.staging import staging_row
from crawler.items import Page
from crawler.run.job import Job
from pipelines.stage import Derivation


class StagingPipeline(Derivation):
    def derive(self, page: Page, job: Job) -> None:
        task = page.task
        if task.position is not None:
            listed = [
                (task.position, task.supplied or task.url),
                *_repeats(job).get(task.position, ()),
            ]
            scenario = job.config.scenario
            page.staging = [staging_row(n, url, page.outcome, scenario) for n, url in listed]


@lru_cache(maxsize=1)
def _repeats(job: Job) -> dict[int, list[tuple[int, str]]]:
    return job.run.frontier.repeats()
