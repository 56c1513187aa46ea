"""Running the scheduled jobs that are due, as child processes or on Scrapyd nodes."""

import logging
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import uuid4

from crawler import processes
from crawler.cli.signals import GRACE_SECONDS, on_interruption
from crawler.clock import now
from crawler.config.schedules import NEVER, due_at
from crawler.errors import Exit, Fault, Locked, plain
from crawler.operations.timetable import Job, Timetable
from crawler.run.project_state import open_store
from crawler.run.start import source_lock
from crawler.services.scrapyd import Node, Unavailable
from crawler.store.state import Store

logger = logging.getLogger(__name__)

RETRY = timedelta(seconds=15)  # for a job that is due and could not start
STOP_SECONDS = GRACE_SECONDS + 1  # longer than a job allows itself after a signal
_TICK_SECONDS = 0.5
_ONCE_TICK_SECONDS = 0.05


class Scheduler:
    def __init__(self, timetable: Timetable, nodes: Sequence[Node], max_jobs: int) -> None:
        self._timetable = timetable
        self._nodes = nodes
        self._max_jobs = max_jobs
        self._children: list[Child] = []
        self._not_before: dict[tuple[str, str], datetime] = {}  # spares the database a query a tick
        self._blocked_by: dict[tuple[str, str], str] = {}
        self._next_ticks: dict[tuple[str, str], datetime] = {}  # of jobs that are still due
        self._last_tick = NEVER
        self._failure = Exit.OK
        self._idle = True
        self._interrupted = False

    def once(self) -> Exit:
        """Run what is due, each project's jobs in order, so that `notify` can follow a crawl."""
        waiting = list(self._timetable.jobs)
        with self._stopping_children():
            while (waiting or self._children) and not self._interrupted:
                for job in list(waiting):
                    busy = {child.job.project.slug for child in self._children}
                    if job.project.slug not in busy and len(self._children) < self._max_jobs:
                        waiting.remove(job)
                        self._attempt(job, now())
                time.sleep(_ONCE_TICK_SECONDS)
                self._reap()
        if self._interrupted:
            return Exit.INTERRUPTED
        if self._idle:
            logger.info("Nothing is due.")
        return self._timetable.failure or self._failure

    def forever(self) -> Exit:
        with self._stopping_children():
            while not self._interrupted:
                self.tick(now())
                time.sleep(_TICK_SECONDS)
        return Exit.INTERRUPTED

    def tick(self, moment: datetime) -> None:
        """Start the jobs that are due, and warn of each cron time that one has missed."""
        self._reap()
        stepped_back, self._last_tick = moment < self._last_tick, moment
        if self._timetable.refresh() or stepped_back:
            self._not_before.clear()
            self._next_ticks.clear()
        # Longest overdue first, or a job that always overruns would keep its source for ever.
        for job in sorted(self._timetable.jobs, key=self._next_try):
            if self._next_try(job) > moment or len(self._children) >= self._max_jobs:
                break
            ours = [c.job for c in self._children if c.job.project.slug == job.project.slug]
            if not any(set(other.sources) & set(job.sources) for other in ours):
                self._attempt(job, moment)
        for job in self._timetable.jobs:
            self._report_skipped_tick(job, moment)

    def _report_skipped_tick(self, job: Job, moment: datetime) -> None:
        if child := next((c for c in self._children if c.job.key == job.key), None):
            why = f"Its job of {child.started:%Y-%m-%dT%H:%M:%SZ} is still running."
        elif not (why := self._blocked_by.get(job.key, "")) and self._next_try(job) <= moment:
            why = "It waits for other jobs to end."
        tick = self._next_ticks.pop(job.key, None)
        if why and tick and tick <= moment:
            _log(logging.WARNING, job, f"skipped its tick of {tick:%Y-%m-%dT%H:%M:%S%z}. {why}")
            tick = None
        if why:
            self._next_ticks[job.key] = tick or due_at(job.schedule, moment, moment)

    def _next_try(self, job: Job) -> datetime:
        return self._not_before.get(job.key, NEVER)

    def _attempt(self, job: Job, moment: datetime) -> None:
        """Start the job here or on a node, if it is due and its sources are free."""
        with self._catching_failures(job, moment), ExitStack() as claim:
            store = claim.enter_context(open_store(job.project))
            if self._interrupted or not self._is_due(job, store, moment):
                return
            self._claim(job, store, claim)
            if not self._is_due(job, store, moment):
                return  # another scheduler has just run it
            # Scrapyd takes spider arguments, and none of the command line's options.
            if self._nodes and job.call.spider and not job.call.options:
                self._record_outcome(job, store, moment, submit(self._nodes, job, store))
            else:
                self._children.append(Child(job, moment, spawn(job), store, claim.pop_all()))
                _log(logging.INFO, job, "started.")
            self._idle = False
            self._blocked_by.pop(job.key, None)

    def _is_due(self, job: Job, store: Store, moment: datetime) -> bool:
        self._not_before[job.key] = due_at(job.schedule, job.last_run(store)[0], moment)
        if not (due := self._next_try(job) <= moment):
            self._blocked_by.pop(job.key, None)
        return due

    def _claim(self, job: Job, store: Store, claim: ExitStack) -> None:
        """Lock the job's sources against other schedulers. Raise Locked if one is busy."""
        for source in job.sources:
            if not claim.enter_context(store.database.lock(f"_schedule-{source}", wait=0)):
                raise Locked(f"Another scheduler is running {source!r}.")
            if busy := job_on_a_node(self._nodes, source, store):
                raise Locked(f"The source {source!r} is busy: {busy}.")
            with source_lock(store, source):
                pass  # only a test, since the job takes it for itself

    def _reap(self) -> None:
        """Record the outcome of each child that has ended, and release its locks."""
        for child in [child for child in self._children if child.process.poll() is not None]:
            code = child.process.returncode
            if code and self._interrupted:
                continue
            self._children.remove(child)
            with self._catching_failures(child.job, now()), child.claim:
                if code == Exit.LOCKED:
                    raise Locked("Another run took its source first.")
                if code:
                    known = code in set(Exit) - {Exit.INTERRUPTED}
                    self._failure = self._failure or (Exit(code) if known else Exit.FAULT)
                outcome = f"killed by signal {-code}" if code < 0 else f"ended with exit {code}"
                level = logging.ERROR if code else logging.INFO
                self._record_outcome(child.job, child.store, child.started, outcome, level)

    def _record_outcome(
        self, job: Job, store: Store, started: datetime, outcome: str, level: int = logging.INFO
    ) -> None:
        _log(level, job, f"{outcome}.")
        job.remember(store, started, outcome)
        self._not_before[job.key] = due_at(job.schedule, started, now())

    @contextmanager
    def _catching_failures(self, job: Job, moment: datetime) -> Iterator[None]:
        """Catch any failure and leave the job due. The same failure is logged only once."""
        try:
            yield
        except Exception as error:
            failure = plain(error)
            busy = isinstance(failure, Locked)
            self._idle = False
            self._not_before[job.key] = moment + RETRY
            if not busy:
                self._failure = self._failure or failure.exit_code
            if self._blocked_by.get(job.key) != str(failure):
                self._blocked_by[job.key] = str(failure)
                _log(logging.INFO if busy else logging.ERROR, job, f"stays due. {failure}")

    @contextmanager
    def _stopping_children(self) -> Iterator[None]:
        """Stop the running jobs on exit. They stay due, so the next start resumes them."""
        on_interruption(self._interrupt, grace=STOP_SECONDS + 2 * _TICK_SECONDS)
        try:
            yield
        finally:
            stop(self._children)

    def _interrupt(self) -> None:
        """Flag the interruption, since raising could lose a job that has just been started."""
        self._interrupted = True
        for child in self._children:
            processes.interrupt(child.process)  # now, in case a silent node holds this process up


def _log(level: int, job: Job, news: str) -> None:
    logger.log(level, "%s %s %s", f"{now():%Y-%m-%dT%H:%M:%SZ}", job, news)


@dataclass(frozen=True)
class Child:
    """A scheduled command in a process of its own."""

    job: Job
    started: datetime
    process: processes.Process
    store: Store
    claim: ExitStack  # holds the store, and the locks that keep other schedulers away


def spawn(job: Job) -> processes.Process:
    line = processes.python("crawler.cli", *job.call.words(job.project.slug))
    # In its own session, Ctrl-C reaches it once, through us.
    return processes.start(line, stdin=subprocess.DEVNULL, start_new_session=True)


def stop(children: Sequence[Child]) -> None:
    deadline = time.monotonic() + STOP_SECONDS
    for child in children:
        processes.interrupt(child.process)
    for child in children:
        processes.wait_or_kill(child.process, max(0, deadline - time.monotonic()))
        child.claim.close()


def submit(nodes: Sequence[Node], job: Job, store: Store) -> str:
    """Submit the crawl to the least busy node that takes it, and return a line that names it."""
    assert job.call.spider is not None
    arguments = {**job.call.arguments, "project_slug": job.project.slug}
    for node in _least_busy_first(nodes):
        job_id = f"{job.project.slug}-{uuid4().hex[:12]}"
        for source in job.sources:  # beforehand, in case we die before the reply
            store.key_value.set(_job_key(source), {"node": node.url, "job": job_id})
        try:
            node.submit(job_id, job.call.spider, arguments)
        except Unavailable as error:
            if _state_of(node, job_id) is None:  # otherwise only the reply was lost
                logger.warning("Skipped a node: %s.", error)
                continue
        return f"submitted to {node.url} as job {job_id}"
    raise Fault("No Scrapyd node took it. Start one, or deploy to it.", code="no_node")


def job_on_a_node(nodes: Sequence[Node], source: str, store: Store) -> str | None:
    """Describe the source's pending or running job, or return None.

    A node that is down counts as having no job. If it returns, the source's lock keeps order.
    """
    submitted = store.key_value.get(_job_key(source))
    if not submitted:
        return None
    # Another scheduler's node is asked without our password.
    node = next((node for node in nodes if node.url == submitted["node"]), Node(submitted["node"]))
    state = _state_of(node, submitted["job"])
    if state in ("pending", "running"):
        return f"job {submitted['job']} is {state} on {node.url}"
    if state == "finished":
        store.key_value.set(_job_key(source), {})
    return None


def _job_key(source: str) -> str:
    return f"{source}/scrapyd_job"


def _state_of(node: Node, job_id: str) -> str | None:
    try:
        return node.state_of(job_id)
    except Unavailable:
        return None


def _least_busy_first(nodes: Sequence[Node]) -> list[Node]:
    pool = ThreadPoolExecutor(len(nodes))  # so that silent nodes cost one timeout together
    asked = {node: pool.submit(node.load) for node in nodes}
    pool.shutdown(wait=False)
    loads = {}
    for node, answer in asked.items():
        try:
            loads[node] = answer.result()
        except Unavailable as error:
            logger.warning("Skipped a node: %s.", error)
    return sorted(loads, key=loads.__getitem__)
