"""The status of projects, for people and for scripts."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from textwrap import indent

import orjson
from rich.filesize import decimal

from crawler.operations.status import Condition, LastRun, OpenRun, ProjectStatus, SourceStatus
from crawler.reports.view import Regression, regression_summary
from crawler.wording import counted, printable

_CONDITIONS = {
    Condition.RUNNING: "is running ({holder})",
    Condition.KILLED: "was killed ({holder} no longer holds its lock)",
    Condition.PAUSED: "is paused",
    Condition.AWAITING_APPROVAL: "is waiting for approval",
}


def as_json(projects: Sequence[ProjectStatus]) -> str:
    whole = {"schema_version": "1.0", "projects": projects}
    return orjson.dumps(whole, default=Regression._asdict, option=orjson.OPT_INDENT_2).decode()


def as_text(projects: Sequence[ProjectStatus]) -> str:
    return printable("\n\n".join("\n".join(_project(project)) for project in projects))


def _project(status: ProjectStatus) -> Iterator[str]:
    yield status.project
    yield from (f"  {line}" for line in regression_summary(status.regressions, status.project))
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
