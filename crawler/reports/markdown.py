"""The Markdown report: the head of every list, and where to find the rest."""

from heapq import nsmallest
from pathlib import Path

from crawler.reports.labels import COVERAGE, eligibility
from crawler.reports.summary import AuditSummary, Page
from crawler.reports.templating import render_to
from crawler.reports.view import AuditView, Coverage

LISTED = 50


def write_markdown(path: Path, view: AuditView, summary: AuditSummary, workbook: str) -> None:
    by_coverage: dict[Coverage, list[Page]] = {coverage: [] for coverage in Coverage}
    for page in summary.pages:
        by_coverage[page.coverage].append(page)
    issues = summary.ranked()
    render_to(
        path,
        "reports/audit.md.j2",
        view=view,
        summary=summary,
        totals=summary.totals(),
        labels=COVERAGE,
        features=eligibility(summary),
        issues=issues,
        standing=[issue for issue in issues if issue.findings],
        pages={coverage: nsmallest(LISTED, pages) for coverage, pages in by_coverage.items()},
        broken=nsmallest(LISTED, summary.broken, key=lambda entry: entry[0]),
        stale={page.url for page in by_coverage[Coverage.NOT_RECHECKED]},
        listed=LISTED,
        workbook=workbook,
    )
