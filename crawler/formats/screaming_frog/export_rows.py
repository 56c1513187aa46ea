"""Streaming an export's rows, by heading, from a table, NDJSON or an envelope; and saving them."""

from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import orjson

from crawler.errors import BadInput
from crawler.formats.files import atomic
from crawler.formats.json_schemas import check
from crawler.formats.screaming_frog.columns import Column, Row, column_of
from crawler.formats.spreadsheets import read_sheets
from crawler.formats.text_files import decode_lines, open_input

TABLE_NAME = "structured_data_all"
MENU_PATH = (
    "In Screaming Frog, tick JSON-LD, Microdata and RDFa under Configuration > Spider > "
    "Extraction, crawl, then choose Structured Data tab > filter All > Export."
)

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


def _table_rows(path: Path) -> Iterator[Row]:
    """From the first sheet that has a header, since people put notes in front."""
    for sheet in read_sheets(path):
        rows = ((line, cells) for line, cells in sheet.rows if any(cells))
        header = _find_header(path, (cells for _, cells in islice(rows, _TITLE_ROWS)))
        if header is None:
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
    raise BadInput(
        f"{path} is not a structured data export: no row has the heading Address or URL beside "
        f"Type-1, JSON-LD or Subject, Predicate and Object. {MENU_PATH}"
    )


def _find_header(path: Path, rows: Iterable[list[str]]) -> list[str] | None:
    for cells in rows:
        if _is_header(cells):
            return cells
        if not any(cells[1:]) and _is_header(cells[0].split(",")):
            raise BadInput(
                f"{path} has each row in one cell, as when Excel expects semicolons and opens a "
                "file with commas. Use the original CSV, or split it with Data > Text to Columns."
            )
    return None


def _is_header(cells: list[str]) -> bool:
    columns = set(map(column_of, cells))
    return Column.ADDRESS in columns and bool(columns & _ABOUT_MARKUP or columns >= _TRIPLE)


def _distinct(header: list[str]) -> list[str]:
    """A repeated heading is numbered by its place, so that no cell is lost."""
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
    except ijson.JSONError as error:
        why = str(error).strip().partition("\n")[0].rstrip(".")
        raise BadInput(f"{path} is not valid JSON ({why}). Mend it or remove it.") from None


def _locate_rows(path: Path) -> tuple[str, Iterator[Event]]:
    """An entry may name itself after its rows, so the file is first read up to that name."""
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
        entry += event[:2] == ("files.item", "start_map")
        yield entry, event


def _events(path: Path) -> Iterator[Event]:
    import ijson

    with open_input(path) as file:
        lines = (line.encode() for line in decode_lines(file, path) if line)
        yield from ijson.parse(ijson.from_iter(lines), use_float=True)


def _as_row(value: object, place: str) -> Row:
    if not isinstance(value, dict):
        raise BadInput(f"{place} is not an object of headings and cells. Export it again.")
    return value
