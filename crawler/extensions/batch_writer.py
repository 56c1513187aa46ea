"""Grouped commits of what happens to pages: first captured, then done."""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from crawler.formats import envelope
from crawler.items import Page
from crawler.run.inbox_writer import seal_parts
from crawler.run.run import Run
from crawler.store.spool import Spooled

# A commit costs as much as a page does, so pages share one: it waits for a lull, though not long.
LULL_SECONDS = 0.01
LONGEST_WAIT_SECONDS = 0.1


class BatchWriter:
    def __init__(
        self,
        run: Run,
        on_done: Callable[[list[Page]], None],
        on_error: Callable[[Exception], None],
    ) -> None:
        self._run = run
        self._on_done = on_done
        self._on_error = on_error
        self._captured: list[Page] = []
        self._entries: list[Spooled] = []
        self._done: list[Page] = []
        self._committed: asyncio.Future[bool] | None = None
        self._unsealed_bytes = 0
        self._open = True

    async def capture(self, page: Page) -> bool:
        """Returns once the response is durable, or False if it never will be."""
        if not self._open:
            return False
        try:
            if capture := page.capture:
                # Not a variable, which would hold orjson's tenfold buffer until the commit.
                self._entries.append(
                    Spooled.of(page.task.id, capture.tier, envelope.to_entry(capture))
                )
        except Exception as error:  # Scrapy would only log it, and the run wait for the page
            self._on_error(error)
            return False
        self._captured.append(page)
        return await asyncio.shield(self._next_commit())

    def complete(self, page: Page) -> None:
        if self._open:
            self._done.append(replace(page, capture=None))  # the body need not wait too
            self._next_commit()

    def complete_now(self, pages: list[Page]) -> None:
        for page in pages:
            self.complete(page)
        self._commit()

    def close(self) -> None:
        """Commit what has arrived, and take no more."""
        self._commit()
        self._open = False

    def _next_commit(self) -> asyncio.Future[bool]:
        if self._committed is None:
            loop = asyncio.get_running_loop()
            self._committed = commit = loop.create_future()
            latest = loop.time() + LONGEST_WAIT_SECONDS
            loop.call_later(LULL_SECONDS, self._commit_in_a_lull, commit, 1, latest)
        return self._committed

    def _commit_in_a_lull(self, commit: asyncio.Future[bool], seen: int, latest: float) -> None:
        if commit is not self._committed:
            return
        loop, waiting = commit.get_loop(), len(self._captured) + len(self._done)
        if waiting > seen and loop.time() < latest:
            loop.call_later(LULL_SECONDS, self._commit_in_a_lull, commit, waiting, latest)
        else:
            self._commit()

    def _commit(self) -> None:
        committed, self._committed = self._committed, None
        if committed is None:
            return
        captured, self._captured = self._captured, []
        entries, self._entries = self._entries, []
        done, self._done = self._done, []
        try:
            self._write(captured, entries, done)
            self._on_done(done)
            if self._unsealed_bytes >= envelope.PART_BYTES and not self._run.following:
                self._unsealed_bytes = 0
                seal_parts(self._run)
        except Exception as error:
            self._open = False
            self._on_error(error)
        committed.set_result(self._open)

    def _write(self, captured: list[Page], entries: list[Spooled], done: list[Page]) -> None:
        run = self._run
        self._unsealed_bytes += sum(entry.size for entry in entries)
        with run.store.database.transaction():
            if run.following and not run.store.runs.is_running(run.id):
                return  # its working rows may be gone
            run.spool.put(entries)
            run.frontier.record((page.task, page.outcome) for page in captured)
            run.frontier.finish((page.task, page.problem) for page in done)
            run.frontier.add(task for page in done for task in page.found)
            run.observations.add(seen for page in done for seen in page.observations)
            run.store.pages.note(run.id, ((page.task.id, page.sightings) for page in done))
