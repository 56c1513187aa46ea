"""The list of URLs to fetch, from an argument, the configuration or a file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from crawler.errors import BadInput
from crawler.formats.spreadsheets import Row, read_sheets
from crawler.formats.url_lists.typed_urls import complete, has_credentials, is_url, split_urls, tidy
from crawler.formats.url_lists.url_column import find_url_column, is_comment, url_list_delimiter

_LINES_NAMED = 5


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
        """What was left out, as a sentence for the user; None if nothing was."""
        counts = {
            f"{_count(len(self.skipped), self.unit)} with no URL ({self._places()})": self.skipped,
            _count(self.heading_rows, "header or title row"): self.heading_rows,
            _count(self.comments, "comment"): self.comments,
            _count(self.blank_lines, "blank line"): self.blank_lines,
        }
        left_out = [phrase for phrase, count in counts.items() if count]
        left_out += [f"the URLs in sheet {name!r}" for name in self.unread_sheets]
        if not left_out:
            return None
        read = _count(len(self.urls), "URL")
        return f"Read {read} from {self.source}; skipped {', '.join(left_out)}."

    def _places(self) -> str:
        numbers = [str(number) for number, _ in self.skipped[:_LINES_NAMED]]
        more = ", …" if len(self.skipped) > _LINES_NAMED else ""
        return f"{self.unit}{'s' * (len(numbers) > 1)} {', '.join(numbers)}{more}"


def parse_urls(
    value: str | Sequence[str], domain: str | None = None, *, default_scheme: str = "https"
) -> UrlList:
    """Read `A,B` as typed on a command line, or a list whose items are one URL each."""
    if isinstance(value, str):
        lines = (line.strip(" \t,;") for line in _unbracketed(value).splitlines())
        value = [entry for line in lines for entry in split_urls(line, schemeless=True)]
    found = UrlList(source="the `urls` list", unit="item")
    entries = [(number, text) for number, text in enumerate(value, start=1) if text.strip()]
    _collect(found, entries, domain, default_scheme)
    if not found.urls:
        raise _no_urls(found)
    return found


def read_url_file(
    path: Path, domain: str | None = None, *, default_scheme: str = "https"
) -> UrlList:
    """Read a text, CSV or xlsx file. Of a workbook's sheets, the longest list is taken."""
    delimiter_rule = partial(url_list_delimiter, named_csv=path.suffix.lower() == ".csv")
    lists = {}
    for sheet in read_sheets(path, delimiter_rule, links=True):
        source = f"{path}, sheet {sheet.name!r}" if sheet.name else str(path)
        found = UrlList(source=source, unit="row" if sheet.name else "line")
        entries = _column_entries(found, list(sheet.rows))
        _collect(found, entries, domain, default_scheme)
        lists[sheet.name or ""] = found
    best = max(lists.values(), key=lambda found: len(found.urls), default=UrlList(source=str(path)))
    if not best.urls:
        raise _no_urls(best)
    best.unread_sheets = [name for name, other in lists.items() if other.urls and other is not best]
    return best


def _column_entries(found: UrlList, rows: list[Row]) -> list[tuple[int, str]]:
    """The numbered cells of the URL column. What lies around it is counted in `found`."""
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


def _collect(
    found: UrlList, entries: Iterable[tuple[int, str]], domain: str | None, default_scheme: str
) -> None:
    for number, text in entries:
        supplied = tidy(text)
        if has_credentials(supplied):
            raise BadInput(
                f"The URL in {found.source}, {found.unit} {number}, holds a user name or password. "
                "Remove the part before the @: secrets come only from the environment."
            )
        if url := complete(supplied, domain, default_scheme):
            found.urls.append(ListedUrl(supplied, url))
        else:
            found.skipped.append((number, text.strip()))
    found.skipped.sort()


def _is_quotable(cell: str) -> bool:
    return bool(cell) and not has_credentials(cell)


def _unbracketed(value: str) -> str:
    """Scripts pass lists as `["A", "B"]`. The brackets of an IPv6 host have no quote inside."""
    value = value.strip()
    return value[1:-1] if value.startswith(('["', "['")) and value.endswith("]") else value


def _no_urls(found: UrlList) -> BadInput:
    has_paths = any(is_url(text) for _, text in found.skipped)
    cause = "only paths, and no domain to join them to" if has_paths else "no URL"
    return BadInput(
        f"Found {cause} in {found.source}. List full addresses such as https://shop.example/page."
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
