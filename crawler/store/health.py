"""The view `mart_ingest_health`: how each source's last finished run ended."""

from typing import NamedTuple

from sqlalchemy import column, select, table

from crawler.store.database import Database
from crawler.store.tables import runs

# Not part of `tables.metadata`, where Alembic would take it for a missing table.
_view = table(
    "mart_ingest_health", *map(column, ("source_id", "last_run_at", "last_status", "project"))
)


class Health(NamedTuple):
    source_id: str
    last_run_at: str
    last_status: str
    run_id: str


def read_health(database: Database, project: str) -> dict[str, Health]:
    """By source. One that has never finished a run is absent."""
    view = _view.c
    query = (
        select(view.source_id, view.last_run_at, view.last_status, runs.c.run_id)
        .where(
            view.project == project,
            runs.c.project == project,
            runs.c.source == view.source_id,
            runs.c.finished_at == view.last_run_at,
        )
        .order_by(
            runs.c.started_at
        )  # of two that finished together, the later wins, as in the view
    )
    return {row.source_id: Health(*row) for row in database.rows(query)}
