"""The tools that read what is stored. They answer from the latest audit, also during a crawl."""

from collections import Counter
from dataclasses import asdict
from functools import partial
from itertools import islice
from typing import Annotated, Literal

from pydantic import Field

from crawler.checks.model import Severity
from crawler.checks.templates import pages_under
from crawler.config.project import load_project
from crawler.errors import BadInput
from crawler.formats.folder import find_workspace, project_slugs
from crawler.mcp_server.addresses import web_url
from crawler.mcp_server.reading import SHOWN, AuditReader, read
from crawler.mcp_server.results import (
    EXAMPLES,
    Limit,
    Offset,
    Result,
    Slug,
    corrected,
    described,
    located,
    paged,
    site_text,
)
from crawler.monitor.comparison import Line
from crawler.monitor.differences import Group
from crawler.monitor.incidents import regressed_pages
from crawler.monitor.result import PageView
from crawler.monitor.storage.observations import StoredPage
from crawler.operations.compare import compare_audits, compare_with_staging
from crawler.operations.status import project_status
from crawler.reports.comparison import sentence
from crawler.reports.eligibility import why_not_eligible
from crawler.reports.issues import Issue, State, issues_of
from crawler.reports.summary import coverage_of
from crawler.reports.topics import topic_of
from crawler.reports.view import incident_reach

_FINDING_COUNTS = ("errors", "warnings", "infos", "new", "fixed", "not_rechecked")

Moment = Annotated[str | None, Field(description="A run id, or a date such as 2026-03-31.")]


def list_projects(offset: Offset = 0, limit: Limit = 20) -> Result:
    """List the projects, each with its open regressions, last runs and unfinished runs."""

    def shown(slug: str) -> Result:
        status = project_status(slug)
        if status.problem:
            return {"project": slug, "problem": status.problem.message}
        return {
            "project": slug,
            "domain": load_project(slug).config.domain,
            "pages_regressed": regressed_pages(status.regressions),
            "sources": [asdict(source) for source in status.sources],
        }

    workspace = find_workspace()
    projects = paged(project_slugs(workspace), shown, offset, limit)
    return {"workspace": str(workspace), "projects": projects}


def audit_summary(project: Slug) -> Result:
    """Say how a site stands: incidents, issues, eligibility, what to fix first, the trend.

    A finding counts once for each page, place and rich result. An issue groups the findings of
    one mistake, and an incident the regressions that share a cause and a template.
    `fix_first` leaves out what people have deferred or cancelled in the sheet.
    """

    def answer(reader: AuditReader) -> Result:
        survey, totals = reader.survey, reader.survey.totals
        open_issues = [issue for issue in survey.issues if issue.is_in("open")]
        severities = Counter(issue.finding.severity for issue in open_issues)
        wanted = (issue for issue in open_issues if not reader.progress(issue).shelved)
        states: tuple[State, ...] = ("regression", "new", "fixed")
        trend = ("pages", "errors", "warnings", "new", "fixed")
        return {
            "domain": reader.result.domain,
            "pages_audited": totals.pages,
            "pages_regressed": regressed_pages(survey.incidents),
            "incidents_total": len(survey.incidents),
            "incidents": [
                {"id": each.id, "message": each.message, "where": incident_reach(each)}
                for each in survey.incidents[:SHOWN]
            ],
            "findings": {name: getattr(totals, name) for name in _FINDING_COUNTS},
            "issues": {severity.value: severities[severity] for severity in Severity}
            | {state: sum(issue.is_in(state) for issue in survey.issues) for state in states},
            "ignored_findings": sum(reader.result.ignored().values()),
            "eligible_pages": {
                name: {"eligible": n["eligible"], "not_eligible": n["pages"] - n["eligible"]}
                for name, n in totals.eligibility.items()
            },
            "fix_first": [_issue(reader, issue) for issue in islice(wanted, 5)],
            "examples_not_seen": [
                {"url": page.served} | _seen(page) for page in reader.survey.unseen
            ],
            "findings_by_audit": [
                {"run_id": audit.run_id, "audited_at": audit.audited_at}
                | {name: getattr(audit.totals, name, None) for name in trend}
                for audit in reader.state.audits.all()[-5:]
            ],
        }

    return read(project, answer)


def list_issues(
    project: Slug,
    state: Annotated[
        State,
        Field(description="On at least one page. `new` and `fixed` are since the previous audit."),
    ] = "open",
    severity: Literal["error", "warning", "info"] | None = None,
    feature: Annotated[str | None, Field(description="A rich result, from audit_summary.")] = None,
    offset: Offset = 0,
    limit: Limit = 20,
) -> Result:
    """List issues, gravest first. An issue is one fault from one emitter, with its fix.

    Its `id` is the same in every audit. `costs` names the rich results that it rules out.
    `status` and `notes` are what people typed in the sheet. Leave an issue that is `shelved`
    alone unless you are asked: they have deferred or cancelled it. Those come last.
    """

    def answer(reader: AuditReader) -> Result:
        issues = reader.survey.issues
        known = sorted(set(reader.survey.totals.eligibility).union(*map(_features, issues)))
        if feature is not None and feature not in known:
            raise BadInput(f"No page aims at {feature!r}. There are: {', '.join(known) or 'none'}.")
        wanted = [
            issue
            for issue in issues
            if issue.is_in(state)
            and severity in (None, issue.finding.severity)
            and feature in (None, *_features(issue))
        ]
        wanted.sort(key=lambda issue: reader.progress(issue).shelved)
        return {"issues": paged(wanted, partial(_issue, reader), offset, limit)}

    return read(project, answer)


def issue_pages(project: Slug, issue_id: str, offset: Offset = 0, limit: Limit = 20) -> Result:
    """List the pages that have one issue, each with its own value and place in the markup.

    Where it can be mended mechanically, `correction` has the corrected block of one page.
    `evidence` has what one page had before, and has now.
    """

    def answer(reader: AuditReader) -> Result:
        issue = next((each for each in reader.survey.issues if each.id == issue_id), None)
        if issue is None:
            raise BadInput(f"{project} has no issue {issue_id!r} now. list_issues gives the ids.")

        def shown(url: str) -> Result:
            page = reader.page(url)
            here = [each for each in issues_of([page]) if each.id == issue_id] if page else []
            return {"url": url} | (_seen(page) | _on_page(here[0]) if page and here else {})

        templates, among = Counter(issue.templates).most_common(SHOWN), frozenset(issue.templates)
        return {
            "issue": _issue(reader, issue),
            "evidence": None if offset else _evidence(reader, issue),
            "correction": None if offset else _correction(reader, issue),
            "templates": dict(templates),
            "sections": [pages_under(n, name, among) for name, n in templates],
            "pages": paged(issue.urls, shown, offset, limit),
        }

    return read(project, answer)


def get_page(
    project: Slug,
    url: Annotated[str, Field(description="A URL, or a path on the project's site.")],
    offset: Offset = 0,
    limit: Limit = 20,
) -> Result:
    """Show what is stored of one page: status, canonical, entities, issues and history.

    It fetches nothing: for the page as it is now, use inspect. `offset` pages the issues.
    """

    def answer(reader: AuditReader) -> Result:
        page = reader.page(web_url(url, reader.project))
        if page is None:
            raise BadInput(
                f"No crawl of {project} has met {url}, so nothing is known of it. "
                "Look at it with inspect, or add it with start_crawl."
            )
        states = reader.state.observations.history(page.url)
        result = _state(states[-1]) | _seen(page) | {"url": page.served, "template": page.template}
        result["history"] = [_state(state) for state in states[:-1][-SHOWN:]]
        if page.audit is None:  # an empty list of issues would call it clean
            return result | {"audited": False}

        def shown(issue: Issue) -> Result:
            return {"id": issue.id} | _fault(issue) | _on_page(issue) | _progress(reader, issue)

        entities = [
            site_text({k: v for k, v in entity._asdict().items() if v and k != "subject"})
            for entity in page.audit.entities or ()
            if entity.subject
        ]
        return result | {
            "audited": page.in_audit,
            "eligible": dict(page.audit.features),
            "not_eligible_because": {
                feature: [reason._asdict() for reason in reasons[:SHOWN]]
                for feature, reasons in why_not_eligible(page)
            },
            "entities_total": len(entities),
            "entities": entities[:SHOWN],
            "issues": paged(issues_of([page]), shown, offset, limit),
            "fixed": [*dict.fromkeys(finding.message for finding in page.fixed)][:SHOWN],
        }

    return read(project, answer)


def compare(
    project: Slug,
    earlier: Moment = None,
    later: Moment = None,
    staging: Annotated[str | None, Field(description="The project of a staging copy.")] = None,
    change: Annotated[
        int | None, Field(ge=1, description="A change's `number`, to list all its pages.")
    ] = None,
    offset: Offset = 0,
    limit: Limit = 20,
) -> Result:
    """Show what changed between two audits, by default the last two, with regressions first.

    It `fails` on a regression, or if the later side's last crawl has not `finished`.
    With `staging`, `earlier` is an audit of production and `later` one of its staging copy.
    """
    loaded = load_project(project)
    if staging is None:
        report = compare_audits(loaded, earlier, later)
    else:
        report = compare_with_staging(loaded, load_project(staging), earlier, later)
    lines = [*enumerate(report.comparison.lines, 1)]
    unseen = {url for _, line in lines if line.change.group is Group.UNSEEN for url in line.pages}
    result = {
        "fails": report.fails,
        "finished": not report.unfinished,
        "pages_regressed": report.comparison.regressions,
        "coverage": {"earlier": report.earlier._asdict(), "later": report.later._asdict()}
        | {"pages_compared": len(report.comparison.paired), "pages_not_seen": len(unseen)}
        | {"warnings": [*filter(None, [report.unfinished]), *report.notices]},
    }
    if change is None:
        return result | {"changes": paged(lines, lambda each: _change(*each), offset, limit)}
    if change > len(lines):
        raise BadInput(f"There is no change {change}: this comparison has {len(lines)}.")
    line = lines[change - 1][1]
    pages = paged(line.served(), _changed_page, offset, limit)
    return result | {"change": sentence(line), "pages": pages}


def _change(number: int, line: Line) -> Result:
    return {
        "number": number,
        "group": line.change.group,
        "code": line.change.code,
        "message": sentence(line),
        "pages": len(line.pages),
        "examples": [*map(_changed_page, line.served()[:EXAMPLES])],
    }


def _changed_page(page: tuple[str, str | None]) -> Result:
    return {"url": page[0], "detail": site_text(page[1])}


def _features(issue: Issue) -> set[str]:
    return issue.costs | issue.weakens


def _fault(issue: Issue) -> Result:
    return described(issue.finding) | {
        "feature": None,  # `costs` and `weakens` have them all
        "emitter": issue.finding.emitter,
        "regression": issue.is_in("regression") or None,
        "costs": sorted(issue.costs) or None,
        "weakens": sorted(issue.weakens - issue.costs) or None,
    }


def _progress(reader: AuditReader, issue: Issue) -> Result:
    """Return what people have typed of an open issue."""
    if not issue.is_in("open"):
        return {}
    progress = reader.progress(issue)
    return {
        "status": progress.status.value,
        "pages_by_status": progress.pages if len(progress.pages) > 1 else None,
        "shelved": progress.shelved or None,
        "notes": progress.notes[:SHOWN] or None,
    }


def _issue(reader: AuditReader, issue: Issue) -> Result:
    reach = {
        "regression_on": issue.regressed,
        "new_on": issue.new,
        "fixed_on": issue.fixed,
        "not_rechecked_on": issue.not_rechecked,
    }
    return (
        {"id": issue.id, "where": issue.where if issue.is_in("open") else "Nowhere now"}
        | _fault(issue)
        | {"pages": None if issue.site_wide else len(issue.pages)}
        | {name: len(pages) or None for name, pages in reach.items()}
        | _progress(reader, issue)
    )


def _evidence(reader: AuditReader, issue: Issue) -> Result | None:
    example = topic_of(issue).example
    found = example and reader.evidence(*example)
    if not found:
        return None
    sides = {"before": found.before, "now": found.now, "new_on_the_page": found.arrived}
    return {"url": found.url, "before_at": found.before_at or None, "emitter": found.emitter} | {
        side: [*map(site_text, lines)] or None for side, lines in sides.items()
    }


def _correction(reader: AuditReader, issue: Issue) -> Result | None:
    found = reader.corrections([issue]).get(issue.id)
    return {"url": found.url} | corrected(found.correction) if found else None


def _on_page(issue: Issue) -> Result:
    """Return the place and state of an issue that was gathered from one page."""
    fault, place = issue.examples[0]
    return located(fault.finding, place) | {
        "places": fault.places if fault.places > 1 else None,
        "new": issue.is_in("new") or None,
        "regression": issue.is_in("regression") or None,
    }


def _seen(page: PageView) -> Result:
    return {"state": coverage_of(page), "seen_at": page.seen_at, "note": page.note}


def _state(page: StoredPage) -> Result:
    seen = page.observation
    names = ("seen_at", "status", "http_status", "canonical", "indexable", "note")
    types = audit.types[:SHOWN] if (audit := seen.shared_audit) else None
    return {"run_id": page.run_id, "types": types} | {name: getattr(seen, name) for name in names}
