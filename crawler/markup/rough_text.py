"""A page's text, read from its bytes. Building a tree would cost more than its whole audit."""

import re
from collections.abc import Iterator

from crawler.markup.byte_search import count, find
from crawler.markup.document import Document

_NOT_TEXT = re.compile(
    rb"<(?:(script|style|textarea)\b(?>[^<]++|<(?!/\1))*+|!--.*?(?:-->|\Z)|[^>]*+>?)", re.I | re.S
)
_MOST_TAGS_READ = 1000  # of a page that is read whole
_CONTENT_TAGS = (b"<main", b"<article", b"<h1", b"<h2")
_COUNTED_TAGS = (b"</a>", b"</div>", b"</p>")
_TITLE = re.compile(rb"<title[^<]*+", re.I)
_PASSAGE = re.compile(rb"(?:<[^<]*+){1,80}")  # counted in tags, which a token cannot shift
_DIGITS_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")


def rough_text(document: Document) -> bytes:
    """Return enough of an HTML page's text to tell it from other pages."""
    return b" ".join(_NOT_TEXT.sub(b" ", part) for part in _distinctive_parts(document))


def _distinctive_parts(document: Document) -> Iterator[bytes]:
    """Yield a small page whole. Of a large one, yield its title, first passages and tag counts."""
    page, lowered = document.utf8, document.lowered
    starts = sorted(at for tag in _CONTENT_TAGS if (at := find(lowered, tag)) >= 0)
    if not starts or count(page, b"<") <= _MOST_TAGS_READ:
        yield page
        return
    if title := _TITLE.match(page, max(find(lowered, b"<title"), 0)):
        yield title[0]
    end = 0
    for start in starts:
        if passage := _PASSAGE.match(page, max(start, end)):
            end = passage.end()
            yield passage[0]
    # The counts are spelt in letters, since a page's words are compared without its numbers.
    counts = " ".join(str(count(lowered, tag)) for tag in _COUNTED_TAGS)
    yield counts.translate(_DIGITS_AS_LETTERS).encode()
