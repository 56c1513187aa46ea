"""What a run takes from its pages besides the audit: records, and a scenario's rows."""

from collections.abc import Iterator

from crawler.audit.sightings import Sighting
from crawler.run.run import Run
from crawler.workspace.project import Project


def feeds_sheet(scenario: str) -> bool:
    return scenario != "competitor_snapshot"


class Extracts:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.feeds_sheet = feeds_sheet(project.config.scenario)

    def fingerprint(self) -> str:
        return self._project.config.scenario

    def publish(self, run: Run, sightings: Iterator[Sighting]) -> None:
        """No project has concepts yet."""
