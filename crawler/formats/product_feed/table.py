"""A feed as delimited text or as a workbook."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from more_itertools import peekable

from crawler.checks.product_feed.items import ATTRIBUTES
from crawler.errors import BadInput
from crawler.formats.spreadsheets import Row, split_lines
from crawler.formats.text_files import decode_lines

Entry = tuple[str, str, dict[str, str]]  # its place, any damage, and its values

_DELIMITERS = "\t,;|~"
_ABOVE_HEADER = 50  # lines
_LINES_OF_A_ROW = 500
_NO_HEADER = (
    "{} is no product feed: it is not RSS or Atom, and no header names the columns id and link. "
    "Export it as Merchant Center takes it."
)


def text_entries(file: io.BufferedReader, name: Path) -> Iterator[Entry]:
    lines = peekable(enumerate(decode_lines(file, name), start=1))
    for _, line in islice(lines, _ABOVE_HEADER):
        for delimiter in _DELIMITERS:
            if header := _header(next(split_lines([line], delimiter), [])):
                return _entries(header, _rows(lines, delimiter, len(header)), "line")
    raise BadInput(_NO_HEADER.format(name))


def sheet_entries(file: BinaryIO, name: Path) -> Iterator[Entry]:
    from crawler.formats.xlsx_rows import read_workbook

    for _, rows in read_workbook(file, name, links=False):
        for _, cells in islice(rows, _ABOVE_HEADER):
            if header := _header(cells):
                yield from _entries(header, rows, "row")
                return
    raise BadInput(_NO_HEADER.format(name))


def _header(cells: list[str]) -> list[str] | None:
    names = [re.sub(r"[\s_-]+", "_", cell.lower().strip().removeprefix("g:")) for cell in cells]
    return names if {"id", "link"} <= set(names) else None


def _entries(header: list[str], rows: Iterator[Row], unit: str) -> Iterator[Entry]:
    columns = {name: header.index(name) for name in ATTRIBUTES if name in header}
    for number, cells in rows:
        values = {name: cells[at] for name, at in columns.items() if at < len(cells)}
        if any(cells) and values.get("link", "").lower() != "link":  # the header again
            # A workbook's cells cannot slip into another column.
            shifted = unit == "line" and any(cells[len(header) :])
            damage = f"{len(cells)} cells under {len(header)} headings" if shifted else ""
            yield f"{unit} {number}", damage, values


def _rows(lines: "peekable[tuple[int, str]]", delimiter: str, width: int) -> Iterator[Row]:
    """A quoted cell may span lines, but a stray quote must not swallow the rows below it."""

    def fills_a_row(line: str) -> bool:
        return line.count(delimiter) >= width - 1 and "://" in line

    def following(first: str, taken: list[tuple[int, str]]) -> Iterator[str]:
        yield first
        for numbered in islice(lines, _LINES_OF_A_ROW):
            taken.append(numbered)
            yield numbered[1]
        taken.append((0, ""))  # the quote never closed

    for number, line in lines:
        taken: list[tuple[int, str]] = []
        cells = next(split_lines(following(line, taken), delimiter))
        if taken and (not taken[-1][0] or (fills_a_row(line) and fills_a_row(taken[-1][1]))):
            lines.prepend(*(numbered for numbered in taken if numbered[0]))
            cells = [cell.strip().strip('"') for cell in line.split(delimiter)]
        yield number, cells
