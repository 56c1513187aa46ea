"""The figures of an audit's reports, gathered in one pass."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from sys import intern
from typing import NamedTuple

from crawler.checks.model import Cause, Eligibility, Finding, NodeShape, PageAudit, Severity
from crawler.discovery.patterns import url_pattern
from crawler.markup.model import ProblemCode
from crawler.reports.issues import Issue, Issues
from crawler.reports.reasons import in_words, is_closed_by_robots
from crawler.reports.view import AuditView, Coverage, PageView

CLOSED = "closed"  # never seen, because the site asks crawlers to keep out
_BROKEN = frozenset({ProblemCode.INVALID_JSON, ProblemCode.UNREADABLE_MARKUP})
_SEEN = (Coverage.CHECKED, Coverage.NOT_FETCHED, Coverage.KEPT)


class Totals(NamedTuple):
    """Counts of findings. One that stands on two pages counts twice."""

    errors: int = 0
    warnings: int = 0
    infos: int = 0
    new: int = 0
    fixed: int = 0
    not_rechecked: int = 0


class Markup(NamedTuple):
    """What pages of one template share."""

    types: tuple[str, ...]
    nodes: tuple[NodeShape, ...]
    features: tuple[Eligibility, ...]
    emitters: tuple[str, ...]


class Page(NamedTuple):
    url: str
    coverage: Coverage
    seen_at: str
    note: str | None
    pattern: str
    findings: int
    served: str
    http_status: int | None
    canonical: str | None
    indexable: bool | None
    template: str
    markup: Markup | None  # None where it has no audit
    since: int

    @property
    def standing(self) -> str:
        """Its coverage, as people are told it."""
        closed = self.coverage is Coverage.NOT_SEEN and is_closed_by_robots(self.note)
        return CLOSED if closed else self.coverage.value


@dataclass
class Template:
    """Counts of the pages that have an audit."""

    pages: int = 0
    without_markup: int = 0
    with_errors: int = 0
    types: Counter[str] = field(default_factory=Counter)
    emitters: Counter[str] = field(default_factory=Counter)


class AuditSummary:
    def __init__(self, view: AuditView) -> None:
        self.first = view.first
        self.pages: list[Page] = []
        self.standings: Counter[str] = Counter()
        self.with_markup = 0  # of the pages seen
        self.types: Counter[str] = Counter()
        self.features: Counter[tuple[str, bool]] = Counter()
        self.broken: list[tuple[str, Finding]] = []
        self.fixed: list[tuple[str, str, Finding]] = []  # with the page's URL as served
        self._templates: dict[str, Template] = defaultdict(Template)
        self._issues = Issues(view.site_findings, first=view.first)
        self._severities = Counter(finding.severity for finding in view.site_findings)
        self._markups: dict[Markup, Markup] = {}
        self._fixed: dict[Finding, Finding] = {}
        self._new = self._not_rechecked = 0

    def add(self, page: PageView) -> None:
        audit, served = page.audit, page.served
        listed = Page(
            page.url,
            page.coverage,
            page.seen_at,
            page.note,
            intern(url_pattern(page.url)),
            len(audit.findings) if audit else 0,
            page.url if served == page.url else served,
            page.http_status,
            page.canonical,
            page.indexable,
            intern(page.template),
            self._add_audit(page, audit) if audit else None,
            page.since,
        )
        self.pages.append(listed)
        self.standings[listed.standing] += 1
        self._issues.add(page)
        self.fixed += ((page.url, served, self._fixed.setdefault(f, f)) for f in page.fixed)

    def new_on(self, page: PageView) -> frozenset[Cause]:
        """Nothing is new in a first audit, which has nothing to compare with."""
        return frozenset() if self.first else page.new

    def note_on(self, page: Page) -> str:
        """Why it was not seen, in words, or where it leads, as the site writes that."""
        return self._served.get(page.note or "") or in_words(page.note or "")

    @cached_property
    def _served(self) -> dict[str, str]:
        return {page.url: page.served for page in self.pages if page.served != page.url}

    @cached_property
    def issues(self) -> list[Issue]:
        """Ranked, with those that are wholly fixed. Ask once every page is added."""
        return self._issues.ranked()

    @property
    def open_issues(self) -> list[Issue]:
        return [issue for issue in self.issues if issue.is_open]

    @property
    def templates(self) -> list[tuple[str, Template]]:
        return sorted(self._templates.items(), key=lambda pair: (-pair[1].pages, pair[0]))

    @property
    def seen(self) -> int:
        return sum(self.standings[coverage] for coverage in _SEEN)

    @property
    def not_seen(self) -> int:
        return self.standings[Coverage.NOT_RECHECKED] + self.standings[Coverage.NOT_SEEN]

    @property
    def audited(self) -> int:
        return self.seen + self.standings[Coverage.NOT_RECHECKED]

    def totals(self) -> Totals:
        errors, warnings, infos = (self._severities[severity] for severity in Severity)
        return Totals(errors, warnings, infos, self._new, len(self.fixed), self._not_rechecked)

    def _add_audit(self, page: PageView, audit: PageAudit) -> Markup:
        markup = Markup(audit.types, audit.shape or (), audit.features, audit.emitters or ())
        severities = [finding.severity for finding in audit.findings]
        self._severities.update(severities)
        self.types.update(markup.types)
        self.features.update(markup.features)
        self.with_markup += page.coverage in _SEEN and bool(markup.types)
        self.broken += ((page.served, f) for f in audit.findings if f.code in _BROKEN)
        if new := self.new_on(page):
            self._new += sum(finding.cause in new for finding in audit.findings)
        if page.coverage is Coverage.NOT_RECHECKED:
            self._not_rechecked += len(severities)
        template = self._templates[page.template]
        template.pages += 1
        template.without_markup += not markup.types
        template.with_errors += Severity.ERROR in severities
        template.types.update(markup.types)
        template.emitters.update(markup.emitters)
        return self._markups.setdefault(markup, markup)
