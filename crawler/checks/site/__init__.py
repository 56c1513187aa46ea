"""Site checks. Each module here defines `CHECK`, and nothing else needs to know of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from crawler.checks import packing
from crawler.checks.image_files import ImageFile
from crawler.checks.model import AuditOptions, Finding, Mentions, PageAudit
from crawler.checks.page_results import PageStatus
from crawler.checks.rule import Rule

_STANDING = (PageStatus.AUDITED, PageStatus.RENDERED)
_ASTRAY = (PageStatus.GONE, PageStatus.REDIRECTED)


class SitePage(NamedTuple):
    """What is stored of one page."""

    url: str  # normalised
    status: PageStatus
    packed_audit: bytes | None
    note: str | None = None  # where it leads, or why it was not seen
    template: str = ""
    # As in PageResult, where None is unknown.
    page_url: str | None = None
    http_status: int | None = None
    canonical: str | None = None
    indexable: bool | None = None
    redirects: Sequence[str] | None = None
    packed_links: bytes | None = None
    regressions: Sequence[Finding] = ()  # the open ones
    endless: bool = False  # when it was last asked for, its redirects did not end

    @property
    def bare(self) -> "SitePage":
        """Without its audit and links, which are its bulk."""
        return self._replace(packed_audit=None, packed_links=None)

    @property
    def audit(self) -> PageAudit | None:
        """Without its places. It is unpacked when asked for, which is most of a pass's cost."""
        return _facts(self.packed_audit) if self.packed_audit else None

    @property
    def shared(self) -> PageAudit | None:
        """What the audit has in common with its template's other pages, which costs far less."""
        packed = self.packed_audit
        return packing.unpack_shared(packing.split(packed)[1]) if packed else None

    @property
    def mentions(self) -> Mentions:
        """Empty unless the page stands in the audit by itself."""
        audit = self.audit if self.status in _STANDING else None
        return (audit and audit.mentions) or Mentions()

    @property
    def links(self) -> list[str] | None:
        return packing.unpack_links(self.packed_links) if self.packed_links else None


@lru_cache(maxsize=2)
def _facts(packed: bytes) -> PageAudit:
    return packing.unpack(packed, places=False)


class SiteFinding(NamedTuple):
    url: str | None  # the page that it belongs to, normalised; None for the whole site
    finding: Finding


@dataclass(frozen=True)
class Site:
    pages: Callable[[], Iterable[SitePage]]  # a fresh pass each time: they are too many to hold
    options: AuditOptions
    feed_findings: Sequence[SiteFinding] = ()
    staging: bool = False  # it is a copy, which names other hosts and keeps search engines out
    # Where each sitemap entry ended, at least for those that are no plain page.
    listed: Mapping[str, str] = field(default_factory=dict)
    # Whether robots.txt closes a URL to a crawler, by its names. None if no rule is known.
    closed: Callable[[str, tuple[str, ...]], bool] | None = None
    images: Mapping[str, ImageFile] | None = None  # None unless they are checked

    @cached_property
    def astray(self) -> dict[str, SitePage]:
        """The pages that were asked for and are no place to send Google, without their bulk."""
        return {
            page.url: page.bare
            for page in self.pages()
            if page.endless
            or page.status in _ASTRAY
            or (page.indexable is False and not self.staging)
        }


def nothing(page: SitePage) -> None:
    """What a check `reads` that looks at no page's audit or links."""


def under_google_rules(site: Site) -> bool:
    return site.options.rules == "google"


@dataclass(frozen=True)
class SiteCheck:
    """`run` is pure.

    `reads` gives all that it takes from a page's audit and links. Where pages have changed only
    in other parts of those, its findings stand and it is not run.
    """

    run: Callable[[Site], Iterable[SiteFinding]]
    rules: Sequence[Rule]
    applies: Callable[[Site], object] = lambda site: True
    reads: Callable[[SitePage], object] = lambda page: page
