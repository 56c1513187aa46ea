"""A line's notes as JSON that depends on no workbook, and from there back into the sheet."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from crawler.formats.workbook import layout
from crawler.formats.workbook.attachments import comment_texts, comments_of
from crawler.formats.workbook.cells import Cell, Formula
from crawler.formats.workbook.elements import append, name_of, recount
from crawler.formats.workbook.lines import FIRST_ROW, Extra, SheetLine
from crawler.formats.workbook.references import Area, follow_line
from crawler.formats.workbook.worksheet import Worksheet

_METADATA = re.compile(r' [cv]m="[^"]*"')  # places in lists that the next save may drop


def with_detached(sheet: Worksheet, lines: Mapping[int, SheetLine]) -> list[SheetLine]:
    comments, ranges = comment_texts(comments_of(sheet)), _ranges(sheet)
    describe = cache(sheet.book.styles.describe)

    def detached(number: int, line: SheetLine) -> SheetLine:
        said = comments.get(number, [])
        if not line.row or not (line.extra or said):
            return line
        notes = line.extra.notes
        text = " | ".join([*(_text(cell) for cell in notes if not cell.is_blank), *said])
        cells = [_json(cell) | {"style": describe(cell.style)} for cell in notes]
        data = {
            "cells": cells,
            "comments": said,
            "ranges": ranges[number],
            "height": line.extra.height,
        }
        return replace(line, extra=replace(line.extra, detached=(text, data)))

    return [detached(number, line) for number, line in lines.items()]


def attach(sheet: Worksheet, lines: Sequence[SheetLine]) -> list[SheetLine]:
    """Give returning notes their cells, links and merged cells. Comments never left the file."""
    package, part = sheet.book.package, sheet.tab.link.part
    attached = list(lines)
    for number, line in enumerate(lines, FIRST_ROW):
        if not (data := line.returning):
            continue
        cells = tuple(
            _cell(cell, sheet.book.styles.restore(cell["style"])) for cell in data["cells"]
        )
        attached[number - FIRST_ROW] = SheetLine(line.row, Extra(cells, height=data["height"]))
        for name, attributes in data["ranges"]:
            container = layout.list_of(sheet, f"{name}s")
            element = append(container, name)
            for key, value in attributes.items():
                element.set(key, value if isinstance(value, str) else package.relate(part, **value))
            element.set(
                "ref", str(Area.parse(attributes["ref"])._replace(top=number, bottom=number))
            )
            recount(container)
    return attached


def _ranges(sheet: Worksheet) -> defaultdict[int, list[Any]]:
    """By row, each link with its target in place of the target's id."""
    package, part = sheet.book.package, sheet.tab.link.part
    found = defaultdict(list)
    for element in sheet.frame.iter("{*}hyperlink", "{*}mergeCell"):
        area, name = Area.parse(element.get("ref", "")), name_of(element)
        attributes = {
            key: package.relationship(part, value) if key.endswith("}id") else value
            for key, value in ((str(key), str(value)) for key, value in element.items())
            if key.endswith("}id") or "}" not in key
        }
        if all(attributes.values()) and (name == "hyperlink" or area.left < area.right):
            found[area.top].append([name, attributes])
    return found


def _text(cell: Cell) -> str:
    """The same on whichever row it stands."""
    formula = cell.formula
    return f"={follow_line(formula.text, formula.row, FIRST_ROW)}" if formula else cell.text


def _json(cell: Cell) -> dict[str, Any]:
    formula = cell.formula and [*cell.formula[:2], cell.formula.array and str(cell.formula.array)]
    return cell._asdict() | {"attributes": _METADATA.sub("", cell.attributes), "formula": formula}


def _cell(data: dict[str, Any], style: int) -> Cell:
    formula = None
    if data["formula"]:
        text, row, array = data["formula"]
        formula = Formula(text, row, array and Area.parse(array))
    return Cell(**data)._replace(style=style, formula=formula)
