"""One run's queue. A URL is fetched at least once and recorded exactly once."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from more_itertools import chunked
from sqlalchemy import (
    ColumnElement,
    Row,
    and_,
    bindparam,
    func,
    insert,
    select,
    true,
    union_all,
    update,
)

from crawler.ladder.tiers import Tier
from crawler.store.database import BATCH, Database, url_key
from crawler.store.notes import TaskContext
from crawler.store.tables import frontier
from crawler.store.tasks import Kind, Location, Outcome, Task

c = frontier.c
_BY_ID = update(frontier).where(c.id == bindparam("task_id"))
_UNDONE = c.done == False  # noqa: E712 (uses the index)
_CHOSEN = (
    select(c.id)
    .where(
        c.run_id == bindparam("run"), _UNDONE, c.holder.is_(None), c.kind == bindparam("of_kind")
    )
    .order_by(c.id)
    .limit(bindparam("room"))
    .with_for_update(skip_locked=True)
    .cte("chosen")  # as a subquery, PostgreSQL might run it again for each row and pass the limit
)
_CLAIM = (
    update(frontier)
    .where(c.id.in_(select(_CHOSEN.c.id)))
    .values(holder=bindparam("taker"), attempts=c.attempts + 1)
    .returning(frontier)
)
_NO_OUTCOME = dict.fromkeys(Outcome.__slots__)
_NOWHERE = (None, None, None)


@dataclass
class Tally:
    """Of the rows that are staged."""

    tiers: Counter[Tier] = field(default_factory=Counter)
    reused: int = 0
    failed: int = 0
    unread: int = 0
    waiting: int = 0

    @property
    def ok(self) -> int:
        return self.tiers.total() + self.reused

    @property
    def total(self) -> int:
        return self.ok + self.failed + self.waiting


class Frontier:
    def __init__(self, database: Database, run_id: str) -> None:
        self._database = database
        self._run_id = run_id
        self._ours = c.run_id == run_id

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
        return added

    def _new_rows(self, tasks: Sequence[Task], keep_repeats: bool) -> list[dict[str, Any]]:
        keys = [_key(task) for task in tasks]
        known = select(c.url_key, c.position).where(self._ours, c.url_key.in_(keys))
        positions = {row.url_key: row.position for row in self._database.rows(known)}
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
                    "context": task.context,
                    "done": repeat_of is not None,
                    "attempts": 0,
                    "reused": task.reused,
                    "free": task.free,
                    **_outcome_columns(task.outcome),
                    **_location_columns(task.location),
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
        self._database.execute_many(_BY_ID, undone)

    def claim(self, kinds: Sequence[Kind], limit: int, holder: str) -> list[Task]:
        """The oldest rows that are neither done nor held, of the first kind before the next."""
        claimed: list[Task] = []
        with self._database.transaction(alone=False) as connection:
            for kind in kinds:
                if room := limit - len(claimed):
                    wanted = {"run": self._run_id, "of_kind": kind, "room": room, "taker": holder}
                    rows = connection.execute(_CLAIM, wanted)
                    claimed += sorted(map(_task, rows), key=lambda task: task.id)
        return claimed

    def bring_forward(self, task_ids: Iterable[int]) -> None:
        """Move waiting pages to the queue of samples, until they are finished."""
        rows = [{"task_id": task_id, "kind": Kind.SAMPLE} for task_id in task_ids]
        self._database.execute_many(_BY_ID, rows)

    def annotate(self, contexts: Iterable[tuple[int, TaskContext]]) -> None:
        rows = [{"task_id": task_id, "context": context} for task_id, context in contexts]
        self._database.execute_many(_BY_ID, rows)

    def holders(self) -> set[str]:
        """Whoever has rows in hand."""
        query = select(c.holder).where(self._ours, _UNDONE, c.holder > "")  # a range of the index
        return {row.holder for row in self._database.rows(query.distinct())}

    def release(self, holder: str, *, blameless: bool) -> None:
        """Put a holder's rows back. Only a crash counts as an attempt against them."""
        held = update(frontier).where(self._ours, _UNDONE, c.holder == holder)
        self._database.execute(held.values(holder=None, attempts=c.attempts - int(blameless)))

    def record(self, outcomes: Iterable[tuple[Task, Outcome]]) -> None:
        rows = [
            {"task_id": task.id, "context": task.context, **_outcome_columns(outcome)}
            for task, outcome in outcomes
        ]
        self._database.execute_many(_BY_ID, rows)

    def locate(self, locations: Iterable[tuple[int, Location]]) -> None:
        rows = [{"task_id": task_id, **_location_columns(at)} for task_id, at in locations]
        self._database.execute_many(_BY_ID, rows)

    def finish(self, tasks: Iterable[tuple[Task, str | None]]) -> None:
        """Each with the problem, if any, that kept its page from being read."""
        fetched, reused = [], []
        for task, problem in tasks:
            row = {"task_id": task.id, "done": True, "context": task.context, "problem": problem}
            row |= {"reused": task.reused, "free": task.free, "derived": task.derived}
            row["kind"] = task.kind
            if task.reused:
                reused.append(
                    row | _outcome_columns(task.outcome) | _location_columns(task.location)
                )
            else:
                fetched.append(row)
        for rows in (fetched, reused):
            self._database.execute_many(_BY_ID, rows)

    def reopen(self) -> None:
        """Send finished rows through the pipelines again, from what was captured."""
        finished = update(frontier).where(
            self._ours, c.done, c.position.is_not(None), c.repeat_of.is_(None), c.problem.is_(None)
        )
        self._database.execute(finished.values(done=False, holder=None, attempts=0))

    def waiting(self, kinds: Collection[Kind], min_attempts: int = 0) -> int:
        undone = select(func.count()).where(self._ours, _UNDONE, c.kind.in_(kinds))
        query = undone.where(c.attempts >= min_attempts)
        return int(self._database.value(query))

    def has_more_left(self, origin: str, than: int) -> bool:
        undone = select(c.id).where(self._ours, _UNDONE, c.kind != Kind.BEYOND, _at(origin))
        return bool(self._database.rows(undone.offset(than).limit(1)))

    def last_served(self, origin: str, limit: int) -> list[str]:
        served = select(c.url).where(self._ours, c.done, c.tier.is_not(None), _at(origin))
        query = served.where(c.position.is_not(None)).order_by(c.fetched_at.desc()).limit(limit)
        return [row.url for row in self._database.rows(query)]

    def spent(self, kind: Kind) -> tuple[int, int]:
        """How many rows have been claimed, and how many of those are free."""
        counts = select(func.count(), func.count().filter(c.free)).where(self._ours, c.kind == kind)
        # Two ranges of the index, so that the rows still waiting are not read.
        both = union_all(counts.where(c.done == true()), counts.where(_UNDONE, c.holder > ""))
        total, free = map(sum, zip(*self._database.rows(both), strict=True))
        return total, free

    def surplus(self) -> int:
        """The pages that sitemaps list beyond what the run could fetch. They have no rows."""
        read = select(c.context).where(self._ours, c.done == true(), c.kind == Kind.SITEMAP)
        return sum(row.context.get("surplus", 0) for row in self._database.rows(read))

    def urls(self, kind: Kind) -> Iterator[tuple[str, TaskContext]]:
        """Each with its context, fetched or not."""
        query = select(c.id, c.url, c.context).where(self._ours, c.kind == kind)
        return ((row.url, row.context) for row in self._database.stream(query, c.id))

    def queued(self, kind: Kind) -> Iterator[Task]:
        """Those that have no outcome yet."""
        query = select(frontier).where(self._ours, c.kind == kind, c.fetched_at.is_(None))
        return map(_task, self._database.stream(query, c.id))

    def lacking(self, kind: Kind, urls: Sequence[str]) -> list[str]:
        keys = {url_key(kind, url): url for url in urls}
        known = select(c.url_key).where(self._ours, c.url_key.in_(keys))
        held = {row.url_key for row in self._database.rows(known)}
        return [url for key, url in keys.items() if key not in held]

    def tally(self) -> Tally:
        """Counts URLs, so a repeat counts once."""
        groups = (c.fetched_at.is_not(None), c.tier, c.reused, c.problem.is_not(None))
        query = select(*groups, func.count()).where(
            self._ours, c.position.is_not(None), c.repeat_of.is_(None)
        )
        tally = Tally(waiting=self.surplus())
        for fetched, tier, reused, unread, count in self._database.rows(query.group_by(*groups)):
            tally.unread += count if unread else 0
            if reused:
                tally.reused += count
            elif tier:
                tally.tiers[Tier(tier)] += count
            elif fetched:
                tally.failed += count
            else:
                tally.waiting += count
        return tally

    def tasks(self, *kinds: Kind) -> Iterator[Task]:
        """Those that have an outcome, of the given kinds or of all."""
        query = select(frontier).where(
            self._ours, c.fetched_at.is_not(None), c.kind.in_(kinds or list(Kind))
        )
        return map(_task, self._database.stream(query, c.id))

    def find(self, kind: Kind, url: str) -> Task | None:
        query = select(frontier).where(self._ours, c.url_key == url_key(kind, url))
        return next(map(_task, self._database.rows(query)), None)

    def troubles(self) -> Iterator[tuple[Task, str]]:
        """Each URL that was not fetched or not read, and why."""
        why = func.coalesce(c.error_message, c.problem).label("why")
        query = select(frontier, why).where(self._ours, why.is_not(None))
        rows = self._database.stream(query, c.id)
        return ((_task(row), row.why) for row in rows if "guessed" not in row.context)

    def staged(self) -> Iterator[tuple[int, str, Outcome]]:
        """Position, URL as supplied, and outcome, in input order."""
        listed = frontier.alias("listed")
        first = and_(self._ours, c.position == func.coalesce(listed.c.repeat_of, listed.c.position))
        shown = func.coalesce(listed.c.supplied, listed.c.url).label("shown")
        query = (
            select(listed.c.position, shown, *(c[name] for name in _NO_OUTCOME))
            .join_from(listed, frontier, first)
            .where(listed.c.run_id == self._run_id, c.fetched_at.is_not(None))
        )
        for row in self._database.stream(query, listed.c.position):
            yield row.position, row.shown, _outcome(row)

    def repeats(self) -> dict[int, list[tuple[int, str]]]:
        """By a URL's first position: each later position, and the URL as supplied there."""
        found: dict[int, list[tuple[int, str]]] = {}
        query = select(frontier).where(self._ours, c.repeat_of.is_not(None))
        for row in self._database.stream(query, c.id):
            found.setdefault(row.repeat_of, []).append((row.position, row.supplied or row.url))
        return found


def _at(origin: str) -> ColumnElement[bool]:
    return c.url.startswith(f"{origin}/", autoescape=True)


def _key(task: Task) -> bytes:
    return url_key(task.kind, task.url, *filter(None, [task.variant]))


def _outcome_columns(outcome: Outcome | None) -> dict[str, Any]:
    return {name: getattr(outcome, name) for name in _NO_OUTCOME} if outcome else _NO_OUTCOME


def _location_columns(location: Location | None) -> dict[str, Any]:
    return dict(zip(("part", "part_offset", "part_length"), location or _NOWHERE, strict=True))


def _outcome(row: Row[Any]) -> Outcome:
    return Outcome(
        row.tier and Tier(row.tier),
        row.final_url,
        row.http_status,
        row.content_hash,
        row.content_bytes,
        row.fetched_at,
        row.error_message,
    )


def _task(row: Row[Any]) -> Task:
    return Task(
        url=row.url,
        kind=Kind.PAGE if row.kind == Kind.SAMPLE else Kind(row.kind),
        supplied=row.supplied,
        depth=row.depth,
        context=row.context,
        outcome=_outcome(row) if row.fetched_at else None,
        location=Location(row.part, row.part_offset, row.part_length) if row.part else None,
        reused=row.reused,
        free=row.free,
        derived=row.derived,
        id=row.id,
        position=row.position,
        attempts=row.attempts,
        sampled=row.kind == Kind.SAMPLE,
    )
