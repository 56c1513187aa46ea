"""The status of projects, as text, as JSON and in Prometheus's text format."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import datetime
from textwrap import indent
from types import SimpleNamespace

import orjson
from prometheus_client import Metric, generate_latest
from rich.filesize import decimal

from crawler.checks.rich_results.features import feature_title
from crawler.monitor.incidents import Incident, regressed_pages
from crawler.operations.status import (
    Condition,
    LastAudit,
    LastRun,
    OpenRun,
    ProjectStatus,
    SourceStatus,
)
from crawler.reports.view import regression_summary
from crawler.wording import counted, printable

_CONDITIONS = {
    Condition.RUNNING: "is running ({holder})",
    Condition.KILLED: "was killed ({holder} no longer holds its lock)",
    Condition.PAUSED: "is paused",
    Condition.AWAITING_APPROVAL: "is waiting for approval",
}
_GAUGES = {
    "project_readable": "1 if the project's configuration and database could be read.",
    "regressed_pages": "Pages that have an open regression.",
    "open_incidents": "Incidents that are open.",
    "audited_pages": "Pages in the latest audit.",
    "open_findings": "The latest audit's errors and warnings.",
    "eligible_pages": "Pages that are eligible for the rich result.",
    "aiming_pages": "Pages that aim at the rich result, eligible or not.",
    "last_crawl_timestamp_seconds": "When a crawl last made an audit.",
    "source_healthy": "0 if the source is stale, failed its last run or has a killed run.",
    "source_stale": "1 if the source is overdue by its schedule, rhythm or stale_after_hours.",
    "last_published_timestamp_seconds": "When the source last published.",
    "last_run_timestamp_seconds": "When the last run ended.",
    "last_run_success": "1 if the last run published.",
    "last_run_exit_code": "The last run's exit code.",
    "last_run_tally": "The last run's counts.",
    "open_runs": "Runs that have not ended.",
}

Sample = tuple[str, dict[str, str], float | None]


def as_json(projects: Sequence[ProjectStatus]) -> str:
    shown = [vars(each) | {"regressions": [*map(_incident, each.regressions)]} for each in projects]
    whole = {"schema_version": "1.0", "projects": shown}
    return orjson.dumps(whole, option=orjson.OPT_INDENT_2).decode()


def _incident(incident: Incident) -> dict[str, object]:
    return {
        "code": incident.cause.code,
        "severity": incident.cause.severity,
        "message": incident.message,
        "urls": incident.urls,
        "incident": incident.id,
        "template": incident.template,
    }


def as_text(projects: Sequence[ProjectStatus]) -> str:
    return printable("\n\n".join("\n".join(_project(project)) for project in projects))


def _project(status: ProjectStatus) -> Iterator[str]:
    yield status.project
    yield from (f"  {line}" for line in regression_summary(status.regressions, status.project))
    if status.audit:
        yield from (f"  {line}" for line in _audit(status.audit, len(status.regressions)))
    if status.problem:
        yield indent(f"Could not be read. {status.problem.message}", "  ")
    elif not status.sources:
        yield f"  No runs yet. To start one: tiercrawl crawl site {status.project}"
    for source in status.sources:
        yield f"  {_headline(source)}"
        details = list(_last_run(source.last_run)) if source.last_run else []
        details += [line for run in source.open_runs for line in _open_run(run)]
        if source.stale:
            at = source.last_published_at
            details.insert(0, f"Stale. Last published: {_minute(at) if at else 'never'}.")
        yield indent("\n".join(details), "    ")
    if used := {name: size for name, size in status.disk_bytes.items() if size}:
        parts = ", ".join(f"{name} {decimal(size)}" for name, size in used.items())
        yield f"  On disk: {decimal(sum(used.values()))} ({parts})."


def _audit(audit: LastAudit, incidents: int) -> Iterator[str]:
    counts = (incidents, "open incident"), (audit.errors, "error"), (audit.warnings, "warning")
    crawled = _minute(audit.last_crawl_at) if audit.last_crawl_at else "none"
    found = ", ".join(counted(*count) for count in counts)
    yield f"{counted(audit.pages, 'page')} audited: {found}. Last good crawl: {crawled}."
    features = [
        f"{feature_title(name)} {n.eligible:,} of {n.pages:,}"
        + ("" if n.before in (None, n.eligible) else f" (was {n.before:,})")
        for name, n in audit.eligibility.items()
    ]
    if features:
        yield f"Eligible: {', '.join(features)}."


def _headline(source: SourceStatus) -> str:
    if source.last_run_at is None:
        return f"{source.source_id}: no finished run"
    return f"{source.source_id}: {source.last_status} at {_minute(source.last_run_at)}"


def _last_run(run: LastRun) -> Iterator[str]:
    counts = ", ".join(f"{name} {count:,}" for name, count in asdict(run.counts).items())
    yield f"Run {run.run_id} ended with exit code {run.exit_code}: {counts}."
    if run.failure:
        yield f"  {run.failure.message}"
    yield from (f"  {notice}" for notice in run.notices)
    yield from _commands(run.commands)


def _open_run(run: OpenRun) -> Iterator[str]:
    yield f"Run {run.run_id} {_CONDITIONS[run.condition].format(holder=run.holder)}."
    progress = f"{run.urls_done:,} of {counted(run.urls_known, 'known URL')} done"
    yield f"  Started at {_minute(run.started_at)}; {progress}."
    yield from _commands(run.commands)


def _commands(commands: dict[str, str]) -> Iterator[str]:
    return (f"  To {verb} it: {command}" for verb, command in commands.items())


def _minute(timestamp: str) -> str:
    return f"{timestamp[:10]} {timestamp[11:16]} UTC"


def as_prometheus(projects: Sequence[ProjectStatus]) -> str:
    gauges = {name: Metric(f"tiercrawl_{name}", text, "gauge") for name, text in _GAUGES.items()}
    for project in projects:
        for name, labels, value in _project_samples(project):
            if value is not None:
                gauge = gauges[name]
                gauge.add_sample(gauge.name, {"project": project.project} | labels, int(value))
    return generate_latest(SimpleNamespace(collect=gauges.values)).decode().removesuffix("\n")


def _project_samples(project: ProjectStatus) -> Iterator[Sample]:
    yield "project_readable", {}, project.problem is None
    yield "regressed_pages", {}, None if project.problem else regressed_pages(project.regressions)
    yield "open_incidents", {}, None if project.problem else len(project.regressions)
    if audit := project.audit:
        yield "audited_pages", {}, audit.pages
        yield "open_findings", {"severity": "error"}, audit.errors
        yield "open_findings", {"severity": "warning"}, audit.warnings
        yield "last_crawl_timestamp_seconds", {}, _seconds(audit.last_crawl_at)
        for feature, counts in audit.eligibility.items():
            yield "eligible_pages", {"feature": feature}, counts.eligible
            yield "aiming_pages", {"feature": feature}, counts.pages
    for source in project.sources:
        for name, labels, value in _source_samples(source):
            yield name, {"source": source.source_id} | labels, value


def _source_samples(source: SourceStatus) -> Iterator[Sample]:
    yield "source_healthy", {}, not source.troubles
    yield "source_stale", {}, source.stale
    yield "last_published_timestamp_seconds", {}, _seconds(source.last_published_at)
    if run := source.last_run:
        yield "last_run_timestamp_seconds", {}, _seconds(source.last_run_at)
        yield "last_run_success", {}, source.last_status == "ok"
        yield "last_run_exit_code", {}, run.exit_code
        for kind, count in asdict(run.counts).items():
            yield "last_run_tally", {"kind": kind}, count
    for condition in Condition:
        count = sum(open_run.condition is condition for open_run in source.open_runs)
        yield "open_runs", {"condition": condition.value}, count


def _seconds(at: str | None) -> float | None:
    return datetime.fromisoformat(at).timestamp() if at else None
