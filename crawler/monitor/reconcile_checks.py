"""The part of `reconcile` that follows the findings of page checks."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from crawler.checks.model import Finding, PageAudit
from crawler.checks.observation import Observation, PageStatus
from crawler.checks.ruleset import page_check_of
from crawler.discovery.urls import normalise
from crawler.monitor.fixes import was_fixed
from crawler.monitor.model import (
    Closed,
    Closing,
    Opened,
    Opening,
    Origin,
    TrackedFinding,
    Transition,
    fault_of,
)
from crawler.monitor.page_history import UNNAMED, PageChange, was_audited
from crawler.monitor.pairing import carried_on, pair

_SERVES_NO_PAGE = (
    PageStatus.GONE,
    PageStatus.ORPHANED,
    PageStatus.FORGOTTEN,
    PageStatus.REDIRECTED,
)


def of_page_checks(page: PageChange, lost: Sequence[TrackedFinding]) -> Iterator[Transition]:
    """Yield what opens and closes of the page checks' findings, given the page's open losses."""
    return _PageChecks(page).transitions(lost)


class _PageChecks:
    def __init__(self, page: PageChange) -> None:
        self._page = page

    @cached_property
    def _before(self) -> Observation | None:
        """Return the last audit that is comparable with today's."""
        return self._page.history.last(
            lambda seen: seen.packed_audit and self._page.fetched_alike(seen)
        )

    def transitions(self, lost: Sequence[TrackedFinding]) -> Iterator[Transition]:
        rows, audit = self._page.rows(Origin.PAGE), self._page.now.shared_audit
        if audit is None:
            gone = self._page.now.status in _SERVES_NO_PAGE and not lost
            for row in rows:
                yield from _out_of_sight(row, Closing.PAGE_GONE if gone else Closing.MASKED)
            return
        replaced = {row.finding.cause for row in lost}
        found = [finding for finding in audit.findings if finding.cause not in replaced]
        was = self._before and self._before.shared_audit
        pairs, absent, appeared = pair(rows, found, was.like_nodes if was else (), audit.like_nodes)
        for row, finding in self._blamed_elsewhere(absent, appeared):
            absent.remove(row)
            appeared.remove(finding)
            yield carried_on(row, finding)
        for row, finding in pairs:
            if self._is_news_after_all(row):
                yield from (Closed(row, Closing.SUPERSEDED), self._opened(finding))
            else:
                yield carried_on(row, finding)
        opened = [*map(self._opened, appeared)]
        yield from opened
        erring = {_root(step.finding) for step in opened if step.incident}
        erring |= {_root(finding) for row, finding in pairs if row.incident}
        for row in absent:
            if row.finding.cause in replaced or (not row.is_open and _has(audit, row.finding)):
                yield Closed(row, Closing.SUPERSEDED)
            else:
                hidden = not row.incident and _root(row.finding) in erring
                yield from self._closed(row, audit, regressed=bool(lost) or hidden)

    def _blamed_elsewhere(
        self, absent: Sequence[TrackedFinding], appeared: Sequence[Finding]
    ) -> list[tuple[TrackedFinding, Finding]]:
        """Pair the rows with the findings that today's rules make of them on another node.

        A regression is left to `_revealed`, which asks its baseline.
        """
        if not (absent and appeared and self._before):
            return []
        was = self._page.under_todays_rules(self._before).shared_audit
        had = {(each.cause, each.node) for each in was.findings} if was else ()
        rows = [r for r in absent if r.is_open and (r.finding.cause, r.finding.node) not in had]
        found = [finding for finding in appeared if (finding.cause, finding.node) in had]
        return pair([row for row in rows if not row.incident], found)[0]

    def _is_news_after_all(self, row: TrackedFinding) -> bool:
        """Return True for an error that other fetch settings revealed, and that these now show."""
        if row.opened_as is not Opening.INITIAL or not row.finding.is_error:
            return False
        switched = self._page.history.last(was_audited) is not self._before
        return switched and self._came_since(row.finding, self._before)

    def _opened(self, finding: Finding) -> Opened:
        if self._before is None:
            if not self._is_new_page:
                return Opened(finding, Origin.PAGE, Opening.INITIAL)
            unknown = finding.is_error and fault_of(finding) not in self._page.context.known_faults
            return Opened(finding, Origin.PAGE, Opening.NEW, UNNAMED if unknown else None)
        before = self._page.under_todays_rules(self._before)
        was = before.shared_audit
        assert was is not None
        if not self._judged_alike(finding, before):
            return self._revealed(finding)
        if finding in was.findings or _is_duplicate(was, finding):
            if before is self._before:
                return Opened(finding, Origin.PAGE, Opening.CONTINUED)
            return self._revealed(finding)
        if twin := self._same_mistake(finding):
            incident, baseline = twin.incident, twin.baseline
            return Opened(finding, Origin.PAGE, Opening.CONTINUED, incident, baseline, twin)
        if self._went_with_its_node(finding):
            return Opened(finding, Origin.PAGE, Opening.INITIAL)
        if finding.is_error and not _is_known_fault(was, finding):
            return Opened(finding, Origin.PAGE, Opening.NEW, UNNAMED, self._before)
        return Opened(finding, Origin.PAGE, Opening.NEW)

    def _same_mistake(self, finding: Finding) -> TrackedFinding | None:
        """Return the row that has this error for another rich result."""
        for row in self._page.rows(Origin.PAGE) if finding.is_error else ():
            had = row.finding
            if had.is_error and had.feature != finding.feature and _place(had) == _place(finding):
                return row
        return None

    def _went_with_its_node(self, finding: Finding) -> bool:
        """Return True if today's rules find it in markup that the page lost, and now has again."""
        types = _root(finding).split("+")
        good = (row.baseline for row in self._page.rows(Origin.LOSS) if row.finding.type in types)
        audits = (self._page.under_todays_rules(seen).shared_audit for seen in good if seen)
        return any(_has(audit, finding) for audit in audits if audit)

    def _revealed(self, finding: Finding) -> Opened:
        """Open a finding that other rules reveal. It may be an open regression's new name."""
        rows = self._page.rows(Origin.PAGE)
        for row in rows if finding.is_error else ():
            if row.incident and self._came_since(finding, row.baseline):
                return Opened(
                    finding, Origin.PAGE, Opening.CONTINUED, row.incident, row.baseline, row
                )
        return Opened(finding, Origin.PAGE, Opening.INITIAL)

    def _came_since(self, finding: Finding, baseline: Observation | None) -> bool:
        if baseline is None:
            return False
        baseline = self._page.under_todays_rules(baseline)
        was = baseline.shared_audit
        return bool(was and self._judged_alike(finding, baseline) and not _has(was, finding))

    @cached_property
    def _is_new_page(self) -> bool:
        """Return True if the site has only now begun to serve this page to search engines."""
        if self._page.context.widened:
            return False
        now, last = self._page.now, self._page.history.last(lambda seen: True)
        if last is None:
            return True
        if last.status is PageStatus.FOLDED:  # a list audits what a site's crawl folds away
            return now.canonical is None or normalise(now.canonical) == now.url
        if last.status is PageStatus.NOINDEX:
            return now.indexable is not False
        return last.status in _SERVES_NO_PAGE and not self._page.history.last(was_audited)

    def _judged_alike(self, finding: Finding, earlier: Observation) -> bool:
        """Return True if the finding's check ran on both, with the same rules and settings."""
        was, now = earlier.shared_audit, self._page.now.shared_audit
        if not (was and now):
            return False
        if (check := page_check_of(finding)) is None:
            return was.fingerprint == now.fingerprint
        digest = dict(now.checks).get(check)
        return digest is not None and digest == dict(was.checks).get(check)

    def _closed(self, row: TrackedFinding, audit: PageAudit, regressed: bool) -> Iterator[Closed]:
        finding = row.finding
        last = self._page.history.last(
            lambda seen: (was := seen.shared_audit) and _has(was, finding)
        )
        check = page_check_of(finding)
        if (
            last
            and check
            and last.ruleset == self._page.now.ruleset
            and check not in dict(audit.checks)
        ):
            yield from _out_of_sight(row, Closing.MASKED)  # as on a page that was not rendered
            return
        stored = last
        if last and self._page.fetched_alike(last):
            last = self._page.under_todays_rules(last)
        was = last and last.shared_audit
        if was and last is not stored and finding.node in was.like_nodes:
            was = was.without(lambda each: each.node != finding.node)  # they may blame another node
        alike = last and self._page.fetched_alike(last) and self._judged_alike(finding, last)
        if not (last and was and alike and _has(was, finding)):
            # One that a regression hides may still return, whatever today's rules would say.
            if row.closed_as is not Closing.RULES_CHANGED and (row.is_open or not regressed):
                yield Closed(row, Closing.RULES_CHANGED, may_return=row.incident is not None)
        elif _is_duplicate(audit, finding):
            yield Closed(row, Closing.SUPERSEDED)
        elif finding.is_error and _is_no_longer_demanded(audit, finding):
            if row.is_open:
                yield Closed(row, Closing.MASKED, may_return=not row.incident)
        elif was_fixed(finding, last, self._page.now):
            yield Closed(row, Closing.FIXED)
        elif row.is_open or not regressed:
            yield Closed(row, Closing.MASKED, may_return=regressed)


def _has(audit: PageAudit, finding: Finding) -> bool:
    cause, is_error = finding.cause, finding.is_error
    return any(each.cause == cause and each.is_error is is_error for each in audit.findings)


def _is_no_longer_demanded(audit: PageAudit, error: Finding) -> bool:
    """Return True if its node is still there, but no longer plainly aims at its rich result."""
    if error.feature in dict(audit.features):
        own = (each for each in audit.findings if each.feature == error.feature)
        return _place(error) in map(_place, own)
    return bool(error.feature) and any(node.type == error.type for node in audit.shape or ())


def _root(finding: Finding) -> str:
    return finding.path.partition(".")[0]


def _place(finding: Finding) -> Hashable:
    return fault_of(finding), finding.node, finding.path


def _is_duplicate(audit: PageAudit, finding: Finding) -> bool:
    """Return True if a node has the finding, and the page leaves it out for repeating another."""
    of_nodes = (each for node in audit.nodes for each in node.findings)
    listed = any(each.cause == finding.cause for each in audit.findings)
    return not listed and any(each.cause == finding.cause for each in of_nodes)


def _is_known_fault(before: PageAudit, finding: Finding) -> bool:
    """Return True if the page had this error, unless it has spread to a node that was sound."""
    had = [each for each in before.findings if each.is_error and each.cause == finding.cause]
    if finding.node in before.like_nodes:
        return any(each.node == finding.node for each in had)
    return bool(had)


def _out_of_sight(row: TrackedFinding, how: Closing) -> Iterator[Closed]:
    """Close a finding that cannot be judged today, unless it is a regression."""
    if row.is_open and not row.incident:
        yield Closed(row, how, may_return=True)
