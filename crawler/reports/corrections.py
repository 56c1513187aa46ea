"""An issue's corrected markup, made from the stored response of one of its pages."""

import logging
from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

from crawler.checks.corrections import Correction
from crawler.checks.model import Finding
from crawler.checks.ruleset import all_rules
from crawler.markup.edits import Change
from crawler.reports.issues import Issue

logger = logging.getLogger(__name__)

MOST_ISSUES = 40  # of a report, since each correction takes several audits
_PAGES_TRIED = 2

# Returns the corrections that mend any of these findings of the page at a URL.
Corrector = Callable[[str, Iterable[Finding]], Iterable[Correction]]


class IssueCorrection(NamedTuple):
    url: str
    correction: Correction


def corrections_of(issues: Iterable[Issue], corrector: Corrector) -> dict[str, IssueCorrection]:
    """Return a correction for each of the first issues that have one, by the issue's id."""
    found = {}
    for issue in islice(filter(_may_be_mended, issues), MOST_ISSUES):
        candidates = (
            IssueCorrection(issue.all_urls[page], correction)
            for page, example in islice(issue.examples.items(), _PAGES_TRIED)
            for correction in corrector(issue.all_urls[page], example.fault.findings)
        )
        try:
            if first := next(candidates, None):
                found[issue.id] = first
        except Exception as error:  # a fault in one repair must not cost a night's audit
            logger.warning("Issue %s has no correction, because of a bug: %r", issue.id, error)
    return found


def change_in_words(change: Change) -> str:
    return f"{change.description}, from {change.source}" if change.source else change.description


def _may_be_mended(issue: Issue) -> bool:
    """Return False for recommendations too, so that a sound site's report reads no response."""
    rule = all_rules().get(issue.finding.rule)
    return bool(rule and rule.repair and issue.finding.code != "missing_recommended")
