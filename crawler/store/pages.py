"""What each run saw of pages, and what the project therefore knows of them."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from sqlalchemy import Row, select

from crawler.audit.sightings import KnownPage, Sighting, Standing, prevailing, updated
from crawler.batches import batches
from crawler.store.database import BATCH, Database, url_key
from crawler.store.tables import pages, sightings


class Pages:
    def __init__(self, database: Database, project: str) -> None:
        self._database = database
        self._project = project
        self._ours = pages.c.project == project

    def note(self, run_id: str, seen: Iterable[tuple[int, list[Sighting]]]) -> None:
        """Keep each task's sightings apart from the project's state until `merge`."""
        rows = [
            {"task_id": task_id, "number": number, "run_id": run_id, **_columns(sighting)}
            for task_id, of_task in seen
            for number, sighting in enumerate(of_task)
        ]
        self._database.upsert(sightings, rows)

    def sightings(self, run_id: str) -> Iterator[Sighting]:
        """One for each page that the run met."""
        ours = sightings.c.run_id == run_id
        keys = select(sightings.c.url_key).where(ours).distinct()
        for batch in batches(self._database.stream(keys, sightings.c.url_key), BATCH):
            query = select(sightings).where(
                ours, sightings.c.url_key.between(batch[0].url_key, batch[-1].url_key)
            )
            rows = self._database.rows(query.order_by(sightings.c.url_key, sightings.c.task_id))
            for _, of_page in groupby(rows, key=lambda row: row.url_key):
                yield prevailing([_sighting(row) for row in of_page])

    def merge(self, run_id: str, seen: Iterable[Sighting]) -> None:
        with self._database.transaction():
            for batch in batches(seen, BATCH):
                known = self.lookup(sighting.url for sighting in batch)
                self.save(updated(known.get(s.url), s, run_id) for s in batch)

    def save(self, known: Iterable[KnownPage]) -> None:
        self._database.upsert(pages, [{"project": self._project, **_columns(p)} for p in known])

    def lookup(self, urls: Iterable[str]) -> dict[str, KnownPage]:
        query = select(pages).where(self._ours, pages.c.url_key.in_([url_key(u) for u in urls]))
        return {row.url: _known(row) for row in self._database.rows(query)}

    def known(self) -> Iterator[KnownPage]:
        """Every page, in an order that is arbitrary but always the same."""
        return map(_known, self._database.stream(select(pages).where(self._ours), pages.c.url_key))


def _columns(page: Sighting | KnownPage) -> dict[str, Any]:
    return {"url_key": url_key(page.url), **{name: getattr(page, name) for name in page.__slots__}}


def _sighting(row: Row[Any]) -> Sighting:
    return Sighting(row.url, Standing(row.standing), row.seen_at, row.note, row.audit)


def _known(row: Row[Any]) -> KnownPage:
    return KnownPage(
        row.url, Standing(row.standing), row.seen_at, row.note, row.audit, row.run_id, row.missed
    )
