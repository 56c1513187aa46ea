"""Site checks. Each module here defines `CHECK`, and nothing else needs to know of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crawler.checks.model import AuditOptions, Finding, PageAudit
from crawler.checks.page_results import PageStatus
from crawler.checks.rule import Rule


class SitePage(NamedTuple):
    """What is stored of one page."""

    url: str  # normalised
    status: PageStatus
    audit: PageAudit | None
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

    @property
    def links(self) -> list[str] | None:
        """Unpacked when asked for, since few checks read them."""
        from crawler.checks.packing import unpack_links  # which needs the rules of this package

        return unpack_links(self.packed_links) if self.packed_links else None


class SiteFinding(NamedTuple):
    url: str | None  # the page that it belongs to, normalised; None for the whole site
    finding: Finding


@dataclass(frozen=True)
class Site:
    pages: Callable[[], Iterable[SitePage]]  # a fresh pass each time: they are too many to hold
    options: AuditOptions
    feed_findings: Sequence[SiteFinding] = ()


@dataclass(frozen=True)
class SiteCheck:
    """`run` is pure."""

    run: Callable[[Site], Iterable[SiteFinding]]
    rules: Sequence[Rule]
    applies: Callable[[Site], object] = lambda site: True
