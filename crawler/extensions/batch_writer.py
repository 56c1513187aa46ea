"""Grouped commits of what happens to pages: first captured, then done."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from crawler.checks.observation import Observation
from crawler.formats import envelope
from crawler.items import Page
from crawler.records.snapshots import SeenRecord
from crawler.run.inbox import seal_parts
from crawler.run.run import Run
from crawler.store.spool import Spooled
from crawler.store.tasks import Outcome, Task

# A commit costs as much as a page does, so pages share one: it waits briefly for a quiet moment.
QUIET_SECONDS = 0.01
LONGEST_WAIT_SECONDS = 0.1


class Finished(NamedTuple):
    """What is committed of a page. It leaves out the body, to free that memory sooner."""

    task: Task
    outcome: Outcome
    problem: str | None
    found: list[Task]
    seen_records: list[tuple[int, SeenRecord]]
    results: list[Observation]


class _Arrival(NamedTuple):
    task: Task
    outcome: Outcome
    entry: Spooled | None


class BatchWriter:
    def __init__(
        self,
        run: Run,
        on_done: Callable[[list[Finished]], None],
        on_error: Callable[[Exception], None],
        renew_lease: Callable[[], None],
    ) -> None:
        self._run = run
        self._on_done = on_done
        self._on_error = on_error
        self._renew_lease = renew_lease
        self._arrivals: list[_Arrival] = []
        self._done: list[Finished] = []
        self._committed: asyncio.Future[bool] | None = None
        self._unsealed_bytes = 0
        self._open = True

    async def capture(self, page: Page) -> bool:
        """Store the response and return True once it is durable, or False if it never will be.

        A task from outside the frontier, whose URL the run already holds, gives False too.
        """
        if page.recorded:
            return True
        self._record(page)
        return self._open and await asyncio.shield(self._next_commit()) and bool(page.task.id)

    def complete(self, page: Page) -> None:
        if not page.recorded:
            self._record(page)
        if self._open:
            finished = Finished(
                page.task, page.outcome, page.problem, page.found, page.seen_records, page.results
            )
            self._done.append(finished)
            self._next_commit()

    def commit(self) -> None:
        committed, self._committed = self._committed, None
        if committed is None:
            return
        arrivals, self._arrivals = self._arrivals, []
        done, self._done = self._done, []
        try:
            self._on_done(self._write(arrivals, done))
            if self._unsealed_bytes >= envelope.PART_BYTES and not self._run.following:
                self._unsealed_bytes = 0
                seal_parts(self._run)
        except Exception as error:
            self._open = False
            self._on_error(error)
        committed.set_result(self._open)

    def close(self) -> None:
        """Commit what has arrived, and take no more."""
        self.commit()
        self._open = False

    def _record(self, page: Page) -> None:
        page.recorded, capture = True, page.capture
        try:
            entry = Spooled.of(0, capture.tier, envelope.to_entry(capture)) if capture else None
        except Exception as error:  # Scrapy would only log it, and the run wait for the page
            self._on_error(error)
        else:
            if self._open:
                self._arrivals.append(_Arrival(page.task, page.outcome, entry))

    def _next_commit(self) -> asyncio.Future[bool]:
        if self._committed is None:
            loop = asyncio.get_running_loop()
            self._committed = commit = loop.create_future()
            latest = loop.time() + LONGEST_WAIT_SECONDS
            loop.call_later(QUIET_SECONDS, self._commit_when_quiet, commit, 1, latest)
        return self._committed

    def _commit_when_quiet(self, commit: asyncio.Future[bool], seen: int, latest: float) -> None:
        if commit is not self._committed:
            return
        loop, waiting = commit.get_loop(), len(self._arrivals) + len(self._done)
        if waiting > seen and loop.time() < latest:
            loop.call_later(QUIET_SECONDS, self._commit_when_quiet, commit, waiting, latest)
        else:
            self.commit()

    def _write(self, arrivals: list[_Arrival], done: list[Finished]) -> list[Finished]:
        run = self._run
        with run.store.database.transaction():
            if run.following and not run.store.runs.is_running(run.id):
                return done  # its working rows may be gone
            self._renew_lease()
            run.frontier.adopt([(a.task, a.outcome) for a in arrivals if not a.task.id])
            arrivals = [arrival for arrival in arrivals if arrival.task.id]
            done = [each for each in done if each.task.id]
            entries = [a.entry._replace(task_id=a.task.id) for a in arrivals if a.entry]
            run.spool.put(entries)
            run.frontier.record((arrival.task, arrival.outcome) for arrival in arrivals)
            run.frontier.finish((each.task, each.problem) for each in done)
            run.frontier.add(task for each in done for task in each.found)
            run.seen_records.add(seen for each in done for seen in each.seen_records)
            run.pages.add((each.task.id, each.results) for each in done)
        self._unsealed_bytes += sum(entry.size for entry in entries)
        return done
