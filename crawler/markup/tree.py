"""Parsing HTML to one tree, with the parts that libxml2 would leave out, and reading its text."""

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
_WHOLE_WORDS = re.compile(r".{1,16384}\S*", re.S)

UNSEEN = frozenset(
    {"iframe", "noembed", "noframes", "noscript", "script", "style", "template", "title"}
)
# These do not break a word or a number: `<b>19</b>.99` reads "19.99".
_INLINE = frozenset(
    "a abbr b bdi bdo big cite code data dfn em font i kbd mark q s samp small span "  # noqa: SIM905
    "strong sub sup time tt u var wbr".split()
)


def parse_html(utf8: bytes) -> Element:
    """Return the root element. Never raises."""
    source = without_nul(utf8)
    root = _parse(source)
    return _parse_in_pieces(source) if _was_cut_short(root) else root


def without_nul(utf8: bytes) -> bytes:
    return utf8.replace(b"\0", "\ufffd".encode())


def with_ancestors(elements: Iterable[Element]) -> set[Element]:
    """Return the elements and their ancestors, visiting each once however deep the nesting."""
    found: set[Element] = set()
    for element in elements:
        found.update(takewhile(lambda e: e not in found, chain([element], element.iterancestors())))
    return found


def with_descendants(root: Element, wanted: Callable[[Element], bool]) -> set[Element]:
    """Return the wanted elements and their descendants."""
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
    """Return True if the parser gave up, which leaves the last element at the greatest depth."""
    depth = 1
    last: Element | None = root
    while last is not None:
        last = next(last.iterchildren(reversed=True), None)
        depth += 1
    return depth >= _MAX_DEPTH


def _parse_in_pieces(source: bytes) -> Element:
    """Parse a page that is too deep. Like browsers, lose some nesting but no content."""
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


def text_of(element: Element) -> str:
    """Return the visible text, with white space collapsed. Style sheets are not consulted."""
    if len(element) == 0:
        return " ".join((element.text or "").split())
    parts: list[str] = []
    walk = etree.iterwalk(element, events=("start", "end", "comment", "pi"))
    for event, node in walk:
        if event in ("start", "end") and node.tag not in _INLINE:
            parts.append(" ")
        if event != "start":
            if node is not element:
                parts.append(node.tail or "")
        elif node.tag in UNSEEN:
            walk.skip_subtree()
        else:
            parts.append(node.text or "")
    # Piece by piece, since a list of all the words takes over ten times the text's size.
    pieces = (" ".join(piece[0].split()) for piece in _WHOLE_WORDS.finditer("".join(parts)))
    parts.clear()
    return " ".join(filter(None, pieces))
