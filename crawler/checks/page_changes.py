"""Everything that changed between two states of one page."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from crawler.checks import regressions
from crawler.checks.differences import Change, Difference, Group, of_structure, of_values
from crawler.checks.model import Finding, PageAudit, Severity
from crawler.checks.packing import unpack, unpack_shared
from crawler.checks.page_results import READ, PageResult
from crawler.checks.progress import is_fixed, is_new
from crawler.checks.regressions import SOFT_404, Baseline, accepted, watched
from crawler.checks.rich_results.features import FEATURES

_REGRESSED = {
    regressions.MARKUP_LOST.id: "lost the {type} markup",
    regressions.ELIGIBILITY_LOST.id: "lost eligibility for {feature}",
    regressions.BECAME_NOINDEX.id: "became noindex",
    regressions.BEHIND_SIGN_IN.id: "began to redirect to a sign-in form",
    regressions.CANONICAL_CHANGED.id: "changed canonical",
    regressions.CANONICAL_LEFT_HOST.id: "changed canonical to another host",
    SOFT_404: "became a soft 404",
}


class State(NamedTuple):
    page: PageResult
    site_findings: Sequence[Finding] = ()

    @property
    def audit(self) -> PageAudit | None:
        """None for a page that is out of the audit, though a regression may keep its last one."""
        if (packed := accepted(self.page).audit) is None:
            return None
        audit = unpack(packed)
        return replace(audit, findings=(*audit.findings, *self.site_findings))


def page_changes(
    before: State, after: State, wanted: Callable[[Finding], bool], *, staging: bool
) -> Iterator[Difference]:
    """`before` has an audit. What was open or accepted meanwhile plays no part."""
    lost = Baseline.of(watched(accepted(before.page), accepted(after.page), staging=staging))
    shown = [*filter(wanted, lost.regressions)]
    yield from map(_regression, shown)
    was, now = before.audit, after.audit
    # An export's type names are not those of the top-level nodes.
    alike = (before.page.status in READ) == (after.page.status in READ)
    if not (was and now and alike) or lost.having(SOFT_404):
        return
    told = {finding.type for finding in lost.regressions if finding.type}
    yield from map(Difference, _types(was, now, told))
    if was.shape is not None and now.shape is not None:
        yield from map(Difference, of_structure(was.shape, now.shape))
    yield from of_values(was.entities or (), now.entities or ())

    held = Baseline.of(before.page).audit  # what returns with restored markup is not new
    returned = {finding.cause for finding in unpack_shared(held).findings} if held else set()
    explained = {(f.feature, Severity.ERROR) for f in shown if f.feature}  # by that line's detail
    for finding in _by_cause(filter(wanted, now.findings)):
        repeats = finding.type in told or (finding.feature, finding.severity) in explained
        if is_new(finding, was, now) and finding.cause not in returned and not repeats:
            yield came(finding)
    lost_block = (after.page.blocks or 0) < (before.page.blocks or 0)
    for finding in _by_cause(filter(wanted, was.findings)):
        if is_fixed(finding, was, now, lost_block):
            yield Difference(_about(finding, Group.FINDING, "finding_fixed", "fixed"))


def came(finding: Finding, *, may_regress: bool = True) -> Difference:
    """A new error is a regression, as it is to `fail_on=regression`."""
    fails = may_regress and finding.severity is Severity.ERROR
    group = Group.REGRESSION if fails else Group.FINDING
    noun = "note" if finding.severity is Severity.INFO else finding.severity
    change = _about(finding, group, f"new_{finding.severity}", f"got a new {noun}")
    return Difference(change, finding.value)


def _about(finding: Finding, group: Group, code: str, verb: str) -> Change:
    feature = f" ({_title(finding.feature)})" if finding.feature else ""
    return Change(group, code, f"{verb}: {finding.message}{feature}", finding.type, finding.rule)


def _regression(finding: Finding) -> Difference:
    words = _REGRESSED.get(finding.rule) or _REGRESSED[finding.code]
    text = words.format(type=finding.type, feature=_title(finding.feature or ""))
    change = Change(Group.REGRESSION, finding.code, text, finding.type, finding.feature)
    return Difference(change, finding.value)


def _types(was: PageAudit, now: PageAudit, told: set[str]) -> Iterator[Change]:
    """And the eligibility that came with them. `told` are those that a regression names."""
    for name in {*was.types}.difference(now.types, told):
        yield Change(Group.STRUCTURE, "type_lost", f"lost the type {name}", name)
    for name in {*now.types}.difference(was.types):
        yield Change(Group.STRUCTURE, "type_gained", f"gained the type {name}", name)
    if was.rules == now.rules and (was.fingerprint == now.fingerprint or was.shape != now.shape):
        for name in (name for name, eligible in {*now.features} - {*was.features} if eligible):
            text = f"gained eligibility for {_title(name)}"
            yield Change(Group.STRUCTURE, "eligibility_gained", text, None, name)


def _by_cause(findings: Iterable[Finding]) -> Iterable[Finding]:
    return {finding.cause: finding for finding in findings}.values()


def _title(feature: str) -> str:
    return FEATURES[feature].title if feature in FEATURES else feature
