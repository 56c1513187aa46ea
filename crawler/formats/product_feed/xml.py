"""A feed as RSS or Atom. Each item is parsed alone, so that a broken one costs only itself."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from xml.parsers import expat

from w3lib.encoding import html_encoding

from crawler import limits
from crawler.checks.product_feed.items import ATTRIBUTES
from crawler.errors import BadInput
from crawler.formats.product_feed.table import Entry

_CHUNK = 64 * 1024
_VERBATIM = r"<!\[CDATA\[.*?(?:]]>|\Z)|<!--.*?(?:-->|\Z)"
_EDGE = re.compile(rf"{_VERBATIM}|<(/?)(?:item|entry)(?:\s[^<>]*)?(?<!/)>", re.S)
# All that is no reference of XML's own: links are pasted in unescaped.
_AMPERSAND = re.compile(rf"({_VERBATIM})|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)", re.S)
_ROOT = re.compile(r"<(rss|feed|rdf:RDF)[\s>]")
_NAMES = frozenset(ATTRIBUTES)


def xml_entries(file: io.BufferedReader, name: Path) -> Iterator[Entry]:
    encoding = html_encoding(None, file.peek())
    chunks = codecs.iterdecode(iter(partial(file.read, _CHUNK), b""), encoding, "replace")
    text, number = next(chunks, ""), 0
    if not (root := _ROOT.search(text)):
        raise BadInput(f"{name} is a web page or other XML, not an RSS or Atom feed.")
    while True:
        start, done = None, 0
        for edge in _EDGE.finditer(text):
            if edge[1] is None:
                continue
            if start is not None:  # also where the next one opens before it has closed
                done, number = edge.end() if edge[1] else edge.start(), number + 1
                yield f"item number {number}", *_Item().read(text[start:done])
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
        yield f"item number {number + 1}", *_Item().read(text[start - done :])


class _Item:
    """Only its own children count: `g:shipping` has a `g:price` too."""

    def __init__(self) -> None:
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
            source = _AMPERSAND.sub(lambda found: found[1] or "&amp;", source)
        try:
            parser.Parse(source, True)
        except expat.ExpatError as error:
            damage = expat.ErrorString(error.code)
        return damage, self._plain | self._google

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        self._texts.clear()
        if tag == "link" and attributes.get("rel", "alternate") == "alternate":
            self._texts.append(attributes.get("href", ""))

    def _end(self, tag: str) -> None:
        self._depth -= 1
        prefix, _, name = tag.lower().rpartition(":")
        if self._depth == 1 and name in _NAMES and (text := "".join(self._texts).strip()):
            values = self._google if prefix else self._plain
            if name == "gtin" and name in values:
                values[name] += f",{text}"
            values.setdefault(name, text)
