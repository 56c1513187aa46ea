"""Handing the engine a bounded window of one run's frontier."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.utils.asyncgen import as_async_generator

from crawler.clock import timestamp
from crawler.discovery.urls import fetchable
from crawler.errors import Fault
from crawler.extensions.batch_writer import BatchWriter, Finished
from crawler.extensions.completion import Completion
from crawler.extensions.leases import Leases
from crawler.extensions.outages import Outages
from crawler.extensions.progress import Progress
from crawler.extensions.worker_pool import WorkerPool
from crawler.items import Page
from crawler.ladder.browsers.pool import Browsers
from crawler.ladder.politeness.downloader import PacedDownloader
from crawler.ladder.tiers import Attempt, Reason, Tier, describe
from crawler.run import stop_rules
from crawler.run.inbox import probe_inbox
from crawler.run.run import Run
from crawler.spiders.base import Phase, SourceSpider
from crawler.store.database import BATCH
from crawler.store.rate_limits import take_turn
from crawler.store.tasks import Outcome, Task

_POLL_SECONDS = 0.25
# A page that was claimed at this many crashes is tried alone, so that the next crash is its own.
SUSPECT_AFTER = 3
GIVE_UP_AFTER = 6


class Dispatcher:
    """Works through a run's phases. Its locks and workers go into `held`, which ends them."""

    def __init__(
        self,
        crawler: Crawler,
        spider: SourceSpider,
        held: ExitStack,
        *,
        on_stop: Callable[[], None] = lambda: None,
        on_progress: Callable[[], None] = lambda: None,
    ) -> None:
        self.spider = spider
        self.run = run = spider.run
        self.leases = Leases(run, held)
        self.writer = BatchWriter(run, self._committed, self.stop, self.leases.renew)
        self.completion = Completion(crawler, spider, self.writer)
        self.error: Exception | None = None  # why it stopped early
        self.stopped = self.seeding = False
        self._waits_until = 0.0
        self._crawler = crawler
        downloader = crawler.engine.downloader
        self._downloader = downloader if isinstance(downloader, PacedDownloader) else None
        self._on_stop = on_stop
        self._on_progress = on_progress
        self._progress = Progress(run)
        self.workers = WorkerPool(crawler, spider)
        held.callback(self.workers.wait)
        # Enough to keep the downloader busy while finished pages wait for their commit.
        self._window = 3 * crawler.settings.getint("CONCURRENT_REQUESTS")
        self._claimed: set[int] = set()  # tasks that are claimed and not yet committed as done
        self._awaited: set[int] = set()  # of those, the ones whose request is out
        self._changed = asyncio.Event()
        self.outages = Outages(crawler, run, self._changed.set, self.stop)

    def start(self) -> None:
        if self._downloader:
            self._downloader.take_turn = self._take_turn
        if self.run.state.fetches:
            probe_inbox(self.run)
        self.run.begin("tier_escalate")
        self._poll()

    def stop(self, error: Exception | None = None) -> None:
        self.error = self.error or error
        if not self.stopped:
            self.stopped = True
            self.writer.close()
            self.outages.close()
            self.workers.stop()
            self._progress.close()
            self._withdraw_requests()
            self._changed.set()
            self._on_stop()

    @contextmanager
    def stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.stop(error)

    async def work(self) -> AsyncIterator[Task | Page]:
        """Yield tasks to request, and pages that were captured earlier and need no request."""
        with self.stopping_on_error():
            for phase in self.spider.phases():
                self.seeding = True
                await self._seed(phase)
                self.seeding = False
                async for task in self._tasks(phase):
                    if isinstance(task, Page):
                        if not self.passes_on(task):
                            yield task
                    elif task.outcome is None and task.attempts <= GIVE_UP_AFTER:
                        self._awaited.add(task.id)
                        yield task
                    elif page := self.stored_page(task):
                        yield page
                if self.stopped:
                    break
            self._require_working_browser()
        self.seeding = False
        self.stop()
        if self.error is None:
            self.run.mark("tier_escalate", "done")

    def is_waiting(self) -> bool:
        """Return True if the run has just had a good reason to be idle. Any thread may call it."""
        return monotonic() < self._waits_until

    def awaits(self, task: Task) -> bool:
        return not self.stopped and task.id in self._awaited

    def arrived(self, task: Task) -> bool:
        """Note that a task's request was answered. Return True if the answer is still wanted."""
        wanted = self.awaits(task)
        self._awaited.discard(task.id)
        return wanted

    def request_again(self, task: Task) -> None:
        self.outages.due.append(task)
        self._changed.set()

    def stored_page(self, task: Task) -> Page | None:
        """Return the page of a task that needs no request, or pass the task to the leader."""
        if (page := _stored_page(self.run, task)) is None:
            self._pass_on(task)
        return page

    def passes_on(self, failed: Page) -> bool:
        """Pass a remote worker's failed page to the leader, and return True if it was passed.

        The leader tries again, since the worker's network or browser may be at fault.
        """
        if doubtful := self.run.remote and not (failed.outcome.gone or failed.outcome.disallowed):
            self._pass_on(failed.task)
        return doubtful

    def _pass_on(self, task: Task) -> None:
        self.leases.pass_on(task)
        self.spider.passed_on(task)
        self._claimed.discard(task.id)
        self._changed.set()

    async def _seed(self, phase: Phase) -> None:
        run = self.run
        while run.following and not self._is_seeded(phase) and not self.stopped:
            await self._wait_for_change()
        if self.stopped:
            return
        if not self._is_seeded(phase):
            await _seed_phase(run, phase)
        self._progress.recount()

    def _is_seeded(self, phase: Phase) -> bool:
        return phase.name in self.run.state.notes.seeded_phases

    async def _tasks(self, phase: Phase) -> AsyncIterator[Task | Page]:
        frontier, window, outages = self.run.frontier, self._window, self.outages
        if self.stopped:
            return
        suspects = frontier.waiting(phase.kinds, min_attempts=SUSPECT_AFTER)
        while not self.stopped:
            self._changed.clear()
            while outages.due:
                yield outages.due.pop(0)
            if self.stopped:
                return
            # Asked before the claim, since another worker's last page may yet add tasks.
            last_round = not self._claimed and self._ends_when_empty(phase)
            busy = len(self._claimed) - outages.undecided
            room = (1 if suspects > 0 else window) - busy
            tasks = self.leases.claim(phase.kinds, room, self._allowed(phase, room))
            if not tasks and last_round:
                return
            self._claimed.update(task.id for task in tasks)
            suspects -= sum(task.attempts > SUSPECT_AFTER for task in tasks)
            due = self._finish_skipped(tasks)
            # Pages that need nothing cost only their commit, so they are taken in larger batches.
            window = BATCH if len(due) * 10 < len(tasks) else self._window
            for task in due:
                if self.stopped:
                    return
                yield task
            if tasks and not due:
                await asyncio.sleep(0)
            if not tasks:
                if not busy:
                    outages.settle()
                await self._wait_for_change()

    def _ends_when_empty(self, phase: Phase) -> bool:
        if self.run.following:
            return self.run.state.notes.seeded_phases[-1] != phase.name  # the leader has moved on
        return not self.leases.others_are_busy()

    async def _wait_for_change(self) -> None:
        await self._changed.wait()
        self._changed.clear()

    def _allowed(self, phase: Phase, room: int) -> int:
        """Return how many tasks the phase's limits allow. Once time is up, drop those in flight."""
        if phase.seconds_left and phase.seconds_left() <= 0:
            self._claimed -= self._awaited.union(self.outages.abandon())
            self._awaited.clear()
            self._withdraw_requests()
            if not self._claimed:
                self._changed.set()
            return 0
        return min(room, phase.allowance()) if phase.allowance and room > 0 else room

    def _finish_skipped(self, tasks: list[Task]) -> list[Task]:
        """Commit the tasks that the spider answers from stored copies, and return the others."""
        skipped = {page.task.id: page for page in self.spider.reuse(tasks)} if tasks else {}
        for page in skipped.values():
            self.writer.complete(page)
        if skipped:
            self.writer.commit()
        return [task for task in tasks if task.id not in skipped]

    def _poll(self) -> None:
        if self.stopped:
            return
        with self.stopping_on_error():
            self.leases.poll()
            self.workers.consider(self.completion.audited)
            self.completion.finish_filtered()
            if why := self._reason_to_wait():
                self._waits_until = monotonic() + 8 * _POLL_SECONDS
            if why or self._awaited:
                self._progress.explain_silence(why or "for answers, which are slow or fail")
        if self.leases.dismissed:
            self.stop()
        self._changed.set()
        asyncio.get_running_loop().call_later(_POLL_SECONDS, self._poll)

    def _withdraw_requests(self) -> None:
        if self._downloader:
            self._downloader.withdraw_requests()

    def _take_turn(self, host: str, spacing: float, not_before: float) -> float:
        with self.stopping_on_error():  # or the page would be blamed for the database's failure
            return take_turn(self.run.store.database, host, spacing, not_before)
        return 0

    def _reason_to_wait(self) -> str | None:
        if self.outages.holding:
            return "for a host to answer again"
        if self._downloader and (why := self._downloader.stated_wait()):
            return why
        if not self._claimed and (self.run.following or self.leases.others_are_busy()):
            return "for the run's other workers"
        return None

    def _require_working_browser(self) -> None:
        browsers = Browsers.of(self._crawler)
        if halt := stop_rules.broken_browser(browsers.attempts, browsers.errors):
            raise halt

    def _committed(self, done: list[Finished]) -> None:
        self._claimed.difference_update(each.task.id for each in done)
        self._progress.advance(done)
        self._on_progress()
        if done:
            self._changed.set()
        self._require_working_browser()


def task_for(output: object, depth: int = 0) -> Task | None:
    """Return the task for a spider's output, if that is a task or a plain GET request."""
    if isinstance(output, Request) and output.method == "GET" and output.callback is None:
        return Task(fetchable(output.url) or output.url, depth=depth)
    return output if isinstance(output, Task) else None


async def _seed_phase(run: Run, phase: Phase) -> None:
    tasks: list[Task] = []
    async for output in as_async_generator(phase.seeds()):
        if (task := task_for(output)) is None:
            raise TypeError(f"start() must yield tasks or plain requests, not {output!r}")
        tasks.append(task)
        # Seeding again after a kill adds no URL twice, unless repeats are kept.
        if len(tasks) >= 10 * BATCH and not phase.keep_repeats:
            run.frontier.add(tasks)
            tasks = []
    with run.store.database.transaction():
        run.frontier.add(tasks, keep_repeats=phase.keep_repeats)
        run.state.notes.seeded_phases.append(phase.name)
        run.store.runs.save(run.state)


def _stored_page(run: Run, task: Task) -> Page | None:
    """Return the page of a task that was answered before, or that keeps ending the process.

    Return None if its response is in the inbox, and that is on another machine.
    """
    if task.outcome is None:
        reason = describe([Attempt(Tier.GET, Reason.CRASHED)])
        return Page(task, Outcome(None, None, None, None, 0, timestamp(), reason))
    page = Page(task, task.outcome)
    if task.attempts > GIVE_UP_AFTER:
        page.problem = f"reading it ended the process {GIVE_UP_AFTER} times"
        return page
    try:
        page.capture = run.capture(task)
    except Fault as error:
        if error.code == "inbox_remote":
            return None
        if error.code != "inbox_damaged":
            raise
        page.problem = str(error)
    return page
