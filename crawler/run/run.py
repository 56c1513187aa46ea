"""One run: its state in the database, and the record file that mirrors it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from crawler.clock import timestamp
from crawler.config.project import Project
from crawler.errors import Exit, Fault, TiercrawlError
from crawler.formats import envelope
from crawler.formats.compressed import ZSTD, stored_forms
from crawler.formats.events import append_once
from crawler.formats.json_schemas import write_checked
from crawler.masking import masked
from crawler.monitor.storage import SiteState
from crawler.store.frontier import Frontier
from crawler.store.key_value import StoredMapping, V, run_prefix
from crawler.store.run_pages import RunPages
from crawler.store.run_records import RunRecords
from crawler.store.runs import RunState, RunStatus
from crawler.store.spool import Spool
from crawler.store.state import Store
from crawler.store.tasks import Location, Task

# A signal, like Scrapy's own: a run has begun or resumed. Its argument is the run's `dispatcher`.
run_opened = object()


class Run:
    def __init__(self, project: Project, store: Store, state: RunState) -> None:
        self.project = project
        self.folder = project.outputs
        self.store = store
        self.state = state
        self.id = state.run_id
        self.frontier = Frontier(store.database, self.id)
        self.pages = RunPages(store.database, store.runs, self.id)
        self.site = SiteState(store)
        self.spool = Spool(store.database, self.id)
        self.seen_records = RunRecords(store.database, self.id)
        self.following = False  # another process leads the run, and alone saves its state
        self.remote_inbox: frozenset[str] | None = None  # its parts, if on another machine
        self.pages_to_come = 0  # that a spider means to add to the frontier, for the progress shown
        self._inbox = envelope.InboxReader(self.folder)
        self._parts: dict[str, bool] = {}

    def mapping(self, name: str, value_type: type[V]) -> StoredMapping[V]:
        """Return a stored mapping that lasts until this run is closed."""
        return self.store.key_value.mapping(run_prefix(self.id) + name, value_type)

    @property
    def remote(self) -> bool:
        """Return True if this process lacks the project's folder, and so can never lead."""
        return self.remote_inbox is not None

    def save(self) -> None:
        """Write the run's record file, and then its row.

        The file goes first, since a run that the database calls finished is never visited again.
        """
        if self.following:
            return
        self.state.updated_at = timestamp()
        write_checked(self.folder.run_record(self.id), self._record(), "run")
        self.store.runs.save(self.state)

    def due(self, step: str) -> bool:
        """Return True if `step` is one of this run's, and is still to do."""
        return self.state.steps.get(step, "skipped") not in ("done", "skipped")

    def mark(self, step: str, status: str) -> None:
        if step in self.state.steps:
            self.state.steps[step] = status

    def begin(self, step: str) -> None:
        self.mark(step, "running")
        self.save()

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Mark a step as running, then as done. One that is cut short must be safe to repeat."""
        self.begin(name)
        yield
        self.mark(name, "done")

    def capture(self, task: Task) -> envelope.Capture | None:
        """Return a task's response, from the inbox or the spool. Raise Fault if it is damaged."""
        if task.outcome is None or task.outcome.tier is None:
            return None
        if task.location and self.remote:
            raise Fault(f"{task.location.part} is on the leader's machine", code="inbox_remote")
        if task.location:
            return self._inbox.capture(task.location, task.outcome)
        # Sealing may have moved it since the task was read.
        for entry in self.spool.entries([task.id]):
            return envelope.from_entry(entry, task.outcome.tier)
        sealed = self.frontier.find(task.kind, task.url)
        return self.capture(sealed) if sealed and sealed.location else None

    def holds(self, location: Location) -> bool:
        """Return True if the location's part is still in the inbox."""
        if self.remote_inbox is not None:
            return location.part.removesuffix(ZSTD) in self.remote_inbox
        if location.part not in self._parts:
            self._parts[location.part] = bool(stored_forms(self.folder.root / location.part))
        return self._parts[location.part]

    def result(self, name: str, line: str) -> None:
        """Set a named line of the closing summary and the run report."""
        self.state.notes.results[name] = line

    def notice(self, text: str, setting: str = "") -> None:
        """Tell the user something, once, in the closing summary and the reports.

        `setting` says what to change in the project, and so is left out for a scan.
        """
        if setting and not self.project.is_temporary:
            text = f"{text} {setting}"
        if (text := masked(text)) not in self.state.notices:
            self.state.notices.append(text)
            self.state.warnings += 1

    def output(self, name: str, path: Path) -> None:
        self.state.outputs[name] = self.folder.relative(path)

    def event(self, kind: str, name: str, **fields: Any) -> None:
        """Log what happened. `name` is unique within the run, so a repeated step logs it once."""
        event = {
            "schema_version": "1.0",
            "event_kind": kind,
            "event_id": str(uuid5(NAMESPACE_URL, f"{self.id}/{self.state.started_at}/{name}")),
            "timestamp": timestamp(),
            "project_id": self.project.config.project_id,
            "run_id": self.id,
        }
        append_once(self.folder, event | fields, self.state.notes.events_from)

    def set_status(self, status: RunStatus, exit_code: Exit | None = None) -> None:
        state = self.state
        state.status, state.exit_code = status, exit_code
        # Nobody chose such a pause, so monitors must see it as they see a failure.
        by_site = status is RunStatus.PAUSED and exit_code == Exit.HALTED
        ended = by_site or status in (RunStatus.DONE, RunStatus.FAILED)
        state.finished_at = timestamp() if ended else None
        if status is not RunStatus.FAILED and not by_site:
            state.failure = None
        elif failure := state.last_failure:
            state.notes.last_failure = failure
        if status is RunStatus.DONE:
            state.steps = {n: "done" if s == "done" else "skipped" for n, s in state.steps.items()}
        start = state.notes.starts  # a resumed run passes through some statuses again
        self.event("workflow", f"{status}/{start}", status=status.value, skill=state.skill)
        self.save()

    def recover(self) -> bool:
        """Make a run that a signal cut short agree with the database. Return True if it ended."""
        state = self.state
        with suppress(OSError, Fault):
            if state.status is not RunStatus.RUNNING:
                self.set_status(state.status, Exit(state.exit_code or Exit.OK))
                return True
            # Its notes may tell of a transaction that was undone, or miss one that was not.
            self.state = self.store.runs.get(self.id) or state
        return False

    def fail(self, error: TiercrawlError, step: str | None = None) -> None:
        """End the run as failed at `step`, which defaults to the one in progress."""
        self.note_failure(error, step)
        self.set_status(RunStatus.FAILED, error.exit_code)

    def note_failure(self, error: TiercrawlError, step: str | None = None) -> None:
        """Record the error that ends the run, unless one is recorded already."""
        if self.state.failure is not None:
            return
        steps = list(self.state.steps)
        running = [name for name in steps if self.state.steps[name] == "running"]
        # The browser's session spans other steps, so the last one in progress is at fault.
        step = step or (running[-1] if running else next(filter(self.due, steps), steps[-1]))
        self.mark(step, "failed")
        self.state.errors += 1
        self.state.failure = {
            "code": error.code,
            "message": masked(str(error)),
            "step_index": steps.index(step),
        }

    def _record(self) -> dict[str, Any]:
        state = self.state
        record: dict[str, Any] = {
            "run_id": state.run_id,
            "skill": state.skill,
            "project_slug": state.project,
            "status": state.status.value,
            "started_at": state.started_at,
            "updated_at": state.updated_at,
            "ended_at": state.finished_at,
            "steps": [{"name": name, "status": status} for name, status in state.steps.items()],
            "outputs": _with_synonyms(state.outputs, state.skill == "schema-audit"),
        }
        if state.failure and state.status in (RunStatus.FAILED, RunStatus.PAUSED):
            record["failure_reason"] = state.failure
        return record


def _with_synonyms(outputs: dict[str, str], audit: bool) -> dict[str, str]:
    """Return the outputs with the further names that scripts for other tools expect."""
    inbox = ("inbox_sf", *sorted(name for name in outputs if name.startswith("inbox_")))
    synonyms = {
        "staging_path": ("staging",),
        "report_path": ("audit_report",) if audit else ("run_report",),
        "raw_inbox": inbox,
    }
    known = {name: [outputs[n] for n in names if n in outputs] for name, names in synonyms.items()}
    return outputs | {name: paths[0] for name, paths in known.items() if paths}
