"""Finding the pages in a table: whether it has columns at all, which one, and from which row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from crawler.formats.spreadsheets import guess_delimiter, split_lines
from crawler.formats.url_lists.typed_urls import has_scheme, is_url, tidy

_URL_HEADER = re.compile(
    r"\b(ur[li]s?|address(es)?|adressen?|links?|permalink|href|loc|pages?|seiten?|websites?)\b"
)
# Columns that hold URLs, but not the ones to fetch.
_OTHER_HEADER = re.compile(
    r"\b(e ?mail|images?|img|photos?|pictures?|thumbnails?|logo|bild|video|sku|canonical"
    r"|redirect|referr?er|referring|parent)\b"
)
_ASSET = re.compile(r"\.(avif|gif|jpe?g|png|svg|webp|mp4|css|js)(\?|$)", re.IGNORECASE)


@dataclass(frozen=True)
class UrlColumn:
    index: int
    header: str | None
    heading_rows: int  # the header, and the titles above it


def find_url_column(rows: Sequence[list[str]]) -> UrlColumn | None:
    """The column that best lists pages, judged by its header and then by its cells."""
    candidates = []
    for index in range(max(map(len, rows), default=0)):
        cells = [tidy(row[index]) if index < len(row) else "" for row in rows]
        urls = [cell for cell in cells if is_url(cell)]
        if urls:
            column = _with_header(index, cells, rows)
            candidates.append((_merit(column, urls, len(cells) - column.heading_rows), column))
    return max(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def url_list_delimiter(lines: Sequence[str], *, named_csv: bool) -> str | None:
    """A delimiter only on evidence of columns, because URLs may hold commas and semicolons."""
    lines = [line for line in lines if not is_comment([line.strip()])]
    delimiter = guess_delimiter(lines) or _header_delimiter(lines)
    if delimiter is None or delimiter == "\t":
        return delimiter
    rows = [cells for cells in split_lines(lines, delimiter) if any(cells)]
    column = find_url_column(rows)
    if column is None:
        return delimiter
    listed = [row for row in rows if any(is_url(tidy(cell)) for cell in row)]
    if column.header is not None:
        # The comma of a title such as `Pages, May` has a space after it, and those in URLs do not.
        spaced = [line for line in lines if f"{delimiter} " in line]
        is_title = len(spaced) == 1 and column.header in spaced[0] and not named_csv
        if len(rows[column.heading_rows - 1]) == 1:
            return None
        if not is_title:
            return delimiter
    return delimiter if _looks_like_columns(listed, lines, delimiter, named_csv) else None


def _header_delimiter(lines: Sequence[str]) -> str | None:
    """A header shows the columns even when most rows stop after their first cell."""
    header = re.match(r"([\w ]+)([,;|\t])\S", next(filter(str.strip, lines), ""))
    return header[2] if header and _URL_HEADER.fullmatch(_words(header[1])) else None


def _looks_like_columns(
    listed: list[list[str]], lines: Sequence[str], delimiter: str, named_csv: bool
) -> bool:
    """Whether the rows that hold URLs hold something that cannot be a part of them."""
    if named_csv and len(listed) > 1 and len({len(row) for row in listed}) == 1:
        return True
    if all(has_scheme(tidy(cell)) for row in listed for cell in row):
        return False  # several URLs to a line
    beside_label = any(not is_url(tidy(row[0])) for row in listed)
    beside_prose = any(" " in cell for row in listed for cell in row[1:])
    padded = all(len(row) > 1 and not row[-1] for row in listed)
    set_apart = re.compile(rf'/\S*("{re.escape(delimiter)}|{re.escape(delimiter)}[ "])')
    return beside_label or beside_prose or padded or any(map(set_apart.search, lines))


def is_comment(cells: list[str]) -> bool:
    """`#` alone heads a column of row numbers, and `#12` or `#N/A` is a value."""
    if len(cells) == 1:
        return cells[0].startswith("#") and not re.match(r"#[^,;\t|\s]*[,;\t|]", cells[0])
    return cells[0].startswith(("# ", "#http")) or (cells[0].startswith("#") and not any(cells[1:]))


def _with_header(index: int, cells: list[str], rows: Sequence[list[str]]) -> UrlColumn:
    first_url = next(place for place, cell in enumerate(cells) if is_url(cell))
    # A title may itself be the site's address, so a plain `URL` just below it is still the header.
    if "/" not in cells[first_url].partition("//")[2].rstrip("/"):
        for place, cell in enumerate(cells[first_url : first_url + 3], start=first_url):
            if _words(cell) in ("url", "urls", "address") and not any(cells[:first_url]):
                return UrlColumn(index, cell, place + 1)
    above = [place for place in range(first_url) if cells[place]]
    named = [place for place in above if _URL_HEADER.search(_words(cells[place]))]
    wide = [place for place in above if sum(map(bool, rows[place])) > 1]
    if not named and not wide:
        return UrlColumn(index, None, 0)
    # Titles are narrower than the header, and of two that name a URL the header is the terser.
    place = max(
        named + wide,
        key=lambda place: (
            sum(map(bool, rows[place])),
            place in named,
            -len(cells[place]) if place in named else -place,
        ),
    )
    return UrlColumn(index, cells[place], place + 1)


def _merit(column: UrlColumn, urls: list[str], rows: int) -> tuple[bool, ...]:
    header = _words(column.header or "")
    pages = [url for url in urls if not _ASSET.search(url) and not url.startswith("mailto:")]
    return (
        len(pages) > len(urls) / 2 and not _OTHER_HEADER.search(header),
        bool(_URL_HEADER.search(header)),
        len(urls) > rows / 2,
        len(set(urls)) > len(urls) / 2,
        any("/" in url for url in urls),
        bool(_URL_HEADER.fullmatch(header)),
    )


def _words(header: str) -> str:
    """`imageUrl`, `Image_URL` and `image url` alike."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", header))).lower()
