"""The item that passes through the pipelines."""

from dataclasses import dataclass, field
from typing import Any

from crawler.checks.model import PageAudit
from crawler.checks.page_results import PageResult
from crawler.formats.envelope import Capture
from crawler.markup.model import Markup
from crawler.records.snapshots import Observation
from crawler.store.tasks import Outcome, Task


@dataclass(slots=True, repr=False)
class Page:
    """One URL's outcome, and what the pipelines have so far derived from it."""

    task: Task
    outcome: Outcome
    capture: Capture | None = None  # None when no tier could fetch it
    staging: list[dict[str, Any]] = field(default_factory=list)  # a row for each time listed
    markup: Markup | None = None
    audit: PageAudit | None = None
    extracts: bytes | None = None  # its record and scenario row, packed
    sightings: list[PageResult] = field(default_factory=list)
    observations: list[tuple[int, Observation]] = field(default_factory=list)  # each with a rank
    links: list[str] = field(default_factory=list)  # within the site, where a spider read them
    found: list[Task] = field(default_factory=list)  # to add to the frontier
    problem: str | None = None  # why a page that we hold could not be read

    def __repr__(self) -> str:
        return f"<Page {self.task.url}>"
