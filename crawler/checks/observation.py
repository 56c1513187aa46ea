"""An observation: what one response, or one row of an export, says of one page."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from enum import StrEnum
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import msgspec
import zstandard

from crawler.checks.model import EntityFacts, Finding, Mentions, PageAudit, Place, Severity

EARLIER = 0  # as `seen_in`: a stored copy, fetched by a run that the store can name
EXPIRED_NOTE = "unavailable_after: "  # and its timestamp, where that alone hides a page
NO_ANSWER = 0  # as `http_status`
_MOST_EXCERPTS = 20  # of a page

_compress = zstandard.ZstdCompressor(level=1).compress
_decompress = zstandard.ZstdDecompressor().decompress


class PageStatus(StrEnum):
    """What became of a page. Where two URLs of one run normalise alike, the earlier status wins."""

    RENDERED = "rendered"  # audited, and compared with its rendering
    AUDITED = "audited"
    CONSULTED = "consulted"  # only for what it says of the organisation
    FOLDED = "folded"  # it names another page as its canonical
    NOINDEX = "noindex"
    REPLACED = "replaced"  # it gives the same holding or block page as several others
    REDIRECTED = "redirected"
    TYPED = "typed"  # an export gave its type names, and no more
    UNSEEN = "unseen"
    GONE = "gone"
    ORPHANED = "orphaned"
    FORGOTTEN = "forgotten"  # `sheet=replace` dropped it, or it is unlinked and never was a page


AUDITED = (PageStatus.RENDERED, PageStatus.AUDITED)
READ = (*AUDITED, PageStatus.FOLDED, PageStatus.NOINDEX)  # the site served the page itself
UNLISTED = (PageStatus.CONSULTED, PageStatus.FORGOTTEN)  # no output shows these


class SharedAudit(NamedTuple):
    """The part of an audit that the pages of one template have in common."""

    audit: PageAudit
    place_numbers: tuple[int | None, ...]  # for each finding, which of a page's places it has


class _OwnAudit(NamedTuple):
    url: str | None
    entities: tuple[EntityFacts, ...] | None
    mentions: Mentions | None
    facts: Mapping[str, Any]


_decode_shared = msgspec.msgpack.Decoder(SharedAudit).decode
_decode_own = msgspec.msgpack.Decoder(_OwnAudit).decode
_decode_places = msgspec.json.Decoder(list[dict[str, Any]]).decode


class PackedAudit(NamedTuple):
    """A `PageAudit` as it is stored. Most pages of a re-crawl are never unpacked."""

    shared: bytes
    own: bytes
    places: str = ""  # JSON, which `mart_findings` reads

    @classmethod
    def of(cls, audit: PageAudit) -> Self:
        places, numbers = _numbered_places(audit)
        own = _OwnAudit(audit.url, audit.entities, audit.mentions, audit.facts)
        shared = replace(audit, url=None, entities=None, mentions=None, facts={}, places={})
        as_json = msgspec.json.encode([place._asdict() for place in places]).decode()
        packed = _compress(msgspec.msgpack.encode(SharedAudit(shared, numbers)))
        return cls(packed, _compress(msgspec.msgpack.encode(own)), as_json)

    def unpack(self) -> PageAudit:
        """Return the audit without its places, which only reports need."""
        url, entities, mentions, facts = _decode_own(_decompress(self.own))
        audit = unpack_shared(self.shared).audit
        return replace(audit, url=url, entities=entities, mentions=mentions, facts=facts)

    def unpack_places(self) -> list[Place | None]:
        """Return the place of each finding, in their order."""
        numbers = unpack_shared(self.shared).place_numbers
        if not self.places:
            return [None for _ in numbers]
        places = [Place(**place) for place in _decode_places(self.places)]
        return [None if number is None else places[number] for number in numbers]


class Observation(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    """One page at one time. None means unknown: an export, for one, tells little."""

    url: str  # normalised
    status: PageStatus
    seen_at: str
    note: str | None = None  # where it leads, or why it was not seen or is hidden
    page_url: str | None = None  # as the site serves it
    http_status: int | None = None
    redirects: tuple[str, ...] | None = None  # each hop's target
    canonical: str | None = None  # as the page names it, on any host
    indexable: bool | None = None  # no tag or header says noindex, or that it has expired
    blocks: int | None = None  # of markup, whether or not they can be read
    linked: bool = True  # False once neither a sitemap nor a link leads to it
    fetch_profile: str = ""  # the ladder's settings that shape a page, unless they are the defaults
    ruleset: str | None = None  # the fingerprint of the rules that read its response
    packed_audit: PackedAudit | None = None
    packed_links: bytes | None = None
    seen_in: int | None = None  # the newest run's number when it was seen; None is now
    missed: str | None = None  # why a later attempt failed; the rest is then older
    # These three last only until the run publishes.
    confirmed: bool = False  # it was not seen because it is down, as a second fetch showed
    crawl: str = ""  # sorts the crawls and exports of a run that reads several
    extracts: bytes | None = None  # its records and scenario row
    # The store assigns these two.
    version: int = 0  # counts the page's observations, from 1
    accepted: bool = False  # a person took the page as it is, so nothing earlier is held against it

    @cached_property
    def audit(self) -> PageAudit | None:
        return self.packed_audit.unpack() if self.packed_audit else None

    @property
    def shared_audit(self) -> PageAudit | None:
        """Return the audit without the page's own values, which costs far less than `audit`."""
        return unpack_shared(self.packed_audit.shared).audit if self.packed_audit else None

    @property
    def links(self) -> list[str]:
        return _decompress(self.packed_links).decode().split() if self.packed_links else []

    @property
    def served(self) -> str:
        """Return its address as the site writes it."""
        return self.page_url or self.url

    @property
    def is_down(self) -> bool:
        """Return True if the page has stopped answering. The rest is from when it last did."""
        status = self.http_status
        return self.status in READ and status is not None and (status == NO_ANSWER or status >= 400)

    @property
    def behind_sign_in(self) -> bool:
        """Return True if the page redirects to a sign-in form."""
        return self.status is PageStatus.REDIRECTED and self.indexable is False

    @property
    def redirects_endlessly(self) -> bool:
        """Return True if its redirects did not end when it was last asked for."""
        return (self.missed or self.note or "").endswith("too_many_redirects")

    @property
    def expired_at(self) -> str | None:
        """Return the `unavailable_after` that has taken the page out of the index."""
        hidden = self.status in READ and self.indexable is False
        return (hidden and (self.note or "").partition(EXPIRED_NOTE)[2]) or None

    def but(self, **changes: Any) -> Self:
        """Return a copy with these fields changed."""
        return msgspec.structs.replace(self, **changes)


def pack_links(links: Iterable[str]) -> bytes:
    """Compress a page's links, which share most of their text."""
    return _compress("\n".join(links).encode())


@lru_cache(maxsize=512)  # pages of one template share it, and publishing reads it several times
def unpack_shared(packed: bytes) -> SharedAudit:
    return _decode_shared(_decompress(packed))


def _numbered_places(audit: PageAudit) -> tuple[list[Place], tuple[int | None, ...]]:
    """Return the distinct places, and for each finding which of them it has.

    Only the first places keep their excerpts, so those of errors go first.
    """
    numbers: dict[Place, int] = {}
    chosen: dict[Finding, int] = {}
    for finding in sorted(audit.findings, key=lambda found: found.severity is not Severity.ERROR):
        if place := audit.places.get(finding):
            if place not in numbers and len(numbers) >= _MOST_EXCERPTS:
                place = place._replace(excerpt=None)
            chosen[finding] = numbers.setdefault(place, len(numbers))
    return list(numbers), tuple(map(chosen.get, audit.findings))
