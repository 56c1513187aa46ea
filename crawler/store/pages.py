"""What each run saw of pages, and what the project therefore knows of them."""

from bisect import bisect
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any

from more_itertools import chunked
from sqlalchemy import Row, delete, select

from crawler.checks.page_results import (
    EARLIER,
    KnownPage,
    PageResult,
    PageStatus,
    prevailing,
    updated,
)
from crawler.store.database import BATCH, Database, url_key
from crawler.store.migrations.v1_audits import convert
from crawler.store.runs import Runs, RunState
from crawler.store.tables import pages, sightings

_LASTING = ("url", "seen_at", "note", "audit", "crawl", "missed", "seen_in")


class Pages:
    def __init__(self, database: Database, project: str) -> None:
        self._database = database
        self._project = project
        self._ours = pages.c.project == project
        self._runs = Runs(database, project)

    def note(self, run_id: str, seen: Iterable[tuple[int, list[PageResult]]]) -> None:
        """Keep each task's sightings apart from the project's state until `merge`."""
        newest = self._runs.newest()
        rows = [
            {"task_id": task_id, "number": number, "run_id": run_id, **_columns(sighting)}
            | {"extracts": sighting.extracts, "seen_in": self._seen_in(sighting, newest)}
            for task_id, of_task in seen
            for number, sighting in enumerate(of_task)
        ]
        self._database.upsert(sightings, rows)

    def _seen_in(self, result: PageResult, newest: int) -> int:
        if result.seen_in is None:
            return newest
        if result.seen_in == EARLIER and (later := bisect(self._starts, (result.seen_at, newest))):
            return self._starts[later - 1][1]
        return result.seen_in

    @cached_property
    def _starts(self) -> list[tuple[str, int]]:
        """A copy's time is by the clock of the run that fetched it, so it finds that run."""
        return self._runs.starts()

    def sightings(self, run_id: str) -> Iterator[PageResult]:
        """One for each page that the run met, in an order that is arbitrary but always the same."""
        ours = sightings.c.run_id == run_id
        keys = select(sightings.c.url_key).where(ours).distinct()
        for batch in chunked(self._database.stream(keys, sightings.c.url_key), BATCH):
            query = select(sightings).where(
                ours, sightings.c.url_key.between(batch[0].url_key, batch[-1].url_key)
            )
            rows = self._database.rows(query.order_by(sightings.c.url_key, sightings.c.task_id))
            for _, of_page in groupby(rows, key=lambda row: row.url_key):
                yield prevailing(_sighting(row, row.extracts) for row in of_page)

    def sighting(self, run_id: str, url: str) -> PageResult | None:
        query = select(sightings).where(
            sightings.c.run_id == run_id, sightings.c.url_key == url_key(url)
        )
        rows = self._database.rows(query.order_by(sightings.c.task_id))
        return prevailing(_sighting(row, row.extracts) for row in rows) if rows else None

    def merge(self, run: RunState, seen: Iterable[PageResult]) -> None:
        run_id, number = run.run_id, run.number
        behind_redirects = []
        with self._database.transaction():
            for batch in chunked(seen, BATCH):
                known = self.lookup(sighting.url for sighting in batch)
                merged = [updated(known.get(s.url), s, run_id, number) for s in batch]
                self._save(merged)
                behind_redirects += [
                    replace(attempt, url=page.sighting.note or "")
                    for attempt, page in zip(batch, merged, strict=True)
                    if attempt.status is PageStatus.UNSEEN
                    and page.sighting.status is PageStatus.REDIRECTED
                ]
            # The page that such an address used to lead to was not seen either.
            for missed in behind_redirects:
                target = self.lookup([missed.url]).get(missed.url)
                if target and target.run_id != run_id:
                    self._save([updated(target, missed, run_id, number)])

    def forget(self, before: int) -> None:
        """Every page that no run begun after `before` has looked at."""
        self._database.execute(delete(pages).where(self._ours, pages.c.run_number <= before))

    def lookup(self, urls: Iterable[str]) -> dict[str, KnownPage]:
        query = select(pages).where(self._ours, pages.c.url_key.in_([url_key(u) for u in urls]))
        return {row.url: _known(row) for row in self._database.rows(query)}

    def known(self) -> Iterator[KnownPage]:
        """Every page, in the same order as `sightings`."""
        return map(_known, self._database.stream(select(pages).where(self._ours), pages.c.url_key))

    def _save(self, known: Iterable[KnownPage]) -> None:
        rows = [
            {
                "project": self._project,
                "run_id": page.run_id,
                "run_number": page.run_number,
                "earlier": page.earlier,
                **_columns(page.sighting),
            }
            for page in known
        ]
        self._database.upsert(pages, rows)


def _columns(seen: PageResult) -> dict[str, Any]:
    return {"url_key": url_key(seen.url), "standing": seen.status} | {
        name: getattr(seen, name) for name in _LASTING
    }


def _sighting(row: Row[Any], extracts: bytes | None = None) -> PageResult:
    rest = (row.seen_at, row.note, row.audit and convert(row.audit), row.crawl, row.missed)
    return PageResult(row.url, PageStatus(row.standing), *rest, extracts, row.seen_in)


def _known(row: Row[Any]) -> KnownPage:
    return KnownPage(
        _sighting(row), row.run_id, row.run_number, row.earlier and convert(row.earlier)
    )
