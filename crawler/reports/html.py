"""The HTML report: one file, whose script draws the long lists from embedded data."""

from base64 import b64encode
from hashlib import sha256
from itertools import chain
from operator import sub
from pathlib import Path
from typing import Any

import orjson

from crawler.checks.model import Severity
from crawler.reports.faults import feature_title
from crawler.reports.labels import COVERAGE, eligibility
from crawler.reports.snippets import to_add
from crawler.reports.summary import AuditSummary, Examples, Issue, Pages
from crawler.reports.templating import render_to, template_text
from crawler.reports.view import AuditView, Coverage

TOP_TYPES = 10
TOP_ERRORS = 5
REGRESSIONS_LISTED = 20
SNIPPET_LENGTH = 400


def write_html(path: Path, view: AuditView, summary: AuditSummary) -> None:
    style, script = template_text("reports/audit.css"), template_text("reports/audit.js")
    issues = summary.ranked()
    features = {issue.finding.feature for issue in issues}
    render_to(
        path,
        "reports/audit.html.j2",
        view=view,
        summary=summary,
        totals=summary.totals(),
        errors=[i for i in issues if i.findings and i.finding.severity is Severity.ERROR],
        top_errors=TOP_ERRORS,
        listed=REGRESSIONS_LISTED,
        labels=COVERAGE,
        features=eligibility(summary),
        types=summary.types.most_common(TOP_TYPES),
        feature_titles=sorted(map(feature_title, filter(None, features))),
        policy=f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}",
        style=style,
        script=script,
        data=_data(summary, issues),
    )


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _data(summary: AuditSummary, issues: list[Issue]) -> str:
    """JSON without a `<`, so that no site's text can end the element that holds it."""
    patterns: dict[str, int] = {}
    unchecked: dict[str, list[tuple[int, str | None]]] = {}
    for number, page in enumerate(summary.pages):
        if page.coverage is not Coverage.CHECKED:
            unchecked.setdefault(page.coverage.value, []).append((number, page.note))
    data = {
        "urls": [page.url for page in summary.pages],
        "patternOf": [patterns.setdefault(page.pattern, len(patterns)) for page in summary.pages],
        "patterns": list(patterns),
        "unchecked": unchecked,
        "issues": [_issue(issue, patterns) for issue in issues],
    }
    return orjson.dumps(data).replace(b"<", rb"\u003c").decode()


def _issue(issue: Issue, patterns: dict[str, int]) -> dict[str, Any]:
    finding = issue.finding
    shown = ("code", "severity", "type", "path", "message", "fix")
    return {name: getattr(finding, name) for name in shown} | {
        "value": _snippet(finding.value),
        "add": to_add(finding),
        "feature": finding.feature and feature_title(finding.feature),
        "siteWide": issue.site_wide,
        "open": _gaps(issue.pages),
        "new": _gaps(issue.new),
        "not_rechecked": _gaps(issue.not_rechecked),
        "fixed": _gaps(issue.fixed),
        "examples": _examples(issue.examples, patterns),
        "fixedExamples": _examples(issue.fixed_examples, patterns),
    }


def _examples(examples: Examples, patterns: dict[str, int]) -> dict[str, Any]:
    return {
        str(patterns[pattern]): (number, finding.path, _snippet(finding.value))
        for pattern, (number, finding) in examples.items()
    }


def _snippet(value: str | None) -> str | None:
    return f"{value[:SNIPPET_LENGTH]}…" if value and len(value) > SNIPPET_LENGTH else value


def _gaps(pages: Pages) -> orjson.Fragment:
    """The gaps between page numbers, which mostly take one digit."""
    return orjson.Fragment(orjson.dumps(list(map(sub, pages, chain([0], pages)))))
