"""Small turns of phrase that messages and reports share."""

import re

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 page`, `1,204 pages`"""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def printable(text: str) -> str:
    """Without the control characters by which a site's text could drive a terminal."""
    return _UNPRINTABLE.sub("\ufffd", text)
