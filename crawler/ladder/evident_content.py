"""Clearing an ordinary page from a few screens of its bytes, with no decoding and no tree."""

import re
from itertools import islice

from crawler.ladder import signatures
from crawler.markup.document import Document


def _text_outside(*tags: str) -> re.Pattern[bytes]:
    """Markup, then the run of text after it. Nothing backtracks, so a scan is linear."""
    names = (f"(?:{tag}|{tag.upper()})" for tag in tags)
    elements = "".join(rf"{name}[\s>](?:[^<]*+<(?!/{name}[\s>]))*+[^<]*+|" for name in names)
    comment = "!--(?:[^-]*+-(?!->))*+"
    rest_of_tag = "[^<>]*+>"  # after a ">" in an attribute
    return re.compile(
        rf"(?:\s*+<(?:{comment}|{elements})[^>]*+>?|{rest_of_tag})*+([^<]*+)".encode()
    )


_NOT_CONTENT = ("script", "style", "noscript", "template", "svg", *signatures.FRAME_TAGS)
_TEXT = _text_outside(*_NOT_CONTENT)
_PROSE = _text_outside("a", *_NOT_CONTENT)
_HEADING = re.compile(rb"<h1")
_OPENING = 128 * 1024
_LINK = re.compile(rb"</a>")
_EMPTY_MOUNT = re.compile(
    rb"""id=["']?(?:%b)(?=["'\s>])[^<>]{0,200}+>[^<]{0,40}+</"""
    % signatures.MOUNT_IDS.pattern.encode()
)


def has_evident_content(document: Document, succeeded: bool) -> bool:
    """False says only that the page needs a closer look."""
    html = document.utf8 if b"\0" in document.body[:64] else document.body  # UTF-16
    if succeeded and _opens_with_prose(html):
        return True
    return _end_of(signatures.EVIDENT_CONTENT, _TEXT, html) is not None


def _opens_with_prose(html: bytes) -> bool:
    """A heading, then some text and more links than a wall has.

    This skips the styles, scripts and menus before the heading, which are most of a large page.
    """
    if not (heading := _HEADING.search(html)):
        return False
    opening = html[heading.start() : heading.start() + _OPENING]
    end = _end_of(signatures.SOME_TEXT, _PROSE, opening)
    links = islice(_LINK.finditer(opening), signatures.MANY_LINKS - 1, None)
    return end is not None and any(links) and not _EMPTY_MOUNT.search(opening, 0, end)


def _end_of(length: int, text: re.Pattern[bytes], html: bytes) -> int | None:
    """Where more than `length` bytes of text have been read."""
    for run in text.finditer(html):
        length -= len(b" ".join(run[1].split()))
        if length < 0:
            return run.end()
    return None
