"""The file formats of `tiercrawl export`: JSONL, CSV, tables for a workbook, Parquet and WARC."""

import codecs
import csv
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from http.client import responses
from io import BytesIO
from typing import Any, BinaryIO

import orjson
from more_itertools import chunked
from w3lib.url import safe_url_string

from crawler import __version__
from crawler.errors import BadInput
from crawler.formats.envelope import Capture
from crawler.formats.workbook import Table
from crawler.installation import how_to_install
from crawler.ladder.tiers import Tier

Row = dict[str, Any]

# Spreadsheets skip leading blanks, and some read the full-width signs as the plain ones.
_LIKE_A_FORMULA = re.compile(r"[\t\r\n]|[\s\ufeff]*[=+\-@＝＋－＠]")

_ROWS_IN_A_GROUP = 10_000

# The inbox holds decoded bodies, of which these would be untrue.
_WIRE_HEADERS = ("content-encoding", "transfer-encoding", "content-length")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f]+")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def write_jsonl(file: BinaryIO, rows: Iterable[Row]) -> None:
    for row in rows:
        file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))


def write_csv(file: BinaryIO, table: Table) -> None:
    # Without the mark Excel guesses another encoding. Unquoted, text after a semicolon would
    # begin a cell wherever that is the list separator.
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(_escape_formula, table.columns))
    writer.writerows(map(_escape_formula, row) for row in table.rows)


@contextmanager
def tabulated(rows: Iterable[Row], first: Sequence[str]) -> Iterator[Table]:
    """Yield the rows as a table. Any row may add a column, so they wait on disk until the last."""
    columns = dict.fromkeys(first)
    with tempfile.TemporaryFile() as waiting:
        for row in map(_flat, rows):
            columns |= dict.fromkeys(row)
            write_jsonl(waiting, [row])
        waiting.seek(0)
        cells = ([row.get(name) for name in columns] for row in map(orjson.loads, waiting))
        yield Table(list(columns), cells)


def spread(row: Row) -> Row:
    """Return the row with a column for each of a record's fields."""
    fields = {f"fields.{name}": value for name, value in row.get("fields", {}).items()}
    return {name: value for name, value in row.items() if name != "fields"} | fields


def _flat(row: Row) -> Row:
    return {
        name: orjson.dumps(value).decode() if isinstance(value, list | dict | bool) else value
        for name, value in spread(row).items()
    }


def _escape_formula(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.replace("\0", "\ufffd")
    return f"'{text}" if _LIKE_A_FORMULA.match(text) else text


def _only(*kinds: type) -> Callable[[Any], Any]:
    def checked(value: Any) -> Any:
        if type(value) not in kinds or (type(value) is int and abs(value) >= 2**63):
            raise TypeError
        return value

    return checked


def _texts(value: Any) -> list[str]:
    return [*map(_only(str), _only(list)(value))]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


# Each raises for a value that a column of its type cannot hold.
_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "boolean": _only(bool),
    "integer": _only(int),
    "float": lambda value: float(_only(int, float)(value)),
    "date": date.fromisoformat,
    "timestamp": datetime.fromisoformat,
    "texts": _texts,
    "text": _text,
}
_INFERRED = ("boolean", "integer", "float", "texts", "text")


def write_parquet(
    file: BinaryIO, rows: Iterable[Row], first: Sequence[str], declared: Mapping[str, str]
) -> None:
    """Write the rows. A column has its declared type unless a value would then be lost."""
    try:
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter
    except ImportError:
        raise BadInput(f"Parquet needs pyarrow. {how_to_install('parquet')}") from None

    types = {
        "boolean": pa.bool_(),
        "integer": pa.int64(),
        "float": pa.float64(),
        "date": pa.date32(),
        "timestamp": pa.timestamp("us", "UTC"),
        "texts": pa.list_(pa.string()),
        "text": pa.string(),
    }
    with tempfile.TemporaryFile() as waiting:
        kinds = _column_types(map(spread, rows), first, declared, waiting)
        waiting.seek(0)
        schema = pa.schema((name, types[kind]) for name, kind in kinds.items())
        with ParquetWriter(file, schema) as writer:
            for batch in chunked(map(orjson.loads, waiting), _ROWS_IN_A_GROUP):
                typed = [
                    {k: _CONVERTERS[kinds[k]](v) for k, v in row.items() if v is not None}
                    for row in batch
                ]
                writer.write_table(pa.Table.from_pylist(typed, schema))


def _column_types(
    rows: Iterable[Row], first: Sequence[str], declared: Mapping[str, str], waiting: BinaryIO
) -> dict[str, str]:
    """Return each column's type. Any row may rule one out, so the rows wait on disk."""
    columns = dict.fromkeys(first)
    fitting: dict[str, list[str]] = {}
    for row in rows:
        columns |= dict.fromkeys(row)
        for name, value in row.items():
            if value is not None:
                kinds = fitting.get(name) or [*filter(None, [declared.get(name)]), *_INFERRED]
                fitting[name] = [kind for kind in kinds if _fits(kind, value)]
        write_jsonl(waiting, [row])
    return {name: fitting.get(name, [declared.get(name, "text")])[0] for name in columns}


def _fits(kind: str, value: object) -> bool:
    try:
        _CONVERTERS[kind](value)
    except (TypeError, ValueError):
        return False
    return True


def write_warc(file: BinaryIO, captures: Iterable[Capture], *, gzip: bool) -> None:
    try:
        from warcio.warcwriter import WARCWriter
    except ImportError:
        raise BadInput(f"WARC needs warcio. {how_to_install('warc')}") from None

    writer = WARCWriter(file, gzip=gzip, warc_version="1.1")
    writer.write_record(writer.create_warcinfo_record("", {"software": f"tiercrawl/{__version__}"}))
    for capture in captures:
        writer.write_record(_warc_record(writer, capture))


def _warc_record(writer: Any, capture: Capture) -> Any:
    """Return a WARC record. A rendered page is a `resource`, since no server sent those bytes."""
    from warcio.statusandheaders import StatusAndHeaders

    document = capture.document
    media_type = capture.headers.get("content-type", "text/html").lower()
    rendered = capture.tier is not Tier.GET and "html" in media_type
    fields = {
        "WARC-Date": capture.fetched_at,
        "Tiercrawl-Tier": capture.tier.value,
        "Tiercrawl-Rendered": str(rendered).lower(),
        "Tiercrawl-Requested-URI": safe_url_string(capture.url),
    }
    body = document.utf8 if rendered else document.body
    if rendered:
        kind, how = "resource", {"warc_content_type": "text/html; charset=utf-8"}
    else:
        headers = [
            (name, _CONTROLS.sub(" ", value))
            for name, values in capture.headers.items()
            for value in (values.split("\n") if name == "x-robots-tag" else [values])
            if name not in _WIRE_HEADERS and _HEADER_NAME.fullmatch(name)
        ]
        headers.append(("content-length", str(len(body))))
        status = f"{capture.status} {responses.get(capture.status, 'Unknown')}"
        kind, how = "response", {"http_headers": StatusAndHeaders(status, headers, "HTTP/1.1")}
    url = safe_url_string(document.url)
    return writer.create_warc_record(
        url, kind, BytesIO(body), len(body), warc_headers_dict=fields, **how
    )
