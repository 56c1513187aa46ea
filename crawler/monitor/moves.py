"""One page at two addresses: after a move, and on a staging copy."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar, cast

from more_itertools import map_reduce

from crawler.checks.observation import READ, Observation, PackedAudit
from crawler.discovery.rehosting import Rehosting, on_origin_of, path_of

T = TypeVar("T")


def moves(redirects: Mapping[str, str]) -> dict[str, str]:
    """Return each target's old address. Of several that lead to it, take that with its path."""
    sources = map_reduce(redirects, redirects.__getitem__)
    return {
        new: old
        for new, olds in sources.items()
        for old in sorted(olds)
        if len(olds) == 1 or path_of(old) == path_of(new)
    }


def as_in_production(page: Observation) -> Observation:
    """Return a staging copy's page without what every such copy has: noindex and other hosts."""
    if page.status not in READ or page.ruleset is None:
        return page
    canonical = page.canonical and on_origin_of(page.url, page.canonical)
    return page.but(indexable=True, canonical=canonical)


def rehosted_page(page: Observation, rehosting: Rehosting) -> Observation:
    """Return the observation with every address in it on another origin."""
    names = ("url", "note", "page_url", "canonical")
    page = page.but(**{name: rehosted(getattr(page, name), rehosting) for name in names})
    if not (audit := page.audit):
        return page
    moved = {field.name: rehosted(getattr(audit, field.name), rehosting) for field in fields(audit)}
    return page.but(packed_audit=PackedAudit.of(replace(audit, **moved)))


def rehosted(value: T, rehosting: Rehosting) -> T:
    """Return the text, or the nested texts, with their addresses on another origin."""
    if type(value) is str:
        return cast(T, rehosting(cast(str, value)))
    if isinstance(value, dict):
        return cast(T, {key: rehosted(part, rehosting) for key, part in value.items()})
    if isinstance(value, tuple | list):
        make: Any = getattr(value, "_make", type(value))
        return cast(T, make(rehosted(part, rehosting) for part in value))
    return value
