"""The HTML report: one file, whose script draws the lists and views from embedded data."""

from base64 import b64encode
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from hashlib import sha256
from itertools import chain
from operator import sub
from pathlib import Path
from typing import Any

import orjson

from crawler.checks.corrections import Correction
from crawler.checks.traffic import had_clicks, most_clicked_first
from crawler.errors import BadInput
from crawler.monitor.evidence import Evidence
from crawler.monitor.result import PastState
from crawler.reports.corrections import IssueCorrection, change_in_words, corrections_of
from crawler.reports.issues import EXAMPLES, Example, Issue, Pages, effect, issue_id
from crawler.reports.overview import COVERAGE_LABELS, Overview
from crawler.reports.snippets import to_add
from crawler.reports.summary import AuditSummary, Page
from crawler.reports.templating import render_to, template_text
from crawler.reports.ticket import MOST_BYTES, ticket_parts
from crawler.reports.topics import topic_of
from crawler.reports.view import MOST_EVIDENCE, AuditView, incident_reach
from crawler.wording import for_clients

VALUE_LENGTH = 400
LOGO_BYTES = 1_000_000
_PICTURES = {f".{name}": name for name in ("png", "jpeg", "gif", "webp")}
_PICTURES |= {".svg": "svg+xml", ".jpg": "jpeg"}
_SCRIPTS = ("data", "parts", "views", "routes")


def render_page(
    path: Path, template: str, *, title: str, logo: str | None, script: str = "", **values: Any
) -> None:
    """Write a template that extends `base.html.j2`, with a policy that lets it load nothing."""
    style = template_text("reports/audit.css")
    sources = f"img-src data:; style-src {_digest(style)}; script-src {_digest(script)}"
    policy = f"default-src 'none'; {sources}"
    render_to(
        path, template, title=title, logo=logo, policy=policy, style=style, script=script, **values
    )


def write_html(
    path: Path,
    view: AuditView,
    summary: AuditSummary,
    workbook: str,
    template: str = "reports/audit.html.j2",
    **values: Any,
) -> None:
    """Write the report. `workbook` names the file that has every finding, if there is one."""
    overview = Overview(view, summary)
    render_page(
        path,
        template,
        title=view.title,
        logo=view.logo,
        script="".join(template_text(f"reports/{name}.js") for name in _SCRIPTS),
        view=view,
        summary=summary,
        overview=overview,
        labels=COVERAGE_LABELS,
        had_clicks=had_clicks,
        workbook=workbook,
        data=_embedded(view, summary, overview, workbook),
        **values,
    )


def read_logo(path: Path) -> str:
    """Return the picture as a `data:` URL."""
    if not (kind := _PICTURES.get(path.suffix.lower())):
        raise BadInput(f"{path.name} is not a PNG, JPEG, GIF, WebP or SVG file.")
    if not path.is_file():
        raise BadInput(f"there is no file {path.name} at that path.")
    if path.stat().st_size > LOGO_BYTES:
        raise BadInput(f"{path.name} is larger than {LOGO_BYTES:,} bytes.")
    return f"data:image/{kind};base64,{b64encode(path.read_bytes()).decode()}"


def _digest(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _embedded(view: AuditView, summary: AuditSummary, overview: Overview, workbook: str) -> str:
    """Return what data.js reads: JSON without a `<`, so that no site's text can end its element."""
    pages, corrections = summary.pages, corrections_of(summary.issues, view.corrector)
    news = _news(view, summary)
    data = {
        "workbook": workbook,
        "examplesKept": EXAMPLES,
        "coverages": {str(name): label for name, label in COVERAGE_LABELS.items()},
        "dates": {str(audit.number): audit.audited_at[:10] for audit in view.audits},
        "features": [feature._asdict() for feature in overview.features],
        "templates": [{"name": name, **vars(counts)} for name, counts in summary.templates],
        "sections": {name: summary.section(name) for name in {page.template for page in pages}},
        "urls": [page.served for page in pages],
        "facts": _column(_facts(page, view, summary) for page in pages),
        "markup": _column(page.markup for page in pages),
        "history": _column((view.history.get(p.url, ()), p.since) for p in pages),
        "reasons": _column(page.why_not_eligible for page in pages),
        "during": view.traffic and view.traffic.during,
        "traffic": _column((p.clicks, p.impressions) for p in (pages if view.traffic else ())),
        "inspected": [
            {
                "page": number,
                "verdict": found.inspection.verdict,
                "date": found.inspection.inspected_at[:10],
                "differences": [each._asdict() for each in found.disagreements],
            }
            for number, page in enumerate(pages)
            if (found := view.inspected.get(page.url))
        ],
        "incidents": _incidents(view, pages),
        "issues": list(map(_issue, summary.issues)),
        "corrections": {issue: _correction(*found) for issue, found in corrections.items()},
        "tickets": dict(_tickets(view, summary, corrections, news)),
        "news": {issue: found._asdict() for issue, found in news.items()},
        "ticketBytes": MOST_BYTES,
    }
    return orjson.dumps(data, default=_plain).replace(b"<", rb"\u003c").decode()


def _plain(value: tuple[object, ...]) -> object:
    return value._asdict() if isinstance(value, PastState) else tuple(value)


def _column(values: Iterable[Hashable]) -> dict[str, Any]:
    """Return the distinct values, and for each page the number of its own."""
    numbers: dict[Hashable, int] = {}
    of_page = [numbers.setdefault(value, len(numbers)) for value in values]
    return {"of": of_page, "values": list(numbers)}


def _facts(page: Page, view: AuditView, summary: AuditSummary) -> tuple[object, ...]:
    canonical = True if page.canonical == page.served else page.canonical
    fetched = page.http_status, view.tiers.get(page.served), page.seen_at[:10]
    note = page.note and summary.note_on(page)
    return page.coverage, note, page.template, canonical, page.indexable, *fetched


def _incidents(view: AuditView, pages: list[Page]) -> list[dict[str, Any]]:
    regressed = {url for incident in view.incidents for url in incident.urls}
    numbers = {page.served: n for n, page in enumerate(pages) if page.served in regressed}
    return [
        {
            "id": incident.id,
            "message": incident.message,
            "where": incident_reach(incident),
            "code": incident.cause.code,
            "issue": issue_id(incident.cause),
            "cost": incident.cost,
            "evidence": (found := view.evidence.get(incident.id)) and found._asdict(),
            "fix": incident.fix if view.project else for_clients(incident.fix),
            "edit": incident.edit,
            "pages": sorted(numbers[url] for url in incident.urls if url in numbers),
        }
        for incident in view.incidents
    ]


def _issue(issue: Issue) -> dict[str, Any]:
    finding = issue.finding
    shown = ("code", "severity", "type", "message", "fix", "emitter")
    return {name: getattr(finding, name) for name in shown} | {
        "id": issue.id,
        "where": issue.where,
        "effect": issue.effect,
        "cost": issue.cost,
        "edit": issue.edit,
        "costs": sorted(issue.costs),
        "effects": _effects(issue),
        "features": sorted(issue.costs | issue.weakens),
        "add": to_add(finding),
        "siteWide": issue.site_wide and {"path": finding.path, "value": _cut(finding.value)},
        "siteStates": sorted(issue.site_states),
        "regression": _gaps(issue.regressed),
        "open": _gaps(issue.pages),
        "new": _gaps(issue.new),
        "not_rechecked": _gaps(issue.not_rechecked),
        "fixed": _gaps(issue.fixed),
        "examples": {"pages": list(issue.examples)}
        | _column(_example(each, issue) for each in issue.examples.values()),
    }


def _tickets(
    view: AuditView,
    summary: AuditSummary,
    corrections: dict[str, IssueCorrection],
    news: dict[str, Evidence],
) -> Iterator[tuple[str, tuple[str, str]]]:
    """Yield each id with its ticket, before and after its pages. It reads no response."""
    changes = dict(news)  # by issue
    for incident in view.incidents:
        topic, evidence = topic_of(incident), view.evidence.get(incident.id)
        if evidence:
            changes.setdefault(issue_id(incident.cause), evidence)
        found = corrections.get(issue_id(incident.cause))
        own = found if found and found.url in incident.urls else None
        had = had_clicks(incident.clicks, len(incident.urls), view.traffic)
        yield topic.id, ticket_parts(topic, had, view.project, evidence, own)
    for issue in summary.issues_in("open"):
        evidence, found = changes.get(issue.id) or _quoted(issue), corrections.get(issue.id)
        # Its few examples spare sorting all its URLs, which the script lists.
        topic = topic_of(replace(issue, pages=[*issue.examples]))._replace(where=issue.where)
        had = had_clicks(issue.clicks, len(issue.pages), view.traffic)
        yield issue.id, ticket_parts(topic, had, view.project, evidence, found)


def _news(view: AuditView, summary: AuditSummary) -> dict[str, Evidence]:
    """Return what changed on a page of each of the first new issues that are no regressions."""
    news = {}
    issues = [] if view.first else summary.issues_in("new")
    for issue in [each for each in issues if not each.is_in("regression")][:MOST_EVIDENCE]:
        example = topic_of(replace(issue, pages=sorted(issue.examples.keys() & issue.new))).example
        if example and (found := view.evidence_of(*example)) and (found.before or found.arrived):
            news[issue.id] = found
    return news


def _quoted(issue: Issue) -> Evidence | None:
    """Return the value and the markup that the issue has kept of its most clicked page."""
    examples = {issue.all_urls[page]: example for page, example in issue.examples.items()}
    if not examples:
        return None
    url = most_clicked_first(examples, issue.page_clicks)[0]
    fault, place = examples[url]
    return Evidence(url, (), "", (*filter(None, [fault.finding.value, place.excerpt]),), None)


def _effects(issue: Issue) -> list[dict[str, Any]]:
    """Return each effect that it has on some pages. The last is on all the rest, so lists none."""
    rarest_first = sorted(issue.effects.items(), key=lambda pair: len(pair[1]))
    return [
        {
            "text": effect(costs, weakens),
            "features": sorted(costs | weakens),
            "pages": _gaps(pages if rank < len(rarest_first) else []),
        }
        for rank, ((costs, weakens), pages) in enumerate(rarest_first, 1)
    ]


def _correction(url: str, correction: Correction) -> dict[str, Any]:
    return {
        "url": url,
        "syntax": correction.syntax,
        "line": correction.line,
        "diff": correction.diff(),
        "after": correction.after,
        "changes": [*dict.fromkeys(map(change_in_words, correction.changes))],
        "needs": [*dict.fromkeys(finding.message for finding in correction.needs)],
    }


def _example(example: Example, issue: Issue) -> tuple[object, ...]:
    finding, places, place = example.fault.finding, example.fault.places, example.place
    message = None if finding.message == issue.finding.message else finding.message
    return message, finding.path, _cut(finding.value), places, *place


def _cut(value: str | None) -> str | None:
    return f"{value[:VALUE_LENGTH]}…" if value and len(value) > VALUE_LENGTH else value


def _gaps(pages: Pages) -> orjson.Fragment:
    """Return the gaps between page numbers, which mostly take one digit, already as JSON."""
    return orjson.Fragment(orjson.dumps(list(map(sub, pages, chain([0], pages)))))
