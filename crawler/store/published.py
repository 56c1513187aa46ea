"""The last run of each source that published."""

from sqlalchemy import func, select

from crawler.store.runs import RunState
from crawler.store.state import Store
from crawler.store.tables import runs


def last_published(store: Store, project: str) -> dict[str, RunState]:
    """By source, the earliest to finish first."""
    recency = func.row_number().over(partition_by=runs.c.source, order_by=runs.c.finished_at.desc())
    ranked = (
        select(runs.c.run_id, runs.c.finished_at, recency.label("recency"))
        .where(runs.c.project == project, runs.c.published, runs.c.finished_at.is_not(None))
        .subquery()
    )
    query = select(ranked.c.run_id).where(ranked.c.recency == 1).order_by(ranked.c.finished_at)
    states = (store.runs.get(row.run_id) for row in store.database.rows(query))
    return {state.source: state for state in states if state}
