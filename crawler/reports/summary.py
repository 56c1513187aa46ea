"""The figures of an audit's reports, gathered in one pass."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from sys import intern
from typing import NamedTuple, TypeVar

from crawler.checks.model import Cause, Eligibility, Finding, NodeShape, PageAudit, Severity
from crawler.discovery.patterns import url_pattern
from crawler.markup.model import ProblemCode
from crawler.reports.issues import Issue, Issues
from crawler.reports.reasons import in_words, is_closed_by_robots
from crawler.reports.view import AuditView, Coverage, PageView

T = TypeVar("T")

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
        self.broken: list[tuple[str, Finding]] = []
        self.fixed: list[tuple[str, str, Finding]] = []  # with the page's URL as served
        # Pages, by their template, their markup and how many findings of each severity they have.
        self._alike: Counter[tuple[str, int, tuple[int, ...]]] = Counter()
        self._issues = Issues(view.site_findings, first=view.first)
        self._of_site = _graded(tuple(view.site_findings))[0]
        self._markups: list[Markup] = []
        self._numbers: dict[Markup, int] = {}  # a number is far cheaper to hash
        self._fixed: dict[Finding, Finding] = {}
        self._new = self._not_rechecked = 0

    def add(self, page: PageView) -> None:
        # Every page is held until the reports are written, so equal URLs share one string.
        spelt: dict[str | None, str] = {page.served: page.served, page.url: page.url}
        audit, served = page.audit, spelt[page.served]
        listed = Page(
            page.url,
            page.coverage,
            page.seen_at,
            page.note,
            intern(url_pattern(page.url)),
            len(audit.findings) if audit else 0,
            served,
            page.http_status,
            spelt.get(page.canonical, page.canonical),
            page.indexable,
            intern(page.template),
            self._add_audit(page, audit) if audit else None,
            page.since,
        )
        self.pages.append(listed)
        self.standings[listed.standing] += 1
        self._issues.add(page)
        if page.fixed:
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

    @cached_property
    def types(self) -> Counter[str]:
        return self._count(lambda markup: markup.types)

    @cached_property
    def features(self) -> Counter[tuple[str, bool]]:
        return self._count(lambda markup: markup.features)

    def _count(self, having: Callable[[Markup], Iterable[T]]) -> Counter[T]:
        counts = Counter[T]()
        for (_, number, _), pages in self._alike.items():
            for each in having(self._markups[number]):
                counts[each] += pages
        return counts

    @cached_property
    def templates(self) -> list[tuple[str, Template]]:
        templates: dict[str, Template] = defaultdict(Template)
        for (name, number, (errors, *_)), pages in self._alike.items():
            template, markup = templates[name], self._markups[number]
            template.pages += pages
            template.without_markup += pages * (not markup.types)
            template.with_errors += pages * bool(errors)
            template.types.update(dict.fromkeys(markup.types, pages))
            template.emitters.update(dict.fromkeys(markup.emitters, pages))
        return sorted(templates.items(), key=lambda pair: (-pair[1].pages, pair[0]))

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
        found = ([pages * n for n in counts] for (_, _, counts), pages in self._alike.items())
        errors, warnings, infos = map(sum, zip(self._of_site, *found, strict=True))
        return Totals(errors, warnings, infos, self._new, len(self.fixed), self._not_rechecked)

    def _add_audit(self, page: PageView, audit: PageAudit) -> Markup:
        markup = Markup(audit.types, audit.shape or (), audit.features, audit.emitters or ())
        if (number := self._numbers.setdefault(markup, len(self._markups))) == len(self._markups):
            self._markups.append(markup)
        counts, broken = _graded(audit.findings)
        self._alike[page.template, number, counts] += 1
        self.with_markup += page.coverage in _SEEN and bool(markup.types)
        if broken:
            self.broken += ((page.served, finding) for finding in broken)
        if new := self.new_on(page):
            self._new += sum(finding.cause in new for finding in audit.findings)
        if page.coverage is Coverage.NOT_RECHECKED:
            self._not_rechecked += len(audit.findings)
        return self._markups[number]


@lru_cache(maxsize=512)  # pages of one template share their findings
def _graded(findings: tuple[Finding, ...]) -> tuple[tuple[int, ...], list[Finding]]:
    """How many there are of each severity, and those that tell of a broken block."""
    severities = [finding.severity for finding in findings]
    return tuple(map(severities.count, Severity)), [f for f in findings if f.code in _BROKEN]
