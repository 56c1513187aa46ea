"""Finding the job of a run that another process began."""

from crawler.run.job import Job
from crawler.spiders import replay, scrapling, screaming_frog, site, socrata, sweep
from crawler.spiders.base import JobSpider
from crawler.store.runs import RunState
from crawler.workspace.project import load_project

SPIDERS: list[type[JobSpider]] = [
    scrapling.ScraplingSpider,
    site.SiteSpider,
    sweep.SweepSpider,
    socrata.SocrataSpider,
    replay.ReplaySpider,
    screaming_frog.ExportSpider,
]


def job_of(state: RunState) -> Job:
    spider = next(spider for spider in SPIDERS if spider.job.spider == state.spider)
    project = load_project(state.project, state.arguments, spider.scope)
    return next(job for job in spider.jobs(project) if job.source == state.source)
