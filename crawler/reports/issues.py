"""A site's faults as issues: one for each fault and emitter, with its pages by template.

Pages are numbered as they arrive, and a set of pages is an array of those numbers, so that a
fault on a page costs four bytes.
"""

from array import array
from collections.abc import Iterable, MutableSequence
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple

import orjson

from crawler.checks.model import Finding, Place, Severity
from crawler.reports.faults import URGENCY, Fault, effect, faults, kind, precedence
from crawler.reports.view import Coverage, PageView
from crawler.wording import counted

EXAMPLES = 500  # for an issue
EXAMPLES_OF_A_TEMPLATE = 3  # even after those

Pages = MutableSequence[int]  # ascending


def no_pages() -> Pages:
    return array("I")


class Example(NamedTuple):
    """A fault on one page, with that page's own value and markup."""

    finding: Finding
    place: Place
    places: int  # at which the page has it
    costs: frozenset[str]
    weakens: frozenset[str]


@dataclass(slots=True)
class Issue:
    id: str  # the same in every audit, whatever its pages and its wording
    finding: Finding  # for its words, severity and emitter; the value is one page's
    all_urls: list[str] = field(repr=False)  # as served, by page number
    regression: bool = False
    site_wide: bool = False  # it is about the organisation, not a page
    costs: set[str] = field(default_factory=set)  # features, on any of its pages
    weakens: set[str] = field(default_factory=set)
    pages: Pages = field(default_factory=no_pages)
    new: Pages = field(default_factory=no_pages)
    not_rechecked: Pages = field(default_factory=no_pages)
    fixed: Pages = field(default_factory=no_pages)  # it is no longer open on these
    templates: dict[str, int] = field(default_factory=dict)  # how many pages each has
    examples: dict[int, Example] = field(default_factory=dict)

    @property
    def is_open(self) -> bool:
        return self.site_wide or bool(self.pages)

    @property
    def urls(self) -> list[str]:
        return sorted(self.all_urls[page] for page in self.pages)

    @property
    def where(self) -> str:
        """`WooCommerce, on 18 pages under /product/`"""
        reach = "for the whole site" if self.site_wide else f"on {self._reach()}"
        emitter = self.finding.emitter
        return f"{emitter}, {reach}" if emitter else reach[0].upper() + reach[1:]

    @property
    def effect(self) -> str:
        return effect(self.costs, self.weakens)

    @property
    def grade(self) -> str:
        """`regression`, or else its severity."""
        return "regression" if self.regression else self.finding.severity.value

    def _reach(self) -> str:
        pages = counted(len(self.pages), "page")
        sections = {template.partition("*")[0] for template in self.templates}
        if len(sections) == 1 and (section := min(sections)).strip("/?"):
            return f"{pages} under {section}"
        if len(self.templates) > 1:
            return f"{pages} in {len(self.templates):,} templates"
        return pages


def issues_of(
    pages: Iterable[PageView], site_findings: Iterable[Finding] = (), *, first: bool = False
) -> list[Issue]:
    """The open issues, gravest first. Nothing is new in a `first` audit."""
    issues = Issues(site_findings, first=first)
    for page in pages:
        issues.add(page)
    return [issue for issue in issues.ranked() if issue.is_open]


def example_of(page: PageView, fault: Fault) -> Example:
    place = page.audit and page.audit.places.get(fault.finding)
    return Example(fault.finding, place or Place(), fault.places, fault.costs, fault.weakens)


class Issues:
    """`issues_of`, for a caller that has other uses for its one pass over the pages."""

    def __init__(self, site_findings: Iterable[Finding] = (), *, first: bool = False) -> None:
        self._first = first
        self._urls: list[str] = []
        self._issues: dict[tuple[object, ...], Issue] = {}
        self._opened = lru_cache(maxsize=512)(self._open_all)  # the second time changes nothing
        for fault in faults(site_findings):
            self._open(fault).site_wide = True

    def add(self, page: PageView) -> None:
        number, template = len(self._urls), page.template
        self._urls.append(page.served)
        standing = self._opened(page.audit.findings) if page.audit else ()
        stale = page.coverage is Coverage.NOT_RECHECKED
        for fault, issue in standing:
            if page.regressions and page.is_regression(fault.findings[0]):
                issue.regression = True
            issue.pages.append(number)
            if page.new and not self._first and _is_new(fault, page):
                issue.new.append(number)
            if stale:
                issue.not_rechecked.append(number)
            alike = issue.templates[template] = issue.templates.get(template, 0) + 1
            if len(issue.pages) <= EXAMPLES or alike <= EXAMPLES_OF_A_TEMPLATE:
                issue.examples[number] = example_of(page, fault)
        for fault in faults(page.fixed) if page.fixed else ():
            if all(kind(fault.finding) != kind(other.finding) for other, _ in standing):
                self._issue(fault.finding).fixed.append(number)

    def ranked(self) -> list[Issue]:
        """Regressions, errors, warnings, information; then by pages. Wholly fixed ones too."""

        def rank(issue: Issue) -> tuple[object, ...]:
            found, pages = issue.finding, len(self._urls if issue.site_wide else issue.pages)
            advice = found.code == "missing_recommended"  # comes after what is wrong
            gravity = not issue.regression, URGENCY[found.severity], advice
            return *gravity, -pages, -len(issue.costs), found.message, issue.id

        return sorted(self._issues.values(), key=rank)

    def _open_all(self, findings: tuple[Finding, ...]) -> list[tuple[Fault, Issue]]:
        return [(fault, self._open(fault)) for fault in faults(findings)]

    def _open(self, fault: Fault) -> Issue:
        issue = self._issue(fault.finding)
        if not issue.is_open or precedence(fault.finding) < precedence(issue.finding):
            issue.finding = fault.finding
        issue.costs |= fault.costs
        issue.weakens |= fault.weakens
        return issue

    def _issue(self, finding: Finding) -> Issue:
        key = *kind(finding), finding.severity
        if key not in self._issues:
            name = sha256(orjson.dumps(key)).hexdigest()[:10]
            self._issues[key] = Issue(name, finding, self._urls)
        return self._issues[key]


def _is_new(fault: Fault, page: PageView) -> bool:
    """An old warning that now costs a feature is news, but one more warning of it is not."""
    gravest = [f.cause in page.new for f in fault.findings if f.severity is fault.finding.severity]
    return any(gravest) if fault.finding.severity is Severity.ERROR else all(gravest)
