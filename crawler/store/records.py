"""The latest state of every record, and the log of their changes."""

from collections.abc import Iterable, Iterator
from dataclasses import fields

from sqlalchemy import select

from crawler.records.changes import Event, Record
from crawler.store.database import AnyRow, Database, url_key
from crawler.store.tables import record_changes, records

_NAMES = [field.name for field in fields(Record)]


class Records:
    def __init__(self, database: Database, project: str) -> None:
        self._database = database
        self._project = project
        self._ours = select(records).where(records.c.project == project)

    def lookup(self, urls: Iterable[str]) -> dict[str, dict[str | None, Record]]:
        """Return these pages' records, by URL and then by key."""
        query = self._ours.where(records.c.page_key.in_([url_key(url) for url in urls]))
        found: dict[str, dict[str | None, Record]] = {}
        for record in map(_record, self._database.rows(query)):
            found.setdefault(record.url, {})[record.key] = record
        return found

    def all(self) -> Iterator[Record]:
        return map(_record, self._database.stream(self._ours, records.c.url_key))

    def save(self, changed: Iterable[Record]) -> None:
        rows = [
            {"project": self._project, "url_key": _id(record), "page_key": url_key(record.url)}
            | {name: getattr(record, name) for name in _NAMES}
            for record in changed
        ]
        self._database.upsert(records, rows)

    def log(self, run_id: str, number: int, events: Iterable[Event]) -> None:
        ours = {"project": self._project, "run_id": run_id}
        rows = [ours | {"id": number.to_bytes(4) + _id(e)} | e._asdict() for e in events]
        self._database.upsert(record_changes, rows)

    def changes(self) -> Iterator[tuple[str, Event]]:
        """Yield each change with its run's id, in the order of the runs."""
        query = select(record_changes).where(record_changes.c.project == self._project)
        for row in self._database.stream(query, record_changes.c.id):
            yield row.run_id, Event(*(row._mapping[name] for name in Event._fields))


def _id(record: Record | Event) -> bytes:
    return url_key(record.url, *filter(None, [record.key]))


def _record(row: AnyRow) -> Record:
    columns = row._mapping
    return Record(*(columns[name] for name in _NAMES))
