"""Small named values that a project remembers between runs."""

from typing import Any

from sqlalchemy import select

from crawler.store.database import Database
from crawler.store.tables import memos


class KeyValue:
    def __init__(self, database: Database, project: str) -> None:
        self._database = database
        self._project = project

    def get(self, name: str) -> Any:
        ours = (memos.c.project == self._project) & (memos.c.name == name)
        return self._database.value(select(memos.c.value).where(ours))

    def set(self, name: str, value: Any) -> None:
        self._database.upsert(memos, [{"project": self._project, "name": name, "value": value}])
