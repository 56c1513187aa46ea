"""Choosing the export to audit, and seeing that it is fit to be."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from itertools import chain
from pathlib import Path

from crawler.clock import timestamp
from crawler.errors import BadInput
from crawler.formats.folder import Folder
from crawler.formats.screaming_frog.columns import Row, read_entry
from crawler.formats.screaming_frog.export_rows import MENU_PATH, TABLE_NAME, read_rows

NEWEST = "newest"

_TABLES = (TABLE_NAME, "contains_structured_data_detailed_report")
_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ndjson", ".jsonl")
_DAY = re.compile(r"(\d{4})[-._]?(\d\d)[-._]?(\d\d)")


@dataclass(frozen=True)
class Export:
    files: tuple[Path, ...]
    day: str | None = None  # from the name of its folder or envelope
    kind: str = "sf_csv"
    reader: Callable[[Path], Iterator[Row]] = read_rows

    def __str__(self) -> str:
        return " and ".join(map(str, self.files))

    def rows(self) -> Iterator[Row]:
        return chain.from_iterable(map(self.reader, self.files))

    @property
    def made_at(self) -> str:
        """When its files were written, but no later than its day: copying renews a file's time."""
        written = max(file.stat().st_mtime for file in self.files)
        moment = timestamp(datetime.fromtimestamp(written, UTC))
        return min(moment, f"{self.day}T23:59:59.999999Z") if self.day else moment

    def check(self) -> None:
        """Reads it all, so that a fault in the last line is found before anything is written."""
        has_urls = False
        for row in self.rows():
            has_urls = has_urls or bool(read_entry(row).url)
        if not has_urls:
            raise BadInput(f"{self} has no row with an http or https address. {MENU_PATH}")

    def why_empty(self) -> str | None:
        """What to tell a person if no row says anything of structured data."""
        if any(entry.url and entry.has_data for entry in map(read_entry, self.rows())):
            return None
        return (
            f"{self} has zero types on every row, which usually means that structured data "
            f"extraction was switched off. {MENU_PATH} Or add --fetch to crawl its URLs."
        )


def find_export(folder: Folder, wanted: str) -> Export:
    """A folder under `sf-exports/`, or an envelope that another tool left in the inbox."""
    left = re.compile(rf"\d{{4}}-\d\d-\d\d-{re.escape(folder.slug)}\.json")
    places = {p.name[:10]: p for p in folder.inbox.glob("sf/*.json") if left.fullmatch(p.name)}
    places |= {p.name: p for p in folder.sf_exports.glob("[!._]*") if p.is_dir()}
    names = sorted(places, key=lambda name: (_day(name) or "", name))
    name = names[-1] if names and wanted == NEWEST else wanted
    if name not in places:
        missing = f"There is no Screaming Frog export in {folder.sf_exports}."
        if names:
            missing = f"There is no Screaming Frog export {wanted!r}, only {', '.join(names)}."
        example = folder.sf_exports / "YYYY-MM-DD" / "raw" / f"{TABLE_NAME}.csv"
        raise BadInput(f"{missing} {MENU_PATH} Save it as {example}.")
    place = places[name]
    return Export(_tables_in(place) if place.is_dir() else (place,), _day(name))


def _tables_in(place: Path) -> tuple[Path, ...]:
    """Of several copies of a table, such as a CSV and its xlsx, the one saved last."""
    files = [
        file
        for file in sorted(place.rglob("[!.~]*"))
        if file.suffix.lower() in _SUFFIXES and file.is_file()
    ]
    found = tuple(
        max(copies, key=lambda file: file.stat().st_mtime)
        for table in _TABLES
        if (copies := [file for file in files if table in re.sub(r"\W", "_", file.stem.lower())])
    )
    if not found and len(files) != 1:
        raise BadInput(
            f"{place} holds neither {_TABLES[0]}.csv nor {_TABLES[1]}.csv. {MENU_PATH} "
            f"Save it in {place / 'raw'}."
        )
    return found or tuple(files)


def _day(name: str) -> str | None:
    parts = _DAY.search(name)
    try:
        return date(*map(int, parts.groups())).isoformat() if parts else None
    except ValueError:
        return None
