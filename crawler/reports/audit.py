"""The audit's four reports, from one pass over its pages."""

from functools import partial
from heapq import nsmallest
from pathlib import Path
from typing import NamedTuple

from crawler.checks.traffic import had_clicks
from crawler.monitor.result import Coverage
from crawler.reports.findings import write_findings
from crawler.reports.html import write_html
from crawler.reports.overview import COVERAGE_LABELS, Overview
from crawler.reports.summary import AuditSummary, Page
from crawler.reports.templating import render_to
from crawler.reports.view import AuditView, incident_reach

LISTED = 50  # rows of a list in the Markdown report


class ReportPaths(NamedTuple):
    markdown: Path
    html: Path
    workbook: Path
    jsonl: Path


def write_audit_reports(view: AuditView, paths: ReportPaths) -> AuditSummary:
    summary = write_findings(view, paths.workbook, paths.jsonl)
    _write_markdown(paths.markdown, view, summary, paths.workbook.name)
    write_html(paths.html, view, summary, paths.workbook.name)
    return summary


def summarise(view: AuditView) -> AuditSummary:
    """Return the reports' figures without writing the files."""
    summary = AuditSummary(view.whole_site)
    for page in view.pages():
        summary.add(page)
    return summary


def _write_markdown(path: Path, view: AuditView, summary: AuditSummary, workbook: str) -> None:
    by_coverage: dict[str, list[Page]] = {coverage: [] for coverage in COVERAGE_LABELS}
    for page in summary.pages:
        by_coverage[page.coverage].append(page)
    render_to(
        path,
        "reports/audit.md.j2",
        view=view,
        summary=summary,
        overview=Overview(view, summary),
        labels=COVERAGE_LABELS,
        incident_reach=incident_reach,
        had_clicks=partial(had_clicks, traffic=view.traffic),
        pages={
            coverage: nsmallest(LISTED, pages, Page.rank) for coverage, pages in by_coverage.items()
        },
        broken=nsmallest(LISTED, summary.broken, key=lambda entry: entry[0]),
        stale={page.served for page in by_coverage[Coverage.NOT_RECHECKED]},
        listed=LISTED,
        workbook=workbook,
    )
