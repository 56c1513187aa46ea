"""The lines of sheet `schema`: our five columns, and whatever a person added to them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from crawler.checks.model import SheetRow, Status
from crawler.errors import Halt
from crawler.formats.workbook.cells import Cell, cell_xml, storable
from crawler.formats.workbook.worksheet import Row, lines_needed, row_xml

COLUMNS = SheetRow._fields
STATUS_COLUMN = COLUMNS.index("status") + 1
HEADER_ROW = 3
FIRST_ROW = HEADER_ROW + 1

_STATUSES = {status.value: status for status in Status} | {"CANCELLED": Status.CANCELED}


@dataclass(frozen=True, slots=True)
class Extra:
    """A line's notes and formats, which only this package reads. It is true if it has a note."""

    notes: tuple[Cell, ...] = ()  # right of our columns; on a line with no status, every cell
    own: tuple[Cell, ...] = field(default=(), compare=False, repr=False)  # our columns, as read
    height: str = field(default="", compare=False, repr=False)
    # Of a row with notes or comments: their text, and JSON for `SheetLine.returning`.
    detached: tuple[str, dict[str, Any]] | None = field(default=None, compare=False, repr=False)

    def __bool__(self) -> bool:
        return not all(cell.is_blank for cell in self.notes)


@dataclass(frozen=True, slots=True)
class SheetLine:
    """One line under the header. `row` is None for a line with no status, such as a note.

    `SheetLine(new_row, old_line.extra)` gives a new row the old line's notes and formats.
    """

    row: SheetRow | None
    extra: Extra = Extra()
    returning: dict[str, Any] | None = None  # notes that an earlier sheet had, in place of `extra`

    def xml(self, number: int, style: int, styles_known: int, widths: Sequence[float]) -> str:
        """Return the line as row `number`. Cells of ours that have no format yet get `style`."""
        read = {cell.column: cell for cell in self.extra.own}
        cells = []
        for column, text in enumerate(self.row or (), 1):
            old = read.get(column)
            look = old.style if old and 0 < old.style < styles_known else style
            if old and (old.content or old.formula) and self._still_holds(old, text):
                cells.append(old._replace(style=look).xml(number))
            else:
                cells.append(cell_xml(column, number, text, look))
        for note in self.extra.notes:
            cells.append(
                (note if note.style < styles_known else note._replace(style=0)).xml(number)
            )
        return row_xml(
            number, "".join(cells), self.extra.height, lines_needed(self.row or (), widths)
        )

    def contents(self, number: int) -> list[str]:
        """Return what the line would hold on row `number`, to tell whether the sheet changes."""
        return [*map(storable, self.row or ()), *(cell.xml(number) for cell in self.extra.notes)]

    def _still_holds(self, cell: Cell, text: str) -> bool:
        if cell.column == STATUS_COLUMN:
            return _status(cell.text) == text
        return cell.text == text


def texts(cells: tuple[Cell, ...]) -> list[str]:
    """Return the text of each of our columns."""
    found = [""] * len(COLUMNS)
    for cell in cells:
        if cell.column <= len(COLUMNS):
            found[cell.column - 1] = cell.text
    return found


def read_lines(rows: list[Row], where: str) -> dict[int, SheetLine]:
    """Return the lines that are not blank, by row number. `where` names the sheet in errors."""
    filled = [
        row
        for row in rows
        if row.number >= HEADER_ROW and not all(cell.is_blank for cell in row.cells)
    ]
    if filled:
        _check_header(filled[0].cells if filled[0].number == HEADER_ROW else (), where)
    return {row.number: _line(row, where) for row in filled[1:]}


def _check_header(cells: tuple[Cell, ...], where: str) -> None:
    found = [text.strip() for text in texts(cells)]
    if tuple(text.lower() for text in found) != COLUMNS:
        shown = ", ".join(f"{text[:40]!r}" for text in found) if any(found) else "nothing"
        raise Halt(
            f"The header of {where} has changed: A{HEADER_ROW} to E{HEADER_ROW} hold {shown}, "
            f"but should hold {', '.join(COLUMNS)}. Put the header back (columns of your own can "
            "follow it), or rename the sheet to have a new one made.",
            code="sheet_header_changed",
        )


def _line(row: Row, where: str) -> SheetLine:
    schema_type, typed, location, scope, remaining_work = texts(row.cells)
    if not typed.strip():
        return SheetLine(None, Extra(row.cells, height=row.height))
    if (status := _status(typed)) is None:
        raise Halt(
            f"Cell B{row.number} of {where} holds {typed[:40]!r}, which is not a status. "
            f"Change it to one of {', '.join(Status)}.",
            code="unknown_status",
        )
    ours = sum(cell.column <= len(COLUMNS) for cell in row.cells)
    extra = Extra(row.cells[ours:], row.cells[:ours], row.height)
    return SheetLine(SheetRow(schema_type, status, location, scope, remaining_work), extra)


def _status(typed: str) -> Status | None:
    return _STATUSES.get(typed) or _STATUSES.get("".join(typed.split()).upper())
