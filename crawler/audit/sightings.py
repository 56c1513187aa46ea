"""How what one run saw of a page changes what the project knows of it."""

from dataclasses import dataclass, replace
from enum import StrEnum


class Standing(StrEnum):
    """Where two URLs of one run normalise alike, the earlier standing here prevails."""

    AUDITED = "audited"
    REDIRECTED = "redirected"
    UNSEEN = "unseen"
    GONE = "gone"


_PRECEDENCE = {standing: rank for rank, standing in enumerate(Standing)}


@dataclass(frozen=True, slots=True)
class Sighting:
    url: str  # normalised
    standing: Standing
    seen_at: str
    note: str | None = None  # where it leads, or why it was not seen
    audit: bytes | None = None  # a packed PageAudit


@dataclass(frozen=True, slots=True)
class KnownPage:
    """The latest known state of a page."""

    url: str
    standing: Standing
    seen_at: str
    note: str | None
    audit: bytes | None
    run_id: str  # the last run that looked
    missed: str | None = None  # why that run could not see it; the rest is then older


def prevailing(sightings: list[Sighting]) -> Sighting:
    """The one that counts, whatever order they were fetched in."""
    return min(sightings, key=lambda seen: _PRECEDENCE[seen.standing])


def updated(known: KnownPage | None, seen: Sighting, run_id: str) -> KnownPage:
    """A page that could not be seen keeps its findings, and old news never replaces newer."""
    if known is not None:
        if seen.seen_at < known.seen_at:
            return known
        if seen.standing is Standing.UNSEEN and known.standing is not Standing.UNSEEN:
            return replace(known, run_id=run_id, missed=seen.note)
    return KnownPage(seen.url, seen.standing, seen.seen_at, seen.note, seen.audit, run_id)
