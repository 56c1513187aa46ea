"""A crawl's jobs from their locks to their ends, inside Scrapy's engine."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest

from crawler.config.fingerprint import fingerprint
from crawler.errors import Exit, Fault, Locked
from crawler.extensions.dispatcher import Dispatcher
from crawler.extensions.item_feeds import probe_feeds, rewind_feeds
from crawler.extensions.leases import Leases, require_joinable
from crawler.extensions.progress import Progress
from crawler.extensions.worker_pool import WorkerPool
from crawler.items import Page
from crawler.ladder.browsers import Browsers
from crawler.ladder.politeness.downloader import PacedDownloader
from crawler.run import stop_rules
from crawler.run.finish import conclude, plain
from crawler.run.inbox_writer import probe_inbox
from crawler.run.job import Job
from crawler.run.run import Run
from crawler.run.start import open_run, open_store, source_lock
from crawler.run.summary import summarise
from crawler.store.rate_limits import take_turn
from crawler.store.runs import RunState, RunStatus
from crawler.store.tasks import Task

logger = logging.getLogger(__name__)


class RunExtension:
    """Building it checks every input and takes the locks, so it fails before any request."""

    def __init__(
        self, crawler: Crawler, jobs: Sequence[Job], joins: RunState | None = None
    ) -> None:
        """`joins` is another process's run, for the one job to work on beside it."""
        self.exit_code = Exit.OK
        self.feeder: Dispatcher | None = None
        self.concluding = False  # True while blocking work keeps the event loop from running
        self._crawler = crawler
        self._interrupted = False
        self._progress: Progress | None = None
        self._joins = joins
        probe_feeds(crawler)
        marked = [(job, fingerprint(job.spider, job.project, job.read_inputs())) for job in jobs]
        if joins:
            require_joinable(joins, marked[0][1], exporting=bool(crawler.settings.getdict("FEEDS")))
        with ExitStack() as held:
            self._store = held.enter_context(open_store(jobs[0].project))
            self._jobs = marked if joins else self._lock(held, marked)
            self._held = held.pop_all()
        crawler.signals.connect(self._closed, signals.spider_closed)
        crawler.signals.connect(self._scheduled, signals.request_scheduled)

    def _lock(self, held: ExitStack, jobs: list[tuple[Job, str]]) -> list[tuple[Job, str]]:
        won = []
        for job, mark in jobs:
            try:
                held.enter_context(source_lock(self._store, job.source))
                won.append((job, mark))
            except Locked as locked:
                if len(jobs) == 1:
                    raise
                logger.error("%s", locked)
                self._ended_with(Exit.LOCKED)
        return won

    async def work(self) -> AsyncIterator[Task | Page]:
        for job, mark in self._jobs:
            try:
                if not self._store.runs.unsettled(job.source) and (why := job.not_due()):
                    logger.info("%s", why)
                    continue
                job.run = self._open(job, mark)
                crew = Leases(job.run, self._held)
            except Exception as error:
                logger.error("%s", failure := plain(error))
                self._ended_with(failure.exit_code)
                continue
            self._progress = Progress(job.run)
            hiring = WorkerPool(self._crawler, job)
            self._held.callback(hiring.wait)
            # Enough to keep the downloader busy while finished pages wait for their commit.
            window = 3 * self._crawler.settings.getint("CONCURRENT_REQUESTS")
            feeder = self.feeder = Dispatcher(
                job, crew, hiring, window, self._progress, self._withdraw_requests
            )
            try:
                async for work in self._fetch(feeder):
                    yield work
            except Exception as error:
                feeder.stop(error)
            if self._interrupted:
                return
            self._withdraw_requests()
            await self._close_session(feeder)
            if feeder.run.following:
                self._leave(feeder)
            else:
                self._conclude(feeder)

    def _open(self, job: Job, mark: str) -> Run:
        downloader = self._crawler.engine.downloader
        if isinstance(downloader, PacedDownloader):
            downloader.take_turn = partial(take_turn, self._store.database)
        if self._joins is None:
            return open_run(job, self._store, mark)
        logger.info("Joining run %s, which %s leads.", self._joins.run_id, self._joins.holder)
        run = Run(job.project, self._store, self._joins)
        run.following = True
        return run

    def _leave(self, feeder: Dispatcher) -> None:
        assert self._progress is not None
        self._progress.close()
        self.feeder = None
        with suppress(Fault):
            feeder.crew.leave()
        if feeder.error:
            logger.error("This worker stopped. %s", failure := plain(feeder.error))
            self._ended_with(failure.exit_code)
        else:
            status = feeder.run.state.status.replace("_", " ")
            logger.info("Run %s is %s, so this worker stops.", feeder.run.id, status)

    def interrupt(self) -> None:
        """Pause the run in progress, so that the same command resumes it."""
        self._interrupted = True
        self.exit_code = Exit.INTERRUPTED
        feeder, self.feeder = self.feeder, None
        if feeder is None:
            return
        feeder.stop()
        self._withdraw_requests()
        Browsers.of(self._crawler).abort()
        if self._progress:
            self._progress.close()
        with suppress(OSError, Fault):  # it then resumes as after a crash
            feeder.crew.leave()
            if not feeder.run.following:
                feeder.run.become(RunStatus.PAUSED, Exit.INTERRUPTED)
        then = "Other workers go on with" if feeder.run.following else "The same command resumes"
        logger.warning("Interrupted. %s run %s.", then, feeder.run.id)

    async def _fetch(self, feeder: Dispatcher) -> AsyncIterator[Task | Page]:
        run = feeder.run
        if "persist_inbox" in run.state.steps:
            probe_inbox(run)
        feeder.job.exporting = bool(self._crawler.settings.getdict("FEEDS"))
        rewind_feeds(self._crawler, run)
        browsers = Browsers.of(self._crawler)
        with run.step("tier_escalate"):
            async for work in feeder.work():
                yield work
                if halt := stop_rules.broken_browser(browsers.attempts, browsers.errors):
                    raise halt
            if error := feeder.error or stop_rules.broken_browser(
                browsers.attempts, browsers.errors
            ):
                raise error

    async def _close_session(self, feeder: Dispatcher) -> None:
        """Before publishing, because a browser that will not close is a stop rule."""
        browsers, run = Browsers.of(self._crawler), feeder.run
        if run.due("open_session") or browsers.opened:
            for step in ("open_session", "close_session"):
                run.mark(step, "done" if browsers.opened else "skipped")
        is_last = feeder.job is self._jobs[-1][0]
        if is_last and not await browsers.close() and feeder.error is None:
            feeder.error = halt = stop_rules.unclosed_browser()
            run.blame(halt, "close_session")

    def _conclude(self, feeder: Dispatcher) -> None:
        assert self._progress is not None
        self._progress.close()
        try:
            self.concluding = True
            with suppress(Fault):  # concluding meets it too, and reports it
                feeder.crew.stand_down()
            self._ended_with(conclude(feeder.job, feeder.error))
            self.concluding = False
        except KeyboardInterrupt:
            self.concluding = False
            if not self._recover(feeder.run):
                self.interrupt()
                return
        self.feeder = None
        summarise(feeder.job)
        if feeder.run.state.settled:
            self._store.runs.close(feeder.run.state)

    def _recover(self, run: Run) -> bool:
        """Make a run that a signal cut short agree with the database. Returns whether it ended."""
        state = run.state
        with suppress(OSError, Fault):
            if state.status is not RunStatus.RUNNING:
                run.become(state.status, Exit(state.exit_code or Exit.OK))
                return True
            # Its notes may tell of a transaction that was undone, or miss one that was not.
            run.state = self._store.runs.get(run.id) or state
        return False

    def _ended_with(self, exit_code: Exit) -> None:
        """Of several jobs, the first that did not end well decides."""
        self.exit_code = self.exit_code or exit_code

    def _withdraw_requests(self) -> None:
        """Requests that wait out a host's delay would otherwise keep a stopped run alive."""
        for slot in list(self._crawler.engine.downloader.slots.values()):
            while slot.queue:
                _, waiting = slot.queue.popleft()
                waiting.errback(IgnoreRequest("the run has stopped"))

    def _scheduled(self, request: Request) -> None:
        """Retries, redirects and higher tiers pass here too."""
        about = request.cb_kwargs
        if "feeder" in about and not about["feeder"].awaits(about["task"]):
            raise IgnoreRequest("the run has stopped")

    def _closed(self) -> None:
        if self.feeder is not None:
            self.interrupt()
        self._held.close()
