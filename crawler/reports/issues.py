"""Grouping the faults of all pages into issues.

Pages are numbered as they arrive, and a set of pages is an array of those numbers, so that a
fault on a page costs four bytes.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, MutableSequence, Set
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from heapq import heappushpop
from typing import Literal, NamedTuple

import orjson

from crawler.checks.model import OPPORTUNITY, Finding, Place
from crawler.checks.rich_results.features import feature_titles
from crawler.checks.ruleset import all_rules
from crawler.checks.templates import pages_under
from crawler.checks.traffic import REMOVING, most_clicked_first, stake
from crawler.markup.emitters import where_to_edit
from crawler.monitor.result import Coverage, PageView
from crawler.reports import recommendations
from crawler.reports.faults import SEVERITY_RANK, Fault, faults, group_of, line_of, precedence
from crawler.wording import counted

EXAMPLES = 500  # for an issue
EXAMPLES_OF_A_TEMPLATE = 3  # even after those
MOST_CLICKED_EXAMPLES = 10  # likewise, since their pages lead its lists

Pages = MutableSequence[int]  # ascending
State = Literal["open", "regression", "new", "fixed"]


class Example(NamedTuple):
    """A fault on one page, with that page's own markup."""

    fault: Fault
    place: Place


def _no_pages() -> Pages:
    return array("I")


@dataclass(slots=True)
class Issue:
    """One mistake of one emitter, on all the pages that have it."""

    id: str  # the same in every audit, whatever its pages and its wording
    finding: Finding  # for its words, severity and emitter; the value is one page's
    all_urls: list[str] = field(repr=False)  # as served, by page number
    page_clicks: Mapping[str, int] = field(repr=False)  # by URL as served, where they are known
    clicks: int | None = None  # of the pages that it is open on
    site_states: set[State] = field(default_factory=set)  # where it belongs to no page
    costs: set[str] = field(default_factory=set)  # features, on any of its pages
    weakens: set[str] = field(default_factory=set)
    pages: Pages = field(default_factory=_no_pages)
    regressed: Pages = field(default_factory=_no_pages)
    new: Pages = field(default_factory=_no_pages)
    not_rechecked: Pages = field(default_factory=_no_pages)
    fixed: Pages = field(default_factory=_no_pages)  # it is no longer open on these
    # Its pages, by what it costs and weakens there.
    effects: dict[tuple[Set[str], Set[str]], Pages] = field(
        default_factory=lambda: defaultdict(_no_pages)
    )
    templates: dict[str, int] = field(default_factory=dict)  # how many pages each has
    examples: dict[int, Example] = field(default_factory=dict)
    top_clicks: list[int] = field(default_factory=lambda: [0] * MOST_CLICKED_EXAMPLES)  # a heap
    # Of recommendations: how many pages lack each set of them, and those that have been added.
    lacking: Counter[tuple[Finding, ...]] = field(default_factory=Counter)
    added: set[Finding] = field(default_factory=set)

    def is_in(self, state: State) -> bool:
        """Return True if it is in that state on any page, or for the whole site."""
        pages = {
            "open": self.pages,
            "regression": self.regressed,
            "new": self.new,
            "fixed": self.fixed,
        }
        return state in self.site_states or bool(pages[state])

    @property
    def site_wide(self) -> bool:
        return "open" in self.site_states

    @property
    def is_urgent(self) -> bool:
        """Return True if it is an error that has just come, or takes clicked pages from Google."""
        removes = bool(self.clicks) and self.finding.code in REMOVING
        return removes or (self.is_in("regression") and self.finding.is_error)

    @property
    def urls(self) -> list[str]:
        return most_clicked_first((self.all_urls[page] for page in self.pages), self.page_clicks)

    @property
    def where(self) -> str:
        """Return its emitter and reach, as in `WooCommerce, on 18 pages under /product/`."""
        reach = "for the whole site" if self.site_wide else f"on {self._reach()}"
        emitter = self.finding.emitter
        return f"{emitter}, {reach}" if emitter else reach[0].upper() + reach[1:]

    @property
    def edit(self) -> str | None:
        """Return where its markup is edited, as a sentence."""
        return where_to_edit(self.finding.emitter)

    @property
    def effect(self) -> str:
        return effect(self.costs, self.weakens)

    @property
    def cost(self) -> str:
        """Return what it does to rich results, or else to its pages in search."""
        rule = all_rules().get(self.finding.rule)
        return self.effect or (rule.cost if rule else "")

    def list_recommendations(self) -> None:
        """Name all that its pages lack or, if none is open, all that they have gained."""
        pages = Counter[str]()
        for lacked, count in self.lacking.items():
            pages.update({finding.subject: count for finding in lacked})
        some = {subject: count for subject, count in pages.items() if count < len(self.pages)}
        if findings := self._recommended():
            self.finding = recommendations.as_one(findings, some)

    def _recommended(self) -> list[Finding]:
        return [finding for lacked in self.lacking for finding in lacked] or list(self.added)

    @property
    def advice_rank(self) -> int:
        """Return how far down it comes among issues of its severity. What is wrong comes first."""
        if self.finding.code != "missing_recommended":
            return -1
        return min(map(recommendations.rank, self._recommended() or [self.finding]))

    def _reach(self) -> str:
        pages = counted(len(self.pages), "page")
        sections = {template.partition("*")[0] for template in self.templates}
        if len(sections) == 1 and (section := min(sections)).strip("/?"):
            return pages_under(len(self.pages), f"{section}*")
        if len(self.templates) > 1:
            return f"{pages} in {len(self.templates):,} templates"
        return pages


class Issues:
    """Gathers issues page by page, so that a caller's one pass can serve other ends too."""

    def __init__(self, whole_site: PageView | None = None) -> None:
        self._urls: list[str] = []
        self._clicks: dict[str, int] = {}
        self._issues: dict[tuple[object, ...], Issue] = {}
        # Pages of one template share their findings, and opening those again changes nothing.
        self._opened = lru_cache(maxsize=512)(self._open_all)
        if whole_site:
            self._add_site(whole_site)

    def add(self, page: PageView) -> None:
        number, template = len(self._urls), page.template
        self._urls.append(page.served)
        if page.clicks is not None:
            self._clicks[page.served] = page.clicks
        opened = self._opened(page.audit.findings) if page.audit else []
        stale = page.coverage is Coverage.NOT_RECHECKED
        for fault, issue in opened:
            issue.pages.append(number)
            if page.clicks is not None:
                issue.clicks = (issue.clicks or 0) + page.clicks
            issue.effects[fault.costs, fault.weakens].append(number)
            if fault.recommended:
                issue.lacking[fault.recommended] += 1
            if page.regressions and not page.regressions.isdisjoint(fault.findings):
                issue.regressed.append(number)
            if page.new and not page.new.isdisjoint(fault.findings):
                issue.new.append(number)
            if stale:
                issue.not_rechecked.append(number)
            alike = issue.templates[template] = issue.templates.get(template, 0) + 1
            leads = page.clicks and heappushpop(issue.top_clicks, page.clicks) < page.clicks
            if leads or len(issue.pages) <= EXAMPLES or alike <= EXAMPLES_OF_A_TEMPLATE:
                first = fault.recommended[0] if fault.recommended else fault.finding
                place = page.audit and page.audit.places.get(first)
                issue.examples[number] = Example(fault, place or Place())
        for issue in self._fixed(page, opened) if page.fixed else ():
            issue.fixed.append(number)

    def ranked(self) -> list[Issue]:
        """Return every issue, open or fixed: regressions first, then by severity, clicks and pages.

        Regressions and lost pages that had clicks lead, by what is at stake.
        """

        def rank(issue: Issue) -> tuple[object, ...]:
            found, pages = issue.finding, len(self._urls if issue.site_wide else issue.pages)
            # Having no markup costs the whole rich result, so it comes straight after the errors.
            severity = 0.5 if found.code == OPPORTUNITY else SEVERITY_RANK[found.severity]
            regression, clicks = issue.is_in("regression"), stake(found, issue.clicks)
            gravity = -clicks if issue.is_urgent else 0, not regression, severity, issue.advice_rank
            return *gravity, -clicks, -pages, -len(issue.costs), found.message, issue.id

        for issue in self._issues.values():
            issue.list_recommendations()
        return sorted(self._issues.values(), key=rank)

    def _add_site(self, site: PageView) -> None:
        opened = self._opened(site.audit.findings) if site.audit else []
        for fault, issue in opened:
            issue.site_states.add("open")
            if not site.regressions.isdisjoint(fault.findings):
                issue.site_states.add("regression")
            if not site.new.isdisjoint(fault.findings):
                issue.site_states.add("new")
        for issue in self._fixed(site, opened):
            issue.site_states.add("fixed")

    def _fixed(self, page: PageView, opened: list[tuple[Fault, Issue]]) -> list[Issue]:
        """Return the issues of its fixed findings, except those that it has in another place."""
        remaining = {line_of(fault.finding) for fault, _ in opened}
        elsewhere = {group_of(finding) for fault, _ in opened for finding in fault.findings}
        issues = []
        for fault in faults(f for f in page.fixed if group_of(f) not in elsewhere):
            # A node may have gained some properties and still lack others.
            partly = line_of(fault.finding) in remaining
            if fault.recommended or not partly:
                issues.append(self._issue(fault.finding, *(["partly"] if partly else [])))
                issues[-1].added.update(fault.recommended)
        return issues

    def _open_all(self, findings: tuple[Finding, ...]) -> list[tuple[Fault, Issue]]:
        return [(fault, self._open(fault)) for fault in faults(findings)]

    def _open(self, fault: Fault) -> Issue:
        issue = self._issue(fault.finding)
        if not issue.is_in("open") or precedence(fault.finding) < precedence(issue.finding):
            issue.finding = fault.finding
        issue.costs |= fault.costs
        issue.weakens |= fault.weakens
        return issue

    def _issue(self, finding: Finding, *apart: str) -> Issue:
        key = *line_of(finding), finding.severity, *apart
        if key not in self._issues:
            self._issues[key] = Issue(issue_id(finding, *apart), finding, self._urls, self._clicks)
        return self._issues[key]


def issue_id(finding: Finding, *apart: str) -> str:
    """Return the id of the issue that has a fault with this `finding`."""
    return sha256(orjson.dumps((*line_of(finding), finding.severity, *apart))).hexdigest()[:10]


def issues_of(pages: Iterable[PageView], whole_site: PageView | None = None) -> list[Issue]:
    """Return the open issues, gravest first."""
    issues = Issues(whole_site)
    for page in pages:
        issues.add(page)
    return [issue for issue in issues.ranked() if issue.is_in("open")]


def effect(costs: Set[str], weakens: Set[str]) -> str:
    """Return what a fault does, as in `Costs Merchant listing. Weakens Product snippet.`"""
    effects = ("Costs", costs), ("Weakens", weakens - costs)
    return " ".join(f"{verb} {feature_titles(names)}." for verb, names in effects if names)
