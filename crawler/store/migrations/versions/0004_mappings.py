"""Give three tables plain names, and store what grows with a site as a row for each key."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from crawler.store.migrations import sql
from crawler.store.migrations.v2_audits import digest

revision = "0004"
down_revision = "0003"

_KEY_VALUES = sa.table(
    "key_values", sa.column("project"), sa.column("name"), sa.column("value", sa.JSON)
)
_RUNS = sa.table(
    "ingest_runs", sa.column("project"), sa.column("run_id"), sa.column("notes", sa.JSON)
)
_LIVE_TYPES = "dfs/live_types"


def upgrade() -> None:
    _rename("memos", "key_values")
    _rename("paces", "rate_limits")
    _rename("observations", "run_records")
    columns = (sa.Text, "project name"), (sa.LargeBinary, "digest"), (sa.JSON, "key value")
    sql.create("mappings", "project name digest", *columns)
    mappings = sql.reflected("mappings")
    _move_key_values(mappings)
    _move_run_notes(mappings)


def _rename(old: str, new: str) -> None:
    """Rename a table and, in PostgreSQL, its constraints and their indexes."""
    op.rename_table(old, new)
    if sql.is_postgres():
        query = sa.text("SELECT conname FROM pg_constraint WHERE conrelid = to_regclass(:table)")
        for name in op.get_bind().scalars(query, {"table": new}).all():
            if name.startswith(old):
                renamed = new + name.removeprefix(old)
                op.execute(f'ALTER TABLE {new} RENAME CONSTRAINT "{name}" TO "{renamed}"')


def _move_key_values(mappings: sa.Table) -> None:
    connection, c = op.get_bind(), _KEY_VALUES.c
    for project, name in connection.execute(sa.select(c.project, c.name)).all():
        one = (c.project == project) & (c.name == name)
        moved, kept = _split(name, connection.scalar(sa.select(c.value).where(one)))
        if moved:
            connection.execute(_KEY_VALUES.delete().where(one))
        for new_name, values in moved.items():
            _insert(mappings, project, new_name, values)
        for new_name, value in kept.items():
            op.bulk_insert(_KEY_VALUES, [{"project": project, "name": new_name, "value": value}])


def _split(name: str, value: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the mappings and the small values that take a value's place, if any do."""
    source, _, kind = name.partition("/")
    if name == "page_marks":
        return {"page_signatures": {url: _signature(marks) for url, marks in value.items()}}, {}
    if name == "images":
        return {name: {url: [at, file] for url, (at, *file) in value.items()}}, {}
    if name == "site/files":
        moved = {"site/robots": value["robots"], "site/doubtful_entries": value["listed"]}
        return moved, {"site/files_read_by": value["number"]}
    if name == _LIVE_TYPES or (kind == "photos" and source not in ("inputs", "_schedule")):
        return {name: value}, {}
    if kind == "last_crawl" and source not in ("inputs", "_schedule"):
        sitemaps = dict.fromkeys(value.pop("sitemaps", ()), True)
        return {f"{source}/sitemaps": sitemaps}, {name: value}
    return {}, {}


def _signature(marks: str) -> list[Any]:
    place, content, words, *stood_in = marks.split()
    return [[place, content, words], int(stood_in[0]) if stood_in else None]


def _move_run_notes(mappings: sa.Table) -> None:
    """Move the cross-check's answers out of each run. A closed run has no more use for them."""
    connection = op.get_bind()
    having = sa.cast(_RUNS.c.notes, sa.Text).contains(_LIVE_TYPES)
    for project, run_id, notes in connection.execute(sa.select(_RUNS).where(having)).all():
        answers = notes.pop(_LIVE_TYPES, {})
        if not notes.get("closed"):
            _insert(mappings, project, f"_run/{run_id}/{_LIVE_TYPES}", answers)
        connection.execute(_RUNS.update().where(_RUNS.c.run_id == run_id).values(notes=notes))


def _insert(mappings: sa.Table, project: str, name: str, values: dict[str, Any]) -> None:
    rows = (
        {"project": project, "name": name, "digest": digest(key), "key": key, "value": value}
        for key, value in values.items()
    )
    sql.insert(mappings, rows)
