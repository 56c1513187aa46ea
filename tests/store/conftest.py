from contextlib import closing

import pytest

from crawler.store.database import Database
from crawler.store.dialects import Postgres, Sqlite
from crawler.store.state import Store


@pytest.fixture(params=["sqlite", "postgres"])
def connect(request, tmp_path):
    """Opens a further connection to the test's database."""
    if request.param == "sqlite":
        dialect = Sqlite(tmp_path / "state.sqlite3", tmp_path / "locks")
    else:
        dialect = Postgres(request.getfixturevalue("postgres"), "shop")
    return lambda: closing(Database(dialect))


@pytest.fixture
def store(connect):
    with connect() as database:
        yield Store(database, "shop")
