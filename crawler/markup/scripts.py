"""Where a page's JSON-LD scripts stand. A tree gives no offsets, and costs many times as much."""

import html
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_OPENING = re.compile(
    rb"""<(?:!--|(script|style|textarea|title)(?=[\s/>])((?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+)(?:>|\Z))""",
    re.I,
)
_CLOSING = {
    name: re.compile(b"</" + name, re.I) for name in (b"script", b"style", b"textarea", b"title")
}
_COMMENT_END = re.compile(rb"--!?>")
_ATTRIBUTE = re.compile(r"""([^\s=/]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S*)))?""")
_LONGEST_TAG = 2000  # bytes


class Script(NamedTuple):
    names: tuple[str, ...] = ()  # its id, then its classes
    line: int | None = None  # on which its text starts
    offset: int = 0  # of its tag, in the page's bytes


def find_scripts(utf8: bytes) -> Iterator[Script]:
    """Passes over comments, and over elements whose content is only text."""
    position = counted = 0
    line = 1
    while tag := _OPENING.search(utf8, position):
        name = (tag[1] or b"").lower()
        if name == b"script" and (names := _json_ld_names(tag[2][:_LONGEST_TAG])) is not None:
            line += utf8.count(b"\n", counted, tag.end())
            counted = tag.end()
            yield Script(names, line, tag.start())
        closing = _CLOSING.get(name, _COMMENT_END)
        end = closing.search(utf8, tag.end() if name else tag.start() + 2)
        position = end.end() if end else len(utf8)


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
