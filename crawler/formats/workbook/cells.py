"""Cells, their A1 references and their XML. Text is an inline string, and so never a formula."""

import math
import re
from functools import cache, lru_cache
from html import escape
from typing import NamedTuple, Self

LAST_ROW = 1_048_576

_CORNER = re.compile(r"\$?([A-Z]*)\$?(\d*)")
_FORMULA_TOKEN = re.compile(
    r"""
      "[^"]*" | \[[^\]]*\]                      # text, or a column of a table
    | (?:'[^']*'|[\w.]+)![\w$:]+                # a reference that names its sheet
    | (?<![\w.$]) (?P<column>\$?[A-Z]{1,3}) (?P<row>\d+) (?![\w.(])
    """,
    re.VERBOSE,
)

Value = str | int | float | None
Cells = tuple[Value, ...]  # side by side; rows that share them are written faster

CELL_LENGTH = 32_767  # Excel's limit, in UTF-16 code units

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# ECMA-376 Part 1, §22.9.2.19: `_x000D_` stands for U+000D, and `_x005F_` for the underscore.
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
_PLAIN = re.compile("(?! )(?!.*_x)[^&<>]{1,4000}(?<! )")  # it needs no escape and no cutting
_LOOKS_LIKE_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")


@cache
def column_letters(column: int) -> str:
    rest, last = divmod(column - 1, 26)
    return (column_letters(rest) if rest else "") + chr(ord("A") + last)


@cache
def column_number(letters: str) -> int:
    return column_number(letters[:-1]) * 26 + ord(letters[-1]) - ord("A") + 1 if letters else 0


class Area(NamedTuple):
    """A rectangle of cells, counted from 1."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def parse(cls, reference: str) -> Self:
        first, _, last = reference.partition(":")
        start, end = _CORNER.fullmatch(first), _CORNER.fullmatch(last or first)
        if not start or not end:
            raise ValueError(f"{reference!r} is not a cell reference")
        top, bottom = int(start[2] or 1), int(end[2] or LAST_ROW)
        return cls(column_number(start[1]), top, column_number(end[1]), bottom)

    def starting_at(self, row: int) -> Self:
        return self._replace(top=row, bottom=row + self.bottom - self.top)

    def absolute(self) -> str:
        left, right = column_letters(self.left), column_letters(self.right)
        return f"${left}${self.top}:${right}${self.bottom}"

    def __str__(self) -> str:
        first = f"{column_letters(self.left)}{self.top}"
        last = f"{column_letters(self.right)}{self.bottom}"
        return first if first == last else f"{first}:{last}"


def follow_line(formula: str, old_row: int, new_row: int) -> str:
    """Make a formula's relative references to its own line follow that line. Others stay."""

    def moved(token: re.Match[str]) -> str:
        return f"{token['column']}{new_row}" if token["row"] == str(old_row) else token[0]

    return _FORMULA_TOKEN.sub(moved, formula)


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


@lru_cache(maxsize=4096)  # pages of one template share their findings' cells
def next_cell_xml(value: Value | Cells) -> str:
    """Return cells with no address, which follow the one before and so serve on every row."""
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
    """Return `text` as a cell gives it back: without what XML forbids, and cut to Excel's limit."""
    if not text.isprintable():
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        text = _NOT_IN_XML.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)
    if len(text) > CELL_LENGTH // 2 and len(units := text.encode("utf-16-le")) > 2 * CELL_LENGTH:
        text = units[: 2 * (CELL_LENGTH - 1)].decode("utf-16-le", "ignore") + "…"
    return text


def unescape(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text


def _inline_string(text: str) -> str:
    text = escape(storable(text), quote=False)
    if "_x" in text:
        text = _LOOKS_LIKE_ESCAPE.sub("_x005F_", text)
    space = ' xml:space="preserve"' if "\n" in text or text != text.strip() else ""
    return f"<is><t{space}>{text}</t></is>"
