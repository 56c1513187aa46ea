"""What each kind of task remembers beside its outcome.

A context is stored as JSON without its defaults, in the frontier and in manifests. Manifests never
change, so a field keeps its stored name. Unknown keys are ignored.
"""

from typing import Any

from msgspec import Struct, field


class Context(Struct, omit_defaults=True, kw_only=True):
    """The fields that any task may have."""

    guessed: bool = False  # the URL may well not exist, so that is no failure
    cached: bool = False  # the cache answered it
    fetched_as: str = ""  # the ladder's settings that shape a page, unless they are the defaults
    hops: tuple[str, ...] = ()  # where each of its redirects led
    sign_in: bool = False  # they ended at a sign-in form
    # Another page was served in its place, as the digest at this index of its signature shows.
    stood_in: int | None = None

    # Set in a replay of the inbox.
    source: str | None = None  # of the run that fetched it
    crawl: str | None = None  # sorts the crawls and exports that are replayed
    seen_in: int | None = None  # the number of the run that fetched it


class PageContext(Context):
    marks: str | None = None  # its `Signature`, joined by spaces
    canonical: str | None = None  # another page of this site that it names
    noindex: bool = False
    unwanted: bool = False  # it is outside `target`, or is not HTML
    tag_manager: str | None = None  # or another script, that may add markup to the page
    rechecked: bool = False  # for an issue, so its links are read although it is of a list
    verdicts: list[Any] | None = None  # on the items of a product feed that link to it
    disputed: tuple[Any, ...] = ()  # each `FeedItem` of those that the page does not bear out
    down: bool = False  # a known page failed, and the confirming fetches bore that out
    set_aside: bool = False  # its answers differ, so this one does not count
    walled: bool = False  # it gave the same bare page as other URLs, so it was not seen
    recovered: bool = False  # it failed, but a second answer showed no new regression

    # Set in a site's crawl.
    listed: bool = False  # in a sitemap
    lastmod: str | None = None
    reason: str | None = None  # why it was fetched or skipped
    was_html: bool = False  # a known page that now gives other text, such as an error in JSON
    requeued: bool = False  # it was skipped, until other pages gave a reason to fetch it
    sampled: tuple[str, ...] = ()  # its earlier template, shape and errors, and their rules' key
    damaged: bool = False  # its copy in the inbox is damaged, so the next crawl must fetch it

    @property
    def is_void(self) -> bool:
        """Return True if the URL answered, but that answer says nothing of its page."""
        return self.set_aside or self.walled


class OrphanContext(PageContext):
    still_found: tuple[str, ...] = ()  # its addresses that the crawl reached another way
    former_home: bool = False  # it lies at an origin that the user gave to an earlier crawl
    maybe_linked: bool = False  # discovery was incomplete, so it is only asked whether it moved


class RenderContext(PageContext):
    raw_fetched_at: str = ""  # of the response that the rendering is compared with


class SitemapContext(Context):
    trouble: str | None = None  # why its list is incomplete
    replaced: bool = False  # its URL gives something that is no sitemap
    hreflang: bool = False  # its entries name translations
    foreign: int = 0  # how many of its URLs are on other hosts
    surplus: int = 0  # how many were only counted, because max_pages puts them out of reach


class BeyondContext(Context):
    why: str = ""  # the link was not followed


class ImageContext(Context):
    image: tuple[Any, ...] = ()  # an `ImageFile`, if the answer says anything about the file


class RecordsContext(Context):
    """The context that a sweep's listings and detail pages share."""

    # By required field: the ids that could not be read without it.
    lacking: dict[str, list[str]] = field(default_factory=dict)


class ListingContext(RecordsContext):
    query: int = 0
    term: str = ""
    body: str | None = None  # to POST
    earlier: tuple[str, ...] | None = None  # digests of the query's earlier pages; None once read
    read: bool = False  # it was fetched and understood


class DetailContext(RecordsContext):
    ids: tuple[str, ...] = ()  # the records that share this page
    named: bool | None = None  # whether it gave a record's name; None until it is tried
    photo: str | None = None


class PhotoContext(Context):
    usable: bool | None = None  # None if it is worth asking for again in the next run


class RowsContext(Context):
    offset: int = 0
    follows: str | None = None  # the hash of the page before
    modified: str | None = None  # the dataset's Last-Modified, as this page gave it
    rows: int = 0
    keyless: int = 0
    complaint: str | None = field(default=None, name="said")  # the portal's error message
