"""URL patterns: a guess, from its address alone, at the template that made a page."""

import re
from collections import Counter

_TURNS_IN_BUDGET = 100
_PARTS = re.compile(r"(?:[^/?#]*//[^/?#]*)?([^?#]*)(\?[^#])?")
_LOCALE = re.compile(r"[a-z]{2}(?:[-_][a-z]{2,4})?", re.IGNORECASE)
# A section is named in a word or three. More words, or a number, name one thing.
_SECTION = re.compile(r"[^\W\d_]+(?:[-_][^\W\d_]+){0,2}|(?:%[0-9A-Fa-f]{2}|[A-Za-z])+")
_LISTING = re.compile(
    r"/(?:page|seite|pagina|sayfa)[-/]?\d+(?:\.html?)?/?(?:\?|$)"
    r"|[?&](?:[\w-]*page|paged|pg|start|offset)=\d"
    r"|/(?:\w+[-_])?(?:tags?|tagged|labels?)/|/(?:19|20)\d\d(?:/\d\d){0,2}/?$",
    re.I,
)
_TOOL = re.compile(
    r"//[^?]*/(?:cart|basket|checkout|search|login|sign-?in|register|(?:my-)?accounts?|wishlist)"
    r"(?:[/?.]|$)|[?&](?:q|s|query|search|(?:sort|order|filter)[^=&]*)=",
    re.I,
)


def url_pattern(url: str) -> str:
    """Return `/p/*` for `https://example.com/p/blue-mug`. Only a locale and a section are kept."""
    parts = _PARTS.match(url)
    assert parts  # every part of the expression is optional
    segments = [segment for segment in parts[1].split("/") if segment]
    folders = segments[:-1]
    named = folders[:1] if folders and _LOCALE.fullmatch(folders[0]) else []
    if len(folders) > len(named) and _SECTION.fullmatch(section := folders[len(named)]):
        named.append(section)
    path = "/".join(named + ["*"] * (len(segments) - len(named)))
    return f"/{path}?*" if parts[2] else f"/{path}"


def without_locale(path: str) -> str:
    """Return `/p/mug` for `/en-gb/p/mug`."""
    first, _, rest = path.removeprefix("/").partition("/")
    return f"/{rest}" if _LOCALE.fullmatch(first) else path


def is_listing(url: str) -> bool:
    """Return True for a further page of a list, or for a tag's page or a date's archive."""
    return _LISTING.search(url) is not None


def is_utility(url: str) -> bool:
    """Return True for a cart, an account, a search, or a list that is sorted or filtered."""
    return _TOOL.search(url) is not None


class Turns:
    """Numbers each pattern's URLs in batches, so that patterns share a budget of pages.

    The frontier is worked through turn by turn, and within a turn in the order of discovery.
    """

    def __init__(self, budget: int) -> None:
        self._batch = max(1, budget // _TURNS_IN_BUDGET)
        self._taken: Counter[str] = Counter()

    def take(self, url: str) -> int:
        """Return the turn of a URL that is about to be queued."""
        pattern = url_pattern(url)
        self._taken[pattern] += 1
        return (self._taken[pattern] - 1) // self._batch
