"""The term that a misspelt one was meant to be."""

from collections.abc import Iterable
from difflib import get_close_matches

_LIKENESS = 0.8  # difflib's ratio; below it, suggestions are mostly unrelated words


def closest(word: str, terms: Iterable[str]) -> str | None:
    """Slow: a caller remembers the answer."""
    by_lower = {term.lower(): term for term in sorted(terms)}
    matches = get_close_matches(word.lower(), by_lower, n=1, cutoff=_LIKENESS)
    return by_lower[matches[0]] if matches else None
