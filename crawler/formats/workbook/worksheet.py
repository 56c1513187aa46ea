"""A worksheet part, taken apart into its rows and the frame of settings around them."""

import html
import re
from collections.abc import Sequence
from io import BytesIO
from typing import NamedTuple

from lxml import etree

from crawler.formats.workbook.book import Book, Tab
from crawler.formats.workbook.cells import (
    Area,
    Cell,
    Formula,
    column_letters,
    column_number,
    unescape,
)
from crawler.formats.workbook.package import Element, name_of, namespace_of, serialise

LINE_HEIGHT = 15  # points
_TALLEST_ROW = 409

# Text with no `_x000D_` escape, no carriage return and none but the entities that we write.
_PLAIN_TEXT = r"(?>[^<&_\r]++|_(?!x)|&(?:amp|lt|gt);)*+"
_PLAIN_CELL = re.compile(
    rf'<c r="([A-Z]+)\d+" s="(\d+)"(?:/>| t="inlineStr"><is><t>({_PLAIN_TEXT})</t></is></c>)'
)
_PLAIN_ROW = re.compile(
    rf'<row r="(\d+)"(?: ht="\d+")?>((?:{_PLAIN_CELL.pattern})+)</row>'.encode()
)
_UNNUMBERED_ROW = re.compile(rb"<row\b(?! r=)")

_ROWS_GO_HERE = "rows go here"
_VALUE_ATTRIBUTES = ("t", "cm", "vm")  # the type, and the metadata of spills and pictures


class Row(NamedTuple):
    number: int
    cells: tuple[Cell, ...]
    height: str = ""  # in points, where a person chose it

    def xml(self) -> str:
        cells = "".join(cell.xml(self.number) for cell in self.cells)
        return row_xml(self.number, cells, self.height)


def row_xml(number: int, cells: str, height: str = "", lines: int = 1) -> str:
    """Return a row of the chosen `height`, or else with room for `lines` of text.

    Some readers, LibreOffice 7.4 among them, do not fit rows to their text when they open a file.
    """
    if height:
        size = f' ht="{html.escape(height)}" customHeight="1"'
    else:
        size = f' ht="{min(lines * LINE_HEIGHT, _TALLEST_ROW)}"' if lines > 1 else ""
    return f'<row r="{number}"{size}>{cells}</row>'


def lines_needed(texts: Sequence[str], widths: Sequence[float]) -> int:
    """Estimate the lines. Widths count digits, whose excess over letters pays for word breaks."""
    needed = 1
    for text, width in zip(texts, widths, strict=False):
        if width >= 1 and (len(text) > width or "\n" in text):  # a hidden column has no width
            needed = max(needed, sum(int(len(part) // width) + 1 for part in text.split("\n")))
    return needed


def take_plain_rows(sheet: bytes) -> tuple[list[Row], bytes]:
    """Return the rows that are still as we wrote them, and the rest for the XML parser.

    On a large sheet nearly every row is plain, and building their elements is most of the cost.
    """
    rows = []

    def take(row: re.Match[bytes]) -> bytes:
        cells = [
            Cell(column_number(letters), html.unescape(text), int(style))
            for letters, style, text in _PLAIN_CELL.findall(row[2].decode())
        ]
        rows.append(Row(int(row[1]), tuple(cells)))
        return b""

    rest = sheet if _UNNUMBERED_ROW.search(sheet) else _PLAIN_ROW.sub(take, sheet)
    return rows, rest


class Worksheet:
    def __init__(self, book: Book, tab: Tab) -> None:
        self.book = book
        self.tab = tab
        self._shared_formulas: dict[str, tuple[str, str]] = {}
        self._shared_strings: dict[str, tuple[str, str]] = {}
        plain, rest = take_plain_rows(book.package.parts[tab.link.part])
        others, self.frame = self._parse(rest)
        self.rows = sorted(plain + others, key=lambda row: row.number)

    def around_rows(self) -> tuple[bytes, bytes]:
        """Return the XML that goes before the rows, and that which goes after them."""
        before, _, after = serialise(self.frame).partition(f">{_ROWS_GO_HERE}<".encode())
        # Our rows carry no prefix, so they need a default namespace where the sheet has none.
        default = f' xmlns="{namespace_of(self.frame)}"' if None not in self.frame.nsmap else ""
        return before + f"{default}>".encode(), b"<" + after

    def _parse(self, xml: bytes) -> tuple[list[Row], Element]:
        rows: list[Row] = []
        events = etree.iterparse(
            BytesIO(xml), tag="{*}row", resolve_entities=False, remove_comments=True
        )
        for _, element in events:
            if name_of(element.getparent()) == "sheetData":  # drawing anchors have rows too
                rows.append(self._row(element, after=rows[-1].number if rows else 0))
                element.clear()
        frame: Element = events.root
        if (data := frame.find("{*}sheetData")) is None:
            raise ValueError(f"sheet {self.tab.name} is not a sheet of cells")
        data.clear()
        data.text = _ROWS_GO_HERE
        return rows, frame

    def _row(self, element: Element, after: int) -> Row:
        # Rows and cells may leave out their position; they then follow the one before.
        number = int(element.get("r") or after + 1)
        cells = []
        column = 0
        for child in element.iterchildren("{*}c"):
            reference = child.get("r")
            column = column_number(reference.rstrip("0123456789")) if reference else column + 1
            cells.append(self._cell(child, column, number))
        chosen = element.get("customHeight") in ("1", "true")
        return Row(number, tuple(cells), element.get("ht", "") if chosen else "")

    def _cell(self, element: Element, column: int, row: int) -> Cell:
        style, kind = int(element.get("s") or 0), element.get("t")
        value, formula = "", None
        for child in element:
            if (name := name_of(child)) == "is":
                return _text_cell(column, style, *_string(child))
            if name == "v":
                value = child.text or ""
            elif name == "f":
                formula = self._formula(child, column, row)
        if kind == "s" and value:
            if value not in self._shared_strings:
                self._shared_strings[value] = _string(self.book.shared_strings[int(value)])
            text, runs = self._shared_strings[value]
            if not formula:
                return _text_cell(column, style, text, runs)
            value = text
            element.set("t", "str")
        attributes = "".join(
            f' {name}="{html.escape(found)}"'
            for name in _VALUE_ATTRIBUTES
            if (found := element.get(name))
        )
        content = f"<v>{html.escape(value, quote=False)}</v>" if value else ""
        return Cell(column, unescape(value), style, attributes, content, formula)

    def _formula(self, element: Element, column: int, row: int) -> Formula | None:
        text, kind = element.text or "", element.get("t")
        if kind == "shared":
            text = self._unshare(element.get("si", ""), text, f"{column_letters(column)}{row}")
        array = Area.parse(element.get("ref", "")) if kind == "array" else None
        return Formula(text, row, array) if text else None

    def _unshare(self, group: str, text: str, cell: str) -> str:
        """Return a cell's own copy of a shared formula, since its lines may not stay neighbours."""
        if text:
            self._shared_formulas[group] = text, cell
            return text
        from openpyxl.formula.translate import Translator

        first, origin = self._shared_formulas[group]
        return str(Translator(f"={first}", origin).translate_formula(cell))[1:]


def _text_cell(column: int, style: int, text: str, runs: str) -> Cell:
    if runs:
        return Cell(column, text, style, ' t="inlineStr"', f"<is>{runs}</is>")
    return Cell(column, text, style)


def _string(item: Element) -> tuple[str, str]:
    """Return a string's text, and the XML of its runs if it is rich text."""
    if len(item) == 1 and (only := item[0]).tag.endswith("}t"):
        return unescape(only.text or ""), ""
    pieces = item.findall("{*}t") + item.findall("{*}r/{*}t")  # not the phonetic hints
    runs = (etree.tostring(run, encoding="unicode") for run in item.iterchildren("{*}t", "{*}r"))
    return unescape("".join(piece.text or "" for piece in pieces)), "".join(runs)
