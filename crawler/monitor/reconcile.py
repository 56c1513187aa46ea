"""The one decision: which findings open, stay and close, and why. It is pure.

Publishing stores the result, and `compare` asks the same question without storing the answer.
What is unknown opens nothing, and closes no regression.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from crawler.checks.observation import READ, Observation
from crawler.checks.regressions.markup import main_loss
from crawler.checks.ruleset import loss_of, site_regressions
from crawler.checks.templates import template_of
from crawler.discovery.patterns import url_pattern
from crawler.monitor.model import (
    Closed,
    Closing,
    FaultKey,
    Opened,
    Opening,
    Origin,
    TrackedFinding,
    Transition,
    fault_of,
    incident_id,
)
from crawler.monitor.page_history import UNNAMED, Context, History, PageChange, was_audited
from crawler.monitor.pairing import carried_on
from crawler.monitor.reconcile_checks import of_page_checks
from crawler.monitor.reconcile_losses import fact_of, of_losses


class Decision(NamedTuple):
    transitions: list[Transition]
    template: str  # a page that has regressed stays with the one that it had
    eligibility: dict[str, bool] | None  # by rich result; None for a page that is out of the audit


def reconcile(
    tracked: Sequence[TrackedFinding], history: History, now: Observation, context: Context
) -> Decision:
    """Decide what `now` does to a page's findings, other than those of site checks.

    `tracked` has the open ones, and those that may return.
    """
    # A page that moved while it was broken had its good state at the old address.
    before_moving = (r.baseline for r in tracked if r.baseline and r.baseline.url != now.url)
    page = PageChange(tracked, History(chain(history, before_moving)), now, context)
    if now.url in context.moved:
        return Decision(_close_all(page, Closing.MOVED), url_pattern(now.url), None)
    if not now.linked:
        return Decision(_close_all(page, Closing.PAGE_GONE), url_pattern(now.url), None)
    transitions = list(of_losses(page))
    transitions += of_page_checks(page, open_after(page.rows(Origin.LOSS), transitions))
    transitions += _moved_out_of_sight(page)
    regressions = [row for row in open_after(tracked, transitions) if row.incident]
    template = _template(page, regressions)
    named = [_with_incident(step, regressions, template) for step in transitions]
    return Decision(named, template, _eligibility(page, regressions))


def accept(tracked: Iterable[TrackedFinding]) -> Iterator[Transition]:
    """Close these regressions. An error that is still there goes on as an ordinary one."""
    for row in tracked:
        if row.incident:
            yield Closed(row, Closing.ACCEPTED)
            if row.is_open and not is_loss(row):
                yield Opened(row.finding, row.origin, Opening.CONTINUED, continues=row)


def is_loss(row: TrackedFinding | Opened) -> bool:
    """Return True if the finding says what has changed, and so is never an ordinary one."""
    return row.origin is Origin.LOSS or row.finding.rule in site_regressions()


def revealed_faults(transitions: Iterable[Transition]) -> Iterator[FaultKey]:
    """Yield the errors that these open as no regression, which are known faults from now on."""
    for step in transitions:
        if isinstance(step, Opened) and step.finding.is_error and not step.incident:
            yield fault_of(step.finding)


def _close_all(page: PageChange, how: Closing) -> list[Transition]:
    return [Closed(row, how, may_return=True) for row in page.tracked if row.is_open]


def _moved_out_of_sight(page: PageChange) -> Iterator[Transition]:
    """Carry over the markup's regressions to a new address that is noindex or folded."""
    if page.now.status in READ and page.now.shared_audit is None:
        for row in page.tracked:
            loss = loss_of(row.finding) if row.origin is Origin.LOSS else None
            unknown = loss is None or fact_of(page, loss, page.now) is None
            if row.incident and row.closed_as is Closing.MOVED and unknown:
                yield carried_on(row, row.finding)


def _template(page: PageChange, regressions: Sequence[TrackedFinding]) -> str:
    held = (row.baseline for row in regressions if row.origin is Origin.LOSS and row.baseline)
    audits = (seen.shared_audit for seen in (*held, page.now))
    audit = next(filter(None, audits), None)
    if audit is None and regressions and (last := page.history.last(was_audited)):
        audit = last.shared_audit
    return template_of(page.now.url, audit.types) if audit else url_pattern(page.now.url)


def _eligibility(page: PageChange, regressions: Sequence[TrackedFinding]) -> dict[str, bool] | None:
    """Return the page's rich results. One that has regressed still counts for those it had."""
    audit = page.now.shared_audit
    if not regressions:
        return dict(audit.features) if audit else None
    features: dict[str, bool] = {}
    deindexed = audit is None
    for row in regressions:
        if row.origin is Origin.LOSS and row.baseline:
            was = page.under_todays_rules(row.baseline).shared_audit
            if was and (audit is None or was.rules == audit.rules):
                features |= dict.fromkeys(dict(was.features), False)
            loss = loss_of(row.finding)
            deindexed |= bool(loss and loss.deindexes(page.now))
    features |= dict(audit.features) if audit else {}
    return dict.fromkeys(features, False) if deindexed else features


def open_after(
    rows: Sequence[TrackedFinding], transitions: Sequence[Transition]
) -> list[TrackedFinding]:
    """Return the regressions that are open once the transitions have been made."""
    closed = {id(step.tracked) for step in transitions if isinstance(step, Closed)}
    still = [row for row in rows if row.incident and row.is_open and id(row) not in closed]
    opened = (step for step in transitions if isinstance(step, Opened) and step.incident)
    return still + [
        TrackedFinding(step.finding, step.origin, step.how, step.incident, step.baseline)
        for step in opened
    ]


def _with_incident(
    step: Transition, regressions: Sequence[TrackedFinding], template: str
) -> Transition:
    if not isinstance(step, Opened) or step.incident != UNNAMED:
        return step
    cause = step.finding
    if step.origin is Origin.LOSS and (loss := loss_of(cause)):
        cause = loss.cause(cause, [row.finding for row in regressions])
        if any(rule.id == cause.rule for rule in loss.site_wide):
            template = ""
    opening = [row.finding for row in regressions if row.incident == UNNAMED]
    return step._replace(incident=incident_id(main_loss(cause, opening), template))
