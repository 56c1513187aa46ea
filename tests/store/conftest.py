from contextlib import closing

import pytest

from crawler.store.database import Database
from crawler.store.state import Store


@pytest.fixture
def connect(tmp_path):
    """Opens a further connection to the test's database."""
    return lambda: closing(Database(tmp_path / "state.sqlite3", tmp_path / "locks"))


@pytest.fixture
def store(connect):
    with connect() as database:
        yield Store(database, "shop")
