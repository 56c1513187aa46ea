"""What one row of a Screaming Frog table says, whichever version or tool named its columns."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from crawler.discovery.urls import fetchable
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup, markup_from_json
from crawler.markup.model import Markup

Row = Mapping[str, Any]

EXCEL_CELL_LIMIT = 32_767  # characters; Excel drops the rest without a word
_BETWEEN_TYPES = re.compile(r"""[\s,;|+\[\]"']+""")
_BETWEEN_BLOCKS = re.compile(r"[\s,;|]*")
_ABOVE_ZERO = re.compile(r"0*[1-9]")
_NOTHING = frozenset({"", "-", "n/a", "none", "null", "nan", "[]"})


class Column(Enum):
    """Each with the pattern of its headings, in lower case and with only letters and digits."""

    ADDRESS = "address|url"
    MARKUP = r"(jsonld|structureddata)\d*"
    TYPES = r"(schema)?types?\d*"
    TYPE_COUNT = "(total|unique)types"
    ERRORS = "(parse|validation|richresult)?errors"
    INDEXABILITY = "indexability"
    WHY_NOT_INDEXABLE = "indexabilitystatus"
    SUBJECT = "subject"
    PREDICATE = "predicate"
    OBJECT = "object"


class Triple(NamedTuple):
    subject: str
    predicate: str
    object: str


@dataclass(frozen=True, slots=True)
class Entry:
    url: str | None  # None unless the row has a web address
    types: tuple[str, ...]
    markup: tuple[str, ...]  # one text a cell
    triple: Triple | None
    cut_short: bool  # Excel truncated its markup, which is therefore left out
    bare: bool  # it has a markup column, and says that the page has no markup
    errors: bool | None = None  # whether Screaming Frog counted any, if the row says
    indexable: bool = False  # the row says so
    obstacle: str = ""  # why it is not, in lower case: `noindex`, `canonicalised`, `redirected`…

    @property
    def noindex(self) -> bool:
        return "noindex" in self.obstacle.replace(" ", "")

    @property
    def canonicalised(self) -> bool:
        return "canonicali" in self.obstacle

    @property
    def has_data(self) -> bool:
        return bool(self.types or self.markup or self.triple or self.errors)


@lru_cache(maxsize=4096)
def column_of(heading: str) -> Column | None:
    plain = re.sub(r"[\W_]", "", heading.lower())
    return next((column for column in Column if re.fullmatch(column.value, plain)), None)


def read_entry(row: Row) -> Entry:
    cells: dict[Column, list[str]] = {}
    for heading, value in row.items():
        if value and (column := column_of(heading)):
            text = value.strip() if isinstance(value, str) else orjson.dumps(value).decode()
            cells.setdefault(column, []).append(text)

    def first(column: Column) -> str:
        return cells.get(column, [""])[0]

    def filled(column: Column) -> list[str]:
        return [cell for cell in cells.get(column, ()) if cell.lower() not in _NOTHING]

    types = (name for cell in filled(Column.TYPES) for name in _BETWEEN_TYPES.split(cell))
    triple = Triple(first(Column.SUBJECT), first(Column.PREDICATE), first(Column.OBJECT))
    markup = filled(Column.MARKUP)
    cut_short = any(map(_is_cut_short, markup))
    obstacle = " ".join(filled(Column.WHY_NOT_INDEXABLE)).lower()
    return Entry(
        url=fetchable(first(Column.ADDRESS)),
        types=tuple(dict.fromkeys(filter(None, types))),
        markup=() if cut_short else tuple(markup),
        triple=triple if triple.subject and triple.predicate else None,
        cut_short=cut_short,
        bare=not (markup or filled(Column.TYPES) or set(filled(Column.TYPE_COUNT)) - {"0"})
        and Column.MARKUP in map(column_of, row),
        errors=any(map(_ABOVE_ZERO.match, filled(Column.ERRORS)))
        if Column.ERRORS in map(column_of, row)
        else None,
        indexable=first(Column.INDEXABILITY).lower() == "indexable",
        obstacle=obstacle if obstacle != "indexable" else "",
    )


def markup_of(cells: tuple[str, ...], url: str) -> Markup:
    """A cell holds JSON, several blocks of it one after another, or whole script elements."""
    if all(cell[:7].lower() == "<script" for cell in cells):
        return extract_markup(Document(url, "".join(cells).encode(), "text/html", "utf-8"))
    return markup_from_json(block for cell in cells for block in _blocks(cell))


def _is_cut_short(cell: str) -> bool:
    """Trimming may have taken a little more off its end."""
    if not EXCEL_CELL_LIMIT - 100 < len(cell) <= EXCEL_CELL_LIMIT:
        return False
    return not cell.lower().endswith("</script>") and bool(markup_of((cell,), "").problems)


def _blocks(cell: str) -> Iterator[str]:
    """From the first thing that is not JSON, the rest is one block, for the audit to report."""
    start = 0
    while start < len(cell):
        try:
            value, end = json.JSONDecoder().raw_decode(cell, start)
        except (ValueError, RecursionError):
            break
        gap = _BETWEEN_BLOCKS.match(cell, end)
        following = gap.end() if gap else end
        if isinstance(value, list) and value and all(isinstance(each, str) for each in value):
            yield from value  # a list of the blocks' texts
        elif cell.startswith(("{", "["), following):
            yield cell[start:end]
        else:
            break
        start = following
    if start < len(cell):
        yield cell[start:]
