"""The latest record of every page that has had one."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

from sqlalchemy import Row, select

from crawler.records.changes import Record
from crawler.store.database import Database, url_key
from crawler.store.tables import records

_NAMES = [field.name for field in fields(Record)]


class Records:
    def __init__(self, database: Database, project: str) -> None:
        self._database = database
        self._project = project
        self._ours = select(records).where(records.c.project == project)

    def lookup(self, urls: Iterable[str]) -> dict[str, Record]:
        query = self._ours.where(records.c.url_key.in_([url_key(url) for url in urls]))
        return {row.url: _record(row) for row in self._database.rows(query)}

    def all(self) -> Iterator[Record]:
        return map(_record, self._database.stream(self._ours, records.c.url_key))

    def save(self, changed: Iterable[Record]) -> None:
        rows = [
            {"project": self._project, "url_key": url_key(record.url)}
            | {name: getattr(record, name) for name in _NAMES}
            for record in changed
        ]
        self._database.upsert(records, rows)


def _record(row: Row[*tuple[Any, ...]]) -> Record:
    columns = row._mapping
    return Record(*(columns[name] for name in _NAMES))
