"""What the inbox holds of earlier audits, for a replay."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from crawler.checks.observation import EARLIER
from crawler.errors import Fault
from crawler.formats import manifest
from crawler.formats.folder import Folder
from crawler.run.auditing.extracts import feeds_sheet
from crawler.run.run import Run
from crawler.store.contexts import PageContext
from crawler.store.runs import RunStatus
from crawler.store.state import Store
from crawler.store.tasks import Kind, Task

Manifest = tuple[manifest.Heading, Path]
_NOT_REPLAYED = (Kind.ROBOTS, Kind.SITEMAP, Kind.CONFIRM)


def audited_manifests(folder: Folder) -> list[Path]:
    """Return the manifests of runs that audited pages, and those too damaged to tell."""
    return [path for path in folder.manifests() if _may_audit(path)]


def _may_audit(path: Path) -> bool:
    try:
        heading = manifest.read_heading(path)
        if "sheet" in heading.facts:
            return True
        # A run that was put away unfinished left no facts. Rosters and feeds have no pages.
        kinds = (task.kind for task in manifest.read_tasks(path))
        return next((kind for kind in kinds if kind.staged), None) is Kind.PAGE
    except Fault:
        return True
    except FileNotFoundError:  # pruned or expired meanwhile
        return False


def may_count(heading: manifest.Heading, path: Path) -> bool:
    """Return True if the run's pages may ever reach the sheet."""
    on_sheet = feeds_sheet(heading.facts.get("scenario", ""))
    return on_sheet and not (heading.halted_on_site_change or manifest.is_withheld(path))


def newest_first(manifests: Iterable[Manifest], store: Store) -> list[Manifest]:
    """Sort manifests by their run's number, or by the clock where that is lost."""
    numbers = dict(store.runs.starts())
    numbered = (
        (replace(heading, number=heading.number or numbers.get(heading.started_at, 0)), path)
        for heading, path in manifests
    )
    return sorted(numbered, key=lambda each: (each[0].number, each[0].started_at), reverse=True)


def crawl_key(number: int, *times: str) -> str:
    """Return the value for `Observation.crawl`, which sorts crawls and exports."""
    return "/".join((f"{number:09}", *times))


class InboxHistory:
    def __init__(self, run: Run) -> None:
        self._run = run

    def tasks(self) -> Iterator[Task]:
        """Yield the tasks to replay. Skipped pages come last, so that any real fetch wins."""
        for reused in (False, True):
            yield from (
                task
                for task in self._newest_first()
                if task.reused is reused and task.kind not in _NOT_REPLAYED
            )

    def _newest_first(self) -> Iterator[Task]:
        """Yield the newest tasks first, since the frontier keeps the first for a URL and kind."""
        for heading, path in self.in_force():
            try:
                yield from (_replayed(task, heading) for task in manifest.read_tasks(path))
            except Fault as damage:
                self._run.notice(f"{damage}, so the rest of that run was left out.")

    def in_force(self) -> Iterator[Manifest]:
        """Yield the manifests of the runs that count towards the sheet, newest first."""
        for heading, path in newest_first(self._headings(), self._run.store):
            state = self._run.store.runs.get(heading.run_id)
            waiting = state is not None and state.status is RunStatus.AWAITING_APPROVAL
            if waiting or not may_count(heading, path):
                continue
            yield heading, path
            took_effect = (
                state is None or state.published or self._run.site.audits.of_run(state.run_id)
            )
            if heading.facts.get("sheet") == "replace" and took_effect:
                return

    def number_at(self, made_at: str, saved_at: str) -> int:
        """Return the run number under which an export is ordered.

        That is the last run to begin before the export was made or, if that run's clock was ahead,
        the next one.
        """
        starts = {heading.number: heading.started_at for heading, _ in self._headings()}
        starts |= {number: at for at, number in self._run.store.runs.starts()}
        following = min((n for n, at in starts.items() if made_at < at <= saved_at), default=0)
        return following if starts.get(following - 1, "") > made_at else max(following - 1, 0)

    def _headings(self) -> Iterator[Manifest]:
        for path in audited_manifests(self._run.project.folder):
            try:
                yield manifest.read_heading(path), path
            except Fault as damage:
                self._run.notice(f"{damage}, so that run was left out.")


def _replayed(task: Task, heading: manifest.Heading) -> Task:
    assert task.outcome is not None
    answered = task.outcome.ok or task.outcome.gone or task.context.sign_in
    missed = task.kind is Kind.PAGE and (not answered or task.context_as(PageContext).is_void)
    context = structs.replace(
        task.context,
        crawl=crawl_key(heading.number, heading.started_at),
        source=heading.source,
        seen_in=EARLIER if task.reused else heading.number,
    )
    return replace(task, kind=Kind.MISS if missed else task.kind, context=context)
