"""The part of `reconcile` that compares a page with its last good state."""

from collections.abc import Hashable, Iterator
from typing import Any

from crawler.checks.model import Finding
from crawler.checks.observation import Observation
from crawler.checks.regressions import Loss
from crawler.checks.regressions.markup import ELIGIBILITY_LOST, MARKUP_LOST
from crawler.checks.ruleset import loss_of, losses
from crawler.monitor.model import (
    Closed,
    Closing,
    Opened,
    Opening,
    Origin,
    TrackedFinding,
    Transition,
)
from crawler.monitor.moves import as_in_production
from crawler.monitor.page_history import UNNAMED, PageChange
from crawler.monitor.pairing import carried_on, pair


def of_losses(page: PageChange) -> Iterator[Transition]:
    """Yield what opens and closes of the page's losses."""
    for loss in losses():
        yield from _of_loss(page, loss)
    for row in page.rows(Origin.LOSS):
        if loss_of(row.finding) is None:
            yield Closed(row, Closing.RULES_CHANGED)


def _of_loss(page: PageChange, loss: Loss[Any]) -> Iterator[Transition]:
    if not (page.tracked or page.history) or fact_of(page, loss, page.now) is None:
        return
    rows = [row for row in page.rows(Origin.LOSS) if loss.makes(row.finding)]
    previous = page.history.last(lambda seen: _known(page, loss, seen) is not None)
    baselines = [row.baseline for row in rows if row.baseline]
    # A page is held to its last good state, and not to the bad one that followed.
    if not any(_holds_baseline(page, row) for row in rows) and (good := _last_good(page, loss)):
        # Nor to one that was out of the index, if an earlier loss still stands.
        others = () if good.packed_audit else page.rows(Origin.LOSS)
        held = (row.baseline for row in others if row.baseline and _holds_baseline(page, row))
        baselines.append(next((seen for seen in held if seen.packed_audit), good))
    found: dict[Hashable, tuple[Finding, Observation]] = {}
    for baseline in {(each.url, each.version): each for each in baselines}.values():
        for finding in _lost(page, loss, baseline, page.now):
            known = any(row.finding.cause == finding.cause for row in rows)
            if known or _is_certain(page, loss, finding, baseline):
                found.setdefault(finding.cause, (finding, baseline))
    pairs, absent, appeared = pair(rows, [finding for finding, _ in found.values()])
    yield from (carried_on(row, finding) for row, finding in pairs)
    for finding in appeared:
        yield Opened(finding, Origin.LOSS, Opening.NEW, UNNAMED, found[finding.cause][1])
    for row in absent:
        # One type or rich result does not take the place of another.
        apart = row.finding.rule in (MARKUP_LOST.id, ELIGIBILITY_LOST.id)
        if appeared and (not apart or loss.deindexes(page.now)):
            yield Closed(row, Closing.SUPERSEDED)
        elif _was_restored(page, loss, row, previous):
            yield Closed(row, Closing.FIXED)
        elif row.closed_as is not Closing.RULES_CHANGED:
            yield Closed(row, Closing.RULES_CHANGED, may_return=True)


def fact_of(page: PageChange, loss: Loss[Any], seen: Observation) -> Any:
    return loss.read(as_in_production(seen) if page.context.staging else seen)


def _known(page: PageChange, loss: Loss[Any], seen: Observation) -> Any:
    """Return an earlier observation's fact, or None if it is not comparable with today's."""
    if not page.fetched_alike(seen):
        return None
    fact = fact_of(page, loss, seen)
    return fact_of(page, loss, page.under_todays_rules(seen)) if fact is None else fact


def _last_good(page: PageChange, loss: Loss[Any]) -> Observation | None:
    facts = ((seen, _known(page, loss, seen)) for seen in page.history)
    return next((seen for seen, fact in facts if fact is not None and loss.is_good(fact)), None)


def _holds_baseline(page: PageChange, row: TrackedFinding) -> bool:
    if row.baseline is None or row.closed_as is Closing.RULES_CHANGED:
        return False
    return page.fetched_alike(row.baseline)


def _lost(
    page: PageChange, loss: Loss[Any], baseline: Observation, later: Observation
) -> list[Finding]:
    before = fact_of(page, loss, page.under_todays_rules(baseline))
    now = fact_of(page, loss, later)
    if before is None or now is None or before == now:
        return []
    return list(loss.lost(before, now))


def _is_certain(page: PageChange, loss: Loss[Any], finding: Finding, baseline: Observation) -> bool:
    """Return False if other settings, or other rules, may be all that changed."""
    if not page.fetched_alike(baseline):
        return False
    was, now = page.under_todays_rules(baseline).shared_audit, page.now.shared_audit
    if was and now and any(rule.id == finding.rule for rule in loss.rest_on_checks):
        return was.rules == now.rules and (
            was.fingerprint == now.fingerprint or was.shape != now.shape
        )
    return True


def _was_restored(
    page: PageChange, loss: Loss[Any], row: TrackedFinding, previous: Observation | None
) -> bool:
    """Return True if today's rules still saw the loss last time, so that the site ended it."""
    if row.baseline is None or not page.fetched_alike(row.baseline):
        return False
    if previous is None or (previous.ruleset == page.now.ruleset and row.is_open):
        return True
    lost = _lost(page, loss, row.baseline, page.under_todays_rules(previous))
    same_rules = row.baseline.ruleset == page.now.ruleset
    return same_rules or any(finding.cause == row.finding.cause for finding in lost)
