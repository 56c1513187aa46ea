"""The base of our spiders: one whose requests come from the frontier, and which judges its run."""

import math
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.cli.host_command import is_monitored_command, require_crawl
from crawler.config.arguments import Scope, interpret, project_named, significant
from crawler.config.project import Project, fingerprint, load_project, ping_variable
from crawler.errors import Exit
from crawler.heartbeat import expect_run
from crawler.items import Page
from crawler.run.auditing.inbox_history import audited_manifests
from crawler.run.inbox import read_cache
from crawler.run.joining import Joined, join
from crawler.run.project_state import with_scratch_folder
from crawler.run.publisher import Publisher
from crawler.run.run import Run
from crawler.run.scrapy_settings import apply_project
from crawler.store.tasks import Kind, Task

FETCHING = Scope(
    ("contact_email", "scenario", "politeness", "ladder", "cache", "cache_ttl"), ("with_content",)
)
SHARING = Scope(("workers",), ("join",))  # of a spider whose run further workers may join

Output = Iterator[Page | Task]


class Lifecycle(Protocol):
    """What a spider, or a script that has one, may ask of its crawl."""

    exit_code: Exit  # once it has ended

    def stop_fetching(self) -> None: ...


@dataclass(frozen=True)
class Phase:
    """A stretch of a run, over when no task of its kinds is left."""

    name: str
    kinds: Sequence[Kind]
    seeds: Callable[[], Iterable[Task] | AsyncIterator[Task | Request]] = tuple
    keep_repeats: bool = False
    allowance: Callable[[], int] | None = None  # how many more tasks may start
    seconds_left: Callable[[], float] | None = None  # then its remaining tasks stay waiting


class SourceSpider(Spider):
    """A spider whose `start` and callbacks yield a `Task` for each URL to fetch.

    A task is a request that survives a kill. Building a spider reads no input, so that any command
    may build one.
    """

    skill: str  # its name in run records
    steps: Sequence[str]
    scope: Scope  # the arguments that it takes
    publisher_class: type[Publisher]
    callbacks: Mapping[Kind, str] = {}  # by a task's kind, where that is not `parse`

    sources: list["SourceSpider"]  # this spider, and one for each further source of the crawl
    most_pages: float = math.inf  # that a run will fetch, however many are queued
    joins: Joined | None = None  # another process's run, to work on beside it
    lifecycle: Lifecycle
    run: Run
    publisher: Publisher

    def __init__(self, project: Project, source: str) -> None:
        super().__init__(getattr(self, "name", source))
        self.project = project
        self.config = project.config
        self.source = source

    @classmethod
    def source_names(cls, project: Project) -> list[str]:
        """Return the sources to crawl. Each gets a run and a spider of its own."""
        return [cls.name]

    @classmethod
    def joined_source(cls) -> str:
        """Return the one source, which a joining worker must know before it has the project."""
        return cls.name

    @classmethod
    def handles_request(cls, request: Request) -> bool:
        """Return False, or `shell` and `fetch` would take `site` for a top-level domain."""
        return False

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        require_crawl()
        slug, joins = project_named(arguments), None
        if is_monitored_command():
            expect_run(ping_variable(slug), arguments)
        if "join" in arguments and interpret(significant(arguments), cls.scope)[1].join:
            joins = join(slug, cls.joined_source(), cls.scope, fetches="tier_escalate" in cls.steps)
        project = joins.project if joins else load_project(slug, arguments, cls.scope)
        if project.options.dry_run:
            project = with_scratch_folder(project)
        return cls.for_project(crawler, project, joins)

    @classmethod
    def for_project(cls, crawler: Crawler, project: Project, joins: Joined | None = None) -> Self:
        """Build a spider for each of the project's sources, and return the first."""
        build = super().from_crawler
        spider, *_ = sources = [build(crawler, project, name) for name in cls.source_names(project)]
        spider.sources, spider.joins = [*sources], joins
        if joins and joins.inputs:
            named = joins.inputs.named_origins
        else:
            named = [url for each in sources for url in each.named_urls()]
        ours = cls.__module__.startswith("crawler.")
        apply_project(crawler.settings, project, named, users_spider=not ours)
        crawler.settings["ADDONS"].set("crawler.addon.Tiercrawl", 0, "spider")
        return spider

    def named_urls(self) -> Iterable[str]:
        """Return the addresses that the user gave, which may be reached even if private."""
        return [self.config.domain, *self.start_urls]

    def is_listed(self, task: Task) -> bool:
        """Return True if the user chose the task's URL, which is then fetched even if it acts."""
        return task.kind not in (Kind.DETAIL, Kind.PHOTO, Kind.IMAGE)

    def read_inputs(self) -> object:
        """Raise BadInput, or return as JSON whatever must be unchanged for a run to resume."""
        return self.start_urls

    def fingerprint(self) -> str:
        """Return the key that a run must match to be resumed, or raise BadInput.

        A remote worker has no inputs of its own that could differ.
        """
        if self.joins and self.joins.inputs:
            return self.joins.state.fingerprint
        return fingerprint(self.name, self.project, self.read_inputs())

    def rebuilds(self) -> bool:
        """Return True if it may run although the project's state was lost."""
        # A snapshot is kept in its own files. A gate would pass a bad deploy as a first audit.
        return not (self.project.is_gate or audited_manifests(self.project.folder))

    def not_due(self) -> str | None:
        """Return why no run is needed just now, or None if one is."""
        return None

    def open(self, run: Run) -> None:
        """Set the attributes that need the run.

        They cannot be properties, because feeds read every attribute before there is a run.
        """
        self.run = run
        self.publisher = self.publisher_class(run)

    def phases(self) -> Iterable[Phase]:
        return [Phase("pages", [Kind.PAGE], self.start)]

    def reuse(self, tasks: Sequence[Task]) -> list[Page]:
        """Give tasks that are about to start a stored copy, where one will do.

        Returns the pages of those that need not even be parsed again.
        """
        read_cache(self.run, tasks)
        return []

    def passed_on(self, task: Task) -> None:
        """Forget a task that the leader will finish, so that no callback is called here."""

    def request_options(self, task: Task) -> dict[str, Any]:
        """Return keyword arguments for the task's `scrapy.Request`."""
        return {}

    def is_unmodified(self, task: Task, response: Response) -> bool:
        """Return True if a 304 confirms the task's stored copy. If not, it is requested again."""
        return True

    def parse(self, response: Response, page: Page) -> Output:
        """Yield further tasks and `page`, the item. It is called once the response is durable."""
        yield page

    def errback(self, page: Page) -> Output:
        """Handle a page that has no response, in place of a callback."""
        yield page

    def judge(self) -> None:
        """Raise Halt if what was fetched is not fit to publish."""
