"""A response body, decoded and parsed only when asked, and at most once."""

import re
from contextlib import suppress
from functools import cached_property
from urllib.parse import urljoin

from w3lib.encoding import html_to_unicode, read_bom

from crawler.markup.byte_search import lower
from crawler.markup.page_tags import PageTags, read, scan
from crawler.markup.tree import Element, parse_html
from crawler.markup.visible_text import text_of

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
_PROLOGUE = r"(?:[\s\0]|<\?xml[^>]*>|<!--.*?-->)*+"
_WHOLE_PAGE = re.compile(_PROLOGUE + r"<(?:!doctype\s+html|html)[\s>]", re.I | re.S)
_FRAGMENT = re.compile(
    _PROLOGUE + r"<(?:head|body|title|meta|script|style|iframe|div|table|h1|p|a|b|br)[\s/>]",
    re.I | re.S,
)
_JSON_OPENING = re.compile(r'\s*(?:\[\s*)?\{\s*"')


class Document:
    """The bytes of one response, shared by everything that reads them.

    `encoding` overrides what the header and the body declare: a browser hands over text that it
    has already decoded, and the inbox remembers the encoding that was found the first time.
    `text` is what the body was read as then, which a later decoder must not change.
    """

    def __init__(
        self,
        url: str,
        body: bytes,
        content_type: str = "",
        encoding: str | None = None,
        text: str | None = None,
    ) -> None:
        self.url = url
        self.body = body
        self.content_type = content_type
        self._known_encoding = encoding
        if encoding and text is not None:
            self._decoded = encoding, text.encode()

    @cached_property
    def media_type(self) -> str:
        """`text/html` for `Text/HTML; charset=utf-8`."""
        return re.split("[;,]", self.content_type, maxsplit=1)[0].strip().lower()

    @cached_property
    def is_html(self) -> bool:
        """By the header, unless it says nothing or the first bytes plainly contradict it."""
        if _WHOLE_PAGE.match(self._opening):
            return True
        if self.media_type in _HTML_TYPES:
            return self.is_text and not _JSON_OPENING.match(self._opening)
        return self.media_type in _VAGUE_TYPES and bool(_FRAGMENT.match(self._opening))

    @cached_property
    def is_text(self) -> bool:
        """False for images, PDFs, archives and the like."""
        if self.body.startswith(_BINARY_SIGNATURES):
            return False
        if not _CONTROL_BYTE.search(self.body, 0, _SNIFFED_BYTES) or self._is_utf16:
            return True
        return bool(_WHOLE_PAGE.match(self._opening) or _FRAGMENT.match(self._opening))

    @property
    def _is_utf16(self) -> bool:
        encoding, mark = read_bom(self.body)
        said = str(encoding) if mark else f"{self._known_encoding} {self.content_type.lower()}"
        return "utf-16" in said

    @cached_property
    def _opening(self) -> str:
        """The first characters, read well enough to recognise ASCII."""
        encoding, mark = read_bom(self.body)
        return self.body[len(mark or b"") : _SNIFFED_BYTES].decode(encoding or "latin-1", "replace")

    @cached_property
    def _decoded(self) -> tuple[str, bytes]:
        header = self.content_type.lower()
        if self._known_encoding:
            header = f"charset={self._known_encoding}"
        elif "utf-16" in header and b"\0" not in self.body[:1024]:
            header = ""  # The server is wrong: markup in UTF-16 is full of zero bytes.
        encoding, text = html_to_unicode(header, self.body, url=self.url)
        unchanged = encoding == "utf-8" and "\ufffd" not in text and not read_bom(self.body)[1]
        self.text = text
        return encoding, self.body if unchanged else text.encode()

    @property
    def encoding(self) -> str:
        """The encoding that gave `text`, by Python's name for it."""
        return self._decoded[0]

    @property
    def utf8(self) -> bytes:
        """`text` as UTF-8: usually `body` itself."""
        return self._decoded[1]

    @cached_property
    def text(self) -> str:
        return self.utf8.decode()

    @cached_property
    def lowered(self) -> bytes:
        """`utf8` in ASCII lower case, where a search is quicker than a caseless pattern."""
        return lower(self.utf8)

    @cached_property
    def tree(self) -> Element:
        """The root element, which readers must not change. Never raises."""
        return parse_html(self.utf8)

    @cached_property
    def tags(self) -> PageTags:
        scanned = None if "tree" in vars(self) else scan(self.utf8)
        return scanned or read(self.tree)

    def release_text(self) -> None:
        """It takes up to four times the body's memory, and is quick to make again."""
        vars(self).pop("text", None)

    def release(self) -> None:
        """Free what is many times the page's size, without waiting for the response to go."""
        for name in ("text", "lowered", "tree", "tags", "visible_text"):
            vars(self).pop(name, None)

    @cached_property
    def base_url(self) -> str:
        """What relative URLs resolve against."""
        for href in filter(None, self.tags.bases):
            with suppress(ValueError):
                return urljoin(self.url, href.strip())
        return self.url

    @cached_property
    def visible_text(self) -> str:
        """The text outside the title, scripts, styles and fallbacks, on one line."""
        return text_of(self.tree)
