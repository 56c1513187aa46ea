"""Whether pages that were different have become one and the same page."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from hashlib import blake2b
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit
from zlib import crc32

from crawler.checks.model import EntityFacts
from crawler.markup.byte_search import count, find
from crawler.markup.document import Document

# A tree would cost more than the page's whole audit.
_NOT_TEXT = re.compile(
    rb"<(?:(script|style|textarea)\b(?:[^<]++|<(?!/\1))*+|!--.*?(?:-->|\Z)|[^>]*+>?)", re.I | re.S
)
# Of ASCII alone, since some languages put no space between words.
_ASCII_WORD = re.compile(rb"[!-~]+")
_ADDRESS_OR_TIME = re.compile(rb"/|%2[Ff]|\d:\d\d")
_WAY_BACK_OR_TOKEN = re.compile(r"/|^(?=.*\d).{16}")
_DIGIT = re.compile(rb"\d")
_TOKEN_LENGTH = 8  # from here on, a word with a digit is a date or a token
_LONGEST_WORD = 24
# Bytes of text. Pages that stand in for others are short, and reading a long one word by word
# would cost more than its audit. So only numbers are left out of a long one, and not tokens.
_MOST_READ_BY_WORD = 8000
_MOST_TAGS_READ = 1000  # of a page that is read whole
_CONTENT_TAGS = (b"<main", b"<article", b"<h1", b"<h2")
_SHAPE_TAGS = (b"</a>", b"</div>", b"</p>")
_TITLE = re.compile(rb"<title[^<]*+", re.I)
_PASSAGE = re.compile(rb"(?:<[^<]*+){1,80}")  # counted in tags, which a token cannot shift
_DIGITS_AS_LETTERS = str.maketrans("0123456789", "abcdefghij")


class Marks(NamedTuple):
    """Digests, any one of which makes two responses the same page."""

    place: str  # where the request ended
    content: str  # its text and what its markup names, without addresses, times and tokens
    words: str  # its text without any number


def digest(value: object) -> str:
    return blake2b(repr(value).encode(), digest_size=6).hexdigest()


def marks_of(asked: str, document: Document, entities: Iterable[EntityFacts]) -> Marks:
    place = digest(place_of(asked, document.url))
    if not document.is_html:
        whole = blake2b(document.body, digest_size=6).hexdigest()
        return Marks(place, whole, whole)
    text = b" ".join(_NOT_TEXT.sub(b" ", part) for part in _telling_parts(document))
    if len(path := unquote(urlsplit(asked).path)) > 1:
        text = text.replace(path.encode(), b"/")
    named = [(entity.name, entity.sku, entity.gtin) for entity in entities]
    if len(packed := text.translate(None, b" \t\r\n")) > _MOST_READ_BY_WORD:
        wording = f"{crc32(packed.translate(None, b'0123456789')):08x}"
        return Marks(place, digest((wording, crc32(packed), named)), wording)
    words, numbers = [], []
    for word in dict.fromkeys(text.split()):
        if word.isalpha() and len(word) <= _LONGEST_WORD:
            words.append(word)
            continue
        if not word.isascii():
            words.append(_ASCII_WORD.sub(b"", word))
        for part in _ASCII_WORD.findall(word):
            if len(part) > _LONGEST_WORD or _ADDRESS_OR_TIME.search(part):
                continue
            if not _DIGIT.search(part):
                words.append(part)
            elif len(part) < _TOKEN_LENGTH:
                numbers.append(part)
    wording = blake2b(b" ".join(words), digest_size=6).hexdigest()
    return Marks(place, digest((wording, numbers, named)), wording)


def _telling_parts(document: Document) -> Iterator[bytes]:
    """Of a large page, only where its own content begins, and words that stand for its shape."""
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
    # In letters, since a page's words are compared without its numbers.
    shape = " ".join(str(count(lowered, tag)) for tag in _SHAPE_TAGS)
    yield shape.translate(_DIGITS_AS_LETTERS).encode()


def marks_of_redirect(asked: str, ended: str) -> Marks:
    """For one to a page that was not read, such as a sign-in that robots.txt forbids."""
    place = digest(place_of(asked, ended))
    return Marks(place, place, place)


def place_of(asked: str, ended: str) -> tuple[str, list[tuple[str, str]]]:
    """Without a parameter that a redirect added to carry a way back or a token."""
    page, _, query = ended.partition("?")
    own = parse_qsl(asked.partition("?")[2], keep_blank_values=True)
    pairs = parse_qsl(query, keep_blank_values=True)
    return page, [pair for pair in pairs if pair in own or not _WAY_BACK_OR_TOKEN.search(pair[1])]


class Alike(NamedTuple):
    mark: int  # the index of the one that they share
    changed: list[str]  # pages that were something else before
    new: list[str]  # pages of which nothing was known


def became_alike(before: Mapping[str, Marks], now: Mapping[str, Marks]) -> Iterator[Alike]:
    """Pages that most of their group already resembled are merely alike, and are left out."""
    for mark in range(len(Marks._fields)):
        arrived = {m[mark] for url, m in now.items() if before.get(url, m)[mark] != m[mark]}
        groups = defaultdict(list)
        for url, marks in now.items():
            if marks[mark] in arrived:
                groups[marks[mark]].append(url)
        for shared, urls in groups.items():
            was = {url: before[url][mark] for url in urls if url in before}
            alike = Counter(was.values())
            changed = [
                url
                for url, old in was.items()
                if old != shared and alike[old] * 2 <= len(was) and _replaced(before[url], now[url])
            ]
            if changed:
                yield Alike(mark, changed, [url for url in urls if url not in before])


def _replaced(before: Marks, now: Marks) -> bool:
    """A page that is where it was and reads as it did has at most lost its markup."""
    return (before.place, before.words) != (now.place, now.words)
