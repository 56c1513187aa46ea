"""What the HTML report's script reads. templates/reports/data.js is its other half."""

from collections.abc import Hashable, Iterable
from itertools import chain
from operator import sub
from typing import Any

import orjson

from crawler.reports.faults import effect
from crawler.reports.issues import EXAMPLES, Example, Issue, Pages
from crawler.reports.labels import STANDINGS, eligibility
from crawler.reports.snippets import to_add
from crawler.reports.summary import AuditSummary, Page
from crawler.reports.view import AuditView, PastState

VALUE_LENGTH = 400


def embedded(view: AuditView, summary: AuditSummary, workbook: str) -> str:
    """JSON without a `<`, so that no site's text can end the element that holds it."""
    pages = summary.pages
    data = {
        "workbook": workbook,
        "examplesKept": EXAMPLES,
        "standings": STANDINGS,
        "dates": {str(audit.number): audit.audited_at[:10] for audit in view.audits},
        "features": [feature._asdict() for feature in eligibility(summary)],
        "templates": [{"name": name, **vars(counts)} for name, counts in summary.templates],
        "urls": [page.served for page in pages],
        "facts": _column(_facts(page, view, summary) for page in pages),
        "markup": _column(page.markup for page in pages),
        "history": _column((view.history.get(p.url, ()), p.since) for p in pages),
        "issues": list(map(_issue, summary.issues)),
    }
    return orjson.dumps(data, default=_plain).replace(b"<", rb"\u003c").decode()


def _plain(value: tuple[object, ...]) -> object:
    return value._asdict() if isinstance(value, PastState) else tuple(value)


def _column(values: Iterable[Hashable]) -> dict[str, Any]:
    """Pages mostly share their values, so each has only the number of its own."""
    numbers: dict[Hashable, int] = {}
    of_page = [numbers.setdefault(value, len(numbers)) for value in values]
    return {"of": of_page, "values": list(numbers)}


def _facts(page: Page, view: AuditView, summary: AuditSummary) -> tuple[object, ...]:
    canonical = True if page.canonical == page.served else page.canonical
    fetched = page.http_status, view.tiers.get(page.served), page.seen_at[:10]
    note = page.note and summary.note_on(page)
    return page.standing, note, page.template, canonical, page.indexable, *fetched


def _issue(issue: Issue) -> dict[str, Any]:
    finding = issue.finding
    shown = ("code", "severity", "type", "message", "fix", "emitter")
    return {name: getattr(finding, name) for name in shown} | {
        "id": issue.id,
        "grade": issue.grade,
        "where": issue.where,
        "effect": issue.effect,
        "costs": sorted(issue.costs),
        "features": sorted(issue.costs | issue.weakens),
        "add": to_add(finding),
        "siteWide": issue.site_wide and {"path": finding.path, "value": _cut(finding.value)},
        "open": _gaps(issue.pages),
        "new": _gaps(issue.new),
        "not_rechecked": _gaps(issue.not_rechecked),
        "fixed": _gaps(issue.fixed),
        "examples": {"pages": list(issue.examples)}
        | _column(_example(each, issue) for each in issue.examples.values()),
    }


def _example(example: Example, issue: Issue) -> tuple[object, ...]:
    finding, place, places, costs, weakens = example
    message = None if finding.message == issue.finding.message else finding.message
    return message, effect(costs, weakens), finding.path, _cut(finding.value), places, *place


def _cut(value: str | None) -> str | None:
    return f"{value[:VALUE_LENGTH]}…" if value and len(value) > VALUE_LENGTH else value


def _gaps(pages: Pages) -> orjson.Fragment:
    """The gaps between page numbers, which mostly take one digit."""
    return orjson.Fragment(orjson.dumps(list(map(sub, pages, chain([0], pages)))))
