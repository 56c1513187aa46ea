"""Streaming a Merchant Center feed in RSS, Atom, delimited text or xlsx, told apart by content."""

import bz2
import codecs
import gzip
import io
import re
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, BinaryIO
from xml.parsers import expat
from zipfile import ZipFile

from more_itertools import peekable
from w3lib.encoding import html_body_declared_encoding, read_bom

from crawler import limits
from crawler.checks.product_feed.items import ATTRIBUTES, FeedItem
from crawler.errors import BadInput
from crawler.formats.spreadsheets import Row, split_lines
from crawler.formats.text_files import BAD_ARCHIVE, OLE, ZIP, decode_lines

_LAYERS = 2  # a server may compress a .gz file again
_XML = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*<")
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))
_LONGEST_VALUE = 2 * limits.URL_CHARACTERS

Entry = tuple[str, str, dict[str, str]]  # its place, any damage, and its values

_DELIMITERS = "\t,;|~"
_ABOVE_HEADER = 50  # lines
_LINES_OF_A_ROW = 500
_NO_HEADER = (
    "{} is no product feed: it is not RSS or Atom, and no header names the columns id and link. "
    "Export it as Merchant Center takes it."
)

_CHUNK = 64 * 1024
_VERBATIM = r"<!\[CDATA\[.*?(?:]]>|\Z)|<!--.*?(?:-->|\Z)"
_EDGE = re.compile(rf"{_VERBATIM}|<(/?)(?:item|entry)(?:\s[^<>]*)?(?<!/)>", re.S)
# All that is no reference of XML's own: links are pasted in unescaped.
_AMPERSAND = re.compile(rf"({_VERBATIM})|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)", re.S)
_ROOT = re.compile(r"<(rss|feed|rdf:RDF)[\s>]")
_NAMES = frozenset(ATTRIBUTES)
_GOOGLE_PREFIX = re.compile(r"""xmlns:([\w.-]+)\s*=\s*["']https?://base\.google\.com/ns/1\.0""")


def read_feed(file: IO[bytes], name: Path) -> Iterator[FeedItem]:
    """Yield the items, of which a bad one has `damage`. Raise BadInput if the file is no feed."""
    number = 0
    try:
        for number, (place, damage, values) in enumerate(_entries(file, name), start=1):
            if number > limits.FEED_ITEMS:
                raise BadInput(f"{name} has more than {limits.FEED_ITEMS:,} items. Split it.")
            tidy = {key: value.strip()[:_LONGEST_VALUE] for key, value in values.items()}
            yield FeedItem(number, place, damage, **tidy)
    except BAD_ARCHIVE as error:
        raise BadInput(f"{name} cannot be unpacked ({error}). Export it again.") from None
    if not number:
        raise BadInput(f"{name} has no items. Export it again.")


def _entries(file: Any, name: Path) -> Iterator[Entry]:
    with ExitStack() as opened:
        for _ in range(_LAYERS):
            head = _head(file)
            if head.startswith(b"\x1f\x8b"):
                file = opened.enter_context(gzip.open(file))
            elif head.startswith(b"BZh"):
                file = opened.enter_context(bz2.open(file))
            elif head.startswith(ZIP):
                archive = opened.enter_context(ZipFile(file))
                if {"[Content_Types].xml", "mimetype"}.intersection(archive.namelist()):
                    yield from _sheet_entries(file, name)
                    return
                file = opened.enter_context(archive.open(_only_file(archive, name)))
        head = _head(file)
        if not head:
            return
        if head.startswith(OLE):
            raise BadInput(f"{name} is an old Excel file (.xls). Save it as .xlsx or as CSV.")
        is_xml = _XML.match(head) is not None
        wide = read_bom(head)[0] in ("utf-16-le", "utf-16-be")
        bounded = _Bounded(file, name, by_lines=not is_xml, wide=wide)
        yield from (_xml_entries if is_xml else _text_entries)(io.BufferedReader(bounded), name)


def _head(file: IO[bytes]) -> bytes:
    head = file.read(1024)
    file.seek(0)
    return head


def _only_file(archive: ZipFile, name: Path) -> str:
    """Return the name of the archive's one file, ignoring the hidden ones that macOS adds."""
    files = [n for n in archive.namelist() if not n.endswith("/") and Path(n).name[:1] != "."]
    if len(files) != 1:
        raise BadInput(f"{name} holds {len(files)} files. Name an archive of the feed alone.")
    return files[0]


class _Bounded(io.RawIOBase):
    """Holds a feed to its limits, and drops the control characters that descriptions bring."""

    def __init__(self, file: IO[bytes], name: Path, *, by_lines: bool, wide: bool) -> None:
        self._file, self._name, self._by_lines = file, name, by_lines
        self._spaces = None if wide else bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))
        self._total = self._line = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        self._total += len(data)
        self._line = 0 if b"\n" in data or b"\r" in data else self._line + len(data)
        if self._total > limits.FEED_BYTES:
            most = limits.FEED_BYTES // limits.MIB
            raise BadInput(f"{self._name} holds more than {most:,} MiB. Split it.")
        if self._by_lines and self._line > limits.FEED_ITEM_BYTES:
            raise BadInput(f"{self._name} has a line of more than 1 MiB, so it is no feed.")
        buffer[: len(data)] = data.translate(self._spaces)
        return len(data)


def _text_entries(file: io.BufferedReader, name: Path) -> Iterator[Entry]:
    lines = peekable(enumerate(decode_lines(file, name), start=1))
    for _, line in islice(lines, _ABOVE_HEADER):
        for delimiter in _DELIMITERS:
            if header := _header(next(split_lines([line], delimiter), [])):
                return _table_entries(header, _text_rows(lines, delimiter, len(header)), "line")
    raise BadInput(_NO_HEADER.format(name))


def _sheet_entries(file: BinaryIO, name: Path) -> Iterator[Entry]:
    from crawler.formats.xlsx_rows import read_workbook

    for _, rows in read_workbook(file, name, links=False):
        for _, cells in islice(rows, _ABOVE_HEADER):
            if header := _header(cells):
                yield from _table_entries(header, rows, "row")
                return
    raise BadInput(_NO_HEADER.format(name))


def _header(cells: list[str]) -> list[str] | None:
    names = [re.sub(r"[\s_-]+", "_", cell.lower().strip().removeprefix("g:")) for cell in cells]
    return names if {"id", "link"} <= set(names) else None


def _table_entries(header: list[str], rows: Iterator[Row], unit: str) -> Iterator[Entry]:
    columns = {name: header.index(name) for name in ATTRIBUTES if name in header}
    gtins = [at for at, name in enumerate(header) if name == "gtin"]
    for number, cells in rows:
        values = {name: cells[at] for name, at in columns.items() if at < len(cells)}
        values["gtin"] = ",".join(
            cells[at] for at in gtins if at < len(cells) and cells[at].strip()
        )
        if any(cells) and values.get("link", "").lower() != "link":  # the header again
            # A workbook's cells cannot slip into another column.
            shifted = unit == "line" and any(cells[len(header) :])
            damage = f"{len(cells)} cells under {len(header)} headings" if shifted else ""
            yield f"{unit} {number}", damage, values


def _text_rows(lines: "peekable[tuple[int, str]]", delimiter: str, width: int) -> Iterator[Row]:
    """Yield the rows. A quoted cell may span lines, but a stray quote swallows no rows."""

    def fills_a_row(line: str) -> bool:
        return line.count(delimiter) >= width - 1 and "://" in line

    def following(first: str, taken: list[tuple[int, str]]) -> Iterator[str]:
        yield first
        for numbered in islice(lines, _LINES_OF_A_ROW):
            taken.append(numbered)
            yield numbered[1]
        taken.append((0, ""))  # the quote never closed

    for number, line in lines:
        taken: list[tuple[int, str]] = []
        cells = next(split_lines(following(line, taken), delimiter))
        if taken and (not taken[-1][0] or (fills_a_row(line) and fills_a_row(taken[-1][1]))):
            lines.prepend(*(numbered for numbered in taken if numbered[0]))
            cells = [cell.strip().strip('"') for cell in line.split(delimiter)]
        yield number, cells


def _xml_entries(file: io.BufferedReader, name: Path) -> Iterator[Entry]:
    """Yield the items of RSS or Atom.

    Each is parsed alone, so that a broken one spoils no other.
    """
    head = file.peek()
    declaration = b"".join(head.partition(b">")[:2]).lstrip()
    encoding = read_bom(head)[0] or html_body_declared_encoding(declaration) or "utf-8"
    chunks = codecs.iterdecode(iter(partial(file.read, _CHUNK), b""), encoding, "replace")
    text, number = next(chunks, ""), 0
    if not (root := _ROOT.search(text)):
        raise BadInput(f"{name} is a web page or other XML, not an RSS or Atom feed.")
    prefixes = {"g", "G", *_GOOGLE_PREFIX.findall(text)}
    while True:
        start, done = None, 0
        for edge in _EDGE.finditer(text):
            if edge[1] is None:
                continue
            if start is not None:  # also where the next one opens before it has closed
                done, number = edge.end() if edge[1] else edge.start(), number + 1
                yield f"item number {number}", *_XmlItem(prefixes).read(text[start:done])
            start = None if edge[1] else edge.start()
        text = text[done:]
        if len(text) > limits.FEED_ITEM_BYTES:
            raise BadInput(f"{name}: item number {number + 1} does not end within 1 MiB.")
        if not (more := next(chunks, "")):
            break
        text += more
    if f"</{root[1]}" not in text:
        raise BadInput(f"{name} is cut short after item number {number}. Export it again.")
    if start is not None:
        yield f"item number {number + 1}", *_XmlItem(prefixes).read(text[start - done :])


class _XmlItem:
    """Parses one item. Only its own children count, since `g:shipping` has a `g:price` too."""

    def __init__(self, prefixes: set[str]) -> None:
        self._prefixes = prefixes  # of Google's namespace
        self._plain: dict[str, str] = {}
        self._google: dict[str, str] = {}  # Atom has an `id` of its own
        self._depth = 0
        self._texts: list[str] = []

    def read(self, source: str) -> tuple[str, dict[str, str]]:
        parser, damage = expat.ParserCreate(), ""
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._texts.append
        if "&" in source:
            source = _AMPERSAND.sub(self._escaped, source)
        try:
            parser.Parse(source, True)
        except expat.ExpatError as error:
            damage = expat.ErrorString(error.code)
        return damage, self._plain | self._google

    def _escaped(self, found: re.Match[str]) -> str:
        """Note and mend a bare ampersand, so that the item can still be compared with its page."""
        if not found[1]:
            following = found.string[found.start() : found.start() + 20]
            self._plain.setdefault("bare_ampersand", following.partition("<")[0])
        return found[1] or "&amp;"

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        self._texts.clear()
        if tag == "link" and attributes.get("rel", "alternate") == "alternate":
            self._texts.append(attributes.get("href", ""))

    def _end(self, tag: str) -> None:
        self._depth -= 1
        prefix, _, name = tag.rpartition(":")
        name = name.lower()
        known = name in _NAMES and (not prefix or prefix in self._prefixes)
        if self._depth == 1 and known and (text := "".join(self._texts).strip()):
            values = self._google if prefix else self._plain
            if name == "gtin" and name in values:
                values[name] += f",{text}"
            values.setdefault(name, text)
