"""A scan's results, in which what was counted stays apart from what is estimated."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from crawler.checks.templates import section_name
from crawler.discovery.rehosting import Rehosting
from crawler.discovery.sample import Stratum
from crawler.discovery.scope import host_of
from crawler.discovery.static_site import UNNAMED
from crawler.discovery.urls import normalise
from crawler.formats.files import write_atomically
from crawler.installation import commands_to_keep
from crawler.reports.audit import summarise
from crawler.reports.comparison import Report, sentence
from crawler.reports.html import write_html
from crawler.reports.issues import Issue
from crawler.reports.overview import Overview
from crawler.reports.view import AuditView
from crawler.wording import counted, for_clients

_Z = 1.96  # for ranges that hold 95 times in 100
_PRODUCTS = {"Product", "ProductGroup"}
URLS_SHOWN = 20  # of an issue, in JSON


class Estimate(NamedTuple):
    """How many of the URLs that were found have an issue."""

    likely: int
    least: int
    most: int

    def __str__(self) -> str:
        return f"about {self.likely:,} ({self.least:,} to {self.most:,})"


class PatternCount(NamedTuple):
    pattern: str
    name: str
    found: int
    read: int


@dataclass(frozen=True)
class Extent:
    """How much of a site a scan has read."""

    requests: int
    read: int  # URLs, whatever they answered
    unread: int = 0  # URLs that were found
    unread_sitemaps: int = 0
    strata: Mapping[str, Stratum] = field(default_factory=dict)  # of the URLs that could be drawn
    seen: Mapping[str, str] = field(default_factory=dict)  # those that answered, and where

    @property
    def is_sample(self) -> bool:
        return bool(self.unread or self.unread_sitemaps)

    @property
    def found(self) -> int:
        return self.read + self.unread

    @property
    def in_words(self) -> str:
        if not self.is_sample:
            return f"The scan tried every URL that it found, {self.read:,} in all."
        words = f"This is a sample: {self.read:,} of the {counted(self.found, 'URL')} found."
        if self.unread_sitemaps:
            words += (
                f" It left {counted(self.unread_sitemaps, 'sitemap')} unread, so there are more."
            )
        return f"{words} The other pages may have faults that it cannot show."

    @cached_property
    def patterns(self) -> list[PatternCount]:
        found = Counter(stratum.pattern for stratum in self.strata.values())
        read = Counter(self.strata[url].pattern for url in self.seen)
        ranked = sorted(found, key=lambda pattern: (-found[pattern], pattern))
        return [PatternCount(p, section_name(p), found[p], read[p]) for p in ranked]

    def estimate(self, pages: Set[str]) -> Estimate | None:
        """Extend an issue from these normalised pages to the unread URLs of their strata.

        Return None if those have no unread URL.
        """
        groups = self._groups
        hits = Counter(groups[url] for url, names in self._names.items() if pages & names)
        read, more = Counter(groups[url] for url in self.seen), [0.0, 0.0, 0.0]
        for stratum, count in hits.items():
            unread = self._sizes[stratum] - read[stratum]
            shares = count / read[stratum], *_wilson(count, read[stratum])
            more = [total + unread * share for total, share in zip(more, shares, strict=True)]
        if not any(more):
            return None
        return Estimate(*(max(_rounded(len(pages) + n, self.found), len(pages)) for n in more))

    @cached_property
    def _groups(self) -> dict[str, Stratum]:
        """Return each URL's stratum, but one for all of a depth that were hardly read."""
        sizes, read = Counter(self.strata.values()), Counter(map(self.strata.get, self.seen))
        return {
            url: own if read[own] >= min(2, sizes[own]) else Stratum("", own.pattern.count("*"))
            for url, own in self.strata.items()
        }

    @cached_property
    def _sizes(self) -> Counter[Stratum]:
        return Counter(self._groups.values())

    @cached_property
    def _names(self) -> dict[str, set[str]]:
        return {url: {normalise(url), normalise(ended)} for url, ended in self.seen.items()}


def _wilson(hits: int, read: int) -> tuple[float, float]:
    """Return Wilson's interval for a share, which holds for small samples too."""
    middle = hits + _Z**2 / 2
    margin = _Z * math.sqrt(hits * (read - hits) / read + _Z**2 / 4)
    return (middle - margin) / (read + _Z**2), (middle + margin) / (read + _Z**2)


def _rounded(number: float, most: int) -> int:
    """Keep two digits, since more would claim too much."""
    return min(int(float(f"{round(number):.2g}")), most)


class ScanReport:
    def __init__(
        self,
        view: AuditView,
        extent: Extent,
        compared: Report | None = None,
        renamed: Rehosting | None = None,
        live: str | None = None,
    ) -> None:
        """`renamed` gives the site's own addresses, where a local server's stood in for them.

        `live` is the site to monitor, where a build or a preview of it was read.
        """
        self._view, self.summary, self.extent = view, summarise(view), extent
        self.compared, self._renamed, self._live = compared, renamed, live
        for issue in self.summary.issues:
            issue.finding = issue.finding._replace(fix=for_clients(issue.finding.fix))
        self._overview = Overview(view, self.summary)
        self.tone, headline = self._overview.tone, self._overview.headline
        if compared and (pages := compared.comparison.regressions) and not view.incidents:
            self.tone, headline = "error", f"{counted(pages, 'page')} got worse"
        elif compared and compared.unfinished:
            self.tone, headline = "error", "The comparison failed"
        self.headline = headline + (", in a sample" if extent.is_sample else "")

    @property
    def regressions(self) -> dict[str, list[tuple[str, str | None]]]:
        """Return each one's pages by its sentence, unless the audit has them as incidents."""
        lines = self.compared.regressions if self.compared and not self._view.incidents else []
        return {sentence(line): line.served() for line in lines}

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Return each estimate by its issue's id, gravest first."""
        pages = self.summary.pages
        estimates = (
            (issue.id, self.extent.estimate({pages[n].url for n in issue.pages}))
            for issue in self.summary.issues_in("open")
        )
        return {name: estimate for name, estimate in estimates if estimate}

    @property
    def monitoring(self) -> list[str]:
        """Return the commands that make a project of the site, and crawl it."""
        domain = urljoin(self._live or self._view.domain, "/").removesuffix("/")
        slug = re.sub("[^a-z0-9]+", "-", host_of(domain).rpartition(".")[0]).strip("-")
        slug = slug if slug[:1].isalpha() else "my-site"
        # A host's name is the site's own text, and this is pasted into a shell.
        if not re.fullmatch(r"[\w.:-]+", urlsplit(domain).netloc) or f"{domain}/" == UNNAMED:
            domain = "URL"
        shop = " -a merchant_checks=true" if _PRODUCTS & self.summary.types.keys() else ""
        return [
            f"tiercrawl init {slug} --domain {domain} --contact YOUR_EMAIL",
            f"tiercrawl crawl site {slug}{shop}",
        ]

    def write(self, path: Path) -> None:
        write_html(path, self._view, self.summary, "", "reports/scan.html.j2", scan=self)
        if self._renamed:
            write_atomically(path, self._renamed(path.read_text("utf-8")).encode())

    def lines(self, report: str | None) -> Iterator[str]:
        """Yield what a terminal shows."""
        overview = self._overview
        yield from (f"{self._view.domain}: {self.headline}.", self.extent.in_words, overview.pages)
        yield from self._view.notices
        if overview.first_steps:
            yield from ("", "Do these first:")
        for number, issue in enumerate(overview.first_steps, 1):
            yield f"{number}. {issue.finding.message}."
            yield f"   {self.reach(issue)} {issue.cost}".rstrip()
            yield f"   Fix: {issue.finding.fix}"
            if issue.pages:
                yield f"   For example: {issue.urls[0][:200]}"
        yield ""
        if report:
            yield f"Report: {report}"
        yield "To monitor the site:"
        yield from (f"  {command}" for command in commands_to_keep() + self.monitoring)

    def reach(self, issue: Issue) -> str:
        estimate = self.estimates.get(issue.id)
        more = f" Estimate for all the URLs found: {estimate}." if estimate else ""
        return f"{issue.where}{' in the sample' if estimate else ''}.{more}"

    def as_json(self, report: str | None) -> dict[str, Any]:
        extent, totals = self.extent, self.summary.totals
        return {
            "schema_version": "1.0",
            "site": self._view.domain,
            "scanned_at": self._view.started_at,
            "report": report,
            "headline": self.headline,
            "sample": extent.is_sample,
            "requests": extent.requests,
            "urls_found": extent.found,
            "urls_tried": extent.read,
            "sitemaps_unread": extent.unread_sitemaps,
            "pages_audited": totals.pages,
            "pages_not_seen": self.summary.not_seen,
            "patterns": [each._asdict() for each in extent.patterns],
            "issues": list(map(self._issue, self.summary.issues_in("open"))),
            "notices": list(self._view.notices),
        }

    def _issue(self, issue: Issue) -> dict[str, Any]:
        shown = ("rule", "code", "severity", "type", "message", "fix", "emitter")
        estimate = self.estimates.get(issue.id)
        return {
            "id": issue.id,
            **{name: getattr(issue.finding, name) for name in shown},
            "cost": issue.cost,
            "site_wide": issue.site_wide,
            "pages": len(issue.pages),
            "estimate": estimate and estimate._asdict(),
            "urls": issue.urls[:URLS_SHOWN],
        }
