"""What Search Console says of a site's pages, and which of our pages each of its rows is about."""

from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from crawler.checks.model import Finding
from crawler.discovery.rehosting import on_origin_of, path_of
from crawler.discovery.scope import host_of
from crawler.discovery.urls import fetchable, normalise
from crawler.wording import counted

_MOST_HOPS = 10
LAG = timedelta(days=7)  # figures that end so soon after a period are still about it
# The codes of the faults that take a page out of Google, and not only its rich result.
REMOVING = frozenset(
    {"page_lost", "page_replaced", "became_unavailable", "behind_sign_in", "clicked_page_gone"}
    | {"became_noindex", "became_disallowed", "canonical_changed", "soft_404"}
)


class Figures(NamedTuple):
    clicks: int
    impressions: int


class Period(NamedTuple):
    """A range of days that includes both its ends."""

    start: date
    end: date

    @property
    def days(self) -> int:
        return (self.end - self.start).days + 1


class Traffic(NamedTuple):
    """A period's rows. A URL that has none is unknown, since Google leaves rows out."""

    rows: Mapping[str, Figures]  # by URL, as Google spells it
    period: Period | None  # None where an export does not say


class TrafficTotals(NamedTuple):
    period: Period | None
    imported_at: str
    clicks: int
    impressions: int
    rows: int
    unjoined_rows: int  # about URLs that no crawl has seen
    unjoined_clicks: int
    is_old: bool = False  # so they are quoted with their date

    @property
    def end(self) -> date:
        """Return the period's last day, or else that of the import."""
        return self.period.end if self.period else date.fromisoformat(self.imported_at[:10])

    @property
    def month(self) -> str:
        """Return the month that the figures are about, as in `2026-03`."""
        return f"{max(self.end, date.min + LAG) - LAG:%Y-%m}"

    @property
    def during(self) -> str:
        """Return the period as in `in 28 days`, with a date once the figures are old."""
        if self.period:
            span, dated = counted(self.period.days, "day"), f"to {self.period.end}"
        else:
            span, dated = "the export's period", f"before {self.imported_at[:10]}"
        return f"in {span} {dated}" if self.is_old else f"in {span}"

    @property
    def summary(self) -> str:
        """Return the totals, and how much of them joined no page."""
        when = "from {} to {}".format(*self.period) if self.period else "in an unknown period"
        left = f"{counted(self.unjoined_rows, 'URL')} with {counted(self.unjoined_clicks, 'click')}"
        joined = (
            f"No crawled page was found for {left}" if self.unjoined_rows else "All joined a page"
        )
        return (
            f"Search Console: {counted(self.rows, 'URL')} had {counted(self.clicks, 'click')} and "
            f"{counted(self.impressions, 'impression')} {when}. {joined}."
        )


def had_clicks(clicks: int | None, pages: int, traffic: TrafficTotals | None) -> str:
    """Return a sentence such as `These pages had 80 clicks in 28 days.`, or "" if it is unknown."""
    if clicks is None or traffic is None:
        return ""
    subject = "This page" if pages == 1 else "These pages"
    return f"{subject} had {counted(clicks, 'click')} {traffic.during}."


def total_clicks(clicks: Iterable[int | None]) -> int | None:
    """Add up those that are known. Return None if none is."""
    known = [each for each in clicks if each is not None]
    return sum(known) if known else None


def stake(finding: Finding, clicks: int | None) -> int:
    """Return what ranks a fault. A click counts tenfold where the page itself is lost."""
    return (clicks or 0) * (10 if finding.code in REMOVING else 1)


def most_clicked_first(urls: Iterable[str], clicks: Mapping[str, int]) -> list[str]:
    return sorted(urls, key=lambda url: (-clicks.get(url, 0), url))


def join(urls: Iterable[str], pages: Mapping[str, str | None]) -> dict[str, str]:
    """Return the one page that each URL's clicks count for, where there is one.

    `pages` has each page's normalised URL, with the canonical or redirect that stands for it.
    A URL that is not among them joins its form with another scheme, `www.` or percent-encoding.
    """
    ends = {page: _followed(page, pages) for page in pages}
    # Where both forms are known, one that stands for itself wins, and then https.
    in_order = sorted(pages, key=lambda page: (pages[page] is None, page.startswith("https"), page))
    alike = {_any_form(page): ends[page] for page in in_order}
    found = ((url, ends.get(key := normalise(url)) or alike.get(_any_form(key))) for url in urls)
    return {url: page for url, page in found if page}


def as_on(site: str, url: str) -> str:
    """Return the URL to request, with that site's scheme and `www.` if it is on the same host."""
    site, url = normalise(site), fetchable(url) or url
    return on_origin_of(site, url) if host_of(site) == host_of(url) else url


def _followed(page: str, pages: Mapping[str, str | None]) -> str:
    end = page
    for _ in range(_MOST_HOPS):
        if (target := pages[end]) is None or target not in pages:
            return end
        end = target
    return page  # a loop


def _any_form(url: str) -> tuple[object, ...]:
    """Return what a page's spellings share. Google adds `srsltid` to the links to a shop."""
    path, _, query = path_of(url).partition("?")
    # As Latin-1, no two bytes read alike, whatever the site's own encoding.
    segments = (unquote(segment, "latin-1") for segment in path.split("/"))
    pairs = parse_qsl(query, keep_blank_values=True, encoding="latin-1")
    return host_of(url), *segments, *sorted(pair for pair in pairs if pair[0] != "srsltid")
