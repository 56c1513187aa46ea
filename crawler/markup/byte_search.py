"""Searches of a whole page. StringZilla's are several times as fast as those of `bytes`."""

from collections.abc import Iterator

try:
    import stringzilla as _searcher
except ImportError:  # it has no wheel for this Python
    _searcher = bytes

_LOWER_CASE = bytes(range(256)).lower()


def lower(page: bytes) -> bytes:
    lowered: bytes = _searcher.translate(page, _LOWER_CASE)
    return lowered


def find(page: bytes, word: bytes, start: int = 0) -> int:
    """Return the offset of `word`, or -1 if it is absent."""
    return int(_searcher.find(page, word, start))


def rfind(page: bytes, word: bytes, end: int) -> int:
    """Return the offset of the last `word` that ends by `end`, or -1 if there is none."""
    return int(_searcher.rfind(page, word, 0, end))


def contains(page: bytes, *words: bytes) -> bool:
    """Return True if the page contains any of the words."""
    return any(_searcher.find(page, word) >= 0 for word in words)


def count(page: bytes, word: bytes, start: int = 0, end: int | None = None) -> int:
    return int(_searcher.count(page, word, start, len(page) if end is None else end))


def offsets(page: bytes, word: bytes) -> Iterator[int]:
    at = -1
    while (at := _searcher.find(page, word, at + 1)) >= 0:
        yield at
