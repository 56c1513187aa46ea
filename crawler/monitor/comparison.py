"""Two states of one page or site: `reconcile` without storing, and what else differs, as lines."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from crawler.checks.model import Finding, PageAudit, Severity
from crawler.checks.observation import READ, Observation, PageStatus
from crawler.checks.page.soft_404 import soft_404_of
from crawler.checks.rich_results.features import feature_title
from crawler.checks.ruleset import loss_of
from crawler.discovery.urls import normalise
from crawler.ladder.tiers import NOT_ASKED
from crawler.monitor.differences import Change, Difference, Group, of_structure, of_values
from crawler.monitor.model import Closed, Closing, Opened, Opening, Origin, Transition
from crawler.monitor.reconcile import is_loss

NOT_FETCHED = "not fetched"  # as a page's `missed`: no crawl has asked for it since
FEWEST_IN_A_TEMPLATE = 2  # a single page may well be production's alone

_ORDER = list(Group)
_LEFT = {
    PageStatus.GONE: Change(Group.PAGE, "page_gone", "began to answer 404 or 410"),
    PageStatus.ORPHANED: Change(Group.PAGE, "page_orphaned", "left the sitemaps and the links"),
    PageStatus.REDIRECTED: Change(Group.PAGE, "page_redirected", "began to redirect"),
}
_MISSING = Change(Group.PAGE, "page_missing", "could not be found on staging")
_NO_TEMPLATE = Change(
    Group.REGRESSION, "template_missing", "could not be read on staging, nor could any like it"
)
_MOVED = Change(Group.PAGE, "page_moved", "moved")
_ADDED = Change(Group.PAGE, "page_added", "appeared")
_ONLY_ON_STAGING = Change(Group.PAGE, "page_added", "appeared only on staging")
_RETURNED = Change(Group.PAGE, "page_returned", "came back from noindex or another canonical")
_NOT_SEEN = Change(Group.UNSEEN, "not_seen", "could not be seen")
_NOT_SEEN_BEFORE = Change(Group.UNSEEN, "not_seen_before", "could not be seen on the earlier side")
_NOT_FETCHED = Change(Group.UNSEEN, "not_fetched", "had no new fetch")


class Line(NamedTuple):
    change: Change
    template: str | None  # None is the whole site
    pages: dict[str, str | None]  # by normalised URL, with each page's own values
    among: frozenset[str]  # every line's template, to name its own apart
    spellings: Mapping[str, str]  # each of those URLs as the site writes it

    def served(self) -> list[tuple[str, str | None]]:
        """Return the pages in order, each as the site writes it, with its own values."""
        return [(self.spellings[url], detail) for url, detail in sorted(self.pages.items())]


class Comparison(NamedTuple):
    lines: list[Line]  # regressions first, and then those of most pages
    paired: dict[str, str]  # the template of each page that both sides have read
    audited_before: int = 0  # how many pages the earlier side audited
    missed: int = 0  # how many of those the later side could not read, with no regression to say so

    @property
    def regressions(self) -> int:
        """Count the pages that have one."""
        lines = (line for line in self.lines if line.change.group is Group.REGRESSION)
        return len({url for line in lines for url in line.pages})


class Pair(NamedTuple):
    """One page on both sides. `before` is at its old address if it moved."""

    before: Observation | None
    after: Observation | None
    template: str
    transitions: Sequence[Transition] = ()


class Comparer:
    """Gathers what differs, page by page, into one line for each change and template."""

    def __init__(
        self,
        is_muted: Callable[[Finding, Iterable[str | None]], bool],
        *,
        staging: bool = False,
        across: bool = False,
    ) -> None:
        """Set `staging` if the later side is a staging copy, `across` if the other is not."""
        self._is_muted = is_muted
        self._staging = staging
        self._across = across
        self._lines = defaultdict[tuple[Change, str | None], dict[str, str | None]](dict)
        self._spellings: dict[str, str] = {}
        self._paired: dict[str, str] = {}
        self._unpaired = defaultdict[str, list[str]](list)  # the earlier side's, by template
        self._missed = 0
        self._templates_read: set[str] = set()  # on the later side

    def add_site(self, url: str, transitions: Iterable[Transition]) -> None:
        """Add the findings that belong to no page."""
        self._spellings.setdefault(url, url)
        for change, detail in self._of_findings(transitions, ()):
            self._lines[change, None][url] = detail

    def add(self, pair: Pair) -> None:
        before, after, template, transitions = pair
        named = before or after
        assert named is not None
        self._spellings[named.url] = named.served
        urls = named.url, named.page_url, after.url if after else None
        differences = list(self._of_findings(transitions, urls))
        regressed = any(each.change.group is Group.REGRESSION for each in differences)
        if after and after.status in READ and not after.missed:
            self._templates_read.add(template)
        if before and before.packed_audit:
            told = {each.change.type for each in differences if each.change.code == "markup_lost"}
            differences += self._of_known_page(before, after, template, told, regressed)
            if before.url not in self._paired:
                self._unpaired[template].append(before.url)
        elif after and after.packed_audit:
            differences += self._of_arrival(before)
        for change, detail in differences:
            self._lines[change, template][named.url] = detail

    def comparison(self) -> Comparison:
        for template, urls in self._unpaired.items() if self._across else ():
            enough = len(urls) >= FEWEST_IN_A_TEMPLATE or not self._paired
            if enough and template not in self._templates_read:
                self._lines[_NO_TEMPLATE, template] = dict.fromkeys(urls)
                self._lines.pop((_MISSING, template), None)
        among = frozenset(template for _, template in self._lines if template)
        lines = [Line(*key, pages, among, self._spellings) for key, pages in self._lines.items()]
        audited = len(self._paired) + sum(map(len, self._unpaired.values()))
        return Comparison(sorted(lines, key=_rank), self._paired, audited, self._missed)

    def _of_findings(
        self, transitions: Iterable[Transition], urls: Iterable[str | None]
    ) -> Iterator[Difference]:
        news = [step for step in transitions if isinstance(step, Opened) and _is_news(step)]
        news = [step for step in news if not self._is_muted(step.finding, urls)]
        # A lost rich result names the errors that explain it.
        explained = {step.finding.feature for step in news if step.origin is Origin.LOSS} - {None}
        for step in news:
            if is_loss(step):
                yield _loss(step.finding)
            elif not (step.finding.is_error and step.finding.feature in explained):
                yield _new_finding(
                    step.finding, Group.REGRESSION if step.incident else Group.FINDING
                )
        for row in (s.tracked for s in transitions if isinstance(s, Closed) and _is_fix(s)):
            if not self._is_muted(row.finding, urls):
                yield Difference(_about(row.finding, Group.FINDING, "finding_fixed", "fixed"))

    def _of_known_page(
        self,
        before: Observation,
        after: Observation | None,
        template: str,
        told: set[str | None],
        regressed: bool,
    ) -> Iterator[Difference]:
        """Yield what became of a page that the earlier side audited."""
        if after is None:
            yield Difference(_MISSING if self._across else _NOT_SEEN)
            return
        if after.url != before.url:
            yield Difference(_MOVED, f"to {after.served}")
        if after.missed == NOT_FETCHED:
            yield Difference(_NOT_FETCHED)
        elif after.missed or after.status is PageStatus.UNSEEN:
            why = after.missed or after.note or ""
            self._missed += not (regressed or before.missed or why.endswith(NOT_ASKED))
            yield Difference(_NOT_SEEN, why)
        if after.status is PageStatus.REDIRECTED:
            if not regressed:
                as_served = {normalise(hop): hop for hop in after.redirects or ()}
                target = as_served.get(after.note or "", after.note)
                yield Difference(_LEFT[after.status], f"to {target}")
        elif after.status in _LEFT:
            yield Difference(_MISSING if self._across else _LEFT[after.status])
        elif after.status is PageStatus.NOINDEX and self._staging:
            yield Difference(_NOT_SEEN, "it is noindex, and was crawled without staging_of")
        elif after.status in (PageStatus.UNSEEN, PageStatus.REPLACED):
            return
        elif after.fetch_profile != before.fetch_profile:
            yield Difference(_NOT_SEEN, "min_tier, render_wait or user_agent differs")
        else:
            if after.missed in (None, NOT_FETCHED):
                self._paired[before.url] = template
            yield from _of_markup(before, after, told)

    def _of_arrival(self, before: Observation | None) -> Iterator[Difference]:
        if before and before.status is PageStatus.UNSEEN:
            yield Difference(_NOT_SEEN_BEFORE)
        elif not (before and before.status in READ):
            yield Difference(_ONLY_ON_STAGING if self._across else _ADDED)
        elif not self._across:  # staging audits what production keeps out of the index
            yield Difference(_RETURNED)


def _is_news(step: Opened) -> bool:
    """Return True for a new finding, and for a regression that is back with its page."""
    if step.how is Opening.NEW:
        return True
    was = step.continues and step.continues.closed_as
    return step.incident is not None and was in (Closing.PAGE_GONE, Closing.MASKED)


def _is_fix(step: Closed) -> bool:
    """Return True for a fixed finding. What a page has regained shows in its structure."""
    return step.how is Closing.FIXED and not is_loss(step.tracked)


def _of_markup(
    before: Observation, after: Observation, told: set[str | None]
) -> Iterator[Difference]:
    # An export's type names are not those of the top-level nodes.
    alike = (before.status in READ) == (after.status in READ)
    if before.packed_audit == after.packed_audit or not alike:
        return
    was, now = before.audit, after.audit
    if not (was and now) or soft_404_of(now):
        return
    yield from map(Difference, _of_types(was, now, told))
    if was.shape is not None and now.shape is not None:
        yield from map(Difference, of_structure(was.shape, now.shape))
    yield from of_values(was.entities or (), now.entities or ())


def _of_types(was: PageAudit, now: PageAudit, told: set[str | None]) -> Iterator[Change]:
    """Yield the types and rich results that came or went, but not those `told` as regressions."""
    for name in {*was.types}.difference(now.types, told):
        yield Change(Group.STRUCTURE, "type_lost", f"lost the type {name}", name)
    for name in {*now.types}.difference(was.types):
        yield Change(Group.STRUCTURE, "type_gained", f"gained the type {name}", name)
    if was.rules == now.rules and (was.fingerprint == now.fingerprint or was.shape != now.shape):
        for name in (name for name, eligible in {*now.features} - {*was.features} if eligible):
            text = f"gained eligibility for {feature_title(name)}"
            yield Change(Group.STRUCTURE, "eligibility_gained", text, None, name)


def _loss(finding: Finding) -> Difference:
    loss = loss_of(finding)
    phrases = {rule.id: phrase for rule, phrase in loss.phrases.items()} if loss else {}
    if phrase := phrases.get(finding.rule):
        text = phrase.format(type=finding.type, feature=feature_title(finding.feature or ""))
    else:
        text = f"regressed: {finding.message}"
    change = Change(Group.REGRESSION, finding.code, text, finding.type, finding.feature)
    return Difference(change, finding.value)


def _new_finding(finding: Finding, group: Group) -> Difference:
    noun = "note" if finding.severity is Severity.INFO else finding.severity
    change = _about(finding, group, f"new_{finding.severity}", f"got a new {noun}")
    return Difference(change, finding.value)


def _about(finding: Finding, group: Group, code: str, verb: str) -> Change:
    feature = f" ({feature_title(finding.feature)})" if finding.feature else ""
    return Change(group, code, f"{verb}: {finding.message}{feature}", finding.type, finding.rule)


def _rank(line: Line) -> tuple[object, ...]:
    """Order the lines. Lost markup comes before the eligibility that went with it."""
    change = line.change
    gravity = _ORDER.index(change.group), change.code != "markup_lost"
    return *gravity, -len(line.pages), line.template or "", change.text
