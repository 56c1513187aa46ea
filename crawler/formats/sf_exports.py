"""Screaming Frog's exports: finding one, streaming its rows, and keeping those in the inbox."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import chain, islice, pairwise, zip_longest
from pathlib import Path
from typing import Any

import orjson

from crawler.clock import timestamp
from crawler.discovery.urls import fetchable
from crawler.errors import BadInput
from crawler.formats.files import atomic
from crawler.formats.folder import Folder
from crawler.formats.json_schemas import check
from crawler.formats.sf_entries import Column, Row, column_of, plain, read_entry
from crawler.formats.spreadsheets import read_sheets
from crawler.formats.text_files import decode_lines, open_input

NEWEST = "newest"
TABLE_NAME = "structured_data_all"
MENU_PATH = (
    "In Screaming Frog, tick JSON-LD, Microdata and RDFa under Configuration > Spider > "
    "Extraction, crawl, then choose Structured Data tab > filter All > Export."
)

_IN_ENGLISH = (
    "set Screaming Frog's language to English and export it again, or rename the columns to "
    "Address, Errors, Type-1, Type-2 and so on, Indexability and Indexability Status."
)
_TABLES = (  # patterns of their files' names, as `plain` gives them
    "structureddataall|strukturiertedatenalle|donneesstructureestous|datosestructuradostod"
    "|datistrutturatitutti",
    "containsstructureddatadetailedreport",
)
_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ndjson", ".jsonl")
_DAY = re.compile(r"(\d{4})[-._]?(\d\d)[-._]?(\d\d)")
_TITLE_ROWS = 50  # how far down a header is looked for
_TRIPLE = {Column.SUBJECT, Column.PREDICATE, Column.OBJECT}
_ABOUT_MARKUP = {Column.MARKUP, Column.TYPES, Column.TYPE_COUNT}

Event = tuple[str, str, Any]


def read_rows(path: Path) -> Iterator[Row]:
    readers = {".json": _envelope_rows, ".ndjson": ndjson_rows, ".jsonl": ndjson_rows}
    return readers.get(path.suffix.lower(), _table_rows)(path)


def write_envelope(path: Path, head: dict[str, Any], rows: Iterable[Row]) -> None:
    check(head | {"rows": []}, "sf.envelope")
    with atomic(path) as file:
        file.write(orjson.dumps(head)[:-1] + b',"rows":[')
        for number, row in enumerate(rows):
            file.write((b",\n" if number else b"\n") + orjson.dumps(row))
        file.write(b"\n]}\n")


def ndjson_rows(path: Path) -> Iterator[Row]:
    with open_input(path) as file:
        for number, line in enumerate(decode_lines(file, path), start=1):
            try:
                if line.strip():
                    yield _as_row(orjson.loads(line), f"{path}, line {number}")
            except orjson.JSONDecodeError:
                raise BadInput(f"{path}, line {number} is not JSON. Export it again.") from None


@dataclass(frozen=True)
class Export:
    files: tuple[Path, ...]
    day: str | None = None  # from the name of its folder or envelope
    kind: str = "sf_csv"
    reader: Callable[[Path], Iterator[Row]] = read_rows

    def __str__(self) -> str:
        return " and ".join(map(str, self.files))

    def rows(self) -> Iterator[Row]:
        return chain.from_iterable(map(self.reader, self.files))

    @property
    def made_at(self) -> str:
        """Return when it was written, but no later than its day, since copying renews that time."""
        written = max(file.stat().st_mtime for file in self.files)
        moment = timestamp(datetime.fromtimestamp(written, UTC))
        return min(moment, f"{self.day}T23:59:59.999999Z") if self.day else moment

    def check(self) -> None:
        """Read it all, so that a fault in the last line is found before anything is written."""
        has_urls = False
        headings: dict[str, Any] = {}
        for row in self.rows():
            entry = read_entry(row)
            if entry.url and entry.unreadable and (entry.has_data or not entry.obstacle):
                raise BadInput(
                    f"{self}: the row of {entry.url} {entry.unreadable}. "
                    "Correct the row, or export the table again."
                )
            has_urls = has_urls or bool(entry.url)
            headings |= row
        if headings and Column.ADDRESS not in map(column_of, headings):
            raise BadInput(f"{self} {_why_unknown([*headings])}")
        if not has_urls:
            raise BadInput(f"{self} has no row with an http or https address. {MENU_PATH}")

    def why_empty(self) -> str | None:
        """Return advice if no row says anything of structured data, and else None."""
        if any(entry.url and entry.has_data for entry in map(read_entry, self.rows())):
            return None
        return (
            f"{self} has zero types on every row, which usually means that structured data "
            f"extraction was switched off. {MENU_PATH} Or add --fetch to crawl its URLs."
        )


def find_export(folder: Folder, wanted: str) -> Export:
    """Return the export in `sf-exports/`, or the envelope that another tool left in the inbox."""
    left = re.compile(rf"\d{{4}}-\d\d-\d\d-{re.escape(folder.slug)}\.json")
    places = {p.name[:10]: p for p in folder.inbox.glob("sf/*.json") if left.fullmatch(p.name)}
    places |= {p.name: p for p in folder.sf_exports.glob("[!._]*") if p.is_dir()}
    names = sorted(places, key=lambda name: (_day(name) or "", name))
    name = names[-1] if names and wanted == NEWEST else wanted
    if name not in places:
        missing = f"There is no Screaming Frog export in {folder.sf_exports}."
        if names:
            missing = f"There is no Screaming Frog export {wanted!r}, only {', '.join(names)}."
        example = folder.sf_exports / "YYYY-MM-DD" / "raw" / f"{TABLE_NAME}.csv"
        raise BadInput(f"{missing} {MENU_PATH} Save it as {example}.")
    place = places[name]
    return Export(_tables_in(place) if place.is_dir() else (place,), _day(name))


def _tables_in(place: Path) -> tuple[Path, ...]:
    """Return the folder's tables, taking the newest of copies such as a CSV and its xlsx."""
    files = [
        file
        for file in sorted(place.rglob("[!.~]*"))
        if file.suffix.lower() in _SUFFIXES and file.is_file()
    ]
    found = tuple(
        max(copies, key=lambda file: file.stat().st_mtime)
        for table in _TABLES
        if (copies := [file for file in files if re.search(table, plain(file.stem))])
    )
    if not found and len(files) != 1:
        raise BadInput(
            f"{place} holds {len(files)} tables, and none is named {TABLE_NAME}.csv. If one is "
            f"the Structured Data tab, give it that name. If not: {MENU_PATH} "
            f"Save it in {place / 'raw'}."
        )
    return found or tuple(files)


def _day(name: str) -> str | None:
    parts = _DAY.search(name)
    try:
        return date(*map(int, parts.groups())).isoformat() if parts else None
    except ValueError:
        return None


def _table_rows(path: Path) -> Iterator[Row]:
    """Yield the rows of the first sheet that has a header, since people put notes in front."""
    passed: list[list[str]] = []
    for sheet in read_sheets(path):
        rows = ((line, cells) for line, cells in sheet.rows if any(cells))
        for _, header in islice(rows, _TITLE_ROWS):
            if _is_header(header):
                break
            passed.append(header)
        else:
            continue
        headings = _distinct(header)
        for line, cells in rows:
            if any(cells[len(header) :]):
                raise BadInput(
                    f"{path}, line {line} has more cells than the header, so its columns cannot "
                    "be told apart. Quote the cell that holds a delimiter, or export it again."
                )
            if cells != header:  # as in files that were joined
                yield dict(zip_longest(headings, cells[: len(header)], fillvalue=""))
        return
    raise BadInput(f"{path} {_why_no_header(passed)}")


def _why_no_header(rows: list[list[str]]) -> str:
    if not rows:
        return "is empty. Export it again."
    if any(not any(cells[1:]) and _is_header(cells[0].split(",")) for cells in rows):
        return (
            "has each row in one cell, as when Excel expects semicolons and opens a file with "
            "commas. Use the original CSV, or split it with Data > Text to Columns."
        )
    for above, cells in pairwise(rows):
        if any(map(fetchable, cells)) and not any(map(fetchable, above)):
            return _why_unknown(above)
    return f"is not a structured data export: it has no headings above web addresses. {MENU_PATH}"


def _why_unknown(headings: list[str]) -> str:
    shown = ", ".join(repr(heading[:40]) for heading in headings[:6])
    if len(headings) > 6:
        shown += ", …"
    if Column.ADDRESS in map(column_of, headings):
        return (
            f"is not a structured data export, or its headings are unknown: none of {shown} is "
            f"Type-1, JSON-LD or Predicate. {MENU_PATH} If you did so, {_IN_ENGLISH}"
        )
    return f"has headings that are renamed or in an unknown language ({shown}): {_IN_ENGLISH}"


def _is_header(cells: list[str]) -> bool:
    columns = set(map(column_of, cells))
    return Column.ADDRESS in columns and bool(columns & _ABOUT_MARKUP or columns >= _TRIPLE)


def _distinct(header: list[str]) -> list[str]:
    """Number each repeated heading by its place, so that no cell is lost."""
    return [
        f"{heading} {place + 1}" if heading in header[:place] else heading
        for place, heading in enumerate(header)
    ]


def _envelope_rows(path: Path) -> Iterator[Row]:
    import ijson

    try:
        prefix, events = _locate_rows(path)
        for number, row in enumerate(ijson.items(events, prefix), start=1):
            yield _as_row(row, f"{path}, row {number}")
    except (ijson.JSONError, UnicodeDecodeError) as error:
        why = str(error).strip().partition("\n")[0].rstrip(".")
        raise BadInput(f"{path} is not valid JSON ({why}). Mend it or remove it.") from None


def _locate_rows(path: Path) -> tuple[str, Iterator[Event]]:
    """Return the rows' prefix and events. The file is read twice, as a name may follow its rows."""
    for entry, event in _by_entry(path):
        if event[:2] == ("rows", "start_array"):
            return "rows.item", _events(path)
        if event == ("files.item.canonical_name", "string", TABLE_NAME):
            return "files.item.rows.item", (e for number, e in _by_entry(path) if number == entry)
    raise BadInput(
        f'{path} has no "rows", neither at the top nor in a "files" entry whose '
        f'"canonical_name" is "{TABLE_NAME}". {MENU_PATH}'
    )


def _by_entry(path: Path) -> Iterator[tuple[int, Event]]:
    entry = 0
    for event in _events(path):
        if event[:2] == ("files.item", "start_map"):
            entry += 1
        yield entry, event


def _events(path: Path) -> Iterator[Event]:
    import ijson

    with open_input(path) as file:
        lines = (line.encode() for line in decode_lines(file, path) if line)
        yield from ijson.parse(ijson.from_iter(lines), use_float=True)


def _as_row(value: object, place: str) -> Row:
    if not isinstance(value, dict):
        raise BadInput(f"{place} is not an object of headings and cells. Export it again.")
    try:
        orjson.dumps([value])  # as its envelope will
    except orjson.JSONEncodeError as error:
        raise BadInput(f"{place} cannot be kept ({error}). Export it again.") from None
    return value
