"""JSON rows as JSONL, CSV or a workbook."""

import codecs
import csv
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO

import orjson

from crawler.formats.workbook import Table

Row = dict[str, Any]

# Spreadsheets skip leading blanks, and some read the full-width signs as the plain ones.
_LIKE_A_FORMULA = re.compile(r"[\t\r\n]|[\s\ufeff]*[=+\-@＝＋－＠]")


def write_jsonl(file: BinaryIO, rows: Iterable[Row]) -> None:
    for row in rows:
        file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))


def write_csv(file: BinaryIO, table: Table) -> None:
    # Without the mark Excel guesses another encoding. Unquoted, text after a semicolon would
    # begin a cell wherever that is the list separator.
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_inert, table.columns))
    writer.writerows(map(_inert, row) for row in table.rows)


@contextmanager
def tabulated(rows: Iterable[Row], first: Sequence[str]) -> Iterator[Table]:
    """Any row may add a column, so the rows wait on disk until the heading is known."""
    columns = dict.fromkeys(first)
    with tempfile.TemporaryFile() as waiting:
        for row in map(_flat, rows):
            columns |= dict.fromkeys(row)
            write_jsonl(waiting, [row])
        waiting.seek(0)
        cells = ([row.get(name) for name in columns] for row in map(orjson.loads, waiting))
        yield Table(list(columns), cells)


def spread(row: Row) -> Row:
    """With a column for each of a record's fields."""
    fields = {f"fields.{name}": value for name, value in row.get("fields", {}).items()}
    return {name: value for name, value in row.items() if name != "fields"} | fields


def _flat(row: Row) -> Row:
    return {
        name: orjson.dumps(value).decode() if isinstance(value, list | dict | bool) else value
        for name, value in spread(row).items()
    }


def _inert(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.replace("\0", "\ufffd")
    return f"'{text}" if _LIKE_A_FORMULA.match(text) else text
