"""Where a page's JSON-LD scripts stand. A tree gives no offsets, and costs many times as much."""

import html
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from crawler.markup.byte_search import count, find, offsets

_TEXT_ONLY = (b"script", b"style", b"textarea", b"title")
_OPENINGS = (b"<!--", *(b"<" + name for name in _TEXT_ONLY))
_TAG = re.compile(
    rb"""<(%b)(?=[\s/>])((?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+)(?:>|\Z)"""
    % b"|".join(_TEXT_ONLY)
)
_COMMENT_END = re.compile(rb"--!?>")
_ATTRIBUTE = re.compile(r"""([^\s=/]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?""")
_LONGEST_TAG = 2000  # bytes


class Script(NamedTuple):
    names: tuple[str, ...] = ()  # its id, then its classes
    line: int | None = None  # on which its text starts
    offset: int = 0  # of its tag, in the page's bytes


def find_scripts(utf8: bytes, lowered: bytes) -> Iterator[Script]:
    """Passes over comments, and over elements whose content is only text."""
    position = counted = 0
    line = 1
    for start in sorted(at for opening in _OPENINGS for at in offsets(lowered, opening)):
        if start < position:
            continue
        if lowered.startswith(b"<!--", start):
            end = _COMMENT_END.search(lowered, start + 2)
            position = end.end() if end else -1
        elif tag := _TAG.match(lowered, start):
            attributes = utf8[tag.start(2) : min(tag.end(2), tag.start(2) + _LONGEST_TAG)]
            if tag[1] == b"script" and (names := _json_ld_names(attributes)) is not None:
                line += count(utf8, b"\n", counted, tag.end())
                counted = tag.end()
                yield Script(names, line, start)
            position = find(lowered, b"</" + tag[1], tag.end())
        if position < 0:
            return


@lru_cache(maxsize=1024)  # a site repeats its tags
def _json_ld_names(attributes: bytes) -> tuple[str, ...] | None:
    """None for any other script."""
    if b"json" not in attributes.lower():
        return None
    pairs = reversed(_ATTRIBUTE.findall(attributes.decode(errors="replace")))
    given = {name.lower(): html.unescape("".join(value)) for name, *value in pairs}
    if given.get("type", "").partition(";")[0].strip().lower() != "application/ld+json":
        return None
    return (*given.get("id", "").split(), *given.get("class", "").split())
