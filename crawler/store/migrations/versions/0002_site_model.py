"""Numbers for runs, and the model of the site."""

from bisect import bisect

import sqlalchemy as sa
from alembic import op

from crawler.store import tables

revision = "0002"
down_revision = "0001"

_NUMBERS = {
    "ingest_runs": ("number", "ended_in"),
    "sightings": ("seen_in",),
    "pages": ("seen_in", "run_number"),
    "records": ("seen_in", "run_number"),
    "sitemap_log": ("run_number",),
}
_KEY_VALUES = sa.table(
    "memos", sa.column("project"), sa.column("name"), sa.column("value", sa.JSON)
)


def upgrade() -> None:
    op.execute("DROP VIEW mart_ingest_health")
    _number_runs()
    _number_key_values()
    for table in ("pages", "records"):
        op.drop_column(table, "run_started_at")
    marts = "marts." if op.get_bind().dialect.name == "postgresql" else ""
    op.execute(tables.HEALTH_VIEW.format(marts=marts))


def _number_runs() -> None:
    """Until now only the clock ordered runs, so it gives them their numbers."""
    for table, names in _NUMBERS.items():
        for name in names:
            op.add_column(table, sa.Column(name, sa.Integer, nullable=False, server_default="0"))
    op.execute("""
        UPDATE ingest_runs SET number = ranked.number FROM (
            SELECT run_id,
                   ROW_NUMBER() OVER (PARTITION BY project ORDER BY started_at, run_id) AS number
            FROM ingest_runs
        ) AS ranked WHERE ranked.run_id = ingest_runs.run_id""")
    op.create_index("runs_by_start", "ingest_runs", ["project", "started_at", "number"])
    of_run = "(SELECT project FROM ingest_runs AS own WHERE own.run_id = sightings.run_id)"
    for table, column, time in (
        ("ingest_runs", "ended_in", "finished_at"),
        ("sightings", "seen_in", "seen_at"),
        ("pages", "seen_in", "seen_at"),
        ("pages", "run_number", "run_started_at"),
        ("records", "seen_in", "seen_at"),
        ("records", "run_number", "run_started_at"),
        ("sitemap_log", "run_number", "last_seen_at"),
    ):
        project = of_run if table == "sightings" else f"{table}.project"
        op.execute(f"""
            UPDATE {table} SET {column} = COALESCE((
                SELECT number FROM ingest_runs AS run
                WHERE run.project = {project} AND run.started_at <= {table}.{time}
                ORDER BY run.started_at DESC, run.number DESC LIMIT 1
            ), 0)""")
    op.drop_index("runs_by_start")
    op.drop_index("runs_by_source")
    op.create_index("runs_by_source", "ingest_runs", ["project", "source", "number"])
    op.create_index("runs_by_number", "ingest_runs", ["project", "number"], unique=True)


def _number_key_values() -> None:
    """Where a value named a run by its start, it now gives the run's number."""
    connection, c = op.get_bind(), _KEY_VALUES.c
    starts: dict[str, list[str]] = {}
    for run in connection.execute(sa.text("SELECT * FROM ingest_runs ORDER BY number")):
        starts.setdefault(run.project, []).append(run.started_at)
    for project, name, value in connection.execute(sa.select(_KEY_VALUES)).all():
        began = starts.get(project, [])
        if name.startswith("dated/"):
            value = {"run_id": value["run_id"], "number": bisect(began, value["started_at"])}
        elif name == "sheet/replaced_at":
            value = bisect(began, value)
        elif name == "dfs/live_types":
            value = {url: [bisect(began, at), types] for url, (at, types) in value.items()}
        else:
            continue
        one = _KEY_VALUES.update().where(c.project == project, c.name == name)
        connection.execute(one.values(value=value))
