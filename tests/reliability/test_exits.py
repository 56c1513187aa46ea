"""Whatever goes wrong, the process ends."""

import signal
import threading
from functools import partial
from itertools import count

import psutil
import pytest

from tests.support import stalls
from tests.support.cli import until
from tests.support.inputs import FULL_SIZE
from tests.support.pages import page

PATHS = [f"/p/{number}" for number in range(56)]
RESTARTS = [(0.01, 6), (0, 0), (0, 40), (0.25, 1), (0.25, 12)]
IMPATIENT = ("-s", "TIERCRAWL_STALL_SECONDS=0.1", "-s", "DOWNLOAD_TIMEOUT=0.9")


@pytest.fixture
def gate():
    opened = threading.Event()
    yield opened
    opened.set()


@pytest.mark.parametrize(("delay", "served"), RESTARTS if FULL_SIZE else RESTARTS[:1])
def test_a_run_exits_when_its_database_restarts(
    serve, workspace, postgres_cluster, postgres, gate, delay, served
):
    workspace.environment["TIERCRAWL_DATABASE_URL"] = postgres
    answers = count()
    site = serve(
        {"/robots.txt": "", "*": lambda _: (next(answers) < served or gate.wait(60)) and page()}
    )
    shop = workspace.project(
        site, urls=PATHS, max_urls=56, politeness={"delay": delay}, ladder={"timeout": 90}
    )
    running = shop.start("scrapling")
    until(lambda: len(site.visits) > served + 2)
    postgres_cluster.restart()
    until(lambda: shop.runs()[0]["status"] == "failed")
    gate.set()
    running.wait(60).expect(1, "run the same command again")

    shop.crawl("scrapling").expect(0, "56 of 56")


@pytest.mark.parametrize("pipeline", ["Blocks", "Awaits"])
@pytest.mark.long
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


def test_postgres_ends_a_worker_that_froze_in_a_commit(serve, workspace, postgres, gate):
    workspace.environment["TIERCRAWL_DATABASE_URL"] = postgres
    site = serve({"/robots.txt": "", "*": lambda _: gate.wait(60) and page()})
    shop = workspace.project(site, urls=PATHS, max_urls=56, ladder={"timeout": 90})
    frozen = workspace.root / "frozen"
    leader = shop.start("scrapling")
    freeze = partial(stalls.freeze_in_a_commit_after, frozen)
    worker = shop.start("scrapling", prepare=freeze, join="true")
    until(lambda: sum(visit.path in PATHS for visit in site.visits) > 8)
    frozen.touch()
    until(lambda: psutil.Process(worker.pid).status() == psutil.STATUS_STOPPED)
    gate.set()

    leader.wait().expect(0, "56 of 56")
    worker.signal(signal.SIGCONT).wait().expect(1, "This worker stopped")
    assert len(shop.responses()) == len(PATHS)


def test_a_run_kills_a_frozen_worker_that_it_started(serve, workspace, gate):
    site = serve({"/robots.txt": "", "*": lambda _: gate.wait(60) and page()})
    shop = workspace.project(site, urls=PATHS, max_urls=56, workers=2, ladder={"timeout": 90})
    leader = shop.start("scrapling", prepare=stalls.bear_no_frozen_worker)
    until(lambda: sum(visit.path in PATHS for visit in site.visits) == 8)
    (worker,) = psutil.Process(leader.pid).children()
    worker.suspend()
    gate.set()

    assert "gone silent" not in leader.wait().expect(0, "56 of 56").err
    assert not worker.is_running()
    assert len(shop.responses()) == len(PATHS)
