"""Site checks. Each module here defines `CHECK`, and nothing else needs to know of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from crawler.checks.image_files import ImageFile
from crawler.checks.model import AuditOptions, Finding, Mentions
from crawler.checks.observation import AUDITED, Observation, PageStatus
from crawler.checks.page.soft_404 import soft_404_of
from crawler.checks.rule import Rule
from crawler.checks.sitemap_hreflang import ByPage, Links, links_of
from crawler.checks.templates import template_of
from crawler.discovery.urls import normalise


class SiteFinding(NamedTuple):
    url: str | None  # the page that it belongs to, normalised; None for the whole site
    finding: Finding


@dataclass(frozen=True)
class Changes:
    """What has happened since the audit before this one."""

    # Each page that has changed, as it was and as it is. A new page was None.
    pages: Callable[[], Iterable[tuple[Observation | None, Observation]]] = tuple
    # Whether robots.txt has come to close a URL to Google. None if no robots.txt has changed.
    closed: Callable[[str], bool] | None = None
    were_in_sitemaps: AbstractSet[str] = frozenset()  # empty unless the sitemaps have changed
    # What the sitemaps' hreflang was, where it has changed. None unless they were read just now.
    had_hreflang: ByPage | None = None
    run_number: int = 0  # a page that was seen before this run is an old copy


@dataclass(frozen=True)
class Site:
    options: AuditOptions
    # A fresh pass each time, since they are too many to hold.
    pages: Callable[[], Iterable[Observation]] = tuple
    regressions: Callable[[str], Sequence[Finding]] = lambda url: ()  # the open ones of a page
    feed_findings: Sequence[SiteFinding] | None = None  # None unless a product feed was read
    feeds: Sequence[str] = ()  # the names of those whose findings stand
    staging: bool = False  # it is a copy, which names other hosts and keeps search engines out
    # Where each sitemap entry ended, at least for those that are no plain page.
    listed: Mapping[str, str] = field(default_factory=dict)
    # Whether robots.txt closes a URL to a crawler, by its names. None if no rule is known.
    closed: Callable[[str, tuple[str, ...]], bool] | None = None
    images: Mapping[str, ImageFile] | None = None  # None unless they are checked
    sitemap_urls: Callable[[], Iterable[str]] = tuple  # normalised; most audits need none
    sitemap_hreflang: Callable[[], ByPage] = dict
    home: str = ""  # normalised
    most_clicked: AbstractSet[str] = frozenset()  # normalised
    changes: Changes = Changes()
    inputs: object = None  # differs if anything here but the pages and regressions does

    @cached_property
    def unindexable(self) -> dict[str, Observation]:
        """Return the pages that are no place to send Google, without their audits and links."""
        return {
            page.url: page.but(packed_audit=None, packed_links=None)
            for page in self.pages()
            if page.status in (PageStatus.GONE, PageStatus.REDIRECTED)
            or (page.indexable is False and not self.staging)
            or page.redirects_endlessly
        }

    @cached_property
    def in_sitemaps(self) -> frozenset[str]:
        return frozenset(self.sitemap_urls())

    @cached_property
    def in_sitemap_hreflang(self) -> ByPage:
        return self.sitemap_hreflang()

    def hreflang_of(self, page: Observation, sitemaps: ByPage | None = None) -> Links | None:
        """Return what the sitemaps and the page itself declare, or None if that is unknown."""
        own = page.audit.facts.get("hreflang") if page.audit else None
        if own is None:
            return None
        listed = links_of(self.in_sitemap_hreflang if sitemaps is None else sitemaps, page.url)
        return listed + [(code, normalise(url)) for code, url in own]

    def retranslated(self) -> Iterator[tuple[str, Links, Links]]:
        """Yield each indexable page whose hreflang has changed, with what it had and has."""
        earlier = self.changes.had_hreflang or {}
        edited = {now.url for _, now in self.edited()} if earlier else ()
        relisted = (p for p in self.still_indexable() if p.url in earlier) if earlier else ()
        for before, now in chain(self.edited(), ((p, p) for p in relisted if p.url not in edited)):
            had = self.hreflang_of(before, earlier if now.url in earlier else None)
            if had is not None and (has := self.hreflang_of(now)) is not None and had != has:
                yield now.url, had, has

    def is_indexable(self, page: Observation | None) -> bool:
        """Return True if Google could index the page under its own URL when it was last read."""
        if page is None or page.status not in AUDITED:
            return False
        return (self.staging or page.indexable is not False) and not soft_404_of(page.shared_audit)

    def has_regressed(self, url: str, *codes: str) -> bool:
        return any(finding.code in codes for finding in self.regressions(url))

    def is_fresh(self, page: Observation) -> bool:
        """Return True if this audit's run has read the page, so that it is no old copy."""
        return (page.seen_in or 0) >= self.changes.run_number and not page.missed

    def edited(self) -> Iterator[tuple[Observation, Observation]]:
        """Yield the changed pages that were and are indexable, and that were fetched alike."""
        for before, now in self.changes.pages():
            both = self.is_indexable(before) and self.is_indexable(now)
            if both and before and before.fetch_profile == now.fetch_profile:
                yield before, now

    def still_indexable(self) -> Iterator[Observation]:
        """Yield the pages that are indexable, and that were so at the audit before this one."""
        new = {now.url for before, now in self.changes.pages() if not self.is_indexable(before)}
        return (page for page in self.pages() if self.is_indexable(page) and page.url not in new)


def mentions_on(page: Observation) -> Mentions:
    """Return what its markup says of other things. That is nothing unless it is audited itself."""
    audit = page.audit if page.status in AUDITED else None
    return (audit and audit.mentions) or Mentions()


def template_on(page: Observation) -> str:
    return template_of(page.url, audit.types if (audit := page.shared_audit) else ())


def under_google_rules(site: Site) -> bool:
    return site.options.rules == "google"


@dataclass(frozen=True)
class SiteCheck:
    """Its functions are pure.

    A check that has `lasts` finds regressions. Its `run` yields only those that began with
    `site.changes`, and each stays open until it is accepted or `lasts` returns False for it.
    """

    run: Callable[[Site], Iterable[SiteFinding]]
    rules: Sequence[Rule]
    applies: Callable[[Site], object] = lambda site: True
    lasts: Callable[[Finding, Observation, Site], object] | None = None
