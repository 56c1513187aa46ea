"""Text helpers that messages and reports share."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path

from crawler.masking import masked, without_commands

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_FOR_OPERATORS = re.compile(r"(?:, or |(?<=\. )|^)(?:(?!, or |\. ).)*(?:tiercrawl |audit\.\w).*")


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, such as `1 page` or `1,204 pages`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(words: Sequence[str]) -> str:
    """Join words as in `a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def shortened(text: str, length: int) -> str:
    """Cut the text to `length` characters, the last of which is then an ellipsis."""
    return text if len(text) <= length else text[: length - 1] + "…"


def printable(text: str) -> str:
    """Return text with no URL's secrets, and nothing that drives a terminal or a build server."""
    return without_commands(_UNPRINTABLE.sub("\ufffd", masked(text)))


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(word.lower(), by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[matches[0]] if matches else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the nearest choice, or "" if none is near."""
    match = nearest(word, choices)
    return f" Did you mean {match!r}?" if match else ""


def shown(path: Path) -> Path:
    """Return the path relative to the current folder, if it lies below it."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def for_clients(fix: str) -> str:
    """Drop a fix's advice about our commands or keys, for a reader who has no project."""
    kept = _FOR_OPERATORS.sub("", fix).rstrip(". ")
    return kept and f"{kept}."
