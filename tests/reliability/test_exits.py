"""Whatever goes wrong, the process ends."""

import signal
import threading
from functools import partial

import pytest

from tests.support import stalls
from tests.support.cli import until
from tests.support.pages import page
from tests.support.postgres import sql

PATHS = [f"/p/{number}" for number in range(56)]
IMPATIENT = ("-s", "TIERCRAWL_STALL_SECONDS=0.1", "-s", "DOWNLOAD_TIMEOUT=0.9")


@pytest.fixture
def gate():
    opened = threading.Event()
    yield opened
    opened.set()


def test_a_paced_run_that_loses_its_database_exits(serve, workspace, postgres, gate):
    site = serve({"/robots.txt": "", "*": lambda _: gate.wait(60) and page()})
    shop = workspace.project(site, urls=PATHS, max_urls=56, politeness={"delay": 0.01})
    running = shop.start("scrapling", env={"TIERCRAWL_DATABASE_URL": postgres})
    until(lambda: len(site.visits) > 8)
    others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    sql(postgres, f"SELECT pg_terminate_backend(pid, 5000) FROM {others}")
    until(lambda: shop.runs()[0]["status"] == "failed")
    gate.set()
    running.wait(60).expect(1, "run the same command again")


@pytest.mark.parametrize("pipeline", ["Blocks", "Awaits"])
def test_a_run_that_is_stuck_exits_1(serve, workspace, pipeline):
    shop = workspace.project(serve({"*": page()}), urls=PATHS[:1])
    stuck = f'ITEM_PIPELINES={{"tests.support.stalls.{pipeline}": 600}}'
    shop.crawl("scrapling", *IMPATIENT, "-s", stuck).expect(1, "no progress")


def test_a_frozen_worker_loses_its_pages_and_writes_nothing_when_it_thaws(serve, workspace, gate):
    asked = set()

    def hold_back(visit):
        asked.add(visit.headers["User-Agent"])
        return gate.wait(60) and page()

    shop = workspace.project(
        serve({"/robots.txt": "", "*": hold_back}), urls=PATHS, max_urls=56, ladder={"timeout": 90}
    )
    frozen = workspace.root / "frozen"
    leader = shop.start("scrapling", prepare=partial(stalls.expire_leases_after, frozen))
    worker = shop.start("scrapling", "-s", "USER_AGENT=worker", join="true")
    until(lambda: len(asked) == 2)
    with stalls.between_commits(shop):
        worker.signal(signal.SIGSTOP)
    frozen.touch()
    until(lambda: not shop.files("_state/**/_lease-*"))
    worker.signal(signal.SIGCONT)
    gate.set()

    worker.wait().expect(1, "went to the others")
    leader.wait().expect(0, "gone silent", "56 of 56")
    assert len(shop.responses()) == len(PATHS)
