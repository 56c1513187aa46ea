"""A site made of the corpus's shop and recipe pages, each the template of many.

Every link leads to this site. As on a real one, a template's menus and its blocks about the
organisation are the same on all of its pages, while a page's other links and blocks are its own.
"""

import gzip
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from zlib import crc32

from benchmarks.sitemaps import write_sitemaps

CORPUS = Path(__file__).parents[2] / "shared" / "corpus"
OWN_LINK_ONE_IN = 6
_SIGNS = (rb"typeof=.?(?:Product|Breadcrumb|ListItem)", rb"itemscope", rb"ld\+json")
KINDS = 3 * len(_SIGNS)  # the pages that stand for start-up
_UNLINKED = 10**9  # pages, so that two links hardly ever lead to the same

_ATTRIBUTES = rb"""(?:=\s*"[^"]*"|=\s*'[^']*'|[^<>])"""
_LINK = (
    rb"<(?P<tag>a|area|link|base)\s(?P<before>(?>" + _ATTRIBUTES + rb")*?)(?<![\w.:-])href\s*=\s*"
    rb"(?P<href>\"[^\"]*\"|'[^']*'|[^\s>\\\"']+)(?=(?P<after>[^<>]*))"
)
_BLOCK = rb"<script[^>]*ld\+json[^>]*>(?P<block>.*?)(?=</script)"
_HEADING = rb"<(?:title|h1)\b[^<>]*>"
_PARTS = re.compile(b"|".join((_LINK, _BLOCK, _HEADING)), re.I | re.S)
# Up to where the value of a microdata or RDFa property begins: in `content`, or after the tag.
_PROPERTY = re.compile(
    rb"""<\w+(?=[^<>]*\s(?:itemprop|property)=["']?(?:schema:)?"""
    rb"""(?:name|title|headline|description|text|reviewBody)["'\s>])"""
    rb"""(?:[^<>]*\scontent=["']|[^<>]*>)"""
)
_NO_PAGE = re.compile(rb"""["']?\s*(?:#|mailto:|tel:|javascript:)""", re.I)
_PAGE_RELATION = re.compile(rb"""hreflang|rel\s*=\s*["']?(?:next|prev)""", re.I)
_REFRESH = re.compile(rb"<meta[^>]*http-equiv\s*=\s*.?refresh[^>]*>", re.I)
_TYPE = re.compile(rb'"@type"\s*:\s*"(\w+)"')
_SITE_WIDE = re.compile(
    rb"Organization|Corporation|WebSite|SearchAction|EntryPoint|ContactPoint|PostalAddress|ImageObject"
)
_OWN_VALUE = re.compile(rb'"(?:name|headline|description|text)"\s*:\s*"')
_SLOT = b"\0label\0"

# Fixed bytes, or what to write for a page's number.
Piece = bytes | Callable[[int], bytes]


def path_of(number: int) -> str:
    return f"/pages/item-{number}" if number else "/"


def corpus_pages() -> list[bytes]:
    files = [f for part in ("recipes", "products") for f in sorted(CORPUS.glob(f"{part}/*.gz"))]
    if not files:
        raise SystemExit(f"The real pages are not in {CORPUS}.")
    return [gzip.decompress(file.read_bytes()) for file in files]


def each_kind_first(pages: int) -> list[int]:
    """Return the pages' numbers, led by the smallest of each syntax, whose reader they load."""
    sources = corpus_pages()[:pages]
    if len(sources) < pages:
        raise SystemExit(f"There are only {len(sources)} distinct real pages.")
    by_size = sorted(range(pages), key=lambda number: len(sources[number]))
    kinds = ([n for n in by_size if re.search(sign, sources[n])] for sign in _SIGNS)
    return [*dict.fromkeys([*(n for kind in kinds for n in kind[:3]), *range(pages)])]


def generate(
    folder: Path, origin: str, pages: int, *, unlinked: bool = False, templates: int | None = None
) -> None:
    """With `unlinked`, the pages' own links lead to no page, as on a list from many sites."""

    def address(number: int) -> str:
        return origin + path_of(number % pages)

    (folder / "pages").mkdir(parents=True)
    sources, targets = corpus_pages()[:templates], _UNLINKED if unlinked else pages
    for first, source in enumerate(sources[:pages]):
        pieces = list(_pieces(_slotted(_REFRESH.sub(b"", source)), origin, targets))
        for number in range(first, pages, len(sources)):
            # These two make every page reachable, whatever links the template has.
            onward = "".join(f'<a href="{address(2 * number + n)}">More</a>' for n in (1, 2))
            body = b"".join(p if isinstance(p, bytes) else p(number) for p in pieces)
            body = body.replace(_SLOT, _label(number))
            head, end, rest = body.rpartition(b"</body>")
            body = head + onward.encode() + end + rest if end else body + onward.encode()
            (folder / (path_of(number).lstrip("/") or "index.html")).write_bytes(body)
    write_sitemaps(folder, origin, map(address, range(pages)))


def _slotted(source: bytes) -> bytes:
    return _PROPERTY.sub(lambda opening: opening[0] + _SLOT, source)


def _pieces(source: bytes, origin: str, pages: int) -> Iterator[Piece]:
    position = 0
    for part in _PARTS.finditer(source):
        name = "href" if part["href"] else "block"
        start, end = part.span(name) if part[name] is not None else (part.end(), part.end())
        yield source[position:start]
        position = end
        if part["href"]:
            yield _href(part, origin, pages)
        elif part["block"] is None:
            yield _label
        elif all(map(_SITE_WIDE.fullmatch, _TYPE.findall(part["block"]))):
            yield part["block"]
        else:
            yield partial(_own_block, part["block"])
    yield source[position:]


def _href(link: re.Match[bytes], origin: str, pages: int) -> Piece:
    tag, href, others = link["tag"].lower(), link["href"], link["before"] + link["after"]
    quote = href[:1] if href[:1] in (b'"', b"'") else b""
    prefix = origin if b"//" in href else ""

    def to(number: int) -> bytes:
        return quote + (prefix + path_of(number % pages)).encode() + (quote or b" ")

    if tag == b"base":
        return to(0)
    if tag == b"link" and b"canonical" in others.lower():
        return to
    if _NO_PAGE.match(href) or (tag == b"link" and not _PAGE_RELATION.search(others)):
        return href
    drawn = crc32(href)
    if drawn % OWN_LINK_ONE_IN:
        return to(drawn // OWN_LINK_ONE_IN)
    return lambda number: to(crc32(b"%d" % number, drawn))


def _label(number: int) -> bytes:
    return b"No. %d " % number


def _own_block(block: bytes, number: int) -> bytes:
    return _OWN_VALUE.sub(lambda key: key[0] + _label(number), block)
