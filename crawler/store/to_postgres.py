"""Copying a project's state from its SQLite file into PostgreSQL."""

from typing import Any

from more_itertools import chunked
from sqlalchemy import Table, func, insert, select

from crawler.errors import BadInput
from crawler.store import tables
from crawler.store.database import BATCH, Database

# Task ids are counted over all projects, so they are shifted past those already there.
_TASK_IDS = {tables.frontier: "id", tables.spool: "task_id", tables.run_pages: "task_id"}


def move_state(source: Database, target: Database, project: str) -> int:
    """Copy every row in one transaction, and return how many there were."""
    with target.transaction() as connection, source.transaction() as reading:
        connection.exec_driver_sql("LOCK TABLE frontier IN EXCLUSIVE MODE")
        if any(_holds(target, table, project) for table in tables.metadata.sorted_tables):
            raise BadInput(
                f"{target.name} already has a project {project!r}, so nothing was moved. "
                f"To use what is there, run: tiercrawl migrate {project} --adopt"
            )
        sequence = func.pg_get_serial_sequence("frontier", "id")
        shift = target.value(select(func.nextval(sequence)))
        highest = source.value(select(func.max(tables.frontier.c.id))) or 0
        target.value(select(func.setval(sequence, shift + highest)))
        moved = 0
        for table in (t for t in tables.metadata.sorted_tables if t is not tables.rate_limits):
            for batch in chunked(reading.execute(select(table)).mappings(), BATCH):
                target.execute_many(insert(table), [_shifted(table, {**r}, shift) for r in batch])
                moved += len(batch)
        return moved


def _holds(database: Database, table: Table, project: str) -> bool:
    if "project" not in table.c:
        return False
    return bool(database.rows(select(table.c.project).where(table.c.project == project).limit(1)))


def _shifted(table: Table, row: dict[str, Any], shift: int) -> dict[str, Any]:
    if table in _TASK_IDS:
        row[_TASK_IDS[table]] += shift
    elif table is tables.runs and (sealing := row["notes"].get("sealing")):
        part, tier, task_ids = sealing
        row["notes"]["sealing"] = [part, tier, [task_id + shift for task_id in task_ids]]
    return row
