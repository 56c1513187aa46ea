"""What the sheet cannot say of itself."""

from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NamedTuple, Self

from crawler.checks.model import SheetRow, Status

PAGE_LEVEL = "page-level"


class Work(NamedTuple):
    """What a row stands for, however it is worded."""

    type: str
    tasks: frozenset[str]  # their ids


class Meaning(NamedTuple):
    """What the words of one row stood for."""

    tasks: frozenset[str]
    live: bool | None = None  # whether a cross-check saw the type, if one was made


class Mark(NamedTuple):
    """A status that a person gave to some work."""

    page: str | None  # None for all pages
    work: Work
    status: Status
    waiting: bool = False  # its row is off the sheet for now


@dataclass(frozen=True)
class Ledger:
    # The rows that we wrote, by `row_key`. Version 1 recorded no meanings.
    rows: dict[str, Meaning | None] = field(default_factory=dict)
    marks: list[Mark] = field(default_factory=list)  # those that no single row shows

    def as_json(self) -> dict[str, Any]:
        return {
            "rows": {key: row and [sorted(row.tasks), row.live] for key, row in self.rows.items()},
            "marks": [
                {"page": page, "type": name, "tasks": sorted(ids), "status": s, "waiting": waiting}
                for page, (name, ids), s, waiting in self.marks
            ],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        marks = [
            Mark(
                mark["page"],
                Work(mark["type"], frozenset(mark["tasks"])),
                Status(mark["status"]),
                mark["waiting"],
            )
            for mark in data["marks"]
        ]
        rows = data["rows"].items()
        return cls({key: row and Meaning(frozenset(row[0]), row[1]) for key, row in rows}, marks)


def page_of(row: SheetRow) -> str | None:
    return row.location if row.scope == PAGE_LEVEL else None


def row_key(row: SheetRow) -> str:
    """Finds a row again as we wrote it, whatever its status and however many URLs it counts."""
    text = "\0".join((row.schema_type, row.remaining_work, page_of(row) or ""))
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
