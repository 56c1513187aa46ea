"""Grouping findings for people: into faults on one page, and into issues across pages.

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
from more_itertools import map_reduce

from crawler.checks.model import OPPORTUNITY, Finding, Place, Severity
from crawler.checks.regressions.markup import ELIGIBILITY_LOST, MARKUP_LOST, cause_of, main_loss
from crawler.checks.rich_results.features import feature_titles
from crawler.checks.traffic import REMOVING, most_clicked_first, stake
from crawler.markup.emitters import where_to_edit
from crawler.monitor.model import fault_of
from crawler.monitor.result import Coverage, PageView
from crawler.reports import recommendations
from crawler.wording import counted

EXAMPLES = 500  # for an issue
EXAMPLES_OF_A_TEMPLATE = 3  # even after those
MOST_CLICKED_EXAMPLES = 10  # likewise, since their pages lead its lists
_SEVERITY_RANK = {severity: rank for rank, severity in enumerate(Severity)}
# These say again what another finding about the same property says, if there is one.
_REPEATING = frozenset({"merchant_m1", "merchant_m2", "merchant_m6", "blocked_for_google"})

Pages = MutableSequence[int]  # ascending
State = Literal["open", "regression", "new", "fixed"]


class Fault(NamedTuple):
    """The findings of one mistake on one page, or the recommendations for one type of node."""

    finding: Finding  # the gravest of them, or one that lists the recommendations
    findings: tuple[Finding, ...]  # one for each feature and each place
    costs: frozenset[str]  # the features that it rules out
    weakens: frozenset[str]  # the other features that it concerns
    places: int
    recommended: tuple[Finding, ...] = ()  # one for each property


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
            return f"{pages} under {section}"
        if len(self.templates) > 1:
            return f"{pages} in {len(self.templates):,} templates"
        return pages


class Issues:
    """Gathers issues page by page, so that a caller's one pass can serve other ends too."""

    def __init__(self, whole_site: PageView | None = None) -> None:
        self._urls: list[str] = []
        self._clicks: dict[str, int] = {}
        self._issues: dict[tuple[object, ...], Issue] = {}
        self._opened = lru_cache(maxsize=512)(self._open_all)  # the second time changes nothing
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
            severity = 0.5 if found.code == OPPORTUNITY else _SEVERITY_RANK[found.severity]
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
        remaining = {_line_of(fault.finding) for fault, _ in opened}
        elsewhere = {_group_of(finding) for fault, _ in opened for finding in fault.findings}
        issues = []
        for fault in faults(f for f in page.fixed if _group_of(f) not in elsewhere):
            # A node may have gained some properties and still lack others.
            partly = _line_of(fault.finding) in remaining
            if fault.recommended or not partly:
                issues.append(self._issue(fault.finding, *(["partly"] if partly else [])))
                issues[-1].added.update(fault.recommended)
        return issues

    def _open_all(self, findings: tuple[Finding, ...]) -> list[tuple[Fault, Issue]]:
        return [(fault, self._open(fault)) for fault in faults(findings)]

    def _open(self, fault: Fault) -> Issue:
        issue = self._issue(fault.finding)
        if not issue.is_in("open") or _precedence(fault.finding) < _precedence(issue.finding):
            issue.finding = fault.finding
        issue.costs |= fault.costs
        issue.weakens |= fault.weakens
        return issue

    def _issue(self, finding: Finding, *apart: str) -> Issue:
        key = *_line_of(finding), finding.severity, *apart
        if key not in self._issues:
            self._issues[key] = Issue(issue_id(finding, *apart), finding, self._urls, self._clicks)
        return self._issues[key]


def issue_id(finding: Finding, *apart: str) -> str:
    """Return the id of the issue that has a fault with this `finding`."""
    return sha256(orjson.dumps((*_line_of(finding), finding.severity, *apart))).hexdigest()[:10]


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


def faults(findings: Iterable[Finding]) -> tuple[Fault, ...]:
    """Group one page's findings. A lost rich result goes with the lost markup that explains it."""
    return _faults(tuple(findings))


@lru_cache(maxsize=512)  # pages of one template share their findings
def _faults(findings: tuple[Finding, ...]) -> tuple[Fault, ...]:
    lost = [finding for finding in findings if finding.code == MARKUP_LOST.code]
    groups: dict[object, list[Finding]] = {}
    first = {(f.node, f.path.lower()): f for f in reversed(findings) if f.code not in _REPEATING}
    for finding in findings:
        if finding.code == OPPORTUNITY and lost:
            key: object = _group_of(main_loss(lost[0], lost))
        elif finding.code in _REPEATING:
            key = _group_of(first.get((finding.node, finding.path.lower()), finding))
        elif finding.code != ELIGIBILITY_LOST.code:
            key = _group_of(finding)
        elif lost and not finding.value:  # a value names the errors that explain it instead
            key = _group_of(cause_of(finding, lost))
        else:
            key = finding.code
        groups.setdefault(key, []).append(finding)
    mistakes = (_fault(tuple(group)) for group in groups.values())
    lines = map_reduce(mistakes, lambda fault: _line_of(fault.finding))
    return tuple(line for alike in lines.values() for line in _together(alike))


def _together(alike: list[Fault]) -> list[Fault]:
    """Join the recommendations for one type of node."""
    if not recommendations.is_recommendation(alike[0].finding):
        return alike
    each = tuple(min(fault.findings, key=recommendations.rank) for fault in alike)
    findings = tuple(finding for fault in alike for finding in fault.findings)
    weakens = frozenset[str]().union(*(fault.weakens for fault in alike))
    places = max(fault.places for fault in alike)
    return [Fault(recommendations.as_one(each), findings, frozenset(), weakens, places, each)]


@lru_cache(maxsize=512)  # and where one finding differs, the rest still repeat
def _fault(findings: tuple[Finding, ...]) -> Fault:
    features = {f.feature for f in findings if f.feature and f.code != "retired_feature"}
    # It is only a warning for a feature that the page may not aim at, but rules that out too.
    fatal = {f.rule for f in findings if f.severity is Severity.ERROR}
    fatal |= {"google.if-aimed"} if fatal else set()
    costs = frozenset(f.feature for f in findings if f.feature and f.rule in fatal)
    causes = [f for f in findings if f.code != ELIGIBILITY_LOST.code]
    if causes:
        finding = min(causes, key=_precedence)
    else:
        names = "+".join(sorted(costs))
        why = "; ".join(dict.fromkeys(f.value for f in findings if f.value)) or None
        finding = ELIGIBILITY_LOST.finding(None, "", names, why, title=feature_titles(costs))
    places = len({(f.node, f.path, f.value) for f in causes}) or 1
    return Fault(finding, findings, costs, frozenset(features - costs), places)


def told_once(findings: Iterable[Finding]) -> dict[Finding, list[str]]:
    """Return the gravest finding of each mistake at each place, with the features it concerns."""
    told = {}
    for fault in faults(findings):
        for same in map_reduce(fault.findings, lambda f: (f.node, f.path.lower())).values():
            features = dict.fromkeys(finding.feature for finding in same if finding.feature)
            told[min(same, key=_precedence)] = list(features)
    return told


def _group_of(finding: Finding) -> tuple[str | None, ...]:
    """Return its fault and its emitter. Each retired feature has a notice of its own."""
    if finding.code == "retired_feature":
        finding = finding._replace(subject=finding.feature or "")
    return *fault_of(finding), finding.emitter


def _line_of(finding: Finding) -> tuple[str | None, ...]:
    """Return what the findings of one issue share."""
    if recommendations.is_recommendation(finding):
        return "recommended", finding.type, finding.emitter
    return _group_of(finding)


def _precedence(finding: Finding) -> tuple[int, bool, bool, bool]:
    """Order by severity, with advice last, and Google's plain demand before any other."""
    advice, conditional = finding.code == "missing_recommended", finding.rule == "google.if-aimed"
    return _SEVERITY_RANK[finding.severity], advice, finding.feature is None, conditional
