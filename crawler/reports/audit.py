"""The audit's four reports, from one pass over its pages."""

from pathlib import Path
from typing import NamedTuple

from crawler.reports.findings import write_findings
from crawler.reports.html import write_html
from crawler.reports.markdown import write_markdown
from crawler.reports.summary import AuditSummary
from crawler.reports.view import AuditView


class ReportPaths(NamedTuple):
    markdown: Path
    html: Path
    workbook: Path
    jsonl: Path


def write_audit_reports(view: AuditView, paths: ReportPaths) -> AuditSummary:
    summary = write_findings(view, paths.workbook, paths.jsonl)
    write_markdown(paths.markdown, view, summary, paths.workbook.name)
    write_html(paths.html, view, summary, paths.workbook.name)
    return summary


def summarise(view: AuditView) -> AuditSummary:
    """The reports' figures, without the files."""
    summary = AuditSummary(view)
    for page in view.pages():
        summary.add(page)
    return summary
