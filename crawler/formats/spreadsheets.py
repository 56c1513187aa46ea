"""Streaming the rows of a text, CSV, TSV or xlsx file, told apart by content and not by name."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import BufferedReader, BytesIO
from itertools import chain, islice
from pathlib import Path
from zipfile import ZipFile

from crawler.errors import BadInput
from crawler.formats.text_files import BAD_ARCHIVE, OLE, ZIP, decode_lines, open_input
from crawler.limits import MIB

Row = tuple[int, list[str]]
DelimiterRule = Callable[[Sequence[str]], str | None]

_DELIMITERS = "\t;|,"  # The less often one occurs inside a value, the earlier it wins a tie.
_ONE_COLUMN = "\x1f"  # A control character, which no text file holds.
_SAMPLE_LINES = 200
# The sample may end inside a cell.
_QUOTED_CELL = re.compile(r'(?<![^\n,;\t|]) *"(?>[^"]+|"")*+(?:"|\Z)')
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t ]*$', re.IGNORECASE)
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table|urlset|sitemapindex)\b", re.IGNORECASE)

# The default is 128 KiB, which one page's markup in a cell can exceed.
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Sheet:
    name: str | None  # None in a text file
    rows: Iterator[Row]  # blank ones included


def guess_delimiter(lines: Sequence[str]) -> str | None:
    """Return the delimiter that gives the most rows of one width, or None for a single column."""
    rows = _QUOTED_CELL.sub("cell", "".join(lines)).split("\n")
    rows = [row for row in rows if row.strip(f"{_DELIMITERS} ") and not row.startswith("# ")]
    best = max(_DELIMITERS, key=lambda delimiter: _regularity(rows, delimiter))
    return best if any(_regularity(rows, best)) else None


def read_sheets(
    path: Path, choose_delimiter: DelimiterRule = guess_delimiter, *, links: bool = False
) -> Iterator[Sheet]:
    """Yield every visible sheet, or a text file as one. With `links`, a link gives its target."""
    with open_input(path) as file:
        yield from _sheets(file, path, choose_delimiter, links)


def read_tables(path: Path, most_bytes: int) -> Iterator[Sheet]:
    """Yield the sheets of a file that is small even when unpacked, or of a ZIP's CSV files."""
    with open_input(path) as file:
        content = file.read(most_bytes + 1)
    too_large = BadInput(f"{path} holds more than {most_bytes // MIB} MiB, so it was not read.")
    if len(content) > most_bytes:
        raise too_large
    files = {path: content}
    if content.startswith(ZIP):
        try:
            with ZipFile(BytesIO(content)) as archive:
                if sum(member.file_size for member in archive.infolist()) > most_bytes:
                    raise too_large
                # macOS adds a hidden twin of each file.
                names = [
                    n for n in archive.namelist() if n.lower().endswith(".csv") and "/._" not in n
                ]
                files = {path / n: archive.open(n).read(most_bytes) for n in names} or files
        except BAD_ARCHIVE:
            raise BadInput(f"{path} is damaged or has a password. Download it again.") from None
    for name, table in files.items():
        yield from _sheets(BufferedReader(BytesIO(table)), name, guess_delimiter, links=False)


def _sheets(
    file: BufferedReader, path: Path, choose_delimiter: DelimiterRule, links: bool
) -> Iterator[Sheet]:
    head = file.peek()
    if head.startswith(OLE):
        raise BadInput(
            f"{path} is an old Excel file (.xls) or has a password. "
            "Save it as .xlsx without a password, or as CSV."
        )
    if head.startswith(ZIP):
        from crawler.formats.xlsx_rows import read_workbook

        for name, rows in read_workbook(file, path, links=links):
            yield Sheet(name, rows)
    else:
        lines = decode_lines(file, path)
        yield Sheet(None, _text_rows(lines, path, choose_delimiter))


def split_lines(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Yield the trimmed cells of each row, by the quoting rules of RFC 4180."""
    for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        yield [cell.strip() for cell in cells]


def _text_rows(lines: Iterator[str], path: Path, choose_delimiter: DelimiterRule) -> Iterator[Row]:
    sample = list(islice(lines, _SAMPLE_LINES))
    if sample and _MARKUP.match(sample[0]):
        raise BadInput(f"{path} is XML or HTML, not a list or a table. Save it as CSV or .xlsx.")
    lines_read, ran_out = 0, False
    if sample and (hint := _EXCEL_HINT.match(sample[0])):
        delimiter, sample, lines_read = hint[1], sample[1:], 1
    else:
        delimiter = choose_delimiter(sample) or _ONE_COLUMN

    def counted() -> Iterator[str]:
        nonlocal lines_read, ran_out
        for line in chain(sample, lines):
            lines_read += 1
            yield line
        ran_out = True

    start = lines_read + 1
    for cells in split_lines(counted(), delimiter):
        # The parser reads past a row's last line only while a quote is open.
        if ran_out:
            raise BadInput(
                f'{path}, line {start}: a quote (") is never closed, so the rest of the file '
                "would be one cell. Close or remove it."
            )
        yield start, cells
        start = lines_read + 1


def _regularity(rows: Sequence[str], delimiter: str) -> tuple[int, int]:
    """Return how many rows have the commonest width above one, and that width, or else zeros."""
    widths = [row.count(delimiter) + 1 for row in rows]
    tally = Counter(width for width in widths if width > 1)
    if not tally:
        return 0, 0
    count, width = max((count, width) for width, count in tally.items())
    below_titles = widths[next(place for place, each in enumerate(widths) if each > 1) :]
    # A list in which a few entries happen to hold a comma is still a list.
    is_table = tally.total() >= min(2, len(widths)) and tally.total() > len(below_titles) / 2
    return (count, width) if is_table else (0, 0)
