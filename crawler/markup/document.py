"""A response body, decoded at most once and parsed at most once."""

from functools import cached_property

from lxml import etree
from w3lib.encoding import html_to_unicode


class Document:
    """The bytes of one response, shared by everything that reads them.

    `encoding` overrides what the header and the body declare: a browser hands over text that it
    has already decoded, and the inbox remembers the encoding that was found the first time.
    """

    def __init__(
        self, url: str, body: bytes, content_type: str = "", encoding: str | None = None
    ) -> None:
        self.url = url
        self.body = body
        self.content_type = content_type
        self._known_encoding = encoding

    @cached_property
    def is_html(self) -> bool:
        return "html" in self.content_type

    @cached_property
    def is_text(self) -> bool:
        """False for images, PDFs, archives and the like."""
        return b"\0" not in self.body[:1024]

    @cached_property
    def _decoded(self) -> tuple[str, str]:
        if self._known_encoding:
            return self._known_encoding, self.body.decode(self._known_encoding, "replace")
        return html_to_unicode(self.content_type, self.body)

    @property
    def encoding(self) -> str:
        return self._decoded[0]

    @property
    def text(self) -> str:
        return self._decoded[1]

    @cached_property
    def utf8(self) -> bytes:
        """`text` as UTF-8."""
        return self.text.encode()

    @cached_property
    def tree(self) -> etree._Element:
        """The root element, which readers must not change. Never raises."""
        root = etree.fromstring(self.utf8 or b" ", etree.HTMLParser(encoding="utf-8"))
        return etree.Element("html") if root is None else root
