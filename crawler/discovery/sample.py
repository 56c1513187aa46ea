"""Choosing the few URLs of a site that stand for the rest."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush
from random import Random
from typing import NamedTuple

from crawler.discovery.patterns import is_utility, url_pattern

ENOUGH = 30  # pages, among which a fault of every tenth page shows 95 times in 100
# So many patterns, and parts of one pattern, each get a full share. More divide these among them.
FULL_PATTERNS, FULL_PARTS = 12, 3
_MOST_TEMPLATES = 4  # that one stratum gets shares for
_LOW_SHARE = 0.25  # for a cart or a search, and for a stratum whose first ENOUGH pages agree
_GOLDEN_RATIO = 0.6180339887
_NUMBERS = re.compile(r"\d+")
_POLICY = re.compile(r"shipping|delivery|returns?\b|refund")


class Stratum(NamedTuple):
    """URLs that look alike, and so may come from one template."""

    pattern: str
    part: Hashable = None


@dataclass
class Pool:
    """One stratum's URLs, and what those that were drawn have shown."""

    waiting: list[str] = field(default_factory=list)
    drawn: int = 0
    templates: set[Hashable] = field(default_factory=set)
    results: set[Hashable] = field(default_factory=set)

    @property
    def size(self) -> int:
        return self.drawn + len(self.waiting)

    def draw(self) -> str:
        """Take the last URL, then the first, then one from about the widest gap."""
        # Without the jitter, a fault of every tenth page could stay between the steps.
        spread = (self.drawn * _GOLDEN_RATIO + Random(self.drawn).random() / 64) % 1
        self.drawn += 1
        return self.waiting.pop({1: -1, 2: 0}.get(self.drawn, int(spread * len(self.waiting))))

    def turn(self, share: float) -> float:
        """Return when its next URL is due. It is sooner where its pages disagree."""
        share *= min(len(self.templates), _MOST_TEMPLATES) or 1
        if self.drawn >= ENOUGH and len(self.results) < 2:
            share *= _LOW_SHARE
        return (self.drawn + 1) / share


def page_stratum(url: str, sitemap: str | None, *, on_start_page: bool = False) -> Stratum:
    """Return a page's stratum. Where its URL names no section, lesser signs tell pages apart."""
    pattern = url_pattern(url)
    *folders, slug = url.partition("?")[0].rstrip("/").split("/")[2:]
    if len(slug) < 25 and _POLICY.search(slug):  # it may hold a whole shop's policies
        return Stratum(pattern, "policy")
    if pattern.strip("/*?"):
        inner = folders[2:][-1:] if pattern.count("*") > 1 else []
        return Stratum(pattern, (bool(sitemap), *filter(str.isalpha, inner)))
    shape = bool(_NUMBERS.search(slug)), slug.count("-") < 2, "." in slug
    return Stratum(pattern, (sitemap and sitemap_stratum(sitemap), on_start_page, shape))


def sitemap_stratum(url: str) -> Stratum:
    """Return the same for `product-sitemap2.xml` as for `product-sitemap.xml`."""
    return Stratum(_NUMBERS.sub("", url))


class Sample:
    """Draws evenly from strata, however large each is. The same URLs give the same draws."""

    def __init__(self) -> None:
        self.strata: dict[str, Stratum] = {}  # of every URL
        self.prominent: set[str] = set()  # patterns that a start page links to
        self._pools = defaultdict[Stratum, Pool](Pool)

    @property
    def waiting(self) -> int:
        return sum(len(pool.waiting) for pool in self._pools.values())

    def add(self, url: str, stratum: Stratum) -> None:
        """Add a URL, or move one that has not been drawn."""
        if (earlier := self.strata.get(url)) is not None:
            if earlier == stratum or url not in self._pools[earlier].waiting:
                return
            self._pools[earlier].waiting.remove(url)
        self.strata[url] = stratum
        self._pools[stratum].waiting.append(url)

    def note(self, url: str, template: Hashable, result: Hashable) -> None:
        """Note what a drawn page turned out to be. A `template` of None is unknown."""
        pool = self._pools[self.strata[url]]
        pool.results.add((template, result))
        pool.templates |= {template} - {None}

    def draw(self, count: int) -> list[str]:
        queue, drawn = [], list[str]()
        for pool, share in self._shares():
            pool.waiting.sort(key=lambda url: (len(url), url))  # so /p/9 precedes /p/10
            queue.append((pool.turn(share), -pool.size, pool.waiting[0], share, pool))
        heapify(queue)
        while queue and len(drawn) < count:
            _, size, first, share, pool = heappop(queue)
            drawn.append(pool.draw())
            if pool.waiting:
                heappush(queue, (pool.turn(share), size, first, share, pool))
        return drawn

    def _shares(self) -> Iterator[tuple[Pool, float]]:
        """Yield each pool that has URLs left, with its share of the draws."""
        sizes, parts = Counter[str](), Counter[str]()
        for (pattern, _), pool in self._pools.items():
            sizes[pattern] += pool.size
            parts[pattern] += bool(pool.size)
        total, alike = sizes.total(), Counter(map(self._family, sizes))
        for (pattern, _), pool in self._pools.items():
            if pool.waiting:
                share = _share(FULL_PATTERNS, alike[self._family(pattern)], sizes[pattern] / total)
                share *= _share(FULL_PARTS, parts[pattern], pool.size / sizes[pattern])
                yield pool, share * (_LOW_SHARE if is_utility(min(pool.waiting)) else 1)

    def _family(self, pattern: str) -> Hashable:
        return pattern.count("*"), pattern in self.prominent


def _share(full: int, siblings: int, of_the_pages: float) -> float:
    """Return 1, or less for one of more than `full` siblings that has few of the pages."""
    return min(1, full * max(1 / siblings, of_the_pages))
