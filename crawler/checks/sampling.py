"""Choosing the few pages that get a costly or a noisy check, the same ones every time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from heapq import nsmallest
from zlib import crc32

from crawler.checks.model import Commerce
from crawler.checks.packing import pack, unpack
from crawler.checks.page.price_parity import CHECK
from crawler.checks.page_results import PageResult
from crawler.discovery.patterns import url_pattern


def spread(urls: Iterable[str], size: int) -> list[str]:
    """One of each URL pattern, the commonest first; then a second of each, and so on."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for url in urls:
        groups[url_pattern(url)].append(url)
    ranked = (
        (turn, -len(group), url)
        for group in groups.values()
        for turn, url in enumerate(nsmallest(size, group, key=lambda url: crc32(url.encode())))
    )
    return [url for *_, url in nsmallest(size, ranked)]


def sample_price_parity(sightings: Iterable[PageResult], size: int) -> Iterator[PageResult]:
    """Which pages have a product is known only afterwards, so all are checked and `size` count."""
    for seen in sightings:
        audit = unpack(seen.audit) if seen.audit else None
        if audit and Commerce.PRICE_COMPARED in audit.commerce and (size := size - 1) < 0:
            unsampled = replace(
                audit.keeping(lambda finding: all(finding.rule != r.id for r in CHECK.rules)),
                commerce=audit.commerce & ~Commerce.PRICE_COMPARED,
                checks=audit.checks and tuple(c for c in audit.checks if c != "price_parity"),
            )
            seen = replace(seen, audit=pack(unsampled))
        yield seen
