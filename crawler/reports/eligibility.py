"""Why a page is not eligible for a rich result: the cause, and nothing beside it."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from crawler.checks.model import Eligibility, Finding, Severity
from crawler.checks.page.google import LISTING, NOINDEX
from crawler.checks.regressions.markup import ELIGIBILITY_LOST, MARKUP_LOST, cause_of
from crawler.checks.rich_results.engine import FOR_AN_EXTRA, IF_AIMED
from crawler.checks.rich_results.features import feature_title
from crawler.checks.ruleset import all_rules
from crawler.monitor.evidence import NO_PAGE
from crawler.monitor.result import PageView
from crawler.reports.faults import faults
from crawler.reports.issues import issue_id
from crawler.reports.recommendations import is_recommendation

# As regressions, these take the whole page out of Google.
_HIDING = {*NO_PAGE, "became_noindex", "canonical_changed"}
_UNREADABLE = {"invalid_json", "unreadable_markup", "missing_context", "unknown_type"}


class Reason(NamedTuple):
    issue: str  # its id
    message: str


Reasons = tuple[tuple[str, tuple[Reason, ...]], ...]  # by rich result


def why_not_eligible(page: PageView) -> Reasons:
    """Return the reasons for each rich result that the page misses. Ignored findings give none."""
    if not page.audit or all(eligible for _, eligible in page.audit.features):
        return ()
    return _reasons(page.audit.findings, page.audit.features, page.regressions)


@lru_cache(maxsize=512)  # pages of one template share their findings
def _reasons(
    findings: tuple[Finding, ...],
    features: tuple[Eligibility, ...],
    regressions: frozenset[Finding],
) -> Reasons:
    issues = {each: fault.finding for fault in faults(findings) for each in fault.findings}
    hiding = [f for f in findings if f in regressions and f.code in _HIDING]
    hiding = hiding or [f for f in findings if f.rule == NOINDEX.id]
    if any(eligible for _, eligible in features):
        hiding = []

    def against(feature: str) -> tuple[Reason, ...]:
        causes = hiding or next(filter(None, _candidates(feature, findings)), [])
        return (*{Reason(issue_id(issues[f]), _worded(f)): None for f in causes},)

    return tuple((feature, against(feature)) for feature, eligible in features if not eligible)


def _candidates(feature: str, findings: Sequence[Finding]) -> Iterator[list[Finding]]:
    """Yield the findings that may rule a rich result out, the surest first."""
    lost = [f for f in findings if f.feature == feature and f.rule == ELIGIBILITY_LOST.id]
    own = [f for f in findings if f.feature == feature and f not in lost and not f.is_note]
    yield [f for f in own if f.is_error or f.rule == IF_AIMED.id]
    yield [f for f in findings if f.rule == LISTING.id or (f.is_error and f.code in _UNREADABLE)]
    if types := [f for f in findings if f.rule == MARKUP_LOST.id]:
        yield [cause_of(f._replace(value=None), types) for f in lost]
    # An error is only a warning for a rich result that the page may not aim at.
    wrong = [f for f in own if not is_recommendation(f) and f.rule != FOR_AN_EXTRA.id]
    rules = all_rules()
    yield [f for f in wrong if f.rule in rules and rules[f.rule].severity is Severity.ERROR]
    yield wrong
    yield lost


def _worded(finding: Finding) -> str:
    if finding.rule != ELIGIBILITY_LOST.id:
        return finding.message
    title = feature_title(finding.subject)
    return finding.value or f"The markup that {title} was made from has been removed"
