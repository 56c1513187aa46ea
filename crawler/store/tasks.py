"""Tasks, which are the URLs that a run has queued, and their outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, TypeVar

import msgspec

from crawler.discovery.urls import normalise
from crawler.ladder.tiers import NOT_ASKED, Tier
from crawler.store import contexts
from crawler.store.contexts import Context

GONE_STATUSES = (404, 410)
_OF_ITS_KIND = Context()  # stands for an empty context of the task's kind

C = TypeVar("C", bound=Context)


class Kind(StrEnum):
    """What a URL is fetched for."""

    PAGE = "page"
    SAMPLE = "sample"  # a queue of pages that go before the others; as tasks they are pages
    RENDER = "render"  # a page that `get` served, again in a browser
    HOME = "home"  # the home page, only for what it says of the organisation
    CONFIRM = "confirm"  # a page that failed or changed, once more
    ROBOTS = "robots"  # robots.txt, for the sitemaps that it names
    SITEMAP = "sitemap"
    BEYOND = "beyond"  # linked, but too deep, in a trap or likely to act; never fetched
    ORPHAN = "orphan"  # found by earlier crawls and not by this one; asked only where it leads
    LISTING = "listing"  # a page of a roster's search results
    ROWS = "rows"  # a page of an open-data feed
    DETAIL = "detail"
    PHOTO = "photo"
    IMAGE = "image"  # one that markup names; only its first bytes are read
    FORM = "form"  # a request of a recorded spider that is not a GET; kept, and not audited
    MISS = "miss"  # in a replay: a failure, which must not hide the page's last good copy

    @property
    def staged(self) -> bool:
        """Return True if such a task gets a staging row and a feed item."""
        return self in (Kind.PAGE, Kind.LISTING, Kind.ROWS, Kind.DETAIL, Kind.FORM)

    @property
    def audited(self) -> bool:
        return self in (Kind.PAGE, Kind.RENDER, Kind.HOME, Kind.CONFIRM)


_CONTEXTS: dict[Kind, type[Context]] = {
    Kind.PAGE: contexts.PageContext,
    Kind.SAMPLE: contexts.PageContext,
    Kind.RENDER: contexts.RenderContext,
    Kind.HOME: contexts.PageContext,
    Kind.CONFIRM: contexts.PageContext,
    Kind.ROBOTS: Context,
    Kind.SITEMAP: contexts.SitemapContext,
    Kind.BEYOND: contexts.BeyondContext,
    Kind.ORPHAN: contexts.OrphanContext,
    Kind.LISTING: contexts.ListingContext,
    Kind.ROWS: contexts.RowsContext,
    Kind.DETAIL: contexts.DetailContext,
    Kind.PHOTO: contexts.PhotoContext,
    Kind.IMAGE: contexts.ImageContext,
    Kind.FORM: contexts.PageContext,
    Kind.MISS: contexts.PageContext,
}


def read_context(kind: Kind, stored: object) -> Context:
    """Return the context that this JSON holds for a task of this kind."""
    return msgspec.convert(stored, _CONTEXTS[kind])


class Location(NamedTuple):
    """Where in the inbox a response lies."""

    part: str  # relative to the project's folder
    offset: int
    length: int


@dataclass(frozen=True, slots=True)
class Outcome:
    """The result of fetching a URL. `tier` is None when no tier could fetch it."""

    tier: Tier | None
    final_url: str | None
    http_status: int | None
    content_hash: str | None
    content_bytes: int
    fetched_at: str
    error_message: str | None

    @property
    def ok(self) -> bool:
        return self.tier is not None

    @property
    def gone(self) -> bool:
        return self.http_status in GONE_STATUSES

    @property
    def disallowed(self) -> bool:
        """Return True if we chose not to make the request, which is no failure of the site."""
        return (self.error_message or "").endswith(NOT_ASKED)


@dataclass(slots=True)
class Task:
    """A row of the frontier. One that has an outcome needs no request."""

    url: str
    kind: Kind = Kind.PAGE
    supplied: str | None = None  # as the user wrote it, where that differs from `url`
    depth: int = 0
    context: Context = field(default_factory=lambda: _OF_ITS_KIND)
    outcome: Outcome | None = None
    location: Location | None = None
    reused: bool = False  # the outcome is an earlier run's
    free: bool = False  # it does not count against a page budget
    derived: bytes | None = None  # what the spider keeps of the page until it publishes
    turn: int = 0  # lower turns are claimed first; it is stored, but not read back
    # These two are not stored.
    variant: str = ""  # tells apart requests to one URL, such as two forms
    stored: "Copy | None" = None  # what a 304 would confirm
    # The frontier assigns the rest.
    id: int = 0
    position: int | None = None  # the staging row's id
    attempts: int = 0
    sampled: bool = False  # it comes from the queue of samples

    def __post_init__(self) -> None:
        if self.context is _OF_ITS_KIND:
            self.context = _CONTEXTS[self.kind]()

    def context_as(self, context_type: type[C]) -> C:
        """Return the context, for a caller that knows the task's kind."""
        assert isinstance(self.context, context_type), self.kind
        return self.context

    def redirected(self, outcome: Outcome) -> bool:
        """Return True if the request led to another page that is not known to be gone."""
        ended = outcome.final_url
        if not ended or ended == self.url or outcome.gone:
            return False
        asked = self.kind is not Kind.ORPHAN or self.context.guessed
        return asked and normalise(ended) != normalise(self.url)

    def reuse(self, copy: "Copy") -> None:
        self.outcome, self.location, self.reused = copy.outcome, copy.location, True
        if copy.hops:
            self.context.hops = tuple(copy.hops)


class Copy(NamedTuple):
    """A response in the inbox, which a later run may use instead of asking again."""

    outcome: Outcome
    location: Location
    fetched_as: str = ""
    hops: Sequence[str] = ()
