"""A project's tables, behind one connection."""

from collections.abc import Callable

from crawler.store.copies import Cache
from crawler.store.database import Database
from crawler.store.key_value import KeyValue
from crawler.store.runs import Runs
from crawler.store.sheet import SheetTables


class Store:
    def __init__(
        self, database: Database, project: str, highest_in_inbox: Callable[[], int] = lambda: 0
    ) -> None:
        self.database = database
        self.project = project
        self.runs = Runs(database, project, highest_in_inbox)
        self.cache = Cache(database, project)
        self.key_value = KeyValue(database, project)
        self.sheet = SheetTables(database, project)
