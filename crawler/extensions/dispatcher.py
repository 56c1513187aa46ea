"""Feeding the engine a bounded window of the frontier, phase by phase."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable

from crawler.clock import timestamp
from crawler.errors import Fault
from crawler.extensions.batch_writer import BatchWriter
from crawler.extensions.leases import Leases
from crawler.extensions.progress import Progress
from crawler.extensions.worker_pool import WorkerPool
from crawler.items import Page
from crawler.ladder.tiers import Attempt, Reason, Tier, describe
from crawler.run.job import Job, Phase
from crawler.store.database import BATCH
from crawler.store.tasks import Outcome, Task

# A page that was in hand at this many crashes is tried alone, so that the next crash is its own.
SUSPECT_AFTER = 3
GIVE_UP_AFTER = 6
_LOOK_AROUND_SECONDS = 0.25


class Dispatcher:
    def __init__(
        self,
        job: Job,
        crew: Leases,
        hiring: WorkerPool,
        window: int,
        progress: Progress,
        withdraw: Callable[[], None],
    ) -> None:
        """`withdraw` calls off the requests that have not yet been sent."""
        self.job = job
        self.run = job.run
        self.journal = BatchWriter(job.run, self._settle, self.stop)
        self.error: Exception | None = None  # why it stopped early
        self.stopped = False
        self._window = window
        self._progress = progress
        self._withdraw = withdraw
        self._in_hand = 0
        self._awaited: set[int] = set()  # tasks whose request is out
        self._changed = asyncio.Event()
        self.crew = crew
        self.hiring = hiring
        self._derived = 0  # pages that went through the pipelines

    async def work(self) -> AsyncIterator[Task | Page]:
        """Tasks to request, and pages that were captured earlier and need no request."""
        try:
            self._look_around()
            for phase in self.job.phases():
                await self._seed(phase)
                async for task in self._tasks(phase):
                    if self._needs_request(task):
                        self._awaited.add(task.id)
                        yield task
                    else:
                        yield self.recall(task)
                if self.stopped:
                    return
        finally:
            self.stop()

    def awaits(self, task: Task) -> bool:
        return not self.stopped and task.id in self._awaited

    def arrived(self, task: Task) -> bool:
        """Whether the answer to a task's request is still wanted."""
        wanted = self.awaits(task)
        self._awaited.discard(task.id)
        return wanted

    def stop(self, error: Exception | None = None) -> None:
        self.error = self.error or error
        if not self.stopped:
            self.stopped = True
            self.journal.close()
            self.hiring.dismiss()
            self._changed.set()

    async def _seed(self, phase: Phase) -> None:
        run = self.run
        while run.following and phase.name not in self._seeded and not self.stopped:
            await self._change()
        if phase.name not in self._seeded and not self.stopped:
            seeds = phase.seeds()
            tasks = await seeds if inspect.isawaitable(seeds) else seeds
            with run.store.database.transaction():
                run.frontier.add(tasks, keep_repeats=phase.keep_repeats)
                self._seeded.append(phase.name)
                run.store.runs.save(run.state)
        self._progress.recount()

    async def _tasks(self, phase: Phase) -> AsyncIterator[Task]:
        frontier = self.run.frontier
        suspects = frontier.waiting(phase.kinds, min_attempts=SUSPECT_AFTER)
        window = self._window
        while not self.stopped:
            self._changed.clear()
            # Asked before the claim, since another worker's last page may yet add tasks.
            last_round = not self._in_hand and self._ends_when_empty(phase)
            room = (1 if suspects > 0 else window) - self._in_hand
            room = self._limited(phase, room)
            tasks = frontier.claim(phase.kinds, room, self.crew.name) if room > 0 else []
            if not tasks and last_round:
                return
            self._in_hand += len(tasks)
            suspects -= sum(task.attempts > SUSPECT_AFTER for task in tasks)
            due = self._prepared(tasks)
            # Pages that need nothing cost only their commit, so they are taken in larger batches.
            window = BATCH if len(due) * 10 < len(tasks) else self._window
            for task in due:
                if self.stopped:
                    return
                yield task
            if tasks and not due:
                await asyncio.sleep(0)
            if not tasks:
                await self._change()

    def _ends_when_empty(self, phase: Phase) -> bool:
        if self.run.following:
            return self._seeded[-1] != phase.name  # the leader has moved on
        return not self.crew.others_are_busy()

    @property
    def _seeded(self) -> list[str]:
        phases: list[str] = self.run.state.notes.setdefault("seeded", [])
        return phases

    async def _change(self) -> None:
        await self._changed.wait()
        self._changed.clear()

    def _look_around(self) -> None:
        if self.stopped:
            return
        try:
            self.crew.look_around()
            self.hiring.consider(self._derived)
        except Exception as error:
            self.stop(error)
        if self.crew.dismissed:
            self.stop()
        self._changed.set()
        asyncio.get_running_loop().call_later(_LOOK_AROUND_SECONDS, self._look_around)

    def _limited(self, phase: Phase, room: int) -> int:
        if phase.seconds_left and phase.seconds_left() <= 0:
            self._in_hand -= len(self._awaited)
            self._awaited.clear()
            self._withdraw()
            if not self._in_hand:
                self._changed.set()
            return 0
        return min(room, phase.allowance()) if phase.allowance and room > 0 else room

    def _prepared(self, tasks: list[Task]) -> list[Task]:
        done = self.job.prepare(tasks) if tasks else []
        if done:
            self.journal.complete_now(done)
        settled = {page.task.id for page in done}
        return [task for task in tasks if task.id not in settled]

    def _needs_request(self, task: Task) -> bool:
        return task.outcome is None and task.attempts <= GIVE_UP_AFTER

    def recall(self, task: Task) -> Page:
        """The page of a task that needs no request."""
        if task.outcome is None:
            reason = describe([Attempt(Tier.GET, Reason.CRASHED)])
            return Page(task, Outcome(None, None, None, None, 0, timestamp(), reason))
        page = Page(task, task.outcome)
        if task.attempts > GIVE_UP_AFTER:
            page.problem = f"reading it ended the process {GIVE_UP_AFTER} times"
            return page
        try:
            page.capture = self.run.capture(task)
        except Fault as error:
            if error.code != "inbox_damaged":
                raise
            page.problem = str(error)
        return page

    def _settle(self, pages: list[Page]) -> None:
        self._in_hand -= len(pages)
        self._derived += sum(page.markup is not None for page in pages)
        self._progress.advance(pages)
        if pages:
            self._changed.set()
