"""The figures of an audit's reports, gathered in one pass."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from sys import intern
from typing import NamedTuple

from crawler.checks.model import Eligibility, Finding, NodeShape, PageAudit, Severity
from crawler.checks.templates import section_name
from crawler.markup.model import ProblemCode
from crawler.monitor.result import Coverage, PageView
from crawler.monitor.storage.audits import Totals
from crawler.reports.eligibility import Reasons, why_not_eligible
from crawler.reports.issues import Issue, Issues, State
from crawler.reports.reasons import in_words, is_closed_by_robots

CLOSED = "closed"  # never seen, because the site asks crawlers to keep out
UNSEEN = (Coverage.NOT_SEEN, Coverage.NOT_RECHECKED)
# Such a page may be audited for what it has lost, but its markup is not read.
_UNREAD = frozenset({Coverage.REDIRECTED, Coverage.FOLDED, Coverage.NOINDEX, Coverage.GONE})
_BROKEN = frozenset({ProblemCode.INVALID_JSON, ProblemCode.UNREADABLE_MARKUP})


class Markup(NamedTuple):
    """What pages of one template share."""

    types: tuple[str, ...]
    nodes: tuple[NodeShape, ...]
    features: tuple[Eligibility, ...]
    emitters: tuple[str, ...]
    absent: bool  # the page was read, and has none


class Page(NamedTuple):
    """What the reports keep of a page until they are written."""

    url: str
    coverage: str
    seen_at: str
    note: str | None
    findings: int
    served: str
    http_status: int | None
    canonical: str | None
    indexable: bool | None
    template: str
    markup: Markup | None  # None unless it is audited
    since: int
    clicks: int | None = None
    impressions: int | None = None
    why_not_eligible: Reasons = ()

    def rank(self) -> tuple[int, str]:
        """Return its place in a list, which has the most clicked first."""
        return -(self.clicks or 0), self.url


@dataclass
class Template:
    """Counts of audited pages."""

    pages: int = 0
    without_markup: int = 0
    with_errors: int = 0
    types: Counter[str] = field(default_factory=Counter)
    emitters: Counter[str] = field(default_factory=Counter)


def coverage_of(page: PageView) -> str:
    """Return its coverage, where a page that robots.txt closes does not count as unseen."""
    closed = page.coverage is Coverage.NOT_SEEN and is_closed_by_robots(page.note)
    return CLOSED if closed else page.coverage.value


class AuditSummary:
    """Add every page before reading any figure."""

    def __init__(self, whole_site: PageView) -> None:
        self.pages: list[Page] = []
        self.coverage = Counter[str]()
        self.audited = Counter[str]()  # by coverage
        self.broken: list[tuple[str, Finding]] = []
        # Each with its page's URL, normalised and as served.
        self.fixed = [(whole_site.url, whole_site.url, finding) for finding in whole_site.fixed]
        self._issues = Issues(whole_site)
        self._new, self._not_rechecked = len(whole_site.new), 0
        self._severities = Counter(f.severity for f in (whole_site.audit or PageAudit()).findings)
        # Audited pages, by their template, their markup's number and whether they have an error.
        self._alike = Counter[tuple[str, int, bool]]()
        self._markups: list[Markup] = []
        self._numbers: dict[Markup, int] = {}  # a number is far cheaper to hash
        self._fixed: dict[Finding, Finding] = {}

    def add(self, page: PageView) -> None:
        # Every page is held until the reports are written, so equal URLs share one string.
        urls: dict[str | None, str] = {page.served: page.served, page.url: page.url}
        audit, served, coverage = page.audit or PageAudit(), urls[page.served], coverage_of(page)
        severities = [finding.severity for finding in audit.findings]
        markup = None
        if page.in_audit:
            self.audited[coverage] += 1
            markup = self._add_markup(page, audit, has_errors=Severity.ERROR in severities)
        self.pages.append(
            Page(
                page.url,
                coverage,
                page.seen_at,
                page.note,
                len(audit.findings),
                served,
                page.http_status,
                urls.get(page.canonical, page.canonical),
                page.indexable,
                intern(page.template),
                markup,
                page.since,
                page.clicks,
                page.impressions,
                why_not_eligible(page),
            )
        )
        self.coverage[coverage] += 1
        self._severities.update(severities)
        self._new += len(page.new)
        self._issues.add(page)
        if page.coverage is Coverage.NOT_RECHECKED:
            self._not_rechecked += len(audit.findings)
        self.broken += [(served, f) for f in audit.findings if f.code in _BROKEN]
        if page.fixed:
            self.fixed += ((page.url, served, self._fixed.setdefault(f, f)) for f in page.fixed)

    def example(self, pages: Iterable[int]) -> str:
        """Return the address of the most clicked of these pages."""
        return max((self.pages[n] for n in pages), key=lambda page: page.clicks or 0).served

    def note_on(self, page: Page) -> str:
        """Return why it was not seen, in words, or where it leads, as the site writes that."""
        return self._served.get(page.note or "") or in_words(page.note or "")

    @cached_property
    def issues(self) -> list[Issue]:
        """Return the issues, gravest first, with those that are wholly fixed."""
        return self._issues.ranked()

    def issues_in(self, state: State) -> list[Issue]:
        return [issue for issue in self.issues if issue.is_in(state)]

    @cached_property
    def totals(self) -> Totals:
        """Return the totals of the pages that were added, which equal the audit's stored ones."""
        features = defaultdict[str, Counter[str]](Counter)
        for (_, number, _), pages in self._alike.items():
            for name, eligible in self._markups[number].features:
                features[name].update(pages=pages, eligible=pages if eligible else 0)
        return Totals(
            pages=self.audited.total(),
            errors=self._severities[Severity.ERROR],
            warnings=self._severities[Severity.WARNING],
            infos=self._severities[Severity.INFO],
            new=self._new,
            fixed=len(self.fixed),
            not_rechecked=self._not_rechecked,
            eligibility={name: dict(counts) for name, counts in features.items()},
        )

    @cached_property
    def templates(self) -> list[tuple[str, Template]]:
        templates: dict[str, Template] = defaultdict(Template)
        for (name, number, has_errors), pages in self._alike.items():
            template, markup = templates[name], self._markups[number]
            template.pages += pages
            template.without_markup += pages if markup.absent else 0
            template.with_errors += pages if has_errors else 0
            template.types.update(dict.fromkeys(markup.types, pages))
            template.emitters.update(dict.fromkeys(markup.emitters, pages))
        return sorted(templates.items(), key=lambda pair: (-pair[1].pages, pair[0]))

    def section(self, template: str) -> str:
        """Return a template's name in words, which no other template of the audit has."""
        return section_name(template, self._all_templates)

    def reasons_against(self, feature: str) -> Counter[str]:
        """Count the pages by what rules a rich result out."""
        of_pages = Counter(page.why_not_eligible for page in self.pages)
        counts = Counter[str]()
        for reasons, pages in of_pages.items():
            counts.update({reason.message: pages for reason in dict(reasons).get(feature, ())})
        return counts

    @cached_property
    def _all_templates(self) -> frozenset[str]:
        return frozenset(page.template for page in self.pages)

    @cached_property
    def types(self) -> Counter[str]:
        types = Counter[str]()
        for _, template in self.templates:
            types.update(template.types)
        return types

    @property
    def with_markup(self) -> int:
        return sum(pages for (_, n, _), pages in self._alike.items() if self._markups[n].types)

    @property
    def not_seen(self) -> int:
        return sum(self.coverage[coverage] for coverage in UNSEEN)

    @cached_property
    def _served(self) -> dict[str, str]:
        return {page.url: page.served for page in self.pages if page.served != page.url}

    def _add_markup(self, page: PageView, audit: PageAudit, *, has_errors: bool) -> Markup:
        """Count an audited page, and return the copy of its markup that like pages share."""
        absent = not audit.types and page.coverage not in _UNREAD
        markup = Markup(
            audit.types, audit.shape or (), audit.features, audit.emitters or (), absent
        )
        if (number := self._numbers.setdefault(markup, len(self._markups))) == len(self._markups):
            self._markups.append(markup)
        self._alike[page.template, number, has_errors] += 1
        return self._markups[number]
