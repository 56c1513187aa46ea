"""Search Console's Performance export: the ZIP, the workbook, or its pages table alone.

Names and headers are translated, so each table is known by what its cells hold.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from itertools import dropwhile
from pathlib import Path

from more_itertools import last, unique_everseen

from crawler import limits
from crawler.checks.traffic import Figures, Period, Traffic
from crawler.errors import BadInput
from crawler.formats.spreadsheets import Row, Sheet, read_tables

MOST_PAGES = 1000  # Google's limit
_HOW = "In Search Console, open Performance, choose Export, and name that ZIP or .xlsx file."
_URL = re.compile("https?://", re.IGNORECASE)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# A spreadsheet may group the digits, or add decimals of zero.
_COUNT = re.compile(r"(\d{1,12}|[1-9]\d{0,2}(?:[.,'’\s]\d{2,3}){0,2}[.,'’\s]\d{3})(?:[.,]00?)?")
_RATE = re.compile(r".*[%％٪].*|0?[.,]\d+|0|[\d.,]+[eE]-\d+")
_DECIMAL = re.compile(r"\d+[.,]\d\d?")  # a position, or a CTR that has lost its sign
_POSITION = re.compile(r"[1-9]\d*(?:[.,]\d+)?")
_BLANK = re.compile("")
_CLICKS = re.compile("[ck]li[cq]|クリック|点击", re.IGNORECASE)
_IMPRESSIONS = re.compile("impres|表示回数|展示", re.IGNORECASE)


def read_export(path: Path) -> Traffic:
    """Return its pages, with the period of its chart. Of a comparison, return the first period."""
    pages: list[Row] = []
    header: list[str] = []
    period = None
    for sheet in read_tables(path, limits.EXPORT_BYTES):
        rows = _filled_rows(sheet)
        with_url = [(line, cells) for line, cells in rows if _URL.match(cells[0])]
        # People search for URLs too, so the table of queries may have a few.
        with_figures = sum(bool(_COUNT.fullmatch(cells[1])) for _, cells in rows)
        if len(with_url) > len(pages) and len(with_url) * 2 > with_figures:
            pages = with_url
            header = last((cells for line, cells in rows if line < pages[0][0]), [])
        period = period or _period(cells[0] for _, cells in rows)
    if not pages:
        raise BadInput(f"{path} has no table of pages, with URLs in its first column. {_HOW}")
    column = _impressions_column(header, pages, path)
    clicks, impressions = Counter[str](), Counter[str]()
    # A row that was pasted twice counts once. Two URLs may differ only in a line break.
    for line, cells in unique_everseen(pages, lambda row: tuple(row[1])):
        clicks[cells[0]] += _count(cells[1], line, path)
        impressions[cells[0]] += _count(cells[column], line, path)
    if clicks.total() > impressions.total():
        raise BadInput(f"{path} has more clicks than impressions. Were its columns moved? {_HOW}")
    figures = {url: Figures(clicks[url], impressions[url]) for url in clicks}
    return Traffic(figures, period if column == 2 else None)


def _filled_rows(sheet: Sheet) -> list[Row]:
    """Return each row from its first filled cell on, padded to the width of a comparison."""
    rows = ((line, [*dropwhile(lambda cell: not cell, cells)]) for line, cells in sheet.rows)
    return [(line, cells + [""] * (9 - len(cells))) for line, cells in rows if cells]


def _impressions_column(header: Sequence[str], pages: Sequence[Row], path: Path) -> int:
    """Find it by its heading, or else by the columns after it. Raise BadInput if neither tells.

    An export has only the measures that were switched on, and a comparison has each twice.
    """

    def holds(*kinds: re.Pattern[str]) -> bool:
        return all(
            sum(bool(kind.fullmatch(cells[column])) for _, cells in pages) * 2 >= len(pages)
            for column, kind in enumerate(kinds, 1)
        )

    named = [column for column, name in enumerate(header[:9]) if _IMPRESSIONS.search(name)]
    if named and named[0] > 1 and _CLICKS.search(header[1]):
        return named[0]
    if holds(*[_COUNT] * 4, _RATE, _RATE):
        return 3
    ends = (_RATE, _POSITION), (_RATE, _BLANK), (_DECIMAL, _BLANK)
    if not named and any(holds(_COUNT, _COUNT, *end) for end in ends):
        return 2
    raise BadInput(
        f"{path} lists URLs, but its next columns are not clicks, impressions and CTR. {_HOW} "
        "Switch on all four measures above the chart first."
    )


def _count(cell: str, line: int, path: Path) -> int:
    if not (found := _COUNT.fullmatch(cell)):
        raise BadInput(
            f"{path}, line {line}: {cell[:40]!r} is no number of clicks or impressions. {_HOW}"
        )
    return int(re.sub(r"\D", "", found[1]))


def _period(keys: Iterable[str]) -> Period | None:
    """Return the days that a chart's rows cover. The first days of weeks would not give its end."""
    with suppress(ValueError):
        days = {date.fromisoformat(d) for key in keys if _DAY.match(key) for d in _DAY.findall(key)}
        if any(day + timedelta(1) in days for day in days if day < date.max):
            return Period(min(days), max(days))
    return None
