"""Errors and eligible pages over the latest audits."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from crawler.reports.labels import eligibility
from crawler.reports.summary import AuditSummary
from crawler.reports.view import AuditView
from crawler.store.queries import Audit

AUDITS_SHOWN = 12


class Series(NamedTuple):
    title: str
    values: list[int]
    more_is_better: bool = True

    @property
    def change(self) -> int:
        return self.values[-1] - self.values[-2]


class Trend(NamedTuple):
    dates: list[str]
    series: list[Series]


def before(audits: Sequence[Audit]) -> list[Audit]:
    """Those shown before the last. An audit that was repeated from the inbox counts once."""
    own = [a for a, later in pairwise(audits) if a.errors is not None and not later.replayed]
    return own[1 - AUDITS_SHOWN :]


def trend(view: AuditView, summary: AuditSummary) -> Trend | None:
    if not (past := before(view.audits)):
        return None
    errors = [*(audit.errors or 0 for audit in past), summary.totals().errors]
    features = []
    for now in eligibility(summary):
        earlier = ((a.eligibility or {}).get(now.name, {}).get("eligible", 0) for a in past)
        features.append(Series(f"Eligible for {now.title}", [*earlier, now.eligible]))
    features.sort(key=lambda series: (not series.change, series.change))
    dates = [audit.audited_at[:10] for audit in (*past, view.audits[-1])]
    return Trend(dates, [Series("Error findings", errors, more_is_better=False), *features])
