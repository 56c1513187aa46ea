"""What the rows of a Screaming Frog export say, whichever version or language named its columns."""

import json
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple
from unicodedata import normalize

import orjson

from crawler.discovery.urls import fetchable
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup, markup_from_json
from crawler.markup.model import SCHEMA_ORG, Markup, Node, bare

Row = Mapping[str, Any]

EXCEL_CELL_LIMIT = 32_767  # characters; Excel drops the rest without a word
_BETWEEN_TYPES = re.compile(r"""[\s,;|+\[\]"']+""")
_BETWEEN_BLOCKS = re.compile(r"[\s,;|]*")
# Another tool may list the errors, or only say whether there are any.
_ZERO = re.compile(r"0+([.,]0+)?|\[]|false", re.I)
_ABOVE_ZERO = re.compile(r"0*[1-9][\d.,'’\s]*|\[.+]|true", re.I)
_FAILED_FORMULA = re.compile(r"#\S*")  # such as #N/A, #REF! or #WERT!
_NOTHING = frozenset({"", "-", "n/a", "none", "null", "nan", "[]"})
_INDEXABLE = frozenset({"indexable", "indexierbar", "indicizzabile"})

_ERRORS = "(errors|fehler|erreurs|errores|errori)"
_OF_MARKUP = "(pars|valid|rich|enriquecid|avanzat)"  # and not of spelling or of JavaScript
_TYPES = "(types|typen|tipos|tipi)"
_ALL_OR_DISTINCT = "(total|gesamt|uni[cq]|einzigartig|eindeutig)"

_PAGE = "subject0"  # it points at the top-level nodes
_NODE = re.compile(r"subject\d+", re.I)
_KEYWORDS = {
    "type": "@type",
    "rdf:type": "@type",
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#type": "@type",
    "id": "@id",
}
_DEEPEST = 25  # nodes inside nodes; a deeper one is only referred to


class Column(Enum):
    """A column, with the pattern of its headings as `plain` gives them.

    The languages are English, German, French, Spanish and Italian.
    """

    ADDRESS = "address|url|adresse|direccion|indirizzo"
    MARKUP = r"(jsonld|structureddata)\d*"
    TYPES = r"(schema)?(types?|typ|tipo)\d*"
    TYPE_COUNT = f"{_ALL_OR_DISTINCT}.*{_TYPES}|{_TYPES}.*{_ALL_OR_DISTINCT}.*"
    ERRORS = f"({_OF_MARKUP}.*)?{_ERRORS}(.*{_OF_MARKUP}.*)?"
    INDEXABILITY = "(indexability|indexierbarkeit|indexabilite|indexabilidad|indicizzabilita)"
    WHY_NOT_INDEXABLE = f"{INDEXABILITY}s?status|(statutd|estadode|statodi){INDEXABILITY}"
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
    unreadable: str = ""  # what is wrong with the row, as the end of a sentence

    @property
    def noindex(self) -> bool:
        return re.search(r"no ?index\b", self.obstacle) is not None

    @property
    def canonicalised(self) -> bool:
        return re.search("[ck]anoni", self.obstacle) is not None

    @property
    def has_data(self) -> bool:
        return bool(self.types or self.markup or self.triple or self.errors)


def plain(name: str) -> str:
    """Return only the letters and digits, in lower case and without accents."""
    return re.sub(r"[\W_]", "", normalize("NFKD", name.lower()))


@lru_cache(maxsize=4096)  # every row has the same headings
def column_of(heading: str) -> Column | None:
    name = plain(heading[:100])
    return next((column for column in Column if re.fullmatch(column.value, name)), None)


def read_entry(row: Row) -> Entry:
    """Return what the row says. A cell that cannot be read says nothing, and is `unreadable`."""
    cells: dict[Column, list[str]] = {}
    unreadable = ""
    for heading, value in row.items():
        if column := column_of(heading):
            texts = cells.setdefault(column, [])
            text = _as_text(value)
            if text and not _is_readable(text, column):
                unreadable = f"has {text[:40]!r} under {heading!r}, which cannot be read"
            elif text:
                texts.append(text)

    def first(column: Column) -> str:
        return next(iter(cells.get(column, ())), "")

    def filled(column: Column) -> list[str]:
        return [cell for cell in cells.get(column, ()) if cell.lower() not in _NOTHING]

    types = (name for cell in filled(Column.TYPES) for name in _BETWEEN_TYPES.split(cell))
    triple = Triple(first(Column.SUBJECT), first(Column.PREDICATE), first(Column.OBJECT))
    markup = filled(Column.MARKUP)
    cut_short = any(map(_is_cut_short, markup))
    indexability = first(Column.INDEXABILITY).lower()
    obstacle = " ".join(filled(Column.WHY_NOT_INDEXABLE)).lower()
    if not obstacle and indexability.startswith(("non-", "non ", "no ", "nicht")):
        obstacle = "not indexable"
    counts_types = not all(map(_ZERO.fullmatch, cells.get(Column.TYPE_COUNT, ())))
    if counts_types and not filled(Column.TYPES) and Column.MARKUP not in cells:
        unreadable = unreadable or "names no type under Type-1, though its count of types is not 0"
    errors = None
    if counts := cells.get(Column.ERRORS):
        errors = any(map(_ABOVE_ZERO.fullmatch, counts)) or (None if unreadable else False)
    return Entry(
        url=fetchable(first(Column.ADDRESS)),
        types=tuple(dict.fromkeys(filter(None, types))),
        markup=() if cut_short else tuple(markup),
        triple=triple if triple.subject and triple.predicate else None,
        cut_short=cut_short,
        bare=Column.MARKUP in cells and not (markup or filled(Column.TYPES) or counts_types),
        errors=errors,
        indexable=indexability in _INDEXABLE,
        obstacle="" if obstacle in _INDEXABLE else obstacle,
        unreadable=unreadable,
    )


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    return "" if value in (None, {}) else orjson.dumps(value).decode()


def _is_readable(text: str, column: Column) -> bool:
    if column is Column.ERRORS:
        return bool(_ZERO.fullmatch(text) or _ABOVE_ZERO.fullmatch(text))
    return column in (Column.TYPE_COUNT, Column.OBJECT) or not _FAILED_FORMULA.fullmatch(text)


def markup_of(cells: tuple[str, ...], url: str) -> Markup:
    """Return the markup in cells that hold one or more blocks of JSON, or script elements."""
    if all(cell[:7].lower() == "<script" for cell in cells):
        return extract_markup(Document(url, "".join(cells).encode(), "text/html", "utf-8"))
    return markup_from_json(block for cell in cells for block in _blocks(cell))


def _is_cut_short(cell: str) -> bool:
    """Return True if Excel truncated the cell. Trimming may have taken a little more off."""
    if not EXCEL_CELL_LIMIT - 100 < len(cell) <= EXCEL_CELL_LIMIT:
        return False
    return not cell.lower().endswith("</script>") and bool(markup_of((cell,), "").problems)


def _blocks(cell: str) -> Iterator[str]:
    """Yield each JSON block, and anything invalid as one last block for the audit to report."""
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


class TriplesByPage:
    """Gathers each page's triples on disk, since a sorted spreadsheet scatters them."""

    def __init__(self) -> None:
        self._scratch = sqlite3.connect("")  # a temporary file, which goes when it is closed
        self._scratch.execute("CREATE TABLE triples (url, subject, predicate, object)")

    def add(self, url: str, triple: Triple) -> None:
        self._scratch.execute("INSERT INTO triples VALUES (?, ?, ?, ?)", (url, *triple))

    def pages(self) -> Iterator[tuple[str, list[Triple]]]:
        rows = self._scratch.execute("SELECT * FROM triples ORDER BY url, rowid")
        for url, of_page in groupby(rows, key=lambda row: row[0]):
            yield url, [Triple(*triple) for _, *triple in of_page]

    def close(self) -> None:
        self._scratch.close()


def rebuild(triples: Iterable[Triple]) -> Markup:
    """Return a page's markup, rebuilt from the triples of the detailed report."""
    graph = _Graph(triples)
    # Like the original, a block that shares no node with another can be judged alone.
    nodes = ({"@context": SCHEMA_ORG} | graph.node(root, 0) for root in graph.roots)
    return markup_from_json(orjson.dumps(node).decode() for node in nodes)


class _Graph:
    def __init__(self, triples: Iterable[Triple]) -> None:
        self._properties: dict[str, dict[str, list[str]]] = {}
        self._uses: Counter[str] = Counter()
        self._written: set[str] = set()
        for subject, predicate, value in dict.fromkeys(triples):
            name = predicate.strip("<>")
            name = _KEYWORDS.get(name.lower().removeprefix("@")) or bare(name)
            if _NODE.fullmatch(value):
                value = value.lower()
                self._uses[value] += 1
            self._properties.setdefault(subject.lower(), {}).setdefault(name, []).append(value)
        named = [root for roots in self._properties.pop(_PAGE, {}).values() for root in roots]
        unheld = [subject for subject in self._properties if not self._uses[subject]]
        self.roots = [root for root in dict.fromkeys(named + unheld) if root in self._properties]

    def node(self, subject: str, depth: int) -> Node:
        """Return the node, or a reference if it is described elsewhere, as a top-level one is."""
        properties = self._properties.get(subject, {})
        reference = {"@id": properties.get("@id", [f"_:{subject}"])[0]}
        if subject in self._written or depth > _DEEPEST or (depth and subject in self.roots):
            return reference
        self._written.add(subject)
        node: Node = reference if self._uses[subject] > 1 or "@id" in properties else {}
        for name, values in properties.items():
            if name not in ("@id", "@context"):
                held = [self._value(value, depth + 1) for value in values]
                node[name] = held if len(held) > 1 else held[0]
        return node

    def _value(self, value: str, depth: int) -> Any:
        return self.node(value, depth) if _NODE.fullmatch(value) else value
