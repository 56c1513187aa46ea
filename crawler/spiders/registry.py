"""The classes that the table of spiders names, and the sources and jobs of each."""

from scrapy.utils.misc import load_object

from crawler.config.project import Project, load_project
from crawler.config.spider_table import SPIDER_TABLE
from crawler.run.job import Job
from crawler.run.mirroring.snapshot_job import chosen_sources
from crawler.spiders.base import JobSpider
from crawler.store.runs import RunState


def spider_named(name: str) -> type[JobSpider]:
    spider: type[JobSpider] = load_object(f"crawler.spiders.{SPIDER_TABLE[name].path}")
    return spider


SPIDERS = [spider_named(name) for name in SPIDER_TABLE]


def sources_of(name: str, project: Project) -> list[str]:
    """What that spider would work on, found without making its jobs."""
    block = SPIDER_TABLE[name].block
    return chosen_sources(project, block, getattr(project.config, block)) if block else [name]


def job_of(state: RunState) -> Job:
    """The job of a run that another process began."""
    spider = spider_named(state.spider)
    project = load_project(state.project, state.arguments, spider.scope)
    return next(job for job in spider.jobs(project) if job.source == state.source)
