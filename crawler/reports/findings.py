"""The findings workbook and JSONL, which hold everything that the other reports abridge."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO

import orjson
from more_itertools import side_effect

from crawler.checks.model import Finding, PageAudit, Place, finding_json
from crawler.checks.traffic import most_clicked_first
from crawler.discovery.patterns import url_pattern
from crawler.formats.files import atomic
from crawler.formats.workbook import Table, write_table
from crawler.formats.workbook.cells import Cells, Value
from crawler.masking import masked
from crawler.monitor.result import AuditResult, Coverage, PageView
from crawler.reports.summary import AuditSummary, Page
from crawler.reports.view import AuditView

Rows = Iterator[tuple[Value | Cells, ...]]

# Each sheet's columns, with their widths.
_URL = {"url": 50}
_FINDING = {
    "code": 22,
    "severity": 10,
    "feature": 18,
    "type": 18,
    "path": 28,
    "message": 60,
    "value": 30,
    "fix": 60,
}
_ORIGIN = {"rule": 26, "page_url": 50, "emitter": 18}
_PLACE = dict(zip(Place._fields, (10, 7, 7, 60), strict=True))
_NOWHERE = Place()
_TRAFFIC = {"clicks": 10, "impressions": 12}
_FINDINGS = {**_URL, **_FINDING, "new": 7, "coverage": 15, **_ORIGIN, **_PLACE, **_TRAFFIC}
_SHEET_ROWS = {
    "schema_type": 22,
    "status": 11,
    "location": 12,
    "remaining_work": 70,
    "url": 60,
    "coverage": 15,
}
_PAGES = {"url": 60, "coverage": 15, "seen_at": 28, "note": 50, "pattern": 22, "findings": 10}
_INVENTORY = {"page_url": 60, "status": 8, "canonical": 60, "indexable": 10, "template": 30}
_MARKUP = {"types": 50, "emitters": 30}


def open_findings(result: AuditResult) -> Iterator[dict[str, Any]]:
    """Return the lines of the JSONL file, for exports."""
    site = result.whole_site()
    for page in chain([site], result.pages()):
        audit, served = page.audit or PageAudit(), None if page is site else page.served
        for f in audit.findings:
            state = _state(f in page.new, page.coverage, f in page.regressions)
            yield finding_json(f, page.url, served, audit.places.get(f)) | state | _traffic(page)


def write_findings(view: AuditView, workbook: Path, jsonl: Path) -> AuditSummary:
    """Write both files and return the summary, which the first sheet fills for the others."""
    summary = AuditSummary(view.whole_site)
    with atomic(jsonl) as lines:
        sheets = {
            "findings": Table(
                list(_FINDINGS), _findings(view, summary, lines), list(_FINDINGS.values())
            ),
            "sheet rows": _table(_SHEET_ROWS, _sheet_rows(view, summary)),
            "pages": _table(_PAGES | _INVENTORY | _MARKUP | _TRAFFIC, _pages(summary)),
            "fixed": _table(_URL | _FINDING | _ORIGIN, _fixed(summary)),
        }
        write_table(workbook, sheets)
    return summary


def _table(columns: dict[str, int], rows: Rows) -> Table:
    shown = (tuple(map(_masked_cell, row)) for row in rows)
    return Table(list(columns), shown, list(columns.values()))


def _masked_cell(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_masked_cell, value))
    return masked(value) if isinstance(value, str) else value


def _findings(view: AuditView, summary: AuditSummary, lines: BinaryIO) -> Rows:
    """Return the findings' rows and write their lines, in the only pass over the pages."""
    for page in chain([view.whole_site], side_effect(summary.add, view.pages())):
        if not (audit := page.audit) or not audit.findings:
            continue
        url = masked(page.url)
        served = None if page is view.whole_site else masked(page.served)
        own = {"url": url, "page_url": served} | _traffic(page)
        for finding in audit.findings:
            new, regression = finding in page.new, finding in page.regressions
            fields, cells = _fields_and_cells(finding, new, page.coverage, regression)
            place, place_fields = _place(audit.places.get(finding, _NOWHERE))
            line = {**fields, **place_fields, **own}
            lines.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
            yield url, cells, served, fields["emitter"], place, page.clicks, page.impressions


@lru_cache(maxsize=2048)  # many pages have the same finding
def _fields_and_cells(
    finding: Finding, new: bool, coverage: Coverage, regression: bool
) -> tuple[dict[str, Any], Cells]:
    """Return what its line and its row hold on any page, masked."""
    whole = finding_json(finding, "", None) | _state(new, coverage, regression)
    fields = {name: _masked_cell(value) for name, value in whole.items()}
    cells = *(fields[name] for name in _FINDING), "yes" if new else "no", coverage, finding.rule
    return fields, cells


@lru_cache(maxsize=64)  # a node has several findings
def _place(place: Place) -> tuple[Cells, dict[str, Any]]:
    """Return a place as cells and as fields, masked."""
    place = place._replace(excerpt=place.excerpt and masked(place.excerpt))
    return place, place._asdict()


def _state(new: bool, coverage: Coverage, regression: bool) -> dict[str, Any]:
    rechecked = coverage is Coverage.CHECKED
    return {
        "new": new,
        "rechecked": rechecked,
        "coverage": coverage.value,
        "regression": regression,
    }


def _traffic(page: PageView) -> dict[str, int | None]:
    return {"clicks": page.clicks, "impressions": page.impressions}


def _sheet_rows(view: AuditView, summary: AuditSummary) -> Rows:
    coverage = {page.url: page.coverage for page in summary.pages}
    clicks = {page.url: page.clicks for page in summary.pages if page.clicks}
    for (name, status, location, _, work), urls in view.behind:
        row = name, status, location, work
        for url in most_clicked_first(urls, clicks):
            yield row, url, coverage.get(url)


def _pages(summary: AuditSummary) -> Rows:
    for page in sorted(summary.pages, key=Page.rank):
        seen = page.url, page.coverage, page.seen_at, page.note, url_pattern(page.url)
        indexable = None if page.indexable is None else "yes" if page.indexable else "no"
        facts = page.served, page.http_status, page.canonical, indexable, page.template
        types, emitters = (page.markup.types, page.markup.emitters) if page.markup else ((), ())
        markup = ", ".join(types), ", ".join(emitters)
        yield *seen, page.findings, *facts, *markup, page.clicks, page.impressions


def _fixed(summary: AuditSummary) -> Rows:
    cells = attrgetter(*_FINDING)
    for url, served, finding in sorted(summary.fixed, key=lambda entry: entry[0]):
        yield url, *cells(finding), finding.rule, served, finding.emitter
