"""Small named values that a project remembers between runs."""

from typing import Any

from sqlalchemy import select

from crawler.store.database import Database
from crawler.store.tables import key_values


class KeyValue:
    def __init__(self, database: Database, project: str) -> None:
        self._database = database
        self._project = project

    def get(self, name: str) -> Any:
        ours = (key_values.c.project == self._project) & (key_values.c.name == name)
        return self._database.value(select(key_values.c.value).where(ours))

    def set(self, name: str, value: Any) -> None:
        self._database.upsert(
            key_values, [{"project": self._project, "name": name, "value": value}]
        )
