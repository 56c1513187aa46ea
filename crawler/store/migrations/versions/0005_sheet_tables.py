"""Move the sheet's statuses and notes from the value `sheet/ledger` into tables.

What version 0.1 stored there means something only beside the workbook, so it stays until the
sheet is next written.
"""

import sqlalchemy as sa
from alembic import op

from crawler.store.migrations import sql
from crawler.store.migrations.sheet_ledger import LEDGER, convert

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    key, text = "project id", sa.Text
    sql.create(
        "sheet_rows", key, (text, f"{key} key"), (sa.JSON, "tasks"), (text, "status? note? side?")
    )
    sql.create(
        "annotations",
        key,
        (text, f"{key} schema_type status location scope remaining_work page?"),
        (sa.Boolean, "spreads"),
        (text, "note?"),
        (sa.JSON, "cells?"),
        (text, "left_on?"),
    )
    sql.create("sheet_pages", key, (text, key), (sa.JSON, "tasks"), (sa.LargeBinary, "urls"))

    values = sql.reflected("key_values")
    is_ledger = values.c.name == LEDGER
    for row in sql.select(sa.select(values).where(is_ledger)):
        if "marks" not in (ledger := row["value"]):
            continue
        ours, (records, unread) = {"project": row["project"]}, convert(ledger)
        for table, by_id in records.items():
            sql.insert(sql.reflected(table), (ours | {"id": id} | by_id[id] for id in by_id))
        op.execute(values.delete().where(values.c.project == row["project"], is_ledger))
        kept: sql.Row = {"sheet/saved": {"saves": 0, "audit": ledger.get("audit", 0)}}
        if unread:
            kept[LEDGER] = {"unread": unread}
        sql.insert(values, (ours | {"name": name, "value": value} for name, value in kept.items()))
