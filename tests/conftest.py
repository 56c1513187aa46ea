import re
from collections import Counter
from contextlib import ExitStack, closing

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from crawler.cli.gc_tuning import collect_less_often, freeze_loaded_objects
from crawler.demo.server import Site
from crawler.store.database import Database
from crawler.store.dialects import Postgres, Sqlite
from crawler.store.state import Store
from tests.support.cli import Workspace
from tests.support.midnight import keep_clear_of_midnight
from tests.support.postgres import cluster
from tests.support.systems import needs_linux

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Even when seeded, Hypothesis draws on the literals of whichever of our modules are imported by
# then, which depends on the files that the worker ran before. It has no setting for that.
providers.is_local_module_file = lambda _: False


@pytest.fixture(autouse=True)
def _on_one_day():
    keep_clear_of_midnight(30)


@pytest.fixture
def serve():
    """Start loopback sites that last as long as the test."""
    with ExitStack() as stack:
        yield lambda routes=None, **options: stack.enter_context(Site(routes, **options))


@pytest.fixture
def workspace(tmp_path):
    """In a folder whose name has a space and an accent, as people's folders do."""
    with closing(Workspace(tmp_path / "Zoë's work")) as opened:
        yield opened


@pytest.fixture(scope="session")
def postgres_cluster():
    with cluster() as running:
        yield running


@pytest.fixture
def postgres(postgres_cluster):
    """The URL of an empty database."""
    return postgres_cluster.new_database()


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


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on every test's name, and archives hold the time when they were made.

    The name also goes into an environment variable, whose length Windows limits.
    """
    return argname if isinstance(val, bytes) or (isinstance(val, str) and len(val) > 500) else None


# These start their programs without the `workspace` or `postgres` fixtures.
STARTING_PROGRAMS = re.compile(
    r"tests/(deployment|release|reliability|ladder/browsers)/"
    r"|test_(url_policy|clearance|handler|middleware|addon|report_page)\.py|services/test_screaming"
    r"|test_(as_in_scrapy|basic_auth|first_visit)\.py|ladder/test_headers|store/test_migration\.py"
    r"|libreoffice"
)
NEEDING_LINUX = re.compile(
    r"tests/(deployment|reliability|ladder/browsers)/|test_(bad_night|programs)\.py"
)


def pytest_collection_modifyitems(items):
    for item in items:
        by_fixture = {"workspace", "postgres_cluster"} & set(item.fixturenames)
        if by_fixture or STARTING_PROGRAMS.search(item.nodeid):
            item.add_marker("programs")
        if NEEDING_LINUX.search(item.nodeid):
            item.add_marker(needs_linux)
    # The files that start the most programs go first, so that the run ends on short ones.
    starts = Counter(item.path for item in items if item.get_closest_marker("programs"))
    items.sort(key=lambda item: (-starts[item.path], item.path))


def pytest_configure():
    collect_less_often()


def pytest_collection_finish():
    freeze_loaded_objects()
