"""The cells of an xlsx workbook as text, streamed sheet by sheet."""

import io
import posixpath
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime, time
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile

from lxml import etree
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from crawler.errors import BadInput

_OTHER_FORMATS = {
    "content.xml": "an OpenDocument file (.ods)",
    "Index/Document.iwa": "an Apple Numbers file",
    "xl/workbook.bin": "a binary Excel workbook (.xlsb)",
    "word/document.xml": "a Word document",
}
# SyntaxError is the base of both XML parsers' errors.
_DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, SyntaxError, LookupError, ValueError)
_LINK_FORMULA = re.compile(r'HYPERLINK\(\s*"([^"]+)"\s*[,)]', re.IGNORECASE)
_RELATION_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_WEB = ("http://", "https://")


def read_workbook(
    file: BinaryIO, path: Path, *, links: bool
) -> Iterator[tuple[str, Iterator[tuple[int, list[str]]]]]:
    """The name and the numbered rows of each visible sheet."""
    if not file.seekable():
        file = io.BytesIO(file.read())
    with _blaming(path), ZipFile(file) as archive:
        _refuse_other_formats(archive, path)
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            sheet: Any
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    # openpyxl does not stream hyperlinks, so we read them from the sheet's part.
                    targets = _link_targets(archive, sheet._worksheet_path) if links else {}
                    yield sheet.title, _rows(sheet, targets, path)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise BadInput(
            f"{path} is damaged or was not saved to the end. Save it again as .xlsx or CSV."
        ) from error


def _refuse_other_formats(archive: ZipFile, path: Path) -> None:
    members = set(archive.namelist())
    for member, kind in _OTHER_FORMATS.items():
        if member in members:
            raise BadInput(f"{path} is {kind}. Save or export it as .xlsx or CSV.")
    if "[Content_Types].xml" not in members:
        raise BadInput(f"{path} is a ZIP archive. Unpack it and name the .xlsx or CSV file inside.")


def _rows(sheet: Any, targets: dict[str, str], path: Path) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # Some writers declare a smaller sheet than they fill.
    with _blaming(path):
        for number, cells in enumerate(sheet.iter_rows(), start=1):
            yield number, [_text(cell, targets) for cell in cells]


def _text(cell: Any, targets: dict[str, str]) -> str:
    text = _as_text(cell.value)
    # An address in plain sight wins: editing a cell leaves its old link behind.
    if targets and not text.lower().startswith(_WEB):
        return targets.get(getattr(cell, "coordinate", ""), text)
    return text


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


def _link_targets(archive: ZipFile, part: str) -> dict[str, str]:
    """Web addresses by cell, from inserted links and from HYPERLINK formulas."""
    relations = _relations(archive, part)
    targets = {}
    with archive.open(part) as xml:
        tags = ("{*}row", "{*}f", "{*}hyperlink")
        for _, element in etree.iterparse(xml, tag=tags, resolve_entities=False):
            if element.tag.endswith("}hyperlink"):
                cell = element.get("ref", "").partition(":")[0]
                targets[cell] = relations.get(element.get(_RELATION_ID), "")
            elif formula := _LINK_FORMULA.match(element.text or ""):
                targets[element.getparent().get("r", "")] = formula[1]
            element.clear()
    return {cell: url for cell, url in targets.items() if cell and url.lower().startswith(_WEB)}


def _relations(archive: ZipFile, part: str) -> dict[str, str]:
    folder, name = posixpath.split(part)
    member = f"{folder}/_rels/{name}.rels"
    if member not in archive.namelist():
        return {}
    root = etree.fromstring(archive.read(member), etree.XMLParser(resolve_entities=False))
    return {relation.get("Id", ""): relation.get("Target", "") for relation in root}
