"""Cells as XML. Text is always an inline string, which no spreadsheet reads as a formula."""

import math
import re
from functools import lru_cache
from html import escape
from typing import NamedTuple

from crawler.formats.workbook.references import Area, column_letters, follow_line

Value = str | int | float | None
Cells = tuple[Value, ...]  # side by side; rows that share them are written faster

CELL_LENGTH = 32_767  # Excel's limit, in UTF-16 code units

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# ECMA-376 Part 1, §22.9.2.19: `_x000D_` stands for U+000D, and `_x005F_` for the underscore.
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_PLAIN = re.compile("(?! )(?!.*_x)[^&<>]{1,4000}(?<! )")  # it needs no escape and no cutting
_LOOKS_LIKE_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")


class Formula(NamedTuple):
    text: str
    row: int  # where it stood when it was read
    array: Area | None = None

    def xml(self, row: int) -> str:
        array = f' t="array" ref="{self.array.starting_at(row)}"' if self.array else ""
        return f"<f{array}>{escape(follow_line(self.text, self.row, row), quote=False)}</f>"


class Cell(NamedTuple):
    """A cell that can be written on any row. All but plain text also keeps its own XML."""

    column: int
    text: str
    style: int = 0
    attributes: str = ""
    content: str = ""
    formula: Formula | None = None

    @property
    def is_blank(self) -> bool:
        return not self.text.strip() and self.formula is None

    def xml(self, row: int) -> str:
        if not self.content and not self.formula:
            return cell_xml(self.column, row, self.text, self.style)
        start = f'<c r="{column_letters(self.column)}{row}" s="{self.style}"{self.attributes}>'
        return f"{start}{self.formula.xml(row) if self.formula else ''}{self.content}</c>"


def cell_xml(column: int, row: int, value: Value, style: int) -> str:
    return _cell(f'<c r="{column_letters(column)}{row}" s="{style}"', value)


@lru_cache(maxsize=4096)
def next_cell_xml(value: Value | Cells) -> str:
    """A cell with no address follows the one before it, so a value's XML serves on every row."""
    if isinstance(value, str) and value.isprintable() and _PLAIN.fullmatch(value):
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
    return "".join(map(next_cell_xml, value)) if isinstance(value, tuple) else _cell("<c", value)


def _cell(start: str, value: Value) -> str:
    if value is None or value == "":
        return f"{start}/>"
    if isinstance(value, str) or not math.isfinite(value):
        return f'{start} t="inlineStr">{_inline_string(str(value))}</c>'
    return f"{start}><v>{value:.17g}</v></c>"


def storable(text: str) -> str:
    """What a cell gives back for `text`: nothing that XML forbids, and no more than Excel holds."""
    if not text.isprintable():
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        text = _NOT_IN_XML.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)
    if len(text) > CELL_LENGTH // 2 and len(units := text.encode("utf-16-le")) > 2 * CELL_LENGTH:
        text = units[: 2 * (CELL_LENGTH - 1)].decode("utf-16-le", "ignore") + "…"
    return text


def unescape(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text


@lru_cache(maxsize=1024)  # most columns repeat a few values
def _inline_string(text: str) -> str:
    text = escape(storable(text), quote=False)
    if "_x" in text:
        text = _LOOKS_LIKE_ESCAPE.sub("_x005F_", text)
    space = ' xml:space="preserve"' if "\n" in text or text != text.strip() else ""
    return f"<is><t{space}>{text}</t></is>"
