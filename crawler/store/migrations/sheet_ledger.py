"""From the value `sheet/ledger` of versions 0.1 and 0.2 to the records of the sheet's tables."""

import re
import zlib
from base64 import b64decode
from collections.abc import Iterable, Sequence
from typing import Any

import zstandard
from more_itertools import chunked, map_reduce

from crawler.store.migrations.v1_audits import read_ledger, row_key, tasks_in

LEDGER = "sheet/ledger"

Json = dict[str, Any]
Records = dict[str, dict[str, Json]]  # by table and id
_Cells = tuple[str, str, str, str, str]

_COLUMNS = ("schema_type", "status", "location", "scope", "remaining_work")
_SET_BY_PEOPLE = ("ONGOING", "DEFERRED", "CANCELED")
_UNKNOWN_PAGES = "*"
_URLS_IN_A_PART = 1000


def convert(ledger: Json) -> tuple[Records, list[str]]:
    """Return the records of a ledger of 0.2, and the keys of rows that it took over from 0.1.

    If a write was cut short, either sheet may be there, so what either ledger knows is kept.
    """
    records: Records = {"sheet_rows": {}, "annotations": {}, "sheet_pages": {}}
    latest = ledger.get("pending", {}).get("ledger", ledger)
    pages = {
        _work(entry): zlib.decompress(b64decode(entry["urls"])).decode().split("\0")
        for entry in (*ledger.get("pages", ()), *latest.get("pages", ()))
    }

    def open_tasks(page: str | None, works: Iterable[Json]) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for work in works:
            for url in [page] if page else pages.get(_work(work), [_UNKNOWN_PAGES]):
                found.setdefault(url, set()).update(_ids(work["type"], work["tasks"]))
        return found

    notes = latest.get("notes", [])
    # A mark for all pages stayed in the ledger for one write after its work was done.
    marks = [m for m in (*ledger["marks"], *latest["marks"]) if m["page"] or _work(m) in pages]
    # A page's status is read from the sheet, but the workbook may be missing by then.
    shared = {_work(mark) for mark in marks if not mark["page"]}
    for note in notes:
        (_, status, _, scope, _), work = note["row"], note["works"][1]
        if note["page"] and scope == "page-level" and not (note["left"] or _work(work) in shared):
            marks.insert(
                0, work | {"page": note["page"], "origin": note["origin"], "status": status}
            )
    for mark in {(mark["page"], _work(mark)): mark for mark in marks}.values():
        page = mark.get("origin") or mark["page"]
        _add_status(records, mark["type"], mark["status"], page, open_tasks(mark["page"], [mark]))
    for note in notes:
        first, last = note["works"]
        works = [first, last] if note["page"] or _work(first) in pages else [last]
        if note["page"] and not first["tasks"]:
            works = [first]
        found = {} if note["done"] else open_tasks(note["page"], works)
        typed = {"note": note["text"], "cells": note["cells"], "left_on": note["left"]}
        _add(records, note["row"], note["origin"] or note["page"], found, typed)

    texts = dict(_notes_shown(ledger) & _notes_shown(latest))
    for key, meaning in ledger["rows"].items():
        if meaning:
            _add_row(records, key, meaning[0], texts.get(key))
    return records, [key for key, meaning in ledger["rows"].items() if not meaning]


def convert_beside_sheet(ledger: Json, sheet: Sequence[_Cells], stored: Records) -> Records:
    """Return `stored` with what a ledger of 0.1 says, which holds only digests of the rows."""
    records = {table: dict(found) for table, found in stored.items()}
    ours, marks = read_ledger(ledger, sheet)
    unread = set(ledger.get("unread", ()))
    for row in (*ours, *(row for row in sheet if _key(row) in unread)):
        _add_row(records, _key(row), tasks_in(row[4]), None)
    for page, name, tasks, status in dict.fromkeys(marks):
        _add_status(records, name, status, page, {page or _UNKNOWN_PAGES: _ids(name, tasks)})
    return records


def _work(data: Json) -> tuple[str, frozenset[str]]:
    return data["type"], frozenset(data["tasks"])


def _names(tasks: Iterable[str]) -> list[str]:
    """Return today's names, in which a required and a recommended property are the same task."""
    return sorted({re.sub(r"^(required|recommended):", "add:", task) for task in tasks})


def _ids(schema_type: str, tasks: Iterable[str]) -> set[str]:
    return {f"{schema_type} {name}" for name in _names(tasks) or [""]}


def _key(row: Sequence[str]) -> str:
    name, _, location, scope, work = row
    return row_key(name, work, location if scope == "page-level" else "")


def _notes_shown(ledger: Json) -> set[tuple[str, str]]:
    return {(_key(n["row"]), n["text"]) for n in ledger.get("notes", ()) if not n["left"]}


def _add_row(records: Records, key: str, tasks: Iterable[str], note: str | None) -> None:
    row = {"key": key, "tasks": _names(tasks), "status": None, "note": note, "side": None}
    records["sheet_rows"][key] = row


def _add_status(
    records: Records, schema_type: str, status: str, page: str | None, found: dict[str, set[str]]
) -> None:
    if status in _SET_BY_PEOPLE:
        row = (schema_type, status, page or "", "page-level" if page else "site-wide", "")
        _add(records, row, page, found, dict.fromkeys(("note", "cells", "left_on")))


def _add(
    records: Records, row: Sequence[str], page: str | None, found: dict[str, set[str]], note: Json
) -> None:
    """Add an annotation. `found` has its open tasks by page."""
    owner = str(len(records["annotations"]))
    cells = dict(zip(_COLUMNS, row, strict=True))
    records["annotations"][owner] = cells | {"page": page, "spreads": page is None} | note
    by_tasks = map_reduce(found, lambda url: frozenset(found[url]))
    parts = (
        (sorted(tasks), part)
        for tasks, urls in by_tasks.items()
        for part in chunked(urls, _URLS_IN_A_PART)
    )
    for number, (ids, urls) in enumerate(parts):
        packed = zstandard.compress("\0".join(urls).encode(), 1)
        records["sheet_pages"][f"{owner}/{number}"] = {"tasks": ids, "urls": packed}
