"""What the Markdown and the HTML report call things."""

from typing import NamedTuple

from crawler.checks.rich_results.features import FEATURES
from crawler.reports.faults import feature_title
from crawler.reports.summary import AuditSummary
from crawler.reports.view import Coverage

COVERAGE = {
    Coverage.CHECKED: "Checked in this run",
    Coverage.NOT_FETCHED: "Not fetched: its stored copy was used",
    Coverage.KEPT: "Kept from an earlier run",
    Coverage.NOT_RECHECKED: "Not rechecked",
    Coverage.NOT_SEEN: "Never seen",
    Coverage.REDIRECTED: "Redirected",
    Coverage.FOLDED: "Folded into a canonical",
    Coverage.NOINDEX: "Marked noindex",
    Coverage.GONE: "Gone",
    Coverage.ORPHANED: "Orphaned",
}


class Eligibility(NamedTuple):
    name: str
    title: str
    url: str | None
    eligible: int
    pages: int


def eligibility(summary: AuditSummary) -> list[Eligibility]:
    counts = summary.features
    features = [
        Eligibility(
            name=name,
            title=feature_title(name),
            url=FEATURES[name].url if name in FEATURES else None,
            eligible=counts[name, True],
            pages=counts[name, True] + counts[name, False],
        )
        for name in {name for name, _ in counts}
    ]
    return sorted(features, key=lambda feature: (-feature.pages, feature.title))
