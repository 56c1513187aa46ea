"""What a page can lose. Each module here defines `LOSS`, and nothing else needs to know of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from crawler.checks.model import Finding, PageAudit, Severity
from crawler.checks.observation import AUDITED, Observation
from crawler.checks.page.soft_404 import soft_404_of
from crawler.checks.rule import Rule

T = TypeVar("T")


@dataclass(frozen=True)
class Loss(Generic[T]):
    """One kind of regression. Its functions are pure.

    `read` returns a fact about a page, or None if the observation cannot tell. `lost` compares
    the fact at the page's last good state with today's.
    """

    rules: Sequence[Rule]
    read: Callable[[Observation], T | None]
    lost: Callable[[T, T], Iterable[Finding]]
    # Whether a state can be the last good one. If not, the page is held to an earlier state.
    is_good: Callable[[T], bool] = lambda fact: True
    # Whether a page with this loss gets no rich result, whatever its markup.
    deindexes: Callable[[Observation], bool] = lambda observation: False
    # Those of its rules that rest on the page checks' verdicts, which other rules would change.
    rest_on_checks: Sequence[Rule] = ()
    # Which of the page's regressions explains this one, so that they make one incident.
    cause: Callable[[Finding, Sequence[Finding]], Finding] = lambda finding, others: finding
    # Those of its rules whose pages make one incident, whatever their templates.
    site_wide: Sequence[Rule] = ()
    # How `compare` words each rule after "3 pages", where not by its message.
    phrases: Mapping[Rule, str] = field(default_factory=dict)

    def makes(self, finding: Finding) -> bool:
        return any(rule.id == finding.rule for rule in self.rules)


def indexed_audit(page: Observation) -> PageAudit | None:
    """Return the audit of a page that may be in Google. A hidden page has nothing more to lose."""
    hidden = page.status not in AUDITED or page.indexable is False or soft_404_of(page.shared_audit)
    return None if hidden else page.audit


def head_was_read(page: Observation) -> bool:
    """Return False for rules that knew neither `unavailable_after` nor ignored canonicals."""
    return page.shared_audit is not None and "head" in dict(page.shared_audit.checks)


def loss_rule(
    name: str,
    code: str,
    message: str,
    remedy: str,
    severity: Severity = Severity.ERROR,
    row_type: str = "",
    cost: str = "",
) -> Rule:
    fix = f"{remedy}, or run tiercrawl accept if the change was meant."
    return Rule(
        f"regression.{name}",
        code,
        severity,
        message,
        fix,
        "tiercrawl",
        row_type=row_type,
        cost=cost,
    )
