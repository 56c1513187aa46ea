"""How projects stand, as data in the shape of `schemas/status.schema.json`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum

from more_itertools import collapse

from crawler.clock import now, timestamp
from crawler.config.model import Config
from crawler.config.project import Project, load_project
from crawler.config.schedules import sources_of
from crawler.config.spider_table import SPIDER_TABLE
from crawler.errors import Exit, plain
from crawler.masking import mask_query_of, masked
from crawler.monitor.incidents import Incident
from crawler.monitor.overdue import due_by_limit, due_by_rhythm, due_by_schedule
from crawler.monitor.publish import count_totals
from crawler.monitor.result import latest_result
from crawler.monitor.storage import SiteState
from crawler.processes import command_line
from crawler.run.project_state import has_state, open_store
from crawler.run.retention import disk_use
from crawler.run.start import killed_runs, record_marked_failures
from crawler.store.frontier import Frontier
from crawler.store.runs import RunState, RunStatus
from crawler.store.state import Store

_OPEN = (RunStatus.RUNNING, RunStatus.PAUSED, RunStatus.AWAITING_APPROVAL)
_RUNS_READ = 1000  # five weeks of hourly runs


class Condition(StrEnum):
    RUNNING = "running"
    KILLED = "killed"
    PAUSED = "paused"
    AWAITING_APPROVAL = "awaiting_approval"


@dataclass(frozen=True)
class Counts:
    scraped: int
    parsed: int
    skipped: int
    warnings: int
    errors: int


@dataclass(frozen=True)
class Failure:
    code: str
    message: str


@dataclass(frozen=True)
class LastRun:
    run_id: str
    started_at: str
    exit_code: int | None
    counts: Counts
    failure: Failure | None
    notices: list[str]
    commands: dict[str, str]  # by what each does


@dataclass(frozen=True)
class OpenRun:
    run_id: str
    condition: Condition
    started_at: str
    holder: str
    urls_done: int
    urls_known: int
    commands: dict[str, str]


@dataclass(frozen=True)
class SourceStatus:
    source_id: str
    last_run_at: str | None
    last_status: str | None
    last_run: LastRun | None
    open_runs: list[OpenRun]
    last_published_at: str | None
    stale: bool
    due_by: str | None = None  # after which it is stale

    @property
    def troubles(self) -> list[str]:
        """Return what a monitor should alert on. A paused or waiting run is somebody's choice."""
        signs = {
            "is stale": self.stale,
            "failed its last run": self.last_status == "fail",
            "has a killed run": any(run.condition is Condition.KILLED for run in self.open_runs),
        }
        return [words for words, seen in signs.items() if seen]


@dataclass(frozen=True)
class Problem:
    exit_code: Exit
    message: str


@dataclass(frozen=True)
class Eligible:
    eligible: int
    pages: int  # that aim at the rich result
    before: int | None  # eligible at the audit before, if there was one


@dataclass(frozen=True)
class LastAudit:
    audited_at: str
    last_crawl_at: str | None  # of the last crawl that made an audit
    pages: int
    errors: int
    warnings: int
    eligibility: dict[str, Eligible]  # by rich result


@dataclass(frozen=True)
class ProjectStatus:
    project: str
    sources: list[SourceStatus] = field(default_factory=list)
    problem: Problem | None = None  # why it could not be read
    regressions: list[Incident] = field(default_factory=list)
    disk_bytes: dict[str, int] = field(default_factory=dict)  # by folder
    audit: LastAudit | None = None


def project_status(slug: str) -> ProjectStatus:
    """Return its status, with any error as its `problem`, so that it hides no other project."""
    try:
        project = load_project(slug)
        if not (has_state(project) or project.folder.failure_markers()):
            never = [_expected(project, name, []) for name in sorted(_watched(project.config))]
            return ProjectStatus(slug, never)
        with open_store(project) as store:
            state = SiteState(store)
            result = latest_result(state, project.config)
            found = result.incidents() if result else []
            sources, used = source_statuses(project, store), disk_use(project.folder)
            return ProjectStatus(slug, sources, None, found, used, _audit(state))
    except Exception as error:
        failure = plain(error)
        return ProjectStatus(slug, problem=Problem(failure.exit_code, str(failure)))


def _audit(state: SiteState) -> LastAudit | None:
    if not (audits := state.audits.all()):
        return None
    last = audits[-1]
    totals = last.totals or count_totals(state, last.previous)
    before = next((audit.totals for audit in audits if audit.number == last.previous), None)
    eligibility = {
        name: Eligible(n["eligible"], n["pages"], before.eligible(name) if before else None)
        for name, n in totals.eligibility.items()
    }
    crawled = next((audit.audited_at for audit in reversed(audits) if audit.is_crawl), None)
    counts = totals.pages, totals.errors, totals.warnings
    return LastAudit(last.audited_at, crawled, *counts, eligibility)


def source_statuses(project: Project, store: Store) -> list[SourceStatus]:
    record_marked_failures(project, store)
    killed = killed_runs(store, store.runs.with_status(RunStatus.RUNNING))
    # In this order, a run that ends meanwhile is shown twice rather than not at all.
    unfinished = store.runs.with_status(*_OPEN)
    ended, published = store.runs.last_ended(), store.runs.last_ended(published=True)
    sources = []
    for source in sorted(
        {*ended, *_watched(project.config), *(state.source for state in unfinished)}
    ):
        open_runs = [open_run(store, s, killed) for s in unfinished if s.source == source]
        at = published[source].finished_at if source in published else None
        status = _expected(project, source, store.runs.recent(source, _RUNS_READ))
        status = replace(status, open_runs=open_runs, last_published_at=at)
        if last := ended.get(source):
            status = replace(
                status,
                last_run_at=last.finished_at,
                last_status=last.health,
                last_run=_last_run(last),
            )
        sources.append(status)
    return sources


def _watched(config: Config) -> set[str]:
    """Return the sources that are expected to run, even if they never have."""
    limited = {source for source, hours in config.stale_after_hours.items() if hours}
    return limited.union(*(sources_of(schedule, config) for schedule in config.schedules))


def _expected(project: Project, source: str, runs: Sequence[RunState]) -> SourceStatus:
    """Return a status that says only whether the source is overdue. `runs` are oldest first."""
    due = due_by(project, source, runs, now())
    # A source with a limit is stale until it first publishes.
    stale = now() > due if due else bool(project.config.stale_after_hours.get(source))
    return SourceStatus(source, None, None, None, [], None, stale, timestamp(due) if due else None)


def due_by(
    project: Project, source: str, runs: Sequence[RunState], moment: datetime
) -> datetime | None:
    """Return when it is overdue. Only a limit asks for success, since a failure is told as such."""
    config, read = project.config, datetime.fromisoformat
    if source in config.stale_after_hours:
        hours = config.stale_after_hours[source]
        published = [read(run.finished_at) for run in runs if run.published and run.finished_at]
        return due_by_limit(hours, published, moment) if hours else None
    active = [read(run.started_at) for run in runs[:-1]]
    # The last run is a sign of life for as long as it goes on.
    active += [read(run.finished_at or run.updated_at) for run in runs[-1:]]
    if schedules := [each for each in config.schedules if source in sources_of(each, config)]:
        written = datetime.fromtimestamp(project.folder.config.stat().st_mtime, UTC)
        return min(due_by_schedule(each, active, moment, written) for each in schedules)
    if source in ("audit", "search-console"):
        return None  # an import of traffic, and the replay that follows, learn nothing of the site
    spider = SPIDER_TABLE.get(runs[-1].spider) if runs else None
    if spider and spider.block and source not in config.mirrors:
        return None  # a sweep or a feed that was taken out of the configuration
    return due_by_rhythm(active, moment)


def _last_run(state: RunState) -> LastRun:
    _mask_feeds(state)
    commands = {}
    if state.failed_to_publish:
        commands["finish"] = _decision("approve", state)
    elif state.exit_code == Exit.FAULT:
        commands[state.rerun_verb] = same_command(state)
    failure = Failure("incomplete", state.notes.incomplete) if state.notes.incomplete else None
    if state.failure:
        failure = Failure(state.failure["code"], state.failure["message"])
    return LastRun(
        state.run_id,
        state.started_at,
        state.exit_code,
        Counts(state.scraped, state.parsed, state.skipped, state.warnings, state.errors),
        failure,
        state.notices,
        commands,
    )


def open_run(store: Store, state: RunState, killed: set[str]) -> OpenRun:
    condition = Condition.KILLED if state.run_id in killed else Condition(state.status.value)
    commands = {}
    if condition is Condition.AWAITING_APPROVAL:
        commands = {verb: _decision(verb, state) for verb in ("approve", "reject")}
    elif condition is not Condition.RUNNING:
        commands = {state.rerun_verb: same_command(state)}
    tally = Frontier(store.database, state.run_id).tally()
    done = tally.ok + tally.failed
    known = done + tally.waiting
    return OpenRun(state.run_id, condition, state.started_at, state.holder, done, known, commands)


def _decision(verb: str, state: RunState) -> str:
    return f"tiercrawl {verb} {state.project} {state.run_id}"


def _mask_feeds(state: RunState) -> None:
    """Mask the feeds that only this run's arguments name, and the configuration does not."""
    for named in collapse(state.arguments.get(key, ()) for key in ("product_feed", "sitemaps")):
        for feed in (named, *named.split(",")):
            mask_query_of(feed)


def same_command(state: RunState) -> str:
    if state.spider in ("audit", "search-console"):
        words = ["tiercrawl", state.spider, state.project]
    elif state.spider == "sf":
        words = ["tiercrawl", "audit", state.project, "--sf"]
    else:  # a user's spider runs in the Scrapy project that has it
        program = "tiercrawl" if state.spider in SPIDER_TABLE else "scrapy"
        words = [program, "crawl", state.spider, "-a", f"project={state.project}"]
    _mask_feeds(state)
    for name, value in state.arguments.items():
        text = ",".join(map(str, value)) if isinstance(value, list) else value
        words += ["-a", masked(f"{name}={text}")]
    return command_line(words)
