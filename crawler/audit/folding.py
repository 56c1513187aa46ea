"""Folding a page into its canonical, but only into one that is really there."""

from collections.abc import Callable
from dataclasses import replace

from crawler.audit.sightings import Sighting, Standing

_HOPS = 5


def settle_fold(seen: Sighting, lookup: Callable[[str], Sighting | None]) -> Sighting:
    """A page whose canonical is dead, hidden or in a loop is audited itself, not lost."""
    if seen.standing is not Standing.FOLDED:
        return seen
    target: Sighting | None = seen
    for _ in range(_HOPS):
        if target is None or target.standing not in (Standing.FOLDED, Standing.REDIRECTED):
            break
        target = lookup(target.note or "")
    if target and target.standing in (Standing.AUDITED, Standing.RENDERED):
        return replace(seen, audit=None, extracts=None)
    return replace(seen, standing=Standing.AUDITED, note=None)
