"""Grouping one page's findings into faults, each of which is one mistake."""

from collections.abc import Iterable
from typing import NamedTuple

from more_itertools import map_reduce

from crawler.checks.model import OPPORTUNITY, Finding, Severity
from crawler.checks.regressions.markup import ELIGIBILITY_LOST, MARKUP_LOST, cause_of, main_loss
from crawler.checks.rich_results.features import feature_titles
from crawler.checks.ruleset import disqualifies
from crawler.monitor.model import fault_of
from crawler.reports import recommendations

SEVERITY_RANK = {severity: rank for rank, severity in enumerate(Severity)}
# These say again what another finding about the same property says, if there is one.
_REPEATING = frozenset({"merchant_m1", "merchant_m2", "merchant_m6", "blocked_for_google"})


class Fault(NamedTuple):
    """The findings of one mistake on one page, or the recommendations for one type of node."""

    finding: Finding  # the gravest of them, or one that lists the recommendations
    findings: tuple[Finding, ...]  # one for each feature and each place
    costs: frozenset[str]  # the features that it rules out
    weakens: frozenset[str]  # the other features that it concerns
    places: int
    recommended: tuple[Finding, ...] = ()  # one for each property


def faults(findings: Iterable[Finding]) -> tuple[Fault, ...]:
    """Group one page's findings. A lost rich result goes with the error or loss behind it."""
    findings = tuple(findings)
    lost = [finding for finding in findings if finding.code == MARKUP_LOST.code]
    first = {(f.node, f.path.lower()): f for f in reversed(findings) if f.code not in _REPEATING}
    errors = [f for f in findings if f.is_error and f.feature and f.code != ELIGIBILITY_LOST.code]

    def key_of(finding: Finding) -> object:
        if finding.code == OPPORTUNITY and lost:
            return group_of(main_loss(lost[0], lost))
        if finding.code in _REPEATING:
            return group_of(first.get((finding.node, finding.path.lower()), finding))
        if finding.code != ELIGIBILITY_LOST.code:
            return group_of(finding)
        own = [error for error in errors if error.feature == finding.feature]
        cause = cause_of(finding, own or lost)
        return finding.code if cause.code == finding.code else key_of(cause)

    mistakes = (_fault(tuple(group)) for group in map_reduce(findings, key_of).values())
    lines = map_reduce(mistakes, lambda fault: line_of(fault.finding))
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


def _fault(findings: tuple[Finding, ...]) -> Fault:
    features = {f.feature for f in findings if f.feature and f.code != "retired_feature"}
    # It is only a warning for a feature that the page may not aim at, but rules that out too.
    fatal = {f.rule for f in findings if f.is_error or disqualifies(f)}
    fatal |= {"google.if-aimed"} if fatal else set()
    costs = frozenset(f.feature for f in findings if f.feature and f.rule in fatal)
    causes = [f for f in findings if f.code != ELIGIBILITY_LOST.code]
    if causes:
        finding = min(causes, key=precedence)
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
            told[min(same, key=precedence)] = list(features)
    return told


def group_of(finding: Finding) -> tuple[str | None, ...]:
    """Return its fault and its emitter. Each retired feature has a notice of its own."""
    if finding.code == "retired_feature":
        finding = finding._replace(subject=finding.feature or "")
    return *fault_of(finding), finding.emitter


def line_of(finding: Finding) -> tuple[str | None, ...]:
    """Return what the findings of one issue share."""
    if recommendations.is_recommendation(finding):
        return "recommended", finding.type, finding.emitter
    return group_of(finding)


def precedence(finding: Finding) -> tuple[int, bool, bool, bool]:
    """Order by severity, with advice last, and Google's plain demand before any other."""
    advice, conditional = finding.code == "missing_recommended", finding.rule == "google.if-aimed"
    return SEVERITY_RANK[finding.severity], advice, finding.feature is None, conditional
