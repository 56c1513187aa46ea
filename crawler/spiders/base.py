"""The spider that all of ours are: it turns a job's tasks into requests, and replies into pages."""

from collections.abc import AsyncIterator, Sequence
from http import HTTPStatus
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.python.failure import Failure

from crawler.clock import timestamp
from crawler.config.arguments import Scope, project_named
from crawler.config.project import Project, load_project
from crawler.discovery.urls import fetchable
from crawler.extensions.dispatcher import Dispatcher
from crawler.extensions.leases import run_to_join
from crawler.extensions.run import RunExtension
from crawler.formats.envelope import Capture
from crawler.items import Page
from crawler.ladder.climb import durur_of
from crawler.ladder.headers import plain_headers
from crawler.ladder.outcome import FETCHED, Durur, Fetched
from crawler.ladder.tiers import Attempt, Reason, Tier
from crawler.run.job import Job
from crawler.run.scrapy_settings import overruled, settings_for
from crawler.store.tasks import Outcome, Task

FETCHING = Scope(
    ("contact_email", "scenario", "politeness", "ladder", "cache", "cache_ttl"), ("with_content",)
)
SHARING = Scope(("workers",), ("join",))
AUDITING = Scope(("audit", "profiles", "currency", "approval"), ("sheet",))


class JobSpider(Spider):
    job: type[Job]
    scope: Scope
    lifecycle: RunExtension

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        project = load_project(project_named(arguments), arguments, cls.scope)
        joins = None
        if project.options.join:
            joins = run_to_join(project, cls.job.spider)
            project = load_project(project.slug, joins.arguments, cls.scope)
        spider = super().from_crawler(crawler, name=cls.job.spider)
        jobs = cls.jobs(overruled(project, crawler.settings))
        spider.lifecycle = RunExtension(crawler, jobs, joins)
        named = [url for job in jobs for url in job.named_urls()]
        crawler.settings.setdict(settings_for(project.config, named), priority="spider")
        for job in jobs:
            for name, value in job.scrapy_settings().items():
                whole = crawler.settings.getdict(name) | value if isinstance(value, dict) else value
                crawler.settings.set(name, whole, priority="spider")
        return spider

    @classmethod
    def jobs(cls, project: Project) -> Sequence[Job]:
        return [cls.job(project)]

    async def start(self) -> AsyncIterator[Request | Page]:
        async for work in self.lifecycle.work():
            yield self._request(work) if isinstance(work, Task) else work

    def _request(self, task: Task) -> Request | Page:
        feeder = self.lifecycle.feeder
        assert feeder is not None
        if fetchable(task.url) is None and feeder.arrived(task):
            return _failed(task, Durur((Attempt(Tier.GET, Reason.INVALID_URL),), task.url, None))
        return Request(
            task.url,
            self._fetched,
            errback=self._not_fetched,
            cb_kwargs={"task": task, "feeder": feeder},
            dont_filter=True,  # the frontier has already deduplicated
            **feeder.job.request_options(task),
        )

    def _fetched(self, response: Response, task: Task, feeder: Dispatcher) -> Page | None:
        if not feeder.arrived(task):
            return None
        if response.status == HTTPStatus.NOT_MODIFIED:
            feeder.job.not_modified(task)
            return feeder.recall(task)
        fetched: Fetched = response.meta[FETCHED]
        capture = Capture(
            task.url,
            fetched.tier,
            response.status,
            plain_headers(response),
            timestamp(),
            fetched.attempts,
            fetched.document,
        )
        return Page(task, capture.outcome, capture)

    def _not_fetched(self, failure: Failure) -> Page | None:
        about = failure.request.cb_kwargs  # type: ignore[attr-defined]
        task, feeder = about["task"], about["feeder"]
        return _failed(task, durur_of(failure)) if feeder.arrived(task) else None


def _failed(task: Task, durur: Durur) -> Page:
    return Page(task, Outcome(None, durur.url, durur.http_status, None, 0, timestamp(), str(durur)))
