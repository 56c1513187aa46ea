"""What the inbox holds of earlier audits, for a replay."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from crawler.errors import Fault
from crawler.formats import manifest
from crawler.formats.folder import Folder
from crawler.run.auditing.extracts import feeds_sheet
from crawler.run.run import Run
from crawler.store.runs import RunStatus
from crawler.store.tasks import Kind, Task

AUDITING_SPIDERS = ("scrapling", "site", "sf")


def audited_manifests(folder: Folder) -> list[Path]:
    return [path for path in folder.manifests() if path.parent.parent.name in AUDITING_SPIDERS]


class InboxHistory:
    def __init__(self, run: Run) -> None:
        self._run = run

    def tasks(self) -> Iterator[Task]:
        """A skipped page points at an older response, so it gives way to any real fetch."""
        for reused in (False, True):
            yield from (
                task
                for task in self._newest_first()
                if task.reused is reused and task.kind not in (Kind.ROBOTS, Kind.SITEMAP)
            )

    def _newest_first(self) -> Iterator[Task]:
        """The frontier keeps only the first task for each URL and kind."""
        for heading, path in self.in_force():
            try:
                yield from (_replayed(task, heading) for task in manifest.read_tasks(path))
            except Fault as damage:
                self._run.notice(f"{damage}, so the rest of that run was left out.")

    def in_force(self) -> Iterator[tuple[manifest.Heading, Path]]:
        """The runs that count towards the sheet, newest first."""
        for heading, path in sorted(self._headings(), key=lambda h: h[0].started_at, reverse=True):
            state = self._run.store.runs.get(heading.run_id)
            waiting = state is not None and state.status is RunStatus.AWAITING_APPROVAL
            off_sheet = not feeds_sheet(heading.facts.get("scenario", ""))
            if waiting or off_sheet or manifest.is_rejected(path):
                continue
            yield heading, path
            took_effect = state is None or "first_audit" in state.notes
            if heading.facts.get("sheet") == "replace" and took_effect:
                return

    def _headings(self) -> Iterator[tuple[manifest.Heading, Path]]:
        for path in audited_manifests(self._run.project.folder):
            try:
                yield manifest.read_heading(path), path
            except Fault as damage:
                self._run.notice(f"{damage}, so that run was left out.")


def _replayed(task: Task, heading: manifest.Heading) -> Task:
    assert task.outcome is not None
    missed = task.kind is Kind.PAGE and not (task.outcome.ok or task.outcome.gone)
    context = task.context | {"crawl": heading.started_at, "source": heading.source}
    return replace(task, kind=Kind.MISS if missed else task.kind, context=context)
