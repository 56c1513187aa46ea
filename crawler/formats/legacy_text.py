"""Bytes that are not UTF-8. A file does not say which older encoding it has.

Windows-1252, which Excel writes in the West, gives some character for nearly any byte. So it is
believed only where the result looks like a Western language. A statistical detector does not help:
a list of URLs holds too few such bytes.
"""

import re

# Not the Icelandic letters, whose bytes are the Turkish ones, nor those of Central Europe.
_LETTERS = "àáâãäåæçèéêëìíîïñòóôõöøùúûüßœÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜŒ"
_PUNCTUATION = "\u00a0–—‘’“”„«»…•™"
_SIGNS = "€£¥¢§©®°±²³µ¼½¾¡¿ºª"
_JOINERS = "·´×"  # the signs that may stand inside a word
_UNDECODED = re.compile("[\udc80-\udcff]+")  # as `surrogateescape` leaves them
_NOT_WESTERN = re.compile(
    rf"""[^{_LETTERS}{_PUNCTUATION}{_SIGNS}{_JOINERS}\x00-\x7f]  # a character that such text lacks
       | [{_LETTERS}]{{3}}  # a word in another alphabet
       | [A-Za-z][{_SIGNS}][A-Za-z]  # a sign where another code page has a letter
       | \A[^A-Za-z]*[{_LETTERS}{_SIGNS}{_JOINERS}]{{2}}[^A-Za-z]*\Z  # a two-byte character
    """,
    re.VERBOSE,
)


def has_legacy_bytes(line: str) -> bool:
    return not line.isascii() and bool(_UNDECODED.search(line))


def as_western(line: str) -> str | None:
    """With its undecoded bytes read as Windows-1252, or None if they do not look like it."""
    read = _UNDECODED.sub(_as_windows_1252, line)
    for run in _UNDECODED.finditer(line):
        if _NOT_WESTERN.search(read[max(run.start() - 1, 0) : run.end() + 1]):
            return None
    return read


def blotted(line: str) -> str:
    return _UNDECODED.sub("\ufffd", line)


def _as_windows_1252(run: re.Match[str]) -> str:
    return run[0].encode(errors="surrogateescape").decode("cp1252", "replace")
