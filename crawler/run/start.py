"""Taking a source's lock, then resuming its unfinished run or starting a new one."""

import logging
import os
import platform
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Protocol

from crawler import __version__
from crawler.clock import now, timestamp
from crawler.config.project import Project
from crawler.errors import BadInput, Exit, Fault, Halt, Locked, TiercrawlError
from crawler.formats.events import log_size
from crawler.formats.files import remove
from crawler.run.inbox import probe_inbox, seal
from crawler.run.project_state import open_store, record_location
from crawler.run.run import Run
from crawler.store.notes import RunNotes
from crawler.store.runs import REFUSED_INPUTS, RunState, RunStatus
from crawler.store.state import Store

logger = logging.getLogger(__name__)

# Past this, the pages already fetched and those still to come no longer describe one site.
RESUME_WITHIN = timedelta(hours=24)
START_ID = "TIERCRAWL_START_ID"  # in the environment of a crawl that a program follows
_PROBE_SECONDS = 0.25  # `tiercrawl status` tests a lock by taking it for a moment


class SpiderLike(Protocol):
    """What a run must know of its spider."""

    project: Project
    source: str
    name: str
    skill: str
    steps: Sequence[str]


@dataclass
class _BareSource:
    """A source for which no spider is at hand."""

    project: Project
    source: str
    name: str
    skill: str = "spider-ops"
    steps: Sequence[str] = ("validate_inputs",)


@contextmanager
def source_lock(store: Store, source: str) -> Iterator[None]:
    with store.database.lock(source, wait=_PROBE_SECONDS) as won:
        if not won:
            last = store.runs.latest(source)
            running = last is not None and last.status is RunStatus.RUNNING
            who = (
                f"run {last.run_id} ({last.holder})" if last and running else "a run just starting"
            )
            raise Locked(
                f"The source {source!r} is held by {who}. Wait for it to end, or stop that "
                "process; its lock ends with it."
            )
        yield


def killed_runs(store: Store, states: list[RunState]) -> set[str]:
    """Return the ids of the runs that are marked running though their source's lock is free."""
    running = (state for state in states if state.status is RunStatus.RUNNING)
    return {state.run_id for state in running if _is_killed(store, state)}


def _is_killed(store: Store, state: RunState) -> bool:
    with store.database.lock(state.source, wait=0) as free:
        current = store.runs.get(state.run_id)  # it may have ended since it was read
        return free and current is not None and current.status is RunStatus.RUNNING


def this_process() -> str:
    return f"process {os.getpid()} on {platform.node()}"


def open_run(spider: SpiderLike, store: Store, fingerprint: str) -> Run:
    """Resume the source's unfinished run, or start a new one. Call it with the source's lock."""
    record_marked_failures(spider.project, store)
    last = store.runs.latest(spider.source)
    if last and last.settled and not last.notes.closed:
        store.runs.close(last)  # it was killed between its end and its tidying up
    resumed = None
    notices = []
    asked_to_wait: list[str] = []
    for state in store.runs.unsettled(spider.source):
        earlier = Run(spider.project, store, state)
        obstacle = _why_not_resumable(state, spider.project, fingerprint)
        if resumed is None and obstacle is None:
            resumed = earlier
        elif state.status is RunStatus.FAILED and state.exit_code != Exit.FAULT:
            _abandon(earlier)
        else:
            notices.append(f"Started afresh: run {state.run_id} was unfinished, but {obstacle}.")
            logger.warning(notices[-1])
            asked_to_wait += state.notes.asked_to_wait
            earlier.note_failure(Halt(f"Not resumed, because {obstacle}.", code="superseded"))
            earlier.set_status(RunStatus.FAILED, Exit.INTERRUPTED)
            _abandon(earlier)

    run = resumed or Run(spider.project, store, _new_state(spider, store, fingerprint))
    if resumed:
        logger.info("Resuming run %s.", run.id)
        if run.state.status is not RunStatus.RUNNING:
            run.state.notes.starts += 1
    run.state.notes.asked_to_wait += asked_to_wait  # or the same pages would pause every run
    for notice in notices:
        run.notice(notice)
    run.state.holder, run.state.notes.version = this_process(), __version__
    run.state.notes.start_id = os.environ.get(START_ID)
    if not resumed:
        # Before its event and its record, or a kill would leave those of a run that nobody knows.
        store.runs.save(run.state)
    with suppress(OSError):  # the folder's other files then show it
        record_location(run.folder, store, run.id)
    run.set_status(RunStatus.RUNNING)
    return run


def record_refusal(spider: SpiderLike, error: BadInput) -> None:
    """Record a run that failed at its first step. An unfinished run can still be resumed."""
    with open_store(spider.project) as store, source_lock(store, spider.source):
        _record_ended(spider, store, error)


def record_outcome(project: Project, command: str, error: TiercrawlError | None) -> None:
    """Record a command's failure, or the success that follows one, as a source's run would be."""
    with open_store(project) as store:
        last = store.runs.last_ended().get(command)
        if error or (last and not last.published):
            _record_ended(_BareSource(project, command, command), store, error)


def mark_failure(spider: SpiderLike, error: TiercrawlError) -> None:
    """Note a crawl's failure in the name of an empty file, which even a full disk has room for."""
    with suppress(OSError):
        spider.project.outputs.failure_marker(spider.source, spider.name, error.code).touch()


def record_marked_failures(project: Project, store: Store) -> None:
    """Turn each file that `mark_failure` left into a failed run, unless a run already shows it."""
    for marker in project.outputs.failure_markers():
        source, name, code = marker.stem[1:].rsplit("@", 2)
        with suppress(FileNotFoundError):  # another process has just recorded it
            at = timestamp(datetime.fromtimestamp(marker.stat().st_mtime, UTC))
            last = store.runs.last_ended().get(source)
            run_since = last is not None and last.started_at > at  # by another machine
            shown = any(s.status is not RunStatus.PAUSED for s in store.runs.unsettled(source))
            if not (run_since or shown):
                message = f"The crawl failed ({code}). Its log names the cause and the remedy."
                spider = _BareSource(project, source, name)
                _record_ended(spider, store, Fault(message, code=code))
            remove(marker)


def _record_ended(spider: SpiderLike, store: Store, error: TiercrawlError | None) -> None:
    run = Run(spider.project, store, _new_state(spider, store, REFUSED_INPUTS))
    run.state.sealed, run.state.published = True, error is None  # it has no responses
    if error:
        run.fail(error, spider.steps[0])
    else:
        run.set_status(RunStatus.DONE, Exit.OK)


def _why_not_resumable(state: RunState, project: Project, fingerprint: str) -> str | None:
    if state.status is RunStatus.FAILED and state.exit_code != Exit.FAULT:
        return "it was halted"
    if project.is_gate:
        return "a gate judges only the pages that it fetches itself"
    if state.fingerprint != fingerprint:
        return "the arguments, inputs, configuration or tiercrawl's version have changed"
    if state.updated_at < timestamp(now() - RESUME_WITHIN):
        return f"it stopped more than {RESUME_WITHIN // timedelta(hours=1)} hours ago"
    return None


def _abandon(run: Run) -> None:
    """Close a run that will never finish, keeping its pages in the inbox."""
    try:
        probe_inbox(run)
    except Halt:
        return  # the new run meets the same obstacle and reports it; the spool keeps the pages
    seal(run, facts={})
    run.store.runs.close(run.state)


def _new_state(spider: SpiderLike, store: Store, fingerprint: str) -> RunState:
    project, started = spider.project, timestamp()
    while True:
        run_id = f"{project.slug}-{started[:10]}-{secrets.token_hex(2)}"
        if not (store.runs.get(run_id) or project.folder.run_record(run_id).exists()):
            break
    return RunState(
        run_id=run_id,
        project=project.slug,
        source=spider.source,
        spider=spider.name,
        skill=spider.skill,
        holder=this_process(),
        fingerprint=fingerprint,
        arguments=project.arguments,
        started_at=started,
        updated_at=started,
        steps=dict.fromkeys(spider.steps, "pending") | {spider.steps[0]: "done"},
        notes=RunNotes(events_from=log_size(project.outputs), gate=project.is_gate),
    )
