"""JSON rows as Parquet, with a type for each column."""

import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime
from typing import Any, BinaryIO

import orjson
from more_itertools import chunked

from crawler.errors import BadInput
from crawler.formats.flat import Row, spread, write_jsonl

_ROWS_IN_A_GROUP = 10_000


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
    """A column has its declared type unless a value does not fit it, so that none is lost."""
    try:
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter
    except ImportError:
        raise BadInput(
            "Parquet needs pyarrow. Install it: pip install 'tiercrawl[parquet]'"
        ) from None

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
        kinds = _survey(map(spread, rows), first, declared, waiting)
        waiting.seek(0)
        schema = pa.schema((name, types[kind]) for name, kind in kinds.items())
        with ParquetWriter(file, schema) as writer:
            for batch in chunked(map(orjson.loads, waiting), _ROWS_IN_A_GROUP):
                typed = [
                    {k: _CONVERTERS[kinds[k]](v) for k, v in row.items() if v is not None}
                    for row in batch
                ]
                writer.write_table(pa.Table.from_pylist(typed, schema))


def _survey(
    rows: Iterable[Row], first: Sequence[str], declared: Mapping[str, str], waiting: BinaryIO
) -> dict[str, str]:
    """Each column's type. Any row may rule one out, so the rows wait on disk."""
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
