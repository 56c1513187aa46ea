"""Sitemaps in every form, recognised by their body: XML, indexes, text, RSS, Atom and gzip."""

import codecs
import gzip
import html
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from xml.parsers import expat

from more_itertools import unique_everseen
from w3lib.encoding import html_encoding

from crawler import limits
from crawler.discovery.freshness import utc_time
from crawler.discovery.links import resolve
from crawler.discovery.urls import fetchable

_MAX_TRANSLATIONS = 500  # of one entry
_CHUNK = 64 * 1024
_MAX_CODE = 40  # characters of a language's code
_GZIP_LAYERS = 2  # a server may compress a .gz file again
_MAX_NESTING = 100
_MAX_TAG_BYTES = limits.MIB  # expat rereads an unfinished tag with every chunk
_MAX_FIELD = 4 * limits.URL_CHARACTERS  # with room for padding and escapes

_FORBIDDEN_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Only XML's own references: to HTML, the bare ampersand in `?a=1&copy=2` would be a ©.
_REFERENCE = re.compile(r"&(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")
_HTML = re.compile(r"<(?:!doctype\s+html|html|head|body)\b", re.I)
_ENTRY = re.compile("<(?:url|sitemap|item|entry)>")
_ROBOTS_LINE = re.compile(r"[\s\ufeff]*site-?map\s*:\s*([^\s#]+)", re.I)
_YEAR_OR_MONTH = re.compile(r"[0-9]{4}(?:-[0-9]{2})?")


class NotASitemap(Exception):
    """The body is not a sitemap. The message says what it is instead."""


@dataclass
class Sitemap:
    pages: list[tuple[str, str | None]] = field(default_factory=list)  # URL and lastmod
    children: list[str] = field(default_factory=list)
    hreflang: list[tuple[str, str]] = field(default_factory=list)  # URL, and "code URL code URL"
    damage: str | None = None  # why the lists may be incomplete

    @property
    def translations(self) -> Iterator[str]:
        """Return each URL that hreflang names, in order."""
        named = (url for _, links in self.hreflang for url in links.split()[1::2])
        return islice(unique_everseen(named), limits.SITEMAP_URLS)


@dataclass(frozen=True)
class _Format:
    entries: tuple[str, ...]
    addresses: tuple[str, ...]  # best first; "" is the entry's own text
    dates: tuple[str, ...]


# A feed's date of publication is no lastmod: it stays the same when the page is edited.
_RSS = _Format(("item",), ("link", "guid"), ("updated", "modified"))
_XML = _Format(("url", "sitemap"), ("loc", ""), ("lastmod",))
_FORMATS = {
    "urlset": _XML,
    "sitemapindex": _XML,
    "rss": _RSS,
    "rdf": _RSS,
    "feed": _Format(("entry",), ("link",), ("updated", "modified")),
}


class _Stop(Exception):
    """The rest of the sitemap cannot be read, but the entries so far are kept."""


def parse_sitemap(body: bytes, url: str) -> Sitemap:
    """Parse the body that came from `url`, or raise NotASitemap."""
    sitemap = Sitemap()
    for _ in range(_GZIP_LAYERS):
        if body.startswith(b"\x1f\x8b"):
            body, damage = _unpack(body)
            sitemap.damage = sitemap.damage or damage
    if len(body) > limits.SITEMAP_BYTES:
        raise NotASitemap(f"it holds more than {limits.SITEMAP_BYTES // limits.MIB} MiB")
    chunks = _decode(body)
    opening = next(filter(None, (chunk.lstrip("\ufeff \t\r\n") for chunk in chunks)), "")
    if not opening:
        raise NotASitemap(sitemap.damage or "it is empty")
    if _HTML.match(opening):
        raise NotASitemap("it is an HTML page")
    try:
        if opening.startswith("<"):
            _XmlReader(sitemap, url).read(chain([opening], chunks))
        else:
            _read_text(sitemap, chain([opening], chunks))
    except _Stop as stop:
        sitemap.damage = sitemap.damage or str(stop)
    return sitemap


def sitemaps_in_robots(text: str, robots_url: str) -> list[str]:
    lines = filter(None, map(_ROBOTS_LINE.match, text.splitlines()))
    return list(dict.fromkeys(filter(None, (resolve(line[1], robots_url) for line in lines))))


def _unpack(body: bytes) -> tuple[bytes, str | None]:
    """Return the gunzipped body and any damage. Stop just past the limit, in case of a bomb."""
    unpacked = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(body)) as packed:
            while unpacked.tell() <= limits.SITEMAP_BYTES and (chunk := packed.read1(_CHUNK)):
                unpacked.write(chunk)
    except (EOFError, OSError, zlib.error):
        return unpacked.getvalue(), "its gzip data is cut short or corrupt"
    return unpacked.getvalue(), None


def _decode(body: bytes) -> Iterator[str]:
    # XML may be UTF-16 with neither a mark nor a declaration, which no web page may.
    unmarked = {0: "charset=utf-16be", 1: "charset=utf-16le"}.get(body.find(0, 0, 2))
    encoding = html_encoding(unmarked, body[:_CHUNK])
    chunks = (body[at : at + _CHUNK] for at in range(0, len(body), _CHUNK))
    return (
        _FORBIDDEN_IN_XML.sub("", text) for text in codecs.iterdecode(chunks, encoding, "replace")
    )


def _check_room(sitemap: Sitemap) -> None:
    if len(sitemap.pages) + len(sitemap.children) >= limits.SITEMAP_URLS:
        raise _Stop(f"it lists more than {limits.SITEMAP_URLS:,} URLs")


def _lines(chunks: Iterable[str]) -> Iterator[str]:
    rest = ""
    for chunk in chunks:
        *lines, rest = (rest[:_MAX_FIELD] + chunk).replace("\r", "\n").split("\n")
        yield from filter(None, lines)
    yield rest


def _read_text(sitemap: Sitemap, chunks: Iterable[str]) -> None:
    for line in _lines(chunks):
        if "://" in line and len(line) <= limits.URL_CHARACTERS and (url := fetchable(line)):
            _check_room(sitemap)
            sitemap.pages.append((url, None))
    if not sitemap.pages:
        raise NotASitemap("it is neither XML nor a list of URLs")
    if sitemap.damage and line:
        sitemap.pages.pop()  # it may be half a URL


class _XmlReader:
    """A streaming reader, which builds no tree.

    Every `&` is escaped before expat sees it. So a bare one is no error, and no entity is ever
    expanded; the few fields that we keep are unescaped afterwards.
    """

    def __init__(self, sitemap: Sitemap, url: str) -> None:
        self._sitemap, self._url = sitemap, url
        self._format: _Format | None = None
        self._depth = 0
        self._entry_depth = 0  # 0 between entries
        self._saw_content = False
        self._prefix = ""
        self._closing = ""  # how the root ends
        self._fields: dict[str, str] = {}
        self._links: list[str] = []  # the entry's hreflang
        self._field: str | None = None  # the one that is taking text

    def read(self, chunks: Iterator[str]) -> None:
        parser = expat.ParserCreate("utf-8")
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text
        parser.EntityDeclHandler = self._refuse_entity
        fed = 0
        try:
            for chunk in chunks:
                data = chunk.encode().replace(b"&", b"&amp;")
                parser.Parse(data, False)
                fed += len(data)
                if fed - parser.CurrentByteIndex > _MAX_TAG_BYTES:
                    raise _Stop("its XML has a tag that does not end")
            parser.Parse(b"", True)
        except expat.ExpatError as error:
            if not self._format:
                raise NotASitemap("it is not readable XML") from None
            # Caches and plug-ins append notes after the root; a second list there is a loss.
            rest = chain([chunk.split(self._closing, 1)[-1]], chunks)
            if self._depth or any(map(_ENTRY.search, rest)):
                raise _Stop(f"its XML is cut short or broken at line {error.lineno}") from None
        if self._saw_content and not (self._sitemap.pages or self._sitemap.children):
            raise _Stop("none of its entries has a usable URL")

    def _refuse_entity(self, *_: object) -> None:
        raise NotASitemap("it declares XML entities")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        prefix, _, name = tag.lower().rpartition(":")
        self._depth += 1
        self._field = None
        if self._depth > _MAX_NESTING:
            raise _Stop("its XML is nested too deeply")
        if not self._format:
            if name not in _FORMATS:
                raise NotASitemap("it is an HTML page" if name == "html" else "it is other XML")
            self._format, self._closing = _FORMATS[name], f"</{tag}"
        elif not self._entry_depth:
            self._saw_content |= name in self._format.entries or name == "loc"
            if name in self._format.entries:
                self._entry_depth, self._prefix = self._depth, prefix
                self._fields, self._field, self._links = {"": ""}, "", []
        elif name == "link" and "hreflang" in attributes and self._format is _XML:
            href = _unescaped(attributes.get("href", ""))[: limits.URL_CHARACTERS + 1]
            code = "_".join(attributes["hreflang"][:_MAX_CODE].split())
            if code and len(self._links) < _MAX_TRANSLATIONS and (url := fetchable(href)):
                self._links.append(f"{code} {url}")
        elif self._depth == self._entry_depth + 1 and name not in self._fields:
            # `image:loc` and `atom:link` are not the entry's address.
            own = name in self._format.addresses and prefix in ("", self._prefix)
            if own or name in self._format.dates:
                self._open_field(name, attributes)

    def _open_field(self, name: str, attributes: dict[str, str]) -> None:
        if "href" not in attributes:
            if attributes.get("isPermaLink") != "false":
                self._fields[name], self._field = "", name
        elif attributes.get("rel", "alternate") == "alternate":
            self._fields[name] = attributes["href"]

    def _text(self, text: str) -> None:
        if self._field is not None and len(self._fields[self._field]) < _MAX_FIELD:
            self._fields[self._field] += text

    def _end(self, tag: str) -> None:
        self._field = None
        if self._depth == self._entry_depth:
            self._entry_depth = 0
            self._add(is_child=tag.lower().endswith("sitemap"))
        self._depth -= 1

    def _add(self, is_child: bool) -> None:
        assert self._format
        address = _unescaped(self._first(self._format.addresses))
        if len(address) > limits.URL_CHARACTERS:
            return
        # Other text without a scheme is more often a mistake or an ID than a relative URL.
        url = resolve(address, self._url) if address.startswith("/") else fetchable(address)
        if not url:
            return
        _check_room(self._sitemap)
        if is_child:
            self._sitemap.children.append(url)
        else:
            self._sitemap.pages.append((url, _lastmod(self._first(self._format.dates))))
            if self._links:
                self._sitemap.hreflang.append((url, " ".join(self._links)))

    def _first(self, names: Iterable[str]) -> str:
        return next(filter(None, (self._fields.get(name, "").strip() for name in names)), "")


def _unescaped(text: str) -> str:
    return _REFERENCE.sub(lambda reference: html.unescape(reference[0]), text)


def _lastmod(text: str) -> str | None:
    """Return the date as `crawler.clock.timestamp` would, which a pure package cannot call."""
    if not text:
        return None
    if _YEAR_OR_MONTH.fullmatch(text):
        text = f"{text}-01-01"[:10]
    moment = utc_time(text.upper())
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z") if moment else None
