"""The status of projects in Prometheus's text format."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import datetime

from crawler.operations.status import Condition, ProjectStatus, SourceStatus

_GAUGES = {
    "project_readable": "1 if the project's configuration and database could be read.",
    "source_healthy": "0 if the source is stale, failed its last run or has a killed run.",
    "source_stale": "1 if the source has not published within stale_after_hours.",
    "last_published_timestamp_seconds": "When the source last published.",
    "last_run_timestamp_seconds": "When the last run ended.",
    "last_run_success": "1 if the last run published.",
    "last_run_exit_code": "The last run's exit code.",
    "last_run_tally": "The last run's counts.",
    "open_runs": "Runs that have not ended.",
}
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})

Sample = tuple[str, dict[str, str], float | None]


def as_prometheus(projects: Sequence[ProjectStatus]) -> str:
    samples = defaultdict(list)
    for project in projects:
        for name, labels, value in _project(project):
            pairs = ({"project": project.project} | labels).items()
            written = ",".join(f'{label}="{text.translate(_ESCAPES)}"' for label, text in pairs)
            if value is not None:
                samples[name].append(f"tiercrawl_{name}{{{written}}} {int(value)}")
    lines = []
    for name, meaning in _GAUGES.items():
        lines += [f"# HELP tiercrawl_{name} {meaning}", f"# TYPE tiercrawl_{name} gauge"]
        lines += samples[name]
    return "\n".join(lines)


def _project(project: ProjectStatus) -> Iterator[Sample]:
    yield "project_readable", {}, project.problem is None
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
