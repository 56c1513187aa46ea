"""What the sheet cannot say of itself."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NamedTuple, Self

from crawler.checks.model import SheetRow, Status

PAGE_LEVEL = "page-level"


class Work(NamedTuple):
    """What a row stands for, however it is worded."""

    type: str
    tasks: frozenset[str]  # their ids

    def overlaps(self, other: "Work") -> bool:
        return self == other or (self.type == other.type and bool(self.tasks & other.tasks))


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
    origin: str | None = None  # the page that it was set on, if it has followed a redirect


class Note(NamedTuple):
    """What a person added to a row besides its status."""

    text: str
    cells: dict[str, Any]  # as the workbook detached them
    row: SheetRow  # the last that it stood on
    works: tuple[Work, Work]  # what it was written on, and what it last stood on
    page: str | None  # None for all pages
    origin: str | None = None  # the page that it was written on, if it has followed a redirect
    left: str | None = None  # the date, while it is off the sheet
    done: bool = False  # it will not return


@dataclass(frozen=True)
class Ledger:
    # The rows that we wrote, by `row_key`. Version 1 recorded no meanings.
    rows: dict[str, Meaning | None] = field(default_factory=dict)
    marks: list[Mark] = field(default_factory=list)  # those that no single row shows
    notes: list[Note] = field(default_factory=list)
    # Packed: the pages that have each work, or had it and were not seen to finish it.
    pages: dict[Work, str] = field(default_factory=dict)
    audit: int = 0  # the number of the audit that the rows show

    def as_json(self) -> dict[str, Any]:
        return {
            "rows": {key: row and [sorted(row.tasks), row.live] for key, row in self.rows.items()},
            "marks": [
                {"page": page, **_json(work), "status": s, "waiting": waiting, "origin": origin}
                for page, work, s, waiting, origin in self.marks
            ],
            "notes": [
                note._asdict() | {"row": [*note.row], "works": [*map(_json, note.works)]}
                for note in self.notes
            ],
            "pages": [_json(work) | {"urls": urls} for work, urls in self.pages.items()],
            "audit": self.audit,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(
            {key: row and Meaning(frozenset(row[0]), row[1]) for key, row in data["rows"].items()},
            [
                Mark(m["page"], _work(m), Status(m["status"]), m["waiting"], m.get("origin"))
                for m in data["marks"]
            ],
            [_note(note) for note in data.get("notes", ())],
            {_work(entry): entry["urls"] for entry in data.get("pages", ())},
            data.get("audit", 0),
        )


def _json(work: Work) -> dict[str, Any]:
    return {"type": work.type, "tasks": sorted(work.tasks)}


def _work(data: dict[str, Any]) -> Work:
    return Work(data["type"], frozenset(data["tasks"]))


def _note(data: dict[str, Any]) -> Note:
    name, status, *rest = data["row"]
    row = SheetRow(name, Status(status), *rest)
    first, last = map(_work, data["works"])
    return Note(**data)._replace(row=row, works=(first, last))


def pack_urls(urls: Iterable[str]) -> str:
    return b64encode(zlib.compress("\0".join(sorted(urls)).encode(), 1)).decode()


def unpack_urls(packed: str) -> set[str]:
    return set(zlib.decompress(b64decode(packed)).decode().split("\0"))


def page_of(row: SheetRow) -> str | None:
    return row.location if row.scope == PAGE_LEVEL else None


def row_key(row: SheetRow) -> str:
    """Finds a row again as we wrote it, whatever its status and however many URLs it counts."""
    text = "\0".join((row.schema_type, row.remaining_work, page_of(row) or ""))
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
