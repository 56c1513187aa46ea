"""Cell references in A1 notation."""

import re
from functools import cache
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
