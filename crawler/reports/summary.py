"""The figures of an audit's reports, gathered in one pass.

Pages are numbered as they arrive, and a set of pages is an array of those numbers, so that a
finding on a page costs four bytes.
"""

from array import array
from collections import Counter
from collections.abc import Iterable, MutableSequence
from dataclasses import dataclass, field
from sys import intern
from typing import NamedTuple

from crawler.checks.model import Cause, Finding, PageAudit, Severity
from crawler.discovery.patterns import url_pattern
from crawler.markup.model import ProblemCode
from crawler.reports.view import AuditView, Coverage, PageView

_BROKEN = frozenset({ProblemCode.INVALID_JSON, ProblemCode.UNREADABLE_MARKUP})
_SEEN = (Coverage.CHECKED, Coverage.NOT_FETCHED, Coverage.KEPT)
_URGENCY = {severity: rank for rank, severity in enumerate(Severity)}

Pages = MutableSequence[int]  # ascending
Examples = dict[str, tuple[int, Finding]]  # a page and its finding, by URL pattern


def _no_pages() -> Pages:
    return array("I")


class Totals(NamedTuple):
    """Counts of findings. One that stands on two pages counts twice."""

    errors: int = 0
    warnings: int = 0
    infos: int = 0
    new: int = 0
    fixed: int = 0
    not_rechecked: int = 0


class Page(NamedTuple):
    url: str
    coverage: Coverage
    seen_at: str
    note: str | None
    pattern: str
    findings: int


@dataclass(slots=True)
class Issue:
    """The findings that share a cause, a severity and a message."""

    finding: Finding  # the first of them
    site_wide: bool = False
    findings: int = 0
    pages: Pages = field(default_factory=_no_pages)
    new: Pages = field(default_factory=_no_pages)
    not_rechecked: Pages = field(default_factory=_no_pages)
    fixed: Pages = field(default_factory=_no_pages)
    examples: Examples = field(default_factory=dict)
    fixed_examples: Examples = field(default_factory=dict)


class AuditSummary:
    def __init__(self, view: AuditView) -> None:
        self.first = view.first
        self.pages: list[Page] = []
        self.coverage: Counter[Coverage] = Counter()
        self.with_markup = 0  # of the pages seen
        self.types: Counter[str] = Counter()
        self.features: Counter[tuple[str, bool]] = Counter()
        self.broken: list[tuple[str, Finding]] = []
        self.fixed: list[tuple[str, str, Finding]] = []  # with the page's URL as served
        self._issues: dict[tuple[Cause, Severity, str], Issue] = {}
        self._shared: dict[Finding, Finding] = {}
        self._new = self._not_rechecked = 0
        for finding in view.site_findings:
            issue = self._issue(finding)
            issue.site_wide = True
            issue.findings += 1

    def add(self, page: PageView) -> None:
        number, pattern = len(self.pages), intern(url_pattern(page.url))
        count = len(page.audit.findings) if page.audit else 0
        self.pages.append(Page(page.url, page.coverage, page.seen_at, page.note, pattern, count))
        self.coverage[page.coverage] += 1
        if page.audit:
            self._add_audit(number, page.audit)
            self._add_findings(number, page, page.audit.findings)
        for finding in page.fixed:
            finding = self._shared.setdefault(finding, finding)
            self.fixed.append((page.url, (page.audit and page.audit.url) or page.url, finding))
            issue = self._issue(finding)
            issue.fixed_examples.setdefault(pattern, (number, finding))
            if not issue.fixed or issue.fixed[-1] != number:
                issue.fixed.append(number)

    def new_on(self, page: PageView) -> frozenset[Cause]:
        """Nothing is new in a first audit, which has nothing to compare with."""
        return frozenset() if self.first else page.new

    def ranked(self) -> list[Issue]:
        """Faults, then information, each by pages affected: all, for the organisation's."""
        audited = self.audited

        def rank(issue: Issue) -> tuple[bool, int, int, int, str]:
            found, pages = issue.finding, audited if issue.site_wide else len(issue.pages)
            name = str((found.code, found.feature, found.type, found.message))
            urgency = _URGENCY[found.severity]
            return found.severity is Severity.INFO, -pages, urgency, -len(issue.fixed), name

        return sorted(self._issues.values(), key=rank)

    @property
    def seen(self) -> int:
        return sum(self.coverage[coverage] for coverage in _SEEN)

    @property
    def not_seen(self) -> int:
        return self.coverage[Coverage.NOT_RECHECKED] + self.coverage[Coverage.NOT_SEEN]

    @property
    def audited(self) -> int:
        return self.seen + self.coverage[Coverage.NOT_RECHECKED]

    def totals(self) -> Totals:
        counts: Counter[Severity] = Counter()
        for issue in self._issues.values():
            counts[issue.finding.severity] += issue.findings
        return Totals(
            errors=counts[Severity.ERROR],
            warnings=counts[Severity.WARNING],
            infos=counts[Severity.INFO],
            new=self._new,
            fixed=len(self.fixed),
            not_rechecked=self._not_rechecked,
        )

    def _add_audit(self, number: int, audit: PageAudit) -> None:
        if self.pages[number].coverage in _SEEN:
            self.with_markup += bool(audit.types)
        for name in audit.types:
            self.types[name] += 1
        for feature in audit.features:
            self.features[feature] += 1

    def _add_findings(self, number: int, page: PageView, findings: Iterable[Finding]) -> None:
        pattern, new = self.pages[number].pattern, self.new_on(page)
        stale = page.coverage is Coverage.NOT_RECHECKED
        self._not_rechecked += self.pages[number].findings if stale else 0
        for finding in findings:
            issue = self._issue(finding)
            issue.findings += 1
            if is_new := new and finding.cause in new:
                self._new += 1
            if finding.code in _BROKEN:
                self.broken.append((page.url, finding))
            if issue.pages and issue.pages[-1] == number:
                continue
            issue.pages.append(number)
            if is_new:
                issue.new.append(number)
            if stale:
                issue.not_rechecked.append(number)
            if pattern not in issue.examples:
                issue.examples[pattern] = number, self._shared.setdefault(finding, finding)

    def _issue(self, finding: Finding) -> Issue:
        key = finding.cause, finding.severity, finding.message
        return self._issues.get(key) or self._issues.setdefault(key, Issue(finding))
