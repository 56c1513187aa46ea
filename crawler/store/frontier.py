"""One run's queue. A URL is fetched at least once and recorded exactly once."""

from collections.abc import Iterable, Sequence
from typing import Any

from more_itertools import chunked
from msgspec import to_builtins
from sqlalchemy import bindparam, case, func, insert, select, update

from crawler.store.contexts import Context, PageContext
from crawler.store.database import BATCH, url_key
from crawler.store.frontier_queries import FrontierQueries
from crawler.store.frontier_rows import BY_ID, location_columns, outcome_columns
from crawler.store.tables import frontier
from crawler.store.tasks import Kind, Location, Outcome, Task

c = frontier.c


class Frontier(FrontierQueries):
    def add(self, tasks: Iterable[Task], *, keep_repeats: bool = False) -> int:
        """Queue the URLs that are new to this run, in order, and count them.

        With `keep_repeats`, a known URL gets a staging row of its own but no second fetch.
        """
        added = 0
        with self._database.transaction():
            for batch in chunked(tasks, BATCH):
                rows = self._new_rows(batch, keep_repeats)
                self._database.execute_many(insert(frontier), rows)
                added += sum(row["repeat_of"] is None for row in rows)
                if len(rows) < len(batch):
                    self._note_listed(batch)
        return added

    def _note_listed(self, tasks: Sequence[Task]) -> None:
        """Give a waiting page its sitemap entry, though it was queued before that was read."""
        rows = [
            {"key": _key(task), "context": to_builtins(task.context)}
            for task in tasks
            if isinstance(task.context, PageContext) and task.context.listed
        ]
        waiting = self._ours, c.url_key == bindparam("key"), c.tier.is_(None), ~c.done
        self._database.execute_many(update(frontier).where(*waiting), rows)

    def _new_rows(self, tasks: Sequence[Task], keep_repeats: bool) -> list[dict[str, Any]]:
        keys = [_key(task) for task in tasks]
        known = select(c.url_key, c.position).where(self._ours, c.url_key.in_(keys))
        positions = self._database.pairs(known)
        last = self._database.value(select(func.max(c.position)).where(self._ours)) or 0
        rows = []
        for key, task in zip(keys, tasks, strict=True):
            if key in positions and not keep_repeats:
                continue
            position = (last := last + 1) if task.kind.staged else None
            repeat_of = positions.get(key)
            positions.setdefault(key, position)
            rows.append(
                {
                    "run_id": self._run_id,
                    "kind": task.kind,
                    "url": task.url,
                    "url_key": url_key(position) if repeat_of else key,
                    "supplied": task.supplied,
                    "position": position,
                    "repeat_of": repeat_of,
                    "depth": task.depth,
                    "turn": task.turn,
                    "context": to_builtins(task.context),
                    "done": repeat_of is not None,
                    "attempts": 0,
                    "reused": task.reused,
                    "free": task.free,
                    **outcome_columns(task.outcome),
                    **location_columns(task.location),
                }
            )
        return rows

    def adopt(self, fetched: Sequence[tuple[Task, Outcome]]) -> None:
        """Give rows to tasks that were fetched without one.

        A URL keeps its first success, so a task that has nothing better is left without an id.
        """
        if not fetched:
            return
        self.add(task for task, _ in fetched)
        keys = [_key(task) for task, _ in fetched]
        unfilled = select(c.id, c.url_key, c.position).where(
            self._ours, c.url_key.in_(keys), c.tier.is_(None)
        )
        rows = {row.url_key: row for row in self._database.rows(unfilled)}
        for task, _ in sorted(fetched, key=lambda pair: not pair[1].ok):
            if row := rows.pop(_key(task), None):
                task.id, task.position = row.id, row.position
        undone = [{"task_id": task.id, "done": False} for task, _ in fetched if task.id]
        self._database.execute_many(BY_ID, undone)

    def bring_forward(self, task_ids: Iterable[int]) -> None:
        """Move waiting pages to the queue of samples, until they are finished."""
        rows = [{"task_id": task_id, "kind": Kind.SAMPLE} for task_id in task_ids]
        self._database.execute_many(BY_ID, rows)

    def requeue(self, contexts: Iterable[tuple[int, Context]]) -> None:
        """Move pages that were skipped to the queue of samples, with these contexts."""
        waiting = {"kind": Kind.SAMPLE, "done": False, "holder": None, "attempts": 0}
        waiting |= {"reused": False, "derived": None, "problem": None}
        waiting |= outcome_columns(None) | location_columns(None)
        rows = [waiting | {"task_id": id_, "context": to_builtins(new)} for id_, new in contexts]
        self._database.execute_many(BY_ID, rows)

    def read_again(self, task_ids: Iterable[int]) -> None:
        """Move finished pages to the queue of samples, with the responses that they have."""
        waiting = {"kind": Kind.SAMPLE, "done": False, "holder": None, "attempts": 0}
        self._database.execute_many(BY_ID, [waiting | {"task_id": id_} for id_ in task_ids])

    def end_samples(self) -> None:
        """Make pages again of the samples that a run which ends early will not finish."""
        waiting = update(frontier).where(self._ours, c.kind == Kind.SAMPLE)
        self._database.execute(waiting.values(kind=Kind.PAGE, done=c.reused))

    def annotate(self, contexts: Iterable[tuple[int, Context]]) -> None:
        rows = [
            {"task_id": task_id, "context": to_builtins(context)} for task_id, context in contexts
        ]
        self._database.execute_many(BY_ID, rows)

    def record(self, outcomes: Iterable[tuple[Task, Outcome]]) -> None:
        rows = [
            {"task_id": task.id, "context": to_builtins(task.context), **outcome_columns(outcome)}
            for task, outcome in outcomes
        ]
        self._database.execute_many(BY_ID, rows)

    def locate(self, locations: Iterable[tuple[int, Location]]) -> None:
        rows = [{"task_id": task_id, **location_columns(at)} for task_id, at in locations]
        self._database.execute_many(BY_ID, rows)

    def finish(self, tasks: Iterable[tuple[Task, str | None]]) -> None:
        """Mark tasks as done, each with the problem, if any, that kept its page from being read."""
        fetched, reused = [], []
        for task, problem in tasks:
            row = {
                "task_id": task.id,
                "done": True,
                "context": to_builtins(task.context),
                "problem": problem,
                "reused": task.reused,
                "free": task.free,
                "derived": task.derived,
                "kind": task.kind,
            }
            if task.reused:
                reused.append(row | outcome_columns(task.outcome) | location_columns(task.location))
            else:
                fetched.append(row)
        for rows in (fetched, reused):
            self._database.execute_many(BY_ID, rows)

    def reopen(self) -> None:
        """Send finished rows through the pipelines again, from what was captured.

        One that could not be read keeps its attempts, in case it has been ending the process.
        """
        finished = update(frontier).where(
            self._ours, c.done, c.position.is_not(None), c.repeat_of.is_(None)
        )
        attempts = case((c.problem.is_(None), 0), else_=c.attempts)
        self._database.execute(finished.values(done=False, holder=None, attempts=attempts))


def _key(task: Task) -> bytes:
    return url_key(task.kind, task.url, *filter(None, [task.variant]))
