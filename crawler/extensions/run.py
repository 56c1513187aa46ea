"""The extension that gives a crawl its runs: one for each source, from its lock to its end."""

import logging
from collections import Counter
from contextlib import ExitStack, suppress
from functools import partial
from typing import Self, cast

from scrapy import signals
from scrapy.crawler import Crawler

from crawler.addon import Tiercrawl
from crawler.cli.host_command import plain_failures, set_exit_code
from crawler.errors import Exit, Fault, Locked, Pause, TiercrawlError, plain
from crawler.extensions.dispatcher import Dispatcher
from crawler.extensions.item_feeds import require_stored_feeds
from crawler.extensions.leases import require_joinable
from crawler.heartbeat import start_expected
from crawler.ladder.browsers.pool import Browsers
from crawler.run import stop_rules
from crawler.run.finish import conclude
from crawler.run.project_state import open_store
from crawler.run.retention import free_room
from crawler.run.run import run_opened
from crawler.run.start import mark_failure, open_run, source_lock
from crawler.run.summary import summarise
from crawler.spiders.base import SourceSpider
from crawler.store.runs import RunStatus

logger = logging.getLogger(__name__)

CAPPED = "Stopped at {}. Pages not reached keep their earlier findings."


class RunExtension:
    """Opens and ends runs. Building it checks inputs and takes locks, before any request.

    Our spiders get a `FrontierRunExtension`, and any other spider a `RecordedRunExtension`.
    """

    def __init__(self, crawler: Crawler, sources: list[SourceSpider]) -> None:
        self.exit_code = Exit.OK
        self.dispatcher: Dispatcher | None = None  # of the run in progress
        self.concluding = False  # True while blocking work keeps the event loop from running
        self.items = Counter[str]()  # of the run in progress: "kept", "dropped" and "raised"
        self._sources = sources
        self._crawler = crawler
        self._interrupted = self._opening = self._spider_has_opened = self._refused = False

        first = sources[0]
        first.lifecycle = self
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
        crawler.signals.connect(self._spider_opened, signals.spider_opened)
        crawler.signals.connect(self._spider_closed, signals.spider_closed)
        crawler.signals.connect(self._engine_stopped, signals.engine_stopped)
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
        self._open_next()

    async def _spider_closed(self, reason: str) -> None:
        """End the run in progress if the reason allows it, and otherwise pause it."""
        await self._finish_on_close(reason)
        if self.dispatcher:
            self.interrupt()
        self._held.close()
        if not (self._spider_has_opened or self._interrupted):
            self._mark_failed(Fault("A component failed.", code="not_started"), *self._sources)
        set_exit_code(self._crawler, self.exit_code)

    async def _finish_on_close(self, reason: str) -> None:
        """Finish the run in progress, unless Scrapy's reason for closing is one to pause it for."""
        raise NotImplementedError

    def _engine_stopped(self) -> None:
        """Fail the crawl if a feed was not stored, which is known only now, and ping its end."""
        try:
            require_stored_feeds(self._crawler)
        except Fault as fault:
            self.fail(fault)
        if self._heartbeat and self._spider_has_opened:  # or else the command knows what failed
            self._heartbeat.end(self.exit_code, refused=self._refused)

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
        if joins := spider.joins:
            run = joins.open(self._store)
        else:
            run = open_run(spider, self._store, fingerprint)
        spider.open(run)
        self.dispatcher = dispatcher = self._dispatcher_for(spider)
        self._crawler.signals.send_catch_log(run_opened, dispatcher=dispatcher)
        with dispatcher.stopping_on_error():
            self._start(dispatcher)

    def _dispatcher_for(self, spider: SourceSpider) -> Dispatcher:
        raise NotImplementedError

    def _start(self, dispatcher: Dispatcher) -> None:
        dispatcher.start()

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
        spider.judge()

    def _failed(self, spider: SourceSpider, error: Exception, opening: str = "") -> None:
        logger.error("%s%s", opening, failure := plain(error))
        self._mark_failed(failure, spider)
        self._ended_with(failure.exit_code)

    def _ended_with(self, exit_code: Exit) -> None:
        """Keep the exit code of the first source that did not end well."""
        self.exit_code = self.exit_code or exit_code
