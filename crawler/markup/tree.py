"""HTML to one tree, including the parts that libxml2 would leave out."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, takewhile

from lxml import etree

Element = etree._Element

_MAX_DEPTH = 2048  # libxml2 stops reading here
_MAX_LINE = 65535  # and stops counting here
_TAGS_A_PIECE = 1000
_START_TAG = re.compile(
    rb"<!--.*?(?:-->|\Z)|<(script|style|textarea|title)\b.*?(?:</\1|\Z)|<[a-z]", re.I | re.S
)


def parse_html(utf8: bytes) -> Element:
    """The root element. Never raises."""
    source = without_nul(utf8)
    root = _parse(source)
    return _parse_in_pieces(source) if _was_cut_short(root) else root


def without_nul(utf8: bytes) -> bytes:
    return utf8.replace(b"\0", "\ufffd".encode())


def with_ancestors(elements: Iterable[Element]) -> set[Element]:
    """Each is visited once, however deep the nesting."""
    found: set[Element] = set()
    for element in elements:
        found.update(takewhile(lambda e: e not in found, chain([element], element.iterancestors())))
    return found


def with_descendants(root: Element, wanted: Callable[[Element], bool]) -> set[Element]:
    """The wanted elements, and all that they hold."""
    found: set[Element] = set()
    for element in root.iter("*"):
        if element.getparent() in found or wanted(element):
            found.add(element)
    return found


def _parse(source: bytes) -> Element:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, collect_ids=False)
    try:
        root = etree.fromstring(source, parser)
    except etree.XMLSyntaxError:
        root = None
    if root is None:
        return etree.Element("html")
    # What follows </html> is parsed into further roots.
    root.extend(list(root.itersiblings("*")))
    return root


def _was_cut_short(root: Element) -> bool:
    """Where the parser gave up, the tree's last element lies at the greatest depth."""
    depth = 1
    last: Element | None = root
    while last is not None:
        last = next(last.iterchildren(reversed=True), None)
        depth += 1
    return depth >= _MAX_DEPTH


def _parse_in_pieces(source: bytes) -> Element:
    """Lose the nesting between pieces, as browsers do past their own limit, but no content."""
    pieces = _pieces(source)
    first = next(pieces)
    root = _parse(first)
    lines = first.count(b"\n")
    for piece in pieces:
        part = _parse(piece)
        for script in part.iter("script"):
            script.sourceline = min((script.sourceline or 1) + lines, _MAX_LINE)  # type: ignore[assignment,operator]
        root.extend(list(part))
        lines += piece.count(b"\n")
    return root


def _pieces(source: bytes) -> Iterator[bytes]:
    start = 0
    for count, tag in enumerate(_START_TAG.finditer(source), 1):
        if count % _TAGS_A_PIECE == 0:
            yield source[start : tag.start()]
            start = tag.start()
    yield source[start:]
