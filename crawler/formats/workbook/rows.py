"""Rows as XML, and a short cut for reading back those that are still exactly as we wrote them."""

import re
from collections.abc import Sequence
from html import escape, unescape
from typing import NamedTuple

from crawler.formats.workbook.cells import Cell
from crawler.formats.workbook.references import column_number

LINE_HEIGHT = 15  # points
_TALLEST_ROW = 409

# Text with no `_x000D_` escape, no carriage return and none but the entities that we write.
_PLAIN_TEXT = r"(?:[^<&_\r]++|_(?!x)|&(?:amp|lt|gt);)*+"
_PLAIN_CELL = re.compile(
    rf'<c r="([A-Z]+)\d+" s="(\d+)"(?:/>| t="inlineStr"><is><t>({_PLAIN_TEXT})</t></is></c>)'
)
_PLAIN_ROW = re.compile(
    rf'<row r="(\d+)"(?: ht="\d+")?>((?:{_PLAIN_CELL.pattern})+)</row>'.encode()
)
_UNNUMBERED_ROW = re.compile(rb"<row\b(?! r=)")


class Row(NamedTuple):
    number: int
    cells: tuple[Cell, ...]
    height: str = ""  # in points, where a person chose it

    def xml(self) -> str:
        cells = "".join(cell.xml(self.number) for cell in self.cells)
        return row_xml(self.number, cells, self.height)


def row_xml(number: int, cells: str, height: str = "", lines: int = 1) -> str:
    """A row of the chosen `height`, or else with room for `lines` of text until it is next fitted.

    Some readers, LibreOffice 7.4 among them, do not fit rows to their text when they open a file.
    """
    if height:
        size = f' ht="{escape(height)}" customHeight="1"'
    else:
        size = f' ht="{min(lines * LINE_HEIGHT, _TALLEST_ROW)}"' if lines > 1 else ""
    return f'<row r="{number}"{size}>{cells}</row>'


def lines_needed(texts: Sequence[str], widths: Sequence[float]) -> int:
    """An estimate. Widths count digits, whose excess over letters pays for breaking at words."""
    needed = 1
    for text, width in zip(texts, widths, strict=False):
        if width >= 1 and (len(text) > width or "\n" in text):  # a hidden column has no width
            needed = max(needed, sum(int(len(part) // width) + 1 for part in text.split("\n")))
    return needed


def take_plain_rows(sheet: bytes) -> tuple[list[Row], bytes]:
    """The rows of plain text, and the sheet without them, which is left for the XML parser.

    On a large sheet nearly every row is plain, and building their elements is most of the cost.
    """
    rows = []

    def take(row: re.Match[bytes]) -> bytes:
        cells = [
            Cell(column_number(letters), unescape(text), int(style))
            for letters, style, text in _PLAIN_CELL.findall(row[2].decode())
        ]
        rows.append(Row(int(row[1]), tuple(cells)))
        return b""

    rest = sheet if _UNNUMBERED_ROW.search(sheet) else _PLAIN_ROW.sub(take, sheet)
    return rows, rest
