"""`scrapy crawl socrata`: mirror open-data feeds into guarded snapshots."""

from collections.abc import Sequence

from twisted.python.failure import Failure

from crawler.config.arguments import Scope
from crawler.config.project import Project
from crawler.items import Page
from crawler.ladder.outcome import Durur
from crawler.run.job import Job
from crawler.run.mirroring.snapshot_job import SnapshotJob, chosen_sources
from crawler.spiders.base import JobSpider
from crawler.spiders.socrata.job import FeedJob


class SocrataSpider(JobSpider):
    name = FeedJob.spider
    job = FeedJob
    scope = Scope(
        ("contact_email", "politeness", "ladder", "feeds"), ("source", "dry_run", "accept_shrink")
    )

    @classmethod
    def jobs(cls, project: Project) -> Sequence[Job]:
        names = chosen_sources(project, "feeds", project.config.feeds)
        project = SnapshotJob.rehearsing(project)
        return [FeedJob(project, name) for name in names]

    def _not_fetched(self, failure: Failure) -> Page | None:
        page = super()._not_fetched(failure)
        if page and isinstance(failure.value, Durur):
            job = failure.request.cb_kwargs["feeder"].job  # type: ignore[attr-defined]
            job.note_complaint(page.task, failure.value.body)
        return page
