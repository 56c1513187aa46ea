"""The tools that read what is stored. They answer from the latest audit, also during a crawl."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Literal

from pydantic import Field

from crawler.checks.model import Eligibility
from crawler.checks.packing import unpack
from crawler.checks.page_results import KnownPage
from crawler.config.project import load_project
from crawler.errors import BadInput
from crawler.formats.folder import find_workspace, project_slugs
from crawler.mcp_server.addresses import web_url
from crawler.mcp_server.reading import SHOWN, Reading, read
from crawler.mcp_server.results import (
    Limit,
    Offset,
    Result,
    Slug,
    described,
    located,
    paged,
    site_text,
)
from crawler.operations.status import project_status
from crawler.reports.issues import Issue
from crawler.reports.view import PageView, regressed_pages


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
    """Say how a site stands: open issues, rich-result eligibility, what to fix first, the trend."""

    def answer(reading: Reading) -> Result:
        issues = reading.survey.issues
        standing, features = [issue for issue in issues if issue.is_open], reading.survey.features
        severities = Counter(issue.finding.severity.value for issue in standing)
        totals = ("run_id", "audited_at", "pages", "errors", "warnings", "new", "fixed")
        return {
            "domain": reading.site.domain,
            "issues": {name: severities[name] for name in ("error", "warning", "info")}
            | {name: sum(map(_STATES[name], issues)) for name in ("regression", "new", "fixed")},
            "ignored_findings": sum(reading.site.ignored().values()),
            "eligible_pages": {
                name: {"eligible": features[Eligibility(name, True)]}
                | {"not_eligible": features[Eligibility(name, False)]}
                for name in sorted({name for name, _ in features})
            },
            "fix_first": [_issue(issue) for issue in standing[:5]],
            "examples_not_seen": [
                {"url": page.served} | _seen(page) for page in reading.survey.unseen
            ],
            "findings_by_audit": [
                {name: getattr(audit, name) for name in totals}
                for audit in reading.store.queries.audits()[-5:]
            ],
        }

    return read(project, answer)


_STATES: dict[str, Callable[[Issue], bool]] = {
    "open": lambda issue: issue.is_open,
    "regression": lambda issue: issue.regression,
    "new": lambda issue: bool(issue.new),
    "fixed": lambda issue: bool(issue.fixed),
}


def list_issues(
    project: Slug,
    state: Annotated[
        Literal["open", "regression", "new", "fixed"],
        Field(description="`new` and `fixed` mean on some page, since the previous audit."),
    ] = "open",
    severity: Literal["error", "warning", "info"] | None = None,
    feature: Annotated[str | None, Field(description="A rich result, from audit_summary.")] = None,
    offset: Offset = 0,
    limit: Limit = 20,
) -> Result:
    """List issues, gravest first. An issue is one fault from one emitter, with its fix.

    Its `id` is the same in every audit. `costs` names the rich results that it rules out.
    """

    def answer(reading: Reading) -> Result:
        issues = reading.survey.issues
        known = sorted({name for name, _ in reading.survey.features}.union(*map(_features, issues)))
        if feature is not None and feature not in known:
            raise BadInput(f"No page aims at {feature!r}. There are: {', '.join(known) or 'none'}.")
        wanted = [
            issue
            for issue in filter(_STATES[state], issues)
            if severity in (None, issue.finding.severity) and feature in (None, *_features(issue))
        ]
        return {"issues": paged(wanted, _issue, offset, limit)}

    return read(project, answer)


def issue_pages(project: Slug, issue_id: str, offset: Offset = 0, limit: Limit = 20) -> Result:
    """List the pages that have one issue, each with its own value and place in the markup."""

    def answer(reading: Reading) -> Result:
        issue = next((each for each in reading.survey.issues if each.id == issue_id), None)
        if issue is None:
            raise BadInput(f"{project} has no issue {issue_id!r} now. list_issues gives the ids.")

        def shown(url: str) -> Result:
            page = reading.page(url)
            here = [each for each in reading.issues_on(page) if each.id == issue_id] if page else []
            return {"url": url} | (_seen(page) | _on_page(here[0]) if page and here else {})

        return {
            "issue": _issue(issue),
            "templates": dict(Counter(issue.templates).most_common(SHOWN)),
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

    def answer(reading: Reading) -> Result:
        page = reading.page(web_url(url, reading.project))
        if page is None:
            raise BadInput(
                f"No crawl of {project} has met {url}, so nothing is known of it. "
                "Look at it with inspect, or add it with start_crawl."
            )
        states = reading.store.queries.history(page.url)
        result = _state(states[-1]) | _seen(page) | {"url": page.served, "template": page.template}
        result["history"] = [_state(state) for state in states[:-1][-SHOWN:]]
        if page.audit is None:  # an empty list of issues would call it clean
            return result | {"audited": False}

        def shown(issue: Issue) -> Result:
            return {"id": issue.id} | _fault(issue) | _on_page(issue)

        entities = [
            site_text({k: v for k, v in entity._asdict().items() if v and k != "subject"})
            for entity in page.audit.entities or ()
            if entity.subject
        ]
        return result | {
            "audited": True,
            "eligible": dict(page.audit.features),
            "entities_total": len(entities),
            "entities": entities[:SHOWN],
            "issues": paged(reading.issues_on(page), shown, offset, limit),
            "fixed": [*dict.fromkeys(finding.message for finding in page.fixed)][:SHOWN],
        }

    return read(project, answer)


def _features(issue: Issue) -> set[str]:
    return issue.costs | issue.weakens


def _fault(issue: Issue) -> Result:
    return described(issue.finding) | {
        "feature": None,  # `costs` and `weakens` have them all
        "emitter": issue.finding.emitter,
        "regression": issue.regression or None,
        "costs": sorted(issue.costs) or None,
        "weakens": sorted(issue.weakens - issue.costs) or None,
    }


def _issue(issue: Issue) -> Result:
    reach = {"new_on": issue.new, "fixed_on": issue.fixed, "not_rechecked_on": issue.not_rechecked}
    return (
        {"id": issue.id, "where": issue.where if issue.is_open else "Nowhere now"}
        | _fault(issue)
        | {"pages": None if issue.site_wide else len(issue.pages)}
        | {name: len(pages) or None for name, pages in reach.items()}
    )


def _on_page(issue: Issue) -> Result:
    """Of an issue that was gathered from one page."""
    finding, place, places, *_ = issue.examples[0]
    marks = {"places": places if places > 1 else None, "new": bool(issue.new) or None}
    return located(finding, place) | marks


def _seen(page: PageView) -> Result:
    return {"state": page.coverage, "seen_at": page.seen_at, "note": page.note}


def _state(page: KnownPage) -> Result:
    seen = page.result
    names = ("seen_at", "status", "http_status", "canonical", "indexable", "note")
    types = unpack(seen.audit).types[:SHOWN] if seen.audit else None
    return {"run_id": page.run_id, "types": types} | {name: getattr(seen, name) for name in names}
