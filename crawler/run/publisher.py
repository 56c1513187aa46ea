"""What becomes of a run's pages: an audit, or a snapshot."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from crawler.errors import Exit
from crawler.items import Page
from crawler.run.run import Run


class Publisher(ABC):
    """It needs only the run, so that another process can publish after an approval."""

    source_kind = "scrapling_local"  # for provenance events

    def __init__(self, run: Run) -> None:
        self.run = run
        self.config = run.project.config

    def collect(self, page: Page) -> None:  # noqa: B027
        """Note on a page that has left the pipelines what is to be kept of it."""

    def facts(self) -> dict[str, Any]:
        """What the manifest must remember beside each URL's outcome."""
        return {}

    @abstractmethod
    def judge(self, spiders_judgement: Callable[[], None]) -> None:
        """Raise Halt if what was fetched is not fit to publish."""

    def preview(self) -> list[str] | None:
        """What publishing would do, if a person must first approve it."""
        return None

    @abstractmethod
    def publish(self) -> Exit:
        """Must be safe to repeat."""

    @abstractmethod
    def halted(self) -> None:
        """Keep whatever is true even of a run that may not publish."""
