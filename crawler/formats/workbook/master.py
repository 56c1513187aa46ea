"""Reading and writing sheet `schema` of a workbook whose every other part is the user's."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from zipfile import BadZipFile

from lxml import etree

from crawler import clock
from crawler.errors import Halt
from crawler.formats.files import atomic, write_atomically
from crawler.formats.text_files import OLE
from crawler.formats.workbook import attachments, layout
from crawler.formats.workbook.book import Book
from crawler.formats.workbook.cells import LAST_ROW, Area, Cell
from crawler.formats.workbook.lines import (
    COLUMNS,
    FIRST_ROW,
    HEADER_ROW,
    STATUS_COLUMN,
    SheetLine,
    read_lines,
)
from crawler.formats.workbook.package import Package, new_archive
from crawler.formats.workbook.styles import BODY, HEADER, HINT, TITLE
from crawler.formats.workbook.worksheet import Row, Worksheet

SHEET = "schema"
WIDTHS = (26, 13, 54, 13, 72)
HINT_TEXT = (
    "Set a status to ONGOING, DEFERRED or CANCELED and it stays while the finding does. "
    "Notes from column F on move with their row."
)

# RuntimeError is zipfile's answer to a password or an unknown compression.
_DAMAGE = (BadZipFile, zlib.error, EOFError, RuntimeError, etree.LxmlError, LookupError, ValueError)

BACKUPS_KEPT = 7
OWNER_FILES = {"Excel": "~${}", "LibreOffice": ".~lock.{}#"}


class MasterFile:
    """The workbook, read once, so that a write can tell whether somebody has saved it since."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.content = _content(path)  # None if there is no file


def read_sheet(file: MasterFile) -> list[SheetLine]:
    """Return the sheet's lines, or none if the file or the sheet is absent."""
    with _naming_damage(file.path):
        book = _open(file.content)
        if not (tab := book.find(SHEET)):
            return []
        sheet = Worksheet(book, tab)
        return attachments.with_detached(sheet, read_lines(sheet.rows, _where(file.path)))


def write_sheet(file: MasterFile, lines: Sequence[SheetLine], *, backups: Path, title: str) -> None:
    """Make `lines` the sheet's lines. The caller holds the lock. `title` heads a new sheet."""
    path, before = file.path, file.content
    if len(lines) > LAST_ROW - HEADER_ROW:
        raise Halt(
            f"{len(lines):,} rows do not fit {_where(path)}, which holds "
            f"{LAST_ROW - HEADER_ROW:,}. Split the site into several projects.",
            code="sheet_full",
        )
    refuse_if_open(path)
    with _naming_damage(path):
        book = _open(before)
        sheet = Worksheet(book, book.find(SHEET) or book.add_sheet(SHEET))
        old = read_lines(sheet.rows, _where(path))
        if layout.offers_statuses(sheet) and _has_header(sheet) and _have_same_contents(old, lines):
            return
        attachments.follow_lines(sheet, old, lines)
        _rewrite(sheet, _head(sheet, title), attachments.attach(sheet, lines), _where(path))
    if before is not None:
        _back_up(path, before, backups)
    _replace(path, book, before)


def _rewrite(sheet: Worksheet, head: list[Row], lines: Sequence[SheetLine], where: str) -> None:
    last_cells = [row.cells[-1] for row in head if row.cells]
    last_cells += [line.extra.notes[-1] for line in lines if line.extra.notes]
    extent = Area(1, 1, max(cell.column for cell in last_cells), HEADER_ROW + len(lines))
    layout.set_extent(sheet, extent)
    layout.set_up(sheet, WIDTHS, HEADER_ROW)

    # The filter spans the notes too, so that a person's sorting keeps each line together.
    written = [*head[-1].cells, *(cell for line in lines for cell in line.extra.notes)]
    right = max(cell.column for cell in written if not cell.is_blank)
    last_row = max((n for n, line in enumerate(lines, FIRST_ROW) if line.row), default=HEADER_ROW)
    in_table = attachments.resize_tables(sheet, last_row, where)
    layout.set_filter(sheet, None if in_table else Area(1, HEADER_ROW, right, extent.bottom))

    statuses = Area(STATUS_COLUMN, FIRST_ROW, STATUS_COLUMN, LAST_ROW)
    layout.colour_statuses(sheet, statuses)
    layout.offer_statuses(sheet, statuses)

    book = sheet.book
    style, known = book.styles.index(BODY), len(book.styles)
    widths = [layout.width_of(sheet, column) for column in range(1, len(COLUMNS) + 1)]
    rows = [row.xml().encode() for row in head]
    rows += (line.xml(n, style, known, widths).encode() for n, line in enumerate(lines, FIRST_ROW))
    opening, closing = sheet.around_rows()
    book.package.parts[sheet.tab.link.part] = b"".join([opening, *rows, closing])
    book.recalculate_after(sheet.tab)


def _head(sheet: Worksheet, title: str) -> list[Row]:
    """Return rows 1 to 3: the person's where they have any, and else ours."""
    head = [row for row in sheet.rows if row.number <= HEADER_ROW]
    styles = sheet.book.styles
    if _has_header(sheet):
        *above, header = head
        cells = tuple(
            cell if cell.style or cell.is_blank else cell._replace(style=styles.index(HEADER))
            for cell in header.cells
        )
        return [*above, header._replace(cells=cells)]
    above = [row for row in head if row.number < HEADER_ROW]
    if all(cell.is_blank for row in above for cell in row.cells):
        above = [
            Row(1, (Cell(1, title, styles.index(TITLE)),), "26"),
            Row(2, (Cell(1, HINT_TEXT, styles.index(HINT)),), "21"),
        ]
    names = tuple(Cell(n, name, styles.index(HEADER)) for n, name in enumerate(COLUMNS, 1))
    return [*above, Row(HEADER_ROW, names, "21")]


def _has_header(sheet: Worksheet) -> bool:
    rows = (row for row in sheet.rows[:HEADER_ROW] if row.number == HEADER_ROW)
    return any(not cell.is_blank for row in rows for cell in row.cells)


def _have_same_contents(old: Mapping[int, SheetLine], new: Sequence[SheetLine]) -> bool:
    return len(old) == len(new) and all(
        was.contents(number) == now.contents(number) and not now.returning
        for (number, was), now in zip(old.items(), new, strict=True)
    )


def _replace(path: Path, book: Book, before: bytes | None) -> None:
    try:
        with atomic(path.resolve()) as file, new_archive(file) as archive:
            book.package.save(archive)
            # A large sheet takes seconds, and the lock does not bind people.
            refuse_if_open(path)
            if _content(path) != before:
                raise Halt(
                    f"Another program saved {path} while the sheet was being updated, so it was "
                    "left as saved. Close it there.",
                    code="workbook_open",
                )
    except PermissionError as error:
        if error.filename2:  # only the rename names two files
            raise _access_refused(path) from error
        raise


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except PermissionError as error:
        raise _access_refused(path) from error


def _open(content: bytes | None) -> Book:
    if content is None:
        return Book.empty()
    if content.startswith(OLE):
        raise ValueError("it has a password, or is in the old .xls format")
    return Book(Package.unzip(content))


def _where(path: Path) -> str:
    return f"sheet `{SHEET}` in {path}"


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = "a part of it is missing" if isinstance(error, LookupError) else error
        raise Halt(
            f"{path} cannot be read as a workbook ({cause}). Save it again as .xlsx with no "
            "password, restore a backup, or move it away to have a new one made.",
            code="workbook_corrupt",
        ) from error


def refuse_if_open(path: Path) -> None:
    """Raise Halt if a program has the file open, since it would save its old rows over ours."""
    for file in (path, path.resolve()):
        for program, pattern in OWNER_FILES.items():
            if (owner := file.with_name(pattern.format(file.name))).exists():
                raise Halt(
                    f"{path} is open in {program}. Close it there. If it is not open, "
                    f"{program} left a hidden file behind: delete {owner}.",
                    code="workbook_open",
                )


def _access_refused(path: Path) -> Halt:
    return Halt(
        f"The system refused access to {path}, so it is probably open in another program. "
        "Close it there, or check its permissions.",
        code="workbook_open",
    )


def _back_up(path: Path, content: bytes, folder: Path) -> None:
    """Keep `content` under a dated name. Files in `folder` that we did not name are left alone."""
    ours = re.compile(rf"{re.escape(path.stem)}-\d{{8}}T\d{{12}}Z{re.escape(path.suffix)}")
    earlier = sorted(file for file in folder.glob("*") if ours.fullmatch(file.name))
    for partial in folder.glob(".*.partial"):
        if ours.fullmatch(partial.stem[1:]):
            _discard(partial)  # a killed write's, whose dated name no later write will reuse
    if earlier and earlier[-1].read_bytes() == content:
        return  # a write that keeps failing must not push out the older copies
    write_atomically(folder / f"{path.stem}-{clock.now():%Y%m%dT%H%M%S%fZ}{path.suffix}", content)
    for file in earlier[: -(BACKUPS_KEPT - 1)]:
        _discard(file)


def _discard(backup: Path) -> None:
    with suppress(PermissionError):  # somebody has it open, so a later write removes it
        backup.unlink()
