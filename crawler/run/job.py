"""What a spider must say about a source. The lifecycle does the rest."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from crawler.checks.auditor import Auditor
from crawler.config.project import Project
from crawler.errors import Exit
from crawler.items import Page
from crawler.run.cache import read_cache
from crawler.run.run import Run
from crawler.store.tasks import Kind, Task

FETCH_STEPS = (
    "validate_inputs",
    "open_session",
    "tier_escalate",
    "persist_inbox",
    "request_approval",
    "write_staging",
    "render_report",
    "close_session",
)


@dataclass(frozen=True)
class Phase:
    """A stretch of a run, over when no task of its kinds is left."""

    name: str
    kinds: Sequence[Kind]
    seeds: Callable[[], Iterable[Task] | Awaitable[Iterable[Task]]] = tuple
    keep_repeats: bool = False
    allowance: Callable[[], int] | None = None  # how many more tasks may start
    seconds_left: Callable[[], float] | None = None  # then its remaining tasks stay waiting


class Job(ABC):
    """One source's work. Building it reads nothing, so that a later process can publish for it."""

    spider: str
    skill: str  # its name in run records
    steps: Sequence[str] = FETCH_STEPS
    source_kind = "scrapling_local"  # for provenance events
    auditor: Auditor | None = None
    run: Run  # set when the run opens
    joinable = False  # whether further workers may share its run
    exporting = False  # whether a feed wants an item for every page

    def __init__(self, project: Project, source: str | None = None) -> None:
        self.project = project
        self.config = project.config
        self.source = source or self.spider

    @abstractmethod
    def read_inputs(self) -> object:
        """Raise BadInput, or return as JSON whatever must be unchanged for a run to resume."""

    def command(self) -> list[str]:
        """The command line that runs it."""
        return ["crawl", self.spider, "-a", f"project={self.project.slug}"]

    def not_due(self) -> str | None:
        """Why there is no need for a run just now, if there is none."""
        return None

    def scrapy_settings(self) -> dict[str, Any]:
        """Beyond those that the configuration gives every job. Blocks are merged over jobs."""
        return {}

    def named_urls(self) -> Iterable[str]:
        """The addresses that the user gave, which may be reached even if they are private."""
        return [self.config.domain]

    @abstractmethod
    def phases(self) -> Sequence[Phase]: ...

    def prepare(self, tasks: Sequence[Task]) -> list[Page]:
        """Called on tasks about to start. Returns any that are done without the pipelines."""
        read_cache(self.run, tasks)
        return []

    def not_modified(self, task: Task) -> None:
        """The server answered a conditional request with 304: have the task `reuse` its copy."""
        raise NotImplementedError

    def request_options(self, task: Task) -> dict[str, Any]:
        """Keyword arguments for the task's `scrapy.Request`."""
        return {}

    def wants_markup(self, page: Page) -> bool:
        return self.auditor is not None

    @abstractmethod
    def follow(self, page: Page) -> None:
        """Note on the page what it tells us: `sightings`, and further tasks in `found`."""

    def facts(self) -> dict[str, Any]:
        """What the manifest must remember beside each URL's outcome."""
        return {}

    @abstractmethod
    def judge(self) -> None:
        """Raise Halt if what was fetched is not fit to publish."""

    def preview(self) -> list[str] | None:
        """What publishing would do, if a person must first approve it."""
        return None

    @abstractmethod
    def publish(self) -> Exit:
        """Write the job's own outputs. Must be safe to repeat."""

    def halted(self) -> None:  # noqa: B027
        """Keep whatever is true even of a run that may not publish."""
