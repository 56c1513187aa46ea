"""Repeatable sampling of the few pages that get a costly or a noisy check."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from heapq import nsmallest
from zlib import crc32

from more_itertools import map_reduce

from crawler.checks.model import Commerce, PageAudit
from crawler.checks.observation import Observation, PackedAudit
from crawler.checks.page.price_parity import CHECK
from crawler.discovery.patterns import url_pattern


def spread(urls: Iterable[str], size: int) -> list[str]:
    """Pick one URL of each pattern, the commonest first, then a second of each, up to `size`."""
    ranked = (
        (turn, -len(group), url)
        for group in map_reduce(urls, url_pattern).values()
        for turn, url in enumerate(nsmallest(size, group, key=lambda url: crc32(url.encode())))
    )
    return [url for *_, url in nsmallest(size, ranked)]


def sample_price_parity(observations: Iterable[Observation], size: int) -> Iterator[Observation]:
    """Keep the price check's results on the first `size` pages that have a product.

    Which pages have one is known only afterwards, so all are checked.
    """
    for seen in observations:
        audit, packed = seen.audit, seen.packed_audit
        if audit and packed and Commerce.PRICE_COMPARED in audit.commerce:
            size -= 1
            if size < 0:
                seen = seen.but(packed_audit=_without_price_check(audit, packed))
        yield seen


def _without_price_check(audit: PageAudit, packed: PackedAudit) -> PackedAudit:
    places = zip(audit.findings, packed.unpack_places(), strict=True)
    unsampled = replace(
        audit.without(lambda finding: any(finding.rule == rule.id for rule in CHECK.rules)),
        commerce=audit.commerce & ~Commerce.PRICE_COMPARED,
        checks=tuple((name, digest) for name, digest in audit.checks if name != "price_parity"),
        places={finding: place for finding, place in places if place},
    )
    return PackedAudit.of(unsampled)
