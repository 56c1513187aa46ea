"""Turnover: jobs and events end, and new ones take their place."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from more_itertools import map_reduce

from crawler.checks.observation import Observation
from crawler.checks.site import template_on
from crawler.checks.vocabulary.values import parse_date


class _Notice(NamedTuple):
    """A page about something that ends."""

    url: str
    template: str
    name: str
    day: date  # on which it was posted or starts
    seen: date


def turned_over(left: Iterable[Observation], arrived: Iterable[Observation]) -> Iterator[str]:
    """Yield the URL of one page that `left` for each new thing that `arrived` in its template.

    A thing that is back at another address has not ended, and one with an older date is not new.
    Its name alone tells a thing, unless several that left had that name.
    """
    had = map_reduce(_notices(left), lambda notice: notice.template)
    has = map_reduce(_notices(arrived if had else ()), lambda notice: notice.template)
    for template in had.keys() & has.keys():
        names = Counter(notice.name for notice in had[template])
        old, new = (
            [((each.name, each.day if names[each.name] > 1 else None), each) for each in notices]
            for notices in (had[template], has[template])
        )
        moved = dict(old).keys() & dict(new).keys()
        since = max(min(notice.day, notice.seen) for notice in had[template])
        added = sum(thing not in moved and notice.day >= since for thing, notice in new)
        yield from [notice.url for thing, notice in old if thing not in moved][:added]


def _notices(pages: Iterable[Observation]) -> Iterator[_Notice]:
    for page in pages:
        for entity in (page.audit and page.audit.entities) or ():
            values = dict(entity.values)
            day = parse_date(values.get("datePosted") or values.get("startDate", ""))
            if day and entity.name:
                seen = date.fromisoformat(page.seen_at[:10])
                yield _Notice(page.url, template_on(page), entity.name, day, seen)
                break
