"""A run's observations, kept apart from the project's state until the run publishes."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby

import msgspec
from more_itertools import chunked
from sqlalchemy import ColumnElement, delete, func, select

from crawler.checks.observation import EARLIER, Observation, PageStatus
from crawler.store.database import BATCH, Database, digest_id
from crawler.store.runs import Runs
from crawler.store.tables import run_pages

c = run_pages.c
_decode = msgspec.msgpack.Decoder(Observation).decode


class RunPages:
    def __init__(self, database: Database, runs: Runs, run_id: str) -> None:
        self._database = database
        self._runs = runs
        self._run_id = run_id

    def add(self, by_task: Iterable[tuple[int, list[Observation]]]) -> None:
        """Keep each task's observations, in place of any that it had."""
        newest = self._runs.newest()
        rows = [
            {
                "task_id": task_id,
                "number": number,
                "run_id": self._run_id,
                "page": digest_id(seen.url),
                "status": seen.status,
                "observation": msgspec.msgpack.encode(self._numbered(seen, newest)),
            }
            for task_id, observations in by_task
            for number, seen in enumerate(observations)
        ]
        self._database.upsert(run_pages, rows)

    def drop(self, task_ids: Iterable[int]) -> None:
        for batch in chunked(task_ids, BATCH):
            self._database.execute(delete(run_pages).where(c.task_id.in_(batch)))

    def by_page(self, status: PageStatus | None = None) -> Iterator[list[Observation]]:
        """Yield each page's observations, in an order that is arbitrary but always the same.

        With `status`, only the pages that have an observation of it are read.
        """
        pages = select(c.page).where(c.run_id == self._run_id).distinct()
        if status:
            pages = pages.where(c.status == status)
        for batch in chunked(self._database.stream(pages, c.page), BATCH):
            ids = [page for (page,) in batch]
            yield from self._grouped(c.page.in_(ids) if status else c.page.between(ids[0], ids[-1]))

    def of_page(self, url: str) -> list[Observation]:
        return next(self._grouped(c.page == digest_id(url)), [])

    def of_pages(self, urls: Iterable[str]) -> Iterator[list[Observation]]:
        return self._grouped(c.page.in_([digest_id(url) for url in urls]))

    def statuses(self) -> Counter[PageStatus]:
        """Count the pages that the run met in each state."""
        query = select(c.status, func.count(c.page.distinct())).where(c.run_id == self._run_id)
        rows = self._database.rows(query.group_by(c.status))
        return Counter({PageStatus(status): count for status, count in rows})

    def _grouped(self, which: ColumnElement[bool]) -> Iterator[list[Observation]]:
        query = select(c.page, c.observation).where(c.run_id == self._run_id, which)
        rows = self._database.rows(query.order_by(c.page, c.task_id, c.number))
        for _, of_page in groupby(rows, lambda row: row.page):
            yield [_decode(packed) for _, packed in of_page]

    def _numbered(self, seen: Observation, newest: int) -> Observation:
        """Give the observation the number of the run during which it was fetched."""
        if seen.seen_in is None:
            return seen.but(seen_in=newest)
        # A stored copy's time is by the clock of the run that fetched it, so it finds that run.
        if seen.seen_in == EARLIER and (later := bisect(self._starts, (seen.seen_at, newest))):
            return seen.but(seen_in=self._starts[later - 1][1])
        return seen

    @cached_property
    def _starts(self) -> list[tuple[str, int]]:
        return self._runs.starts()
