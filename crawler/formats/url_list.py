"""The list of URLs to fetch, from an argument, the configuration or a file."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from crawler.errors import BadInput
from crawler.formats.spreadsheets import Row, guess_delimiter, read_sheets, split_lines
from crawler.formats.typed_urls import (
    complete,
    has_credentials,
    has_scheme,
    is_url,
    split_urls,
    tidy,
)
from crawler.wording import counted

_LINES_NAMED = 5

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
class ListedUrl:
    supplied: str
    url: str  # with a scheme, though not always one that can be fetched


@dataclass
class UrlList:
    urls: list[ListedUrl] = field(default_factory=list)  # in order, repeats kept
    skipped: list[tuple[int, str]] = field(default_factory=list)  # lines that held no URL
    blank_lines: int = 0
    heading_rows: int = 0
    comments: int = 0
    source: str = "the list"
    unit: str = "line"  # what the numbers in `skipped` count
    unread_sheets: list[str] = field(default_factory=list)  # others that hold URLs too

    @property
    def notice(self) -> str | None:
        """Return a sentence on what was left out, or None if nothing was."""
        counts = {
            f"{counted(len(self.skipped), self.unit)} with no URL ({self._places()})": self.skipped,
            counted(self.heading_rows, "header or title row"): self.heading_rows,
            counted(self.comments, "comment"): self.comments,
            counted(self.blank_lines, "blank line"): self.blank_lines,
        }
        left_out = [phrase for phrase, count in counts.items() if count]
        left_out += [f"the URLs in sheet {name!r}" for name in self.unread_sheets]
        if not left_out:
            return None
        read = counted(len(self.urls), "URL")
        return f"Read {read} from {self.source}; skipped {', '.join(left_out)}."

    def _places(self) -> str:
        numbers = [str(number) for number, _ in self.skipped[:_LINES_NAMED]]
        more = ", …" if len(self.skipped) > _LINES_NAMED else ""
        units = f"{self.unit}s" if len(numbers) > 1 else self.unit
        return f"{units} {', '.join(numbers)}{more}"


def parse_urls(value: str | Sequence[str], domain: str | None = None) -> UrlList:
    """Read `A,B` as typed on a command line, or a list whose items are one URL each."""
    if isinstance(value, str):
        lines = (line.strip(" \t,;") for line in _unbracketed(value).splitlines())
        value = [entry for line in lines for entry in split_urls(line, schemeless=True)]
    found = UrlList(source="the `urls` list", unit="item")
    entries = [(number, text) for number, text in enumerate(value, start=1) if text.strip()]
    _collect(found, entries, domain)
    if not found.urls:
        raise _no_urls(found)
    return found


def read_url_file(path: Path, domain: str | None = None) -> UrlList:
    """Read a text, CSV or xlsx file. Of a workbook's sheets, the longest list is taken."""
    delimiter_rule = partial(url_list_delimiter, named_csv=path.suffix.lower() == ".csv")
    lists = {}
    for sheet in read_sheets(path, delimiter_rule, links=True):
        source = f"{path}, sheet {sheet.name!r}" if sheet.name else str(path)
        found = UrlList(source=source, unit="row" if sheet.name else "line")
        entries = _column_entries(found, list(sheet.rows))
        _collect(found, entries, domain)
        lists[sheet.name or ""] = found
    best = max(lists.values(), key=lambda found: len(found.urls), default=UrlList(source=str(path)))
    if not best.urls:
        raise _no_urls(best)
    best.unread_sheets = [name for name, other in lists.items() if other.urls and other is not best]
    return best


def _column_entries(found: UrlList, rows: list[Row]) -> list[tuple[int, str]]:
    """Return the numbered cells of the URL column, and count what lies around it in `found`."""
    while rows and not any(rows[-1][1]):
        rows.pop()
    filled = [(line, cells) for line, cells in rows if any(cells)]
    data = [(line, cells) for line, cells in filled if not is_comment(cells)]
    found.blank_lines, found.comments = len(rows) - len(filled), len(filled) - len(data)
    column = find_url_column([cells for _, cells in data])
    index, found.heading_rows = (column.index, column.heading_rows) if column else (0, 0)
    if column and any(any(cells[:index] + cells[index + 1 :]) for _, cells in data):
        found.source += f", column {column.header or index + 1!r}"

    entries = []
    for line, cells in data[found.heading_rows :]:
        cell = cells[index] if index < len(cells) else ""
        if is_url(tidy(cell)):
            entries += [(line, url) for url in split_urls(tidy(cell), schemeless=False)]
        elif cell:
            entries.append((line, cell))
        else:
            found.skipped.append((line, " ".join(filter(_is_quotable, cells))))
    return entries


def _collect(found: UrlList, entries: Iterable[tuple[int, str]], domain: str | None) -> None:
    for number, text in entries:
        supplied = tidy(text)
        if has_credentials(supplied):
            raise BadInput(
                f"The URL in {found.source}, {found.unit} {number}, holds a user name or password. "
                "Remove the part before the @: secrets come only from the environment."
            )
        if url := complete(supplied, domain, "https"):
            found.urls.append(ListedUrl(supplied, url))
        else:
            found.skipped.append((number, text.strip()))
    found.skipped.sort()


def _is_quotable(cell: str) -> bool:
    return bool(cell) and not has_credentials(cell)


def _unbracketed(value: str) -> str:
    """Strip the brackets of a script's `["A", "B"]`. Those of an IPv6 host hold no quote."""
    value = value.strip()
    return value[1:-1] if value.startswith(('["', "['")) and value.endswith("]") else value


def _no_urls(found: UrlList) -> BadInput:
    has_paths = any(is_url(text) for _, text in found.skipped)
    cause = "only paths, and no domain to join them to" if has_paths else "no URL"
    return BadInput(
        f"Found {cause} in {found.source}. List full addresses such as https://shop.example/page."
    )


@dataclass(frozen=True)
class UrlColumn:
    index: int
    header: str | None
    heading_rows: int  # the header, and the titles above it


def find_url_column(rows: Sequence[list[str]]) -> UrlColumn | None:
    """Return the column that best lists pages, judged by its header and then by its cells."""
    candidates = []
    for index in range(max(map(len, rows), default=0)):
        cells = [tidy(row[index]) if index < len(row) else "" for row in rows]
        urls = [cell for cell in cells if is_url(cell)]
        if urls:
            column = _with_header(index, cells, rows)
            candidates.append((_merit(column, urls, len(cells) - column.heading_rows), column))
    return max(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def url_list_delimiter(lines: Sequence[str], *, named_csv: bool) -> str | None:
    """Return a delimiter only on evidence of columns, since URLs may hold commas and semicolons."""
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
    """Return the header's delimiter, which shows columns even if most rows have only one cell."""
    header = re.match(r"([\w ]+)([,;|\t])\S", next(filter(str.strip, lines), ""))
    return header[2] if header and _URL_HEADER.fullmatch(_words(header[1])) else None


def _looks_like_columns(
    listed: list[list[str]], lines: Sequence[str], delimiter: str, named_csv: bool
) -> bool:
    """Return True if the rows that hold URLs hold something that cannot be a part of them."""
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
    """Return True for a comment. `#` alone heads row numbers, and `#12` or `#N/A` is a value."""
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
    """Return `image url` for `imageUrl` or `Image_URL`."""
    return " ".join(re.findall(r"[^\W\d_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", header))).lower()
