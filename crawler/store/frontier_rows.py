"""Between a task and its row of the frontier."""

from typing import Any

from sqlalchemy import Row, bindparam, update

from crawler.ladder.tiers import Tier
from crawler.store.tables import frontier
from crawler.store.tasks import Kind, Location, Outcome, Task

BY_ID = update(frontier).where(frontier.c.id == bindparam("task_id"))
UNDONE = frontier.c.done == False  # noqa: E712 (uses the index)
NO_OUTCOME = dict.fromkeys(Outcome.__slots__)
_NOWHERE = (None, None, None)


def outcome_columns(outcome: Outcome | None) -> dict[str, Any]:
    return {name: getattr(outcome, name) for name in NO_OUTCOME} if outcome else NO_OUTCOME


def location_columns(location: Location | None) -> dict[str, Any]:
    return dict(zip(("part", "part_offset", "part_length"), location or _NOWHERE, strict=True))


def outcome_of(row: Row[Any]) -> Outcome:
    return Outcome(
        row.tier and Tier(row.tier),
        row.final_url,
        row.http_status,
        row.content_hash,
        row.content_bytes,
        row.fetched_at,
        row.error_message,
    )


def task_of(row: Row[Any]) -> Task:
    return Task(
        url=row.url,
        kind=Kind.PAGE if row.kind == Kind.SAMPLE else Kind(row.kind),
        supplied=row.supplied,
        depth=row.depth,
        context=row.context,
        outcome=outcome_of(row) if row.fetched_at else None,
        location=Location(row.part, row.part_offset, row.part_length) if row.part else None,
        reused=row.reused,
        free=row.free,
        derived=row.derived,
        id=row.id,
        position=row.position,
        attempts=row.attempts,
        sampled=row.kind == Kind.SAMPLE,
    )
