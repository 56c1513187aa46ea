"""The table of runs."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from msgspec import convert, to_builtins
from sqlalchemy import ColumnElement, Select, delete, func, select

from crawler.errors import Exit
from crawler.store import tables
from crawler.store.database import Database
from crawler.store.key_value import run_prefix
from crawler.store.notes import RunNotes
from crawler.store.tables import runs

REFUSED_INPUTS = ""  # the fingerprint of a run that never began


class RunStatus(StrEnum):
    RUNNING = "running"
    AWAITING_APPROVAL = "awaiting_approval"
    PAUSED = "paused"
    FAILED = "failed"
    DONE = "done"


@dataclass
class RunState:
    run_id: str
    project: str
    source: str
    spider: str
    skill: str
    holder: str  # the process that runs it, or last did
    fingerprint: str  # equal for two commands when one may resume the other
    arguments: dict[str, Any]
    started_at: str
    updated_at: str
    steps: dict[str, str]
    status: RunStatus = RunStatus.RUNNING
    finished_at: str | None = None
    exit_code: int | None = None
    sealed: bool = False
    published: bool = False
    scraped: int = 0
    parsed: int = 0
    skipped: int = 0
    warnings: int = 0
    errors: int = 0
    outputs: dict[str, str] = field(default_factory=dict)
    failure: dict[str, Any] | None = None
    notices: list[str] = field(default_factory=list)  # for the reports and the summary
    notes: RunNotes = field(default_factory=RunNotes)  # what a resumed run must remember
    # Runs are ordered by these, which `Runs.save` assigns, since a clock may be wrong.
    number: int = 0  # counts the project's runs, from 1
    ended_in: int = 0  # the number of the project's newest run when this one ended

    @property
    def date(self) -> str:
        return self.started_at[:10]

    @property
    def fetches(self) -> bool:
        """Return False for a replay of the inbox, and for an export that is only read."""
        return "tier_escalate" in self.steps

    @property
    def audits(self) -> bool:
        """Return True if the run publishes an audit, and not a snapshot."""
        return "write_excel" in self.steps

    @property
    def writes_staging(self) -> bool:
        return "write_staging" in self.steps

    @property
    def rerun_verb(self) -> str:
        """Return what the same command does to this run if it is unfinished, for messages."""
        return "restart" if self.notes.gate else "resume"

    @property
    def health(self) -> str:
        """Return `ok` or `fail`, as the view `mart_ingest_health` does."""
        return "ok" if self.published and not self.notes.incomplete else "fail"

    @property
    def failed_to_publish(self) -> bool:
        """Return True if the run was fit to publish and could not, so `approve` may finish it."""
        approved = self.steps.get("request_approval") == "done"
        dropped = self.notes.closed or self.notes.refused
        return self.status is RunStatus.FAILED and approved and not dropped

    @property
    def last_failure(self) -> dict[str, Any] | None:
        """Return its failure, also after it was resumed, unless that was a person's choice."""
        if self.failure and self.failure["code"] not in ("superseded", "rejected"):
            return self.failure
        return self.notes.last_failure

    @property
    def settled(self) -> bool:
        """Return True if it has ended for good, with all its responses in the inbox."""
        halted = self.status is RunStatus.FAILED and self.exit_code != Exit.FAULT
        return self.sealed and (
            self.status is RunStatus.DONE or (halted and not self.failed_to_publish)
        )


class Runs:
    def __init__(
        self, database: Database, project: str, highest_in_inbox: Callable[[], int] = lambda: 0
    ) -> None:
        """Open the table. `highest_in_inbox` returns the highest run number there.

        The inbox outlives a lost database, so no number is used twice.
        """
        self._database = database
        self._project = project
        self._highest_in_inbox = highest_in_inbox

    def save(self, state: RunState) -> None:
        query = select(runs.c.number, runs.c.ended_in, runs.c.finished_at)
        with self._database.transaction() as connection:
            stored = connection.execute(query.where(runs.c.run_id == state.run_id)).first()
            if stored is None:
                state.number = max(self.newest(), self._highest_in_inbox()) + 1
            else:
                state.number, state.ended_in = stored.number, stored.ended_in
            if state.finished_at and state.finished_at != (stored and stored.finished_at):
                state.ended_in = max(self.newest(), state.number)
            self._database.upsert(runs, [asdict(state) | {"notes": to_builtins(state.notes)}])

    def newest(self) -> int:
        return self._database.value(self._newest) or 0

    @cached_property
    def _newest(self) -> Select[Any]:
        """Build the query once, since every commit of pages runs it and building costs more."""
        return select(func.max(runs.c.number)).where(runs.c.project == self._project)

    def starts(self) -> list[tuple[str, int]]:
        """Return each run's start time and number, sorted by time."""
        query = select(runs.c.started_at, runs.c.number).where(runs.c.project == self._project)
        return sorted((row.started_at, row.number) for row in self._database.rows(query))

    def last_ended(self, *, published: bool = False) -> dict[str, RunState]:
        """Return each source's last run to end, ordered as in the view `mart_ingest_health`."""
        c = runs.c
        order = (c.ended_in.desc(), c.finished_at.desc(), c.number.desc())
        recency = func.row_number().over(partition_by=c.source, order_by=order).label("recency")
        ended = select(c.run_id, recency).where(c.project == self._project)
        ended = ended.where(c.finished_at.is_not(None))
        ranked = (ended.where(c.published) if published else ended).subquery()
        last = c.run_id.in_(select(ranked.c.run_id).where(ranked.c.recency == 1))
        return {state.source: state for state in self._where(last)}

    def ended(self, source: str) -> list[RunState]:
        """Return the source's runs that have ended, the last to end first."""
        found = self._where(runs.c.source == source, runs.c.finished_at.is_not(None))
        return sorted(found, key=lambda run: (run.ended_in, run.finished_at), reverse=True)

    def recent(self, source: str, limit: int) -> list[RunState]:
        """Return the source's latest runs, oldest first."""
        return self._where(runs.c.source == source, limit=limit)[::-1]

    def get(self, run_id: str) -> RunState | None:
        return next(iter(self._where(runs.c.run_id == run_id)), None)

    def is_running(self, run_id: str) -> bool:
        status = self._database.value(select(runs.c.status).where(runs.c.run_id == run_id))
        return bool(status == RunStatus.RUNNING)

    def latest(self, source: str) -> RunState | None:
        """Return the newest run that began, so that refused input does not prevent a resume."""
        began = runs.c.fingerprint != REFUSED_INPUTS
        return next(iter(self._where(runs.c.source == source, began, limit=1)), None)

    def all(self) -> list[RunState]:
        """Return every run, newest first."""
        return self._where()

    def with_status(self, *statuses: RunStatus) -> list[RunState]:
        return self._where(runs.c.status.in_(statuses))

    def unsettled(self, source: str) -> list[RunState]:
        """Return the runs that did not end, or whose responses are not all in the inbox."""
        unfinished = runs.c.status.in_([RunStatus.RUNNING, RunStatus.PAUSED])
        faulted = (runs.c.exit_code == Exit.FAULT) & (runs.c.fingerprint != REFUSED_INPUTS)
        return self._where(runs.c.source == source, unfinished | ~runs.c.sealed | faulted)

    def close(self, state: RunState) -> None:
        """Drop an ended run's working rows. Its manifest holds what its frontier did."""
        state.notes.closed = True
        with self._database.transaction():
            for table in (tables.frontier, tables.run_pages, tables.run_records, tables.spool):
                self._database.execute(delete(table).where(table.c.run_id == state.run_id))
            c = tables.mappings.c
            its_own = c.name.startswith(run_prefix(state.run_id), autoescape=True)
            self._database.execute(
                delete(tables.mappings).where(c.project == self._project, its_own)
            )
            self.save(state)

    def _where(self, *conditions: ColumnElement[bool], limit: int | None = None) -> list[RunState]:
        """Return the matching runs, newest first."""
        query = select(runs).where(runs.c.project == self._project, *conditions)
        rows = self._database.rows(query.order_by(runs.c.number.desc()).limit(limit))
        return [_state_of(row._asdict()) for row in rows]


def _state_of(row: dict[str, Any]) -> RunState:
    row.update(status=RunStatus(row["status"]), notes=convert(row["notes"], RunNotes))
    return RunState(**row)
