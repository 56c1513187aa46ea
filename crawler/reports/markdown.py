"""The Markdown report: the head of every list, and where to find the rest."""

from heapq import nsmallest
from pathlib import Path

from crawler.reports.labels import STANDINGS, eligibility, ignored
from crawler.reports.overview import overview
from crawler.reports.summary import AuditSummary, Page
from crawler.reports.templating import render_to
from crawler.reports.view import AuditView, Coverage

LISTED = 50


def write_markdown(path: Path, view: AuditView, summary: AuditSummary, workbook: str) -> None:
    by_standing: dict[str, list[Page]] = {standing: [] for standing in STANDINGS}
    for page in summary.pages:
        by_standing[page.standing].append(page)
    render_to(
        path,
        "reports/audit.md.j2",
        view=view,
        summary=summary,
        said=overview(view, summary),
        totals=summary.totals(),
        labels=STANDINGS,
        features=eligibility(summary),
        standing=[issue for issue in summary.open_issues if not issue.regression],
        pages={standing: nsmallest(LISTED, pages) for standing, pages in by_standing.items()},
        broken=nsmallest(LISTED, summary.broken, key=lambda entry: entry[0]),
        stale={page.served for page in by_standing[Coverage.NOT_RECHECKED]},
        ignored=ignored(view),
        listed=LISTED,
        workbook=workbook,
    )
