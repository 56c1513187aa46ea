"""A response body, decoded and parsed only when asked, and at most once."""

import re
from collections import Counter
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, TypeVar, cast
from urllib.parse import urljoin

import frostwork
from frostwork.encoding import autodetect_encoding, detect_encoding
from lxml import etree
from w3lib.encoding import html_to_unicode, http_content_type_encoding, read_bom

from crawler.markup.byte_search import contains, count, lower
from crawler.markup.tree import Element, parse_html, text_of, without_nul

T = TypeVar("T")

# A scan's time grows with the depth of a page times its stray end tags.
_MOST_TAGS_SCANNED = 20_000
# Inside a script, a scan takes this for a comment that is still open, and misses the script's end.
# The end of `<!--[if !IE]><!-->` does not count.
_ABRUPT_COMMENT = re.compile(rb"<!---?>(?<![\w)]\]><!-->)")
_COLUMNS = ("base::attr(href)", "a::attr(href), area::attr(href)")
_LINKS = "link:is([rel*=canonical i], [rel*=next i], [hreflang])"
_LINK = {name: f"::attr({name})" for name in ("rel", "href", "hreflang", "lang", "media", "type")}
_GROUPS = (
    ("script[type*=json i]", {"type": "::attr(type)", "text": "::text"}),
    ("meta[name]", {"name": "::attr(name)", "content": "::attr(content)"}),
    (_LINKS, _LINK),
    (f"body {_LINKS}", _LINK),
    ("title", {"text": "::text"}),
    ("svg title", {"text": "::text"}),
)
_HREFS = etree.XPath("descendant::a/@href", smart_strings=False)
_HREFS_WITH_AREAS = etree.XPath("descendant::*[self::a or self::area]/@href", smart_strings=False)
_RELATIONS = re.compile("canonical|next", re.I)

_SNIFFED_BYTES = 1445  # MIME Sniffing Standard §5.2
_HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})
# What servers say when they do not know.
_VAGUE_TYPES = frozenset(
    {"", "*/*", "application/octet-stream", "application/unknown", "unknown/unknown"}
)
_BINARY_SIGNATURES = (
    b"%PDF-",
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"GIF87a",
    b"GIF89a",
    b"PK\x03\x04",
    b"\x1f\x8b",
)
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_PROLOGUE = r"(?>[\s\0]|<\?xml[^>]*>|<!--.*?-->)*+"
_WHOLE_PAGE = re.compile(_PROLOGUE + r"<(?:!doctype\s+html|html)[\s>]", re.I | re.S)
_FRAGMENT = re.compile(
    _PROLOGUE + r"<(?:head|body|title|meta|script|style|iframe|div|table|h1|p|a|b|br)[\s/>]",
    re.I | re.S,
)
_JSON_OPENING = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_BEFORE_ANY_TAG = re.compile(rb'[^"<]*+(?!<)')  # up to the first quote


class Link(NamedTuple):
    """The attributes of a `link` element, or of an entry in a Link header."""

    rel: str = ""
    href: str = ""
    hreflang: str = ""
    lang: str = ""
    media: str = ""
    type: str = ""

    def has_rel(self, relation: str) -> bool:
        return relation in self.rel.lower().split()


class PageTags(NamedTuple):
    """The few tags that every crawl reads: links, JSON-LD, and directives for search engines.

    A tree is the largest cost of a page, and most pages need none. A scan finds the same tags in a
    third of the time or less. A page that has a tree anyway is read from that.
    """

    bases: list[str]
    hrefs: list[str]  # in page order, as are the other lists
    json_ld: list[str]
    metas: list[tuple[str, str]]  # name and content
    # Only canonicals, next pages and translations.
    head_links: list[Link]
    body_links: list[Link]
    titles: list[str]  # without those of icons


def scan_tags(utf8: bytes) -> PageTags | None:
    """Return the tags, or None for a page that only a tree reads rightly and in linear time."""
    abrupt = contains(utf8, b"<!-->", b"<!--->") and _ABRUPT_COMMENT.search(utf8)
    if abrupt or count(utf8, b"<") > _MOST_TAGS_SCANNED:
        return None
    (bases, hrefs), groups = frostwork.extract_grouped(
        without_nul(utf8), _COLUMNS, _GROUPS, encoding="utf-8"
    )
    scripts, metas, links, body_links, titles, icon_titles = (
        [tuple(map("".join, row)) for row in rows] for rows in groups
    )
    return PageTags(
        bases=bases,
        hrefs=hrefs,
        json_ld=[text for kind, text in scripts if is_json_ld(kind)],
        metas=[(name, content) for name, content in metas],
        head_links=[Link(*link) for link in _without(links, body_links)],
        body_links=[Link(*link) for link in body_links],
        titles=[text for (text,) in _without(titles, icon_titles)],
    )


def _without(found: list[T], some: list[T]) -> list[T]:
    return list((Counter(found) - Counter(some)).elements()) if some else found


def read_tags(root: Element) -> PageTags:
    select = _HREFS if next(root.iter("area"), None) is None else _HREFS_WITH_AREAS
    links = [
        (_is_within(link, "body"), Link(*(link.get(name, "") for name in Link._fields)))
        for link in root.iter("link")
        if "hreflang" in link.attrib or _RELATIONS.search(link.get("rel", ""))
    ]
    return PageTags(
        [base.get("href", "") for base in root.iter("base") if "href" in base.attrib],
        cast("list[str]", select(root)),
        [script.text or "" for script in json_ld_scripts(root)],
        [_pair(meta, "name", "content") for meta in root.iter("meta") if "name" in meta.attrib],
        [link for in_body, link in links if not in_body],
        [link for in_body, link in links if in_body],
        [title.text or "" for title in root.iter("title") if not _is_within(title, "svg")],
    )


def _is_within(element: Element, tag: str) -> bool:
    return next(element.iterancestors(tag), None) is not None


def json_ld_scripts(root: Element) -> list[Element]:
    return [script for script in root.iter("script") if is_json_ld(script.get("type", ""))]


def is_json_ld(script_type: str) -> bool:
    return script_type.partition(";")[0].strip().lower() == "application/ld+json"


def _pair(element: Element, first: str, second: str) -> tuple[str, str]:
    return element.get(first, ""), element.get(second, "")


def _is_utf8(body: bytes) -> bool:
    """Return True for valid UTF-8, without decoding. Detection alone forgives a cut-off end."""
    return body[-1:].isascii() and autodetect_encoding(body) == "UTF-8"


class Document:
    """The bytes of one response, shared by everything that reads them.

    `encoding` overrides what the header and the body declare: a browser hands over text that it
    has already decoded, and the inbox remembers the encoding that was found the first time.
    `utf8` is the text that the body was read as then, which a later decoder must not change.
    """

    def __init__(
        self,
        url: str,
        body: bytes,
        content_type: str = "",
        encoding: str | None = None,
        utf8: bytes | None = None,
    ) -> None:
        self.url = url
        self.body = body
        self.content_type = content_type
        self._known_encoding = encoding
        if encoding and utf8 is not None:
            self._decoded = encoding, utf8

    @cached_property
    def media_type(self) -> str:
        """Return `text/html` for `Text/HTML; charset=utf-8`."""
        return re.split("[;,]", self.content_type, maxsplit=1)[0].strip().lower()

    @cached_property
    def is_html(self) -> bool:
        """Return True for HTML. The first bytes overrule a vague or plainly wrong Content-Type."""
        if _WHOLE_PAGE.match(self._opening):
            return True
        if self.media_type in _HTML_TYPES:
            return self.is_text and not _JSON_OPENING.match(self._opening)
        return self.media_type in _VAGUE_TYPES and bool(_FRAGMENT.match(self._opening))

    @cached_property
    def is_text(self) -> bool:
        """Return False for images, PDFs, archives and the like."""
        if self.body.startswith(_BINARY_SIGNATURES):
            return False
        if not _CONTROL_BYTE.search(self.body, 0, _SNIFFED_BYTES) or self._is_utf16:
            return True
        return bool(_WHOLE_PAGE.match(self._opening) or _FRAGMENT.match(self._opening))

    @cached_property
    def is_json(self) -> bool:
        """Return True if its opening or its name suggests JSON, even JSON that is broken."""
        opening = _BEFORE_ANY_TAG.match(self.utf8 if self.is_text else b"")
        named = self.url.lower().endswith((".json", ".jsonld"))
        return bool(opening and (named or opening[0].decode().lstrip().startswith(("{", "["))))

    @property
    def _is_utf16(self) -> bool:
        encoding, mark = read_bom(self.body)
        declared = str(encoding) if mark else f"{self._known_encoding} {self.content_type.lower()}"
        return "utf-16" in declared

    @cached_property
    def _opening(self) -> str:
        """Return the first characters, decoded well enough to recognise ASCII."""
        encoding, mark = read_bom(self.body)
        return self.body[len(mark or b"") : _SNIFFED_BYTES].decode(encoding or "latin-1", "replace")

    @cached_property
    def _decoded(self) -> tuple[str, bytes]:
        header = self.content_type.lower()
        if self._known_encoding:
            header = f"charset={self._known_encoding}"
        elif "utf-16" in header and b"\0" not in self.body[:1024]:
            header = ""  # The server is wrong: markup in UTF-16 is full of zero bytes.
        named = detect_encoding(self.body, http_content_type_encoding(header), url=self.url)
        if named == "UTF-8" and not read_bom(self.body)[0] and _is_utf8(self.body):
            return "utf-8", self.body
        encoding, text = html_to_unicode(header, self.body, url=self.url)
        return encoding, text.encode()

    @property
    def encoding(self) -> str:
        """Return Python's name for the encoding that gave `text`."""
        return self._decoded[0]

    @property
    def utf8(self) -> bytes:
        """Return `text` as UTF-8, which is usually `body` itself."""
        return self._decoded[1]

    @cached_property
    def text(self) -> str:
        return self.utf8.decode()

    @cached_property
    def lowered(self) -> bytes:
        """Return `utf8` in ASCII lower case, where a search is quicker than a caseless pattern."""
        return lower(self.utf8)

    @cached_property
    def tree(self) -> Element:
        """Return the root element, which callers must not change. Never raises."""
        return parse_html(self.utf8)

    @cached_property
    def tags(self) -> PageTags:
        scanned = None if "tree" in vars(self) else scan_tags(self.utf8)
        return scanned or read_tags(self.tree)

    def release(self) -> None:
        """Free what is many times the page's size, without waiting for the response to go."""
        for name in ("text", "lowered", "tree", "visible_text"):
            vars(self).pop(name, None)

    @cached_property
    def base_url(self) -> str:
        """Return the URL that relative ones resolve against."""
        for href in filter(None, self.tags.bases):
            with suppress(ValueError):
                return urljoin(self.url, href.strip())
        return self.url

    @cached_property
    def visible_text(self) -> str:
        """Return the text outside the title, scripts, styles and fallbacks, on one line."""
        return text_of(self.tree)
