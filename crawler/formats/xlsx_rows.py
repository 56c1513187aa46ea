"""The cells of an xlsx workbook as text, streamed sheet by sheet."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from datetime import date, datetime, time
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from crawler.errors import BadInput
from crawler.formats.text_files import BAD_ARCHIVE

_OTHER_FORMATS = {
    "content.xml": "an OpenDocument file (.ods)",
    "Index/Document.iwa": "an Apple Numbers file",
    "xl/workbook.bin": "a binary Excel workbook (.xlsb)",
    "word/document.xml": "a Word document",
}
# SyntaxError is the base of both XML parsers' errors. TypeError is openpyxl's for unknown XML.
_DAMAGE = (*BAD_ARCHIVE, SyntaxError, LookupError, TypeError, OverflowError)
_LINK_FORMULA = re.compile(r'=HYPERLINK\(\s*"([^"]+)"\s*[,)]', re.IGNORECASE)
_WEB = re.compile("https?://", re.IGNORECASE)


def read_workbook(
    file: BinaryIO, path: Path, *, links: bool
) -> Iterator[tuple[str, Iterator[tuple[int, list[str]]]]]:
    """Yield the name and the numbered rows of each visible sheet."""
    if not file.seekable():
        file = io.BytesIO(file.read())
    with _reporting_damage(path), ZipFile(file) as archive:
        _refuse_other_formats(archive, path)
        # openpyxl streams no inserted links, so a workbook that has some is loaded whole.
        relations = (name for name in archive.namelist() if name.endswith(".rels"))
        inserted = links and any(b"/hyperlink" in archive.read(name) for name in relations)
        with (
            _load(file, read_only=not inserted, data_only=True) as book,
            _load(file, read_only=True) if links else nullcontext() as formulas,
        ):
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    targets = _formula_links(formulas[sheet.title]) if formulas else {}
                    yield sheet.title, _rows(sheet, targets, path)


def _load(file: BinaryIO, **options: bool) -> closing[Any]:
    with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
        book: Any = load_workbook(file, keep_links=False, **options)
    for sheet in book.worksheets if book.read_only else ():
        sheet.reset_dimensions()  # Some writers declare a smaller sheet than they fill.
    return closing(book)


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise BadInput(
            f"{path} is damaged, has a password or was not saved to the end. "
            "Save it again as .xlsx or CSV."
        ) from error


def _refuse_other_formats(archive: ZipFile, path: Path) -> None:
    members = set(archive.namelist())
    for member, kind in _OTHER_FORMATS.items():
        if member in members:
            raise BadInput(f"{path} is {kind}. Save or export it as .xlsx or CSV.")
    if "[Content_Types].xml" not in members:
        raise BadInput(f"{path} is a ZIP archive. Unpack it and name the .xlsx or CSV file inside.")


def _rows(sheet: Any, targets: dict[str, str], path: Path) -> Iterator[tuple[int, list[str]]]:
    with _reporting_damage(path):
        for number, cells in enumerate(sheet.iter_rows(), start=1):
            yield number, [_text(cell, targets) for cell in cells]


def _text(cell: Any, targets: dict[str, str]) -> str:
    text = _as_text(cell.value)
    link = getattr(cell, "hyperlink", None)
    target = link.target if link else targets and targets.get(getattr(cell, "coordinate", ""))
    # An address in plain sight wins: editing a cell leaves its old link behind.
    return target if target and _WEB.match(target) and not _WEB.match(text) else text


def _as_text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case float() if value.is_integer():
            return str(int(value))
        case datetime() if value.time() == time.min:
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
        case _:
            return unescape(str(value)).replace("\r\n", "\n").strip()


def _formula_links(sheet: Any) -> dict[str, str]:
    formulas = (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f")
    matches = ((cell, _LINK_FORMULA.match(str(cell.value))) for cell in formulas)
    return {cell.coordinate: match[1] for cell, match in matches if match}
