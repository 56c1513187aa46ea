"""A page's indexing directives: its canonical URL, `noindex` and `unavailable_after`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from crawler.discovery.freshness import utc_time
from crawler.discovery.links import declared_links, resolve
from crawler.markup.document import Document, Link

_AGENTS = frozenset({"robots", "googlebot"})
_NOINDEX = frozenset({"noindex", "none"})
# These take a value after a colon. Any other word before a colon names a crawler.
_VALUED = ("max-", "unavailable_after")
_NAMED = re.compile(r"\s*([a-z][\w-]*)\s*:(.*)", re.S)
_VALUE = re.compile(r":\s*[^\s,;]*")
# The only comma in a date follows its weekday.
_UNAVAILABLE_AFTER = re.compile(r"unavailable_after\s*:\s*(?:[a-z]+,\s*)?(\d[^,;]{0,60})")


@dataclass(frozen=True)
class Directives:
    canonical: str | None = None
    noindex: bool = False
    unavailable_after: str | None = None  # ISO 8601 in UTC, so that it sorts among timestamps

    def has_expired(self, at: str) -> bool:
        return self.unavailable_after is not None and self.unavailable_after < at

    def excludes(self, at: str) -> bool:
        """Return True if they keep the page out of the index at this time."""
        return self.noindex or self.has_expired(at)


def directives(document: Document, headers: Mapping[str, str]) -> Directives:
    """Return the directives that Google obeys.

    `headers` has lower-case names. Canonicals that disagree count as none.
    """
    named = canonicals(document, headers)
    rules = [text.lower() for name, text in document.tags.metas if name.strip().lower() in _AGENTS]
    rules += _header_rules(headers.get("x-robots-tag", ""))
    dates = (_timestamp_of(date) for text in rules for date in _UNAVAILABLE_AFTER.findall(text))
    return Directives(
        named.pop() if len(named) == 1 else None,
        any(map(_says_noindex, rules)),
        min(filter(None, dates), default=None),
    )


def canonicals(document: Document, headers: Mapping[str, str]) -> set[str]:
    """Return the canonicals that Google uses, which are those with no other attribute."""
    named = {
        resolve(link.href, base)
        for link, base in declared_links(document, headers.get("link", ""))
        if is_canonical(link) and not is_qualified(link)
    }
    return set(filter(None, named))


def is_canonical(link: Link) -> bool:
    return link.has_rel("canonical") and bool(link.href.strip())


def is_qualified(link: Link) -> bool:
    """Return True if the link names another version of the page, which is never its canonical."""
    return bool(link.hreflang or link.lang or link.media or link.type)


def _header_rules(header: str) -> Iterator[str]:
    """Yield what each line of an X-Robots-Tag says to everyone or to Google, in lower case."""
    for line in header.lower().splitlines():
        agent, rules = "robots", []
        for rule in line.split(","):
            named = _NAMED.match(rule)
            prefixed = named if named and not named[1].startswith(_VALUED) else None
            agent = prefixed[1] if prefixed else agent
            if agent in _AGENTS:
                rules.append(prefixed[2] if prefixed else rule)
        yield ",".join(rules)


def _timestamp_of(date: str) -> str | None:
    """Return the date as a timestamp. One with no time lasts all day."""
    date = date.strip().upper()
    if not re.search(r":|\dT\d", date):
        date += " 23:59:59"
    moment = utc_time(date)
    return moment.isoformat(timespec="seconds").replace("+00:00", "Z") if moment else None


def _says_noindex(rules: str) -> bool:
    """Return True if the rules forbid indexing.

    The `none` of `max-image-preview: none` does not.
    """
    return not _NOINDEX.isdisjoint(re.split(r"[\s,;]+", _VALUE.sub("", rules)))
