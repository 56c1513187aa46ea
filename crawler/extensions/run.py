"""The extension that gives a crawl its runs: one for each source, from its lock to its end."""

import asyncio
import logging
from collections import Counter
from contextlib import ExitStack, suppress
from functools import partial
from typing import Self, cast

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.defer import deferred_from_coro

from crawler.addon import Tiercrawl
from crawler.cli.host_command import plain_failures, set_exit_code
from crawler.errors import Exit, Fault, Halt, Locked, Pause, TiercrawlError, plain
from crawler.extensions.dispatcher import Dispatcher
from crawler.extensions.item_feeds import probe_feeds, require_stored_feeds, rewind_feeds
from crawler.extensions.leases import require_joinable
from crawler.extensions.watchdog import Activity, Watchdog
from crawler.heartbeat import start_expected
from crawler.items import Page
from crawler.ladder.browsers.pool import Browsers
from crawler.run import stop_rules
from crawler.run.finish import conclude
from crawler.run.joining import share_inputs
from crawler.run.project_state import open_store
from crawler.run.retention import free_room
from crawler.run.run import run_opened
from crawler.run.start import mark_failure, open_run, source_lock
from crawler.run.summary import summarise
from crawler.spiders.auditing import AuditSpider
from crawler.spiders.base import SourceSpider
from crawler.spiders.recorded import SpiderErrors
from crawler.store.runs import RunStatus

logger = logging.getLogger(__name__)

_CAPPED = "Stopped at {}. Pages not reached keep their earlier findings."
_INTERRUPTIONS = ("shutdown", "memusage_exceeded")  # of Scrapy's reasons for closing a spider


class RunExtension:
    """Opens and ends runs. Building it checks inputs and takes locks, before any request."""

    def __init__(self, crawler: Crawler, sources: list[SourceSpider]) -> None:
        self.exit_code = Exit.OK
        self.dispatcher: Dispatcher | None = None  # of the run in progress
        self.concluding = False  # True while blocking work keeps the event loop from running
        self.items = Counter[str]()  # of the run in progress: "kept", "dropped" and "raised"
        self._sources = sources
        self._crawler = crawler
        self._interrupted = self._opening = self._spider_has_opened = self._refused = False
        self._recording = crawler.spider not in sources  # the spider is not one of ours

        first = sources[0]
        first.lifecycle = self
        if not self._recording:
            probe_feeds(crawler)
        fingerprinted = [(spider, spider.fingerprint()) for spider in sources]
        if first.joins:
            exporting = bool(crawler.settings.getdict("FEEDS"))
            require_joinable(first.joins.state, fingerprinted[0][1], exporting=exporting)
        with ExitStack() as held:
            try:
                self._store = held.enter_context(
                    open_store(first.project, rebuilding=first.rebuilds())
                )
                self._waiting = fingerprinted if first.joins else self._lock(held, fingerprinted)
            except (Fault, OSError) as error:
                self._mark_failed(plain(error), *sources)
                raise plain(error) from error
            self._held = held.pop_all()
        self._heartbeat = start_expected()
        stall = crawler.settings.getfloat("TIERCRAWL_STALL_SECONDS")
        limit = stall + crawler.settings.getfloat("DOWNLOAD_TIMEOUT")
        self._watchdog = Watchdog(limit, self._activity, self._stalled)
        # Another's spider may be idle on purpose, in a process that is not ours to end.
        self._watched = stall > 0 and not self._recording
        crawler.signals.connect(self._watchdog.progress, signals.request_left_downloader)
        crawler.signals.connect(self._watchdog.run_opened, run_opened)
        crawler.signals.connect(self._spider_idle, signals.spider_idle)
        crawler.signals.connect(self._spider_opened, signals.spider_opened)
        crawler.signals.connect(self._spider_closed, signals.spider_closed)
        crawler.signals.connect(self._engine_stopped, signals.engine_stopped)
        self._spider_errors = SpiderErrors(crawler) if self._recording else None
        # Until the spider closes, which a second Ctrl-C does not wait for.
        set_exit_code(crawler, Exit.INTERRUPTED)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        with plain_failures():
            return cls(crawler, cast(Tiercrawl, crawler.get_addon(Tiercrawl)).sources)

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        return cast(Self, crawler.get_extension(cls))

    async def finish(self) -> None:
        """End the run, whose frontier is empty or which has stopped, and open the next."""
        if (dispatcher := self.dispatcher) is None:
            return
        await self._close_session(dispatcher)
        if self._interrupted or self.dispatcher is not dispatcher:
            return
        if dispatcher.run.following:
            self._leave(dispatcher)
        else:
            self._conclude(dispatcher)
        self._open_next()

    def stop_fetching(self) -> None:
        """Withdraw every request, so that the run ends with the pages that it has."""
        if (dispatcher := self.dispatcher) and not dispatcher.stopped:
            dispatcher.writer.commit()
            dispatcher.stop()

    def publish_unresumable(self) -> None:
        """Publish what a scan has read so far, since an interruption would lose it."""
        dispatcher = self.dispatcher
        if dispatcher and dispatcher.run.project.is_temporary and not dispatcher.stopped:
            self.stop_fetching()
            if dispatcher.run.pages.statuses():
                self._conclude(dispatcher)

    def interrupt(self) -> None:
        """Pause the run in progress, so that the same command resumes it or restarts a gate."""
        self._interrupted = True
        self.exit_code = Exit.INTERRUPTED
        dispatcher, self.dispatcher = self.dispatcher, None
        if dispatcher is None:
            return
        run = dispatcher.run
        dispatcher.stop()
        Browsers.of(self._crawler).abort()
        with suppress(OSError, Fault):  # it then resumes as after a crash
            dispatcher.leases.leave()
            if not run.following:
                run.set_status(RunStatus.PAUSED, Exit.INTERRUPTED)
        rerun = f"The same command {run.state.rerun_verb}s"
        then = "Other workers go on with" if run.following else rerun
        resumes = "" if run.project.is_temporary else f" {then} run {run.id}."
        logger.warning("Interrupted.%s", resumes)

    def fail(self, fault: Fault) -> None:
        """Fail the crawl for a fault outside its runs, however well those end."""
        logger.error("%s", fault)
        self._mark_failed(fault, *self._sources)
        self.exit_code = fault.exit_code
        set_exit_code(self._crawler, self.exit_code)

    @staticmethod
    def _mark_failed(error: TiercrawlError, *spiders: SourceSpider) -> None:
        """Let `status` know of a fault that is in no run's record. A worker's fails no source."""
        for spider in spiders:
            if error.exit_code == Exit.FAULT and not spider.joins:
                mark_failure(spider, error)

    def _spider_opened(self) -> None:
        self._spider_has_opened = True
        self._loop = asyncio.get_running_loop()
        if self._watched:
            self._watchdog.start()
        self._open_next()
        if self._recording and (self.dispatcher is None or self.dispatcher.stopped):
            raise CloseSpider("run_stopped")

    def _spider_idle(self) -> None:
        if self.dispatcher is None:  # what remains is the user's: pipelines close, feeds upload
            self._watchdog.close()

    def _activity(self) -> Activity:
        dispatcher = self.dispatcher
        if dispatcher:
            dispatcher.workers.kill_frozen()
        if self.concluding or self._opening or (dispatcher and dispatcher.seeding):
            return Activity.COMPUTING
        if self._store.database.in_use:
            return Activity.QUERYING
        return Activity.WAITING if dispatcher and dispatcher.is_waiting() else Activity.FETCHING

    def _stalled(self, fault: Fault) -> None:
        if dispatcher := self.dispatcher:
            self._loop.call_soon_threadsafe(dispatcher.stop, fault)

    async def _spider_closed(self, reason: str) -> None:
        """End or pause the run. A recorded spider decides for itself when it is done."""
        if self._recording and (dispatcher := self.dispatcher) and reason not in _INTERRUPTIONS:
            dispatcher.writer.commit()
            async for left_over in dispatcher.work():
                await dispatcher.completion.finish_without_item(cast(Page, left_over))
            if reason == "closespider_errorcount":
                message = "CLOSESPIDER_ERRORCOUNT ended the crawl. The log has the tracebacks."
                dispatcher.error = dispatcher.error or Halt(message, code="spider_error")
            elif reason not in ("finished", "run_stopped", "start_error"):
                dispatcher.run.notice(_CAPPED.format(reason.upper()))
            await self.finish()
        elif self.dispatcher and reason.startswith("closespider_"):
            await self._cap(self.dispatcher, reason.upper())
        if self.dispatcher:
            self.interrupt()
        self._watchdog.close()
        self._held.close()
        if not (self._spider_has_opened or self._interrupted):
            self._mark_failed(Fault("A component failed.", code="not_started"), *self._sources)
        set_exit_code(self._crawler, self.exit_code)

    def _engine_stopped(self) -> None:
        """Fail the crawl if a feed was not stored, which is known only now, and ping its end."""
        try:
            require_stored_feeds(self._crawler)
        except Fault as fault:
            self.fail(fault)
        if self._heartbeat and self._spider_has_opened:  # or else the command knows what failed
            self._heartbeat.end(self.exit_code, refused=self._refused)

    async def _cap(self, dispatcher: Dispatcher, setting: str) -> None:
        """End the run at a CLOSESPIDER limit. An audit publishes, but a snapshot must be whole."""
        run, self._waiting = dispatcher.run, []
        if not isinstance(dispatcher.spider, AuditSpider):
            logger.warning("%s ended the crawl before its snapshot was whole.", setting)
            return
        if not dispatcher.stopped:
            dispatcher.writer.commit()
            tally = run.frontier.tally()
            too_soon = f"{setting} ended the crawl before its first page. Raise it."
            dispatcher.stop(
                None if tally.ok or tally.failed else Halt(too_soon, code="too_few_urls")
            )
            if not (run.following or dispatcher.error):
                run.notice(_CAPPED.format(setting))
                run.mark("tier_escalate", "done")
        await self.finish()

    def _lock(
        self, held: ExitStack, fingerprinted: list[tuple[SourceSpider, str]]
    ) -> list[tuple[SourceSpider, str]]:
        won = []
        for spider, fingerprint in fingerprinted:
            try:
                held.enter_context(source_lock(self._store, spider.source))
                won.append((spider, fingerprint))
            except Locked as locked:
                if len(fingerprinted) == 1:
                    raise
                self._failed(spider, locked)
        return won

    def _open_next(self) -> None:
        while self._waiting and not (self.dispatcher or self._interrupted):
            spider, fingerprint = self._waiting.pop(0)
            self._opening = True
            try:
                if not self._store.runs.unsettled(spider.source) and (why := spider.not_due()):
                    logger.info("%s", why)
                else:
                    self._open(spider, fingerprint)
            except Exception as error:
                self._failed(spider, error)
            self._opening = False

    def _open(self, spider: SourceSpider, fingerprint: str) -> None:
        crawler = self._crawler
        if joins := spider.joins:
            run = joins.open(self._store)
        else:
            run = open_run(spider, self._store, fingerprint)
        spider.open(run)
        self.dispatcher = dispatcher = Dispatcher(
            crawler, spider, self._held, self._run_stopped, self._watchdog.progress
        )
        crawler.signals.send_catch_log(run_opened, dispatcher=dispatcher)
        with dispatcher.stopping_on_error():
            dispatcher.start()
            if not joins and "join" in spider.scope.options:
                share_inputs(run, crawler.settings.getlist("TIERCRAWL_NAMED_URLS"))
            if not self._recording:
                rewind_feeds(crawler, run)

    def _run_stopped(self) -> None:
        """Close a recorded spider after an error, since its responses could not be kept."""
        engine = self._crawler.engine
        if self._recording and self.dispatcher and self.dispatcher.error and engine.running:
            deferred_from_coro(engine.close_spider_async(reason="run_stopped"))

    async def _close_session(self, dispatcher: Dispatcher) -> None:
        """Close the browsers before publishing, since one that will not close halts the run."""
        browsers, run = Browsers.of(self._crawler), dispatcher.run
        if run.due("open_session") or browsers.opened:
            for step in ("open_session", "close_session"):
                run.mark(step, "done" if browsers.opened else "skipped")
        if not self._waiting and not await browsers.close() and dispatcher.error is None:
            dispatcher.error = halt = stop_rules.unclosed_browser()
            run.note_failure(halt, "close_session")

    def _leave(self, dispatcher: Dispatcher) -> None:
        self.dispatcher = None
        with suppress(Fault):
            dispatcher.leases.leave()
        if dispatcher.error:
            self._failed(dispatcher.spider, dispatcher.error, "This worker stopped. ")
        else:
            status = dispatcher.run.state.status.replace("_", " ")
            logger.info("Run %s is %s, so this worker stops.", dispatcher.run.id, status)

    def _conclude(self, dispatcher: Dispatcher) -> None:
        spider, run = dispatcher.spider, dispatcher.run
        items, self.items = self.items, Counter()
        if items and not items["kept"]:
            run.notice(
                f"No item got through the pipelines: {items['dropped']:,} dropped, "
                f"{items['raised']:,} with an error."
            )
        try:
            self.concluding = True
            with suppress(Fault):  # concluding meets it too, and reports it
                dispatcher.leases.stop_expiring()
                if isinstance(dispatcher.error, Pause):
                    dispatcher.leases.leave()
            self._ended_with(
                conclude(spider.publisher, partial(self._judge, spider), dispatcher.error)
            )
            self.concluding = False
        except KeyboardInterrupt:
            self.concluding = False
            if not run.recover():
                self.interrupt()
                return
        self.dispatcher = None
        self._refused |= run.state.notes.refused
        summarise(run)
        if items.keys() == {"raised"}:
            message = "An item pipeline raised on every page. Mend it, and crawl again."
            self._failed(spider, Fault(message, code="pipeline_error"))
        if run.state.settled:
            self._store.runs.close(run.state)
        with suppress(KeyboardInterrupt):  # the next run does the rest
            self.concluding = True
            free_room(run)
        self.concluding = False

    def _judge(self, spider: SourceSpider) -> None:
        if self._spider_errors:
            self._spider_errors.judge(spider.run)
        spider.judge()

    def _failed(self, spider: SourceSpider, error: Exception, opening: str = "") -> None:
        logger.error("%s%s", opening, failure := plain(error))
        self._mark_failed(failure, spider)
        self._ended_with(failure.exit_code)

    def _ended_with(self, exit_code: Exit) -> None:
        """Keep the exit code of the first source that did not end well."""
        self.exit_code = self.exit_code or exit_code
