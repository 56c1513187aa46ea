"""The staging table: one row for each URL of a run."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson

from crawler.formats.files import atomic
from crawler.formats.json_schemas import checker, schema
from crawler.store.tasks import Outcome

COLUMNS: list[str] = schema("staging")["properties"]["columns"]["const"]


def staging_row(position: int, url: str, outcome: Outcome, scenario: str) -> dict[str, Any]:
    return {
        "id": position,
        "url": url,
        "tier_used": outcome.tier and outcome.tier.value,
        "status": "ok" if outcome.ok else "durur",
        "content_hash": outcome.content_hash,
        "content_bytes": outcome.content_bytes,
        "fetched_at": outcome.fetched_at,
        "error_message": outcome.error_message,
        "scenario": scenario,
    }


def write_staging(path: Path, rows: Iterable[dict[str, Any]]) -> int:
    """Raises Halt, and leaves no file, if any row breaks the schema."""
    head = {"schema_version": "1.0", "table": "scrapling_staging", "columns": COLUMNS}
    count, check = 0, checker("staging", "row")
    with atomic(path) as file:
        file.write(orjson.dumps(head)[:-1] + b',"rows":[')
        for count, row in enumerate(rows, 1):
            check(row)
            file.write((b",\n" if count > 1 else b"\n") + orjson.dumps(row))
        file.write(b'\n],"row_count":%d}\n' % count)
    return count
