"""The status of projects in Prometheus's text format."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import datetime
from types import SimpleNamespace

from prometheus_client import Metric, generate_latest

from crawler.operations.status import Condition, ProjectStatus, SourceStatus
from crawler.reports.view import regressed_pages

_GAUGES = {
    "project_readable": "1 if the project's configuration and database could be read.",
    "regressed_pages": "Pages that have an open regression.",
    "source_healthy": "0 if the source is stale, failed its last run or has a killed run.",
    "source_stale": "1 if the source has not published within stale_after_hours.",
    "last_published_timestamp_seconds": "When the source last published.",
    "last_run_timestamp_seconds": "When the last run ended.",
    "last_run_success": "1 if the last run published.",
    "last_run_exit_code": "The last run's exit code.",
    "last_run_tally": "The last run's counts.",
    "open_runs": "Runs that have not ended.",
}

Sample = tuple[str, dict[str, str], float | None]


def as_prometheus(projects: Sequence[ProjectStatus]) -> str:
    gauges = {name: Metric(f"tiercrawl_{name}", text, "gauge") for name, text in _GAUGES.items()}
    for project in projects:
        for name, labels, value in _project(project):
            if value is not None:
                gauge = gauges[name]
                gauge.add_sample(gauge.name, {"project": project.project} | labels, int(value))
    return generate_latest(SimpleNamespace(collect=gauges.values)).decode().removesuffix("\n")


def _project(project: ProjectStatus) -> Iterator[Sample]:
    yield "project_readable", {}, project.problem is None
    yield "regressed_pages", {}, None if project.problem else regressed_pages(project.regressions)
    for source in project.sources:
        for name, labels, value in _source(source):
            yield name, {"source": source.source_id} | labels, value


def _source(source: SourceStatus) -> Iterator[Sample]:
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
