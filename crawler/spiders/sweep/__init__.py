"""`scrapy crawl sweep`: mirror a searchable roster into a guarded snapshot."""

from collections.abc import Sequence

from crawler.config.arguments import Scope
from crawler.config.project import Project
from crawler.run.job import Job
from crawler.run.mirroring.snapshot_job import chosen_sources
from crawler.spiders.base import FETCHING, JobSpider
from crawler.spiders.sweep.job import SweepJob


class SweepSpider(JobSpider):
    name = SweepJob.spider
    job = SweepJob
    scope = FETCHING + Scope(("sweeps",), ("source", "dry_run", "accept_shrink"))

    @classmethod
    def jobs(cls, project: Project) -> Sequence[Job]:
        sources = chosen_sources(project, "sweeps", project.config.sweeps)
        project = SweepJob.rehearsing(project)
        return [SweepJob(project, source) for source in sources]
