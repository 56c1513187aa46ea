"""Crawler traps: endless URL spaces, told from large ones by what varies.

A catalogue keeps bringing new names and numbers. A trap only moves a date, repeats its path or
recombines values that it has shown before, and each of those has a small limit.
"""

import re

from crawler import limits
from crawler.discovery.facets import Facets

REPEATING = "repeating path segments"
CALENDAR = "endless calendar"
PARAMETERS = "too many parameter combinations"
FACETS = "too many combinations of filters"
SESSIONS = "session IDs in URLs"
TOO_LONG = "ever longer URLs"

_LIMITS = {REPEATING: 100, CALENDAR: 150, PARAMETERS: 150, FACETS: 150, SESSIONS: 3}
_MAX_SEGMENTS = 24
_MAX_SAME_SEGMENT = 3
_MAX_CACHED = 100_000  # hashes in each of `_counts` and `_seen`

# Wide enough that a calendar which steps by years reaches its limit before it leaves the range.
_YEAR = r"(?:1[89]|2[0-2])\d\d"
_MONTH = r"(?:1[0-2]|0?[1-9])"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATE = re.compile(
    rf"(?<![a-z\d])(?<!/p/)(?<!/product/)(?<!/products/)(?<!/item/)"
    rf"(?:{_YEAR}[-/](?:(?:{_MONTH}|{_MONTH_NAME})(?:[-/]{_DAY})?|w(?:eek)?[-/]?\d\d?)"
    rf"|{_YEAR}[._]{_MONTH}[._]{_DAY}"
    rf"|(?:{_DAY}[-/.]{_DAY}[-/.]|(?:{_DAY}[-/])?{_MONTH_NAME}[-/](?:{_DAY}[-/])?){_YEAR})"
    r"(?![a-z\d])"
)
# Elsewhere these would as likely be IDs.
_CALENDAR_WORD = re.compile(r"[ck]alend|agenda|schedule|/(?:cal|day|week|month|year)/")
_BARE_DATE = re.compile(
    rf"(?<=/)(?<!/event/)(?<!/id/)(?:{_YEAR}(?:\d\d){{0,2}}|-\d+)(?=/|\.|$)"
    r"|(?<=/month/)\d+|(?<=/week/)\d+"
)
_EVENTS_WORD = re.compile(r"/(?:events|whats-on|termine|booking|availability)(?:/|$)")
# Such as 20240131, or a Unix time that is a round number.
_PACKED_DATE = re.compile(
    rf"(?<![^/])(?:{_YEAR}(?:1[0-2]|0[1-9])(?:3[01]|[0-2]\d)?|[12]\d{{7}}00(?:000)?)(?![^/])"
)
_COUNTED_DATE = re.compile(r"(?<=/calendar/)-?\d+(?:[-/]\d\d?){1,2}(?=/|$)")
_DATE_NAME = re.compile(r"(?:.*[-_]|cal|start|end|event)?(?:date|year|month|week|day)|y|m|yr|mo")
_CALENDAR_NAME = re.compile(r"d|t|ts|time|timestamp|start|from|end|to|offset|cal")
_IDENTITY = re.compile(r".*id|p|sku|slug|product|item|article|post|title|topic|isbn|name")
_PAGING = re.compile(r"(?:.*[-_])?(?:page|paged|pg|offset|start)|pagenum|limitstart|chapter")
_LANGUAGE = re.compile(r"lang|language|locale|hl")
# A parameter that is written into the path: /colour-red, /size/m, /fit:slim or ;sort=price.
_PATH_PARAMETER = re.compile(
    r"[/;](?:(colou?r|size|brand|material|price|rating|sort|order|filter)[-_/]|(\w+)[=:])([^/;]+)"
)
_SESSION = re.compile(r"(?:\w*sess\w{0,8}|sid|oscsid|zenid|cftoken)=[\w.-]{8,}")
_LIST_SEPARATOR = re.compile(r"[,|]|%2c|%7c")


class Traps:
    def __init__(self) -> None:
        self._counts: dict[int, int] = {}
        self._seen: set[int] = set()
        self._facets = Facets()

    def note(self, url: str) -> None:
        """Learn from a URL that is fetched in any case, such as one in a sitemap."""
        self._facets.note(url)

    def trap(self, url: str) -> str | None:
        """Return the kind of trap that a link leads into, if any. Call it once for each URL."""
        if len(url) > limits.URL_CHARACTERS:
            return TOO_LONG
        page, pairs = _parts(url)
        return (
            self._repeating(page)
            or self._sessions(page, pairs)
            or self._calendar(page, pairs)
            or self._combined(url)
            or self._parameters(page, pairs)
        )

    def _repeating(self, page: str) -> str | None:
        host, *segments = page.rstrip("/").split("/")
        if len(segments) > _MAX_SEGMENTS:
            return REPEATING if len(set(segments)) < len(segments) else TOO_LONG
        # Numbers repeat in honest paths, such as /2011/11/11.
        words = [segment for segment in segments if not segment.isdigit()]
        repeats = [at for at, word in enumerate(words) if word in words[:at]]
        if len(repeats) < 2:
            return None
        if max(map(words.count, words)) > _MAX_SAME_SEGMENT:
            return REPEATING
        # What lies under one such folder counts as one URL.
        return self._count(REPEATING, host, once=tuple(words[: repeats[-1] + 1]))

    def _sessions(self, page: str, pairs: list[str]) -> str | None:
        path, *settings = page.split(";")
        kept = [pair for pair in settings + pairs if not _SESSION.fullmatch(pair)]
        if len(kept) == len(settings) + len(pairs):
            return None
        return self._count(SESSIONS, (path, *kept))

    def _calendar(self, page: str, pairs: list[str]) -> str | None:
        """Count URLs that differ only in a date. A dated post differs in its slug too."""
        shape = _undated(page, pairs)
        return self._count(CALENDAR, shape) if shape else None

    def _combined(self, url: str) -> str | None:
        found = self._facets.combination(url)
        return self._count(FACETS, found.listing, once=found.filters) if found else None

    def _parameters(self, page: str, pairs: list[str]) -> str | None:
        if len(in_path := _PATH_PARAMETER.findall(page)) > 1:
            page = _PATH_PARAMETER.sub("", page)
            pairs = [f"{word or name}={value}" for word, name, value in in_path] + pairs
        if not pairs:
            return None
        subject, facets = [page], []
        for pair in pairs:
            name, _, value = pair.partition("=")
            values = _LIST_SEPARATOR.split(value)
            alone = len(values) == 1 and sum(p.startswith(f"{name}=") for p in pairs) == 1
            if alone and len(subject) == 1 and _IDENTITY.fullmatch(name):
                subject.append(pair)
            elif alone and _LANGUAGE.fullmatch(name):
                subject[0] += f"?{pair}"
            elif not (alone and _PAGING.fullmatch(name)):
                facets += [(name, one) for one in values]
        if not facets:
            return None
        novel = [facet for facet in facets if self._is_new((*subject, facet))]
        if novel:
            self._remember((PARAMETERS, tuple(subject), tuple(facets)))
            return None
        return self._count(PARAMETERS, tuple(subject), once=tuple(facets))

    def _count(self, trap: str, space: object, once: object = None) -> str | None:
        """Count a URL of this space, and return `trap` if the space has reached its limit.

        URLs that share a `once` value count as one.
        """
        if once and hash((trap, space, once)) in self._seen:
            return None
        key = hash((trap, space))
        count = self._counts.get(key, 0)
        if count >= _LIMITS[trap]:
            return trap
        if len(self._counts) >= _MAX_CACHED:
            # Most spaces hold one URL, such as a dated post. The busy ones are worth keeping.
            busiest = sorted(self._counts.items(), key=lambda item: -item[1])
            self._counts = dict(busiest[: _MAX_CACHED // 2])
        self._counts[key] = count + 1
        if once:
            self._remember((trap, space, once))
        return None

    def _is_new(self, fact: object) -> bool:
        new = hash(fact) not in self._seen
        self._remember(fact)
        return new

    def _remember(self, fact: object) -> None:
        if len(self._seen) >= _MAX_CACHED:
            self._seen.clear()
        self._seen.add(hash(fact))


def turns_calendar(url: str, link: str) -> bool:
    """Return True if the link differs from its page's URL only in a date."""
    shape = _undated(*_parts(link))
    return shape is not None and shape == _undated(*_parts(url))


def _parts(url: str) -> tuple[str, list[str]]:
    page, _, query = url.lower().partition("://")[2].partition("?")
    return page, [pair for pair in query.replace("%2f", "/").split("&") if pair]


def _undated(page: str, pairs: list[str]) -> tuple[str, ...] | None:
    """Return the URL's parts without their dates, or None if it has no date."""
    named = bool(_CALENDAR_WORD.search(page))
    shape = _DATE.sub("#", page)
    if named:
        shape = _BARE_DATE.sub("#", _COUNTED_DATE.sub("#", shape))
    if events := named or bool(_EVENTS_WORD.search(page)):
        shape = _PACKED_DATE.sub("#", shape)
    kept = [pair for pair in pairs if not _holds_date(pair, named, events)]
    return None if shape == page and len(kept) == len(pairs) else (shape, *sorted(kept))


def _holds_date(pair: str, in_calendar: bool, of_events: bool) -> bool:
    name, _, value = pair.partition("=")
    if _DATE_NAME.fullmatch(name) or (in_calendar and _CALENDAR_NAME.fullmatch(name)):
        return True
    if (of_events or _CALENDAR_NAME.fullmatch(name)) and _PACKED_DATE.fullmatch(value):
        return not _IDENTITY.fullmatch(name)
    return bool(_DATE.fullmatch(value[:10]) or _DATE.fullmatch(value))
