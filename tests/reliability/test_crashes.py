"""However a run is ended, the same command leaves what an undisturbed run would have left.

TIERCRAWL_KILLS=100 kills each spider's run at that many moments, on SQLite.
TIERCRAWL_POSTGRES_KILLS=10 does so on PostgreSQL, where by default one spider is killed once.
"""

import json
import os
import random
import signal
import threading
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from fnmatch import fnmatch
from functools import partial

import psutil
import pytest

from crawler.demo.server import Reply, Site
from tests.ladder.browsers.test_session import all_end
from tests.reliability.aftermath import aftermath, read_files
from tests.reliability.stores import OnPostgres, OnSqlite
from tests.support.cli import Workspace, until
from tests.support.crashes import AFTER_FETCHING, SIGNALLED, Moment, traced
from tests.support.inputs import KILLS
from tests.support.midnight import keep_clear_of_midnight
from tests.support.outputs import validate_outputs
from tests.support.pages import page, product
from tests.support.portal import Dataset
from tests.support.shelter import PETS, Shelter, shelter_sweep
from tests.support.sites import Catalogue
from tests.support.systems import KILL, KILLED

POSTGRES_KILLS = int(os.environ.get("TIERCRAWL_POSTGRES_KILLS", "0"))
CONCEPTS = {"product": {"match": "/p/", "fields": {"image": {"jsonld": "Product.image"}}}}
PROMPTLY = 5  # seconds
SHELL = '<!doctype html><title>Shop</title><div id="root"></div><script src="/app.js"></script>'


def listed_pages(site):
    paths = [f"/p/{n}" for n in range(6)]
    site.routes |= {path: page(product(path)) for path in paths[:-1]}
    yield {"urls": paths, "concepts": CONCEPTS}
    site.routes |= {path: page(product(path, without=["image"])) for path in paths[3:]}
    del site.routes[paths[0]]


def whole_site(site):
    shop = Catalogue(lambda routes: site.routes.update(routes) or site, 6)
    yield {"concepts": CONCEPTS}
    shop.edit("/p/2", "/p/3", "/p/4", "/p/6")
    del shop.lastmods["/p/5"]


def roster(site):
    shelter = Shelter({key: PETS[key] for key in ("a101", "a102", "a104")}, page_size=2)
    site.routes |= shelter.routes()
    yield {"sweeps": {"pets": shelter_sweep(site.origin) | {"terms": ["i"]}}}
    shelter.pets |= {"a101": replace(PETS["a101"], age=5, coat="red"), "a106": PETS["a106"]}
    del shelter.pets["a104"]


def feed(site):
    data = Dataset([{"n": f"{n:02}", "kind": "dog " * 40} for n in range(20)], most=5)
    site.routes["/resource/abcd-1234.json"] = data
    yield {"feeds": {"calls": {"portal": site.origin, "dataset": "abcd-1234", "key": "n"}}}
    data.rows = [*data.rows[2:], {"n": "00", "kind": "cat"}, {"n": "new"}]


def product_feed(site):
    prices = {f"/p/{n}": "49.00" if n else "9.00" for n in range(5)}

    def listing(_visit):
        rows = (f"{path}\t{site.url(path)}\t{prices[path]} EUR\tin stock" for path in prices)
        return Reply("\n".join(["id\tlink\tprice\tavailability", *rows]), content_type="text/plain")

    site.routes |= {path: page(product(path)) for path in prices} | {"/feed.txt": listing}
    yield {"product_feed": site.url("/feed.txt")}
    prices |= {"/p/0": "49.00", "/p/1": "9.00", "/p/gone": "9.00"}
    del prices["/p/4"]


# Each yields a configuration, and changes its site once the first run is over.
STORIES = {
    "scrapling": listed_pages,
    "site": whole_site,
    "sweep": roster,
    "socrata": feed,
    "merchant": product_feed,
}


class Trial:
    """A project's second run, over and over, with updates, removals and additions at stake."""

    def __init__(self, spider, site, workspace, store=OnSqlite):
        keep_clear_of_midnight(90)  # one trial serves several tests
        self.spider, self.site, self.workspace = spider, site, workspace
        story = STORIES[spider](site)
        self.project = workspace.project(site, politeness={"concurrency": 1}, **next(story))
        self._store = store(self.project)
        workspace.environment |= self._store.env
        self.run().expect(0)
        next(story, None)
        self._store.save("before")
        self.site.visits.clear()
        self.run().expect(0)
        self.moments, self._requests = traced(workspace), self.requests()
        times = (self.project.runs()[-1][name] for name in ("started_at", "ended_at"))
        started, ended = map(datetime.fromisoformat, times)
        self._seconds = (ended - started).total_seconds()
        self._once = aftermath(self.project, self._store.sql)
        self._store.save("after")
        self._twice = None

    def run(self):
        return self.project.crawl(self.spider, prepare=self._store.watch)

    def rewind(self, to="before"):
        self._store.restore(to)
        self.site.visits.clear()

    def requests(self):
        return Counter(visit.target for visit in self.site.visits if visit.path != "/robots.txt")

    def stored(self):
        """The requests whose answers are committed. A page that regressed is asked for twice."""
        rows = self._store.sql("SELECT url FROM frontier WHERE fetched_at IS NOT NULL")
        return Counter(url.removeprefix(self.site.origin) for (url,) in rows) & self.requests()

    def chosen(self, number):
        """The stages take turns, and none repeats a moment. Every tenth is by the clock."""
        chance = random.Random(self.spider)
        shuffled, turns = chance.sample(sorted(self.moments), len(self.moments)), {}
        for moment in shuffled:
            turns[moment] = sum(other.stage == moment.stage for other in turns)
        shuffled.sort(key=lambda moment: (turns[moment], moment.stage in ("opening", "concluding")))
        if number % 10 == 9 or number >= len(shuffled):
            return Moment("opening", 0, delay=random.Random(number).uniform(0.001, self._seconds))
        return shuffled[number]

    def survives(self, moment):
        self.rewind()
        (self.workspace.root / SIGNALLED).unlink(missing_ok=True)
        crawl = self.project.start(self.spider, prepare=partial(self._store.watch, moment))
        until(lambda: not crawl.alive or (self.workspace.root / SIGNALLED).exists(), 120)
        result = crawl.wait(PROMPTLY + moment.delay)
        if result.code == 0 and moment.delay:
            self.survives(moment._replace(delay=moment.delay / 2))
            return
        if result.code == 0 and moment[:2] not in [m[:2] for m in traced(self.workspace)]:
            # Pages shared their commits otherwise this time, so the stage had fewer moments.
            assert moment.nth, result.err
            self.survives(moment._replace(nth=moment.nth - 1))
            return
        result.expect(KILLED if moment.signal == KILL else 130)
        fetched_all = any(passed.stage in AFTER_FETCHING for passed in traced(self.workspace))
        read_files(self.project)
        stored, asked = self.stored(), self.requests()
        had_ended = [run["status"] for run in self.project.runs()] == ["done", "done"]

        self.run().expect(0)

        found, requests = aftermath(self.project, self._store.sql), self.requests()
        if had_ended and len(self.project.runs()) == 3:
            require_same(found, self.twice(), moment)
        else:
            require_same(found, self._once, moment)
            assert requests.keys() == self._requests.keys(), moment
            assert requests - asked <= self._requests - stored, moment
            assert requests <= self._requests + self._requests, moment
            assert requests == self._requests or not fetched_all, moment

    def twice(self):
        """For a run that was killed after its end: the same command then begins another."""
        if self._twice is None:
            self.rewind("after")
            self.run().expect(0)
            self._twice = aftermath(self.project, self._store.sql)
        return self._twice


def require_same(found, expected, moment):
    def from_first_difference(name):
        ours, theirs = str(found.get(name)), str(expected.get(name))
        start = max(
            next((n for n, c in enumerate(ours) if c != theirs[n : n + 1]), len(ours)) - 80, 0
        )
        return f"{name}\n  is {ours[start:][:240]}\n  not {theirs[start:][:240]}"

    names = found.keys() | expected.keys()
    if unlike := [from_first_difference(n) for n in names if found.get(n) != expected.get(n)]:
        pytest.fail("\n".join([str(moment), *unlike]), pytrace=False)


@pytest.fixture(scope="module", params=STORIES)
def trial(request, tmp_path_factory):
    with Site() as site, closing(Workspace(tmp_path_factory.mktemp("crashes"))) as workspace:
        yield Trial(request.param, site, workspace)


@pytest.mark.parametrize("number", range(KILLS))
def test_after_a_kill_the_same_command_leaves_what_an_undisturbed_run_does(trial, number):
    trial.survives(trial.chosen(number))


@pytest.mark.parametrize("spider", STORIES if POSTGRES_KILLS else ["scrapling"])
@pytest.mark.long
def test_kills_are_survived_on_postgres_too(spider, serve, workspace, postgres):
    trial = Trial(spider, serve(), workspace, partial(OnPostgres, postgres))
    for number in range(POSTGRES_KILLS or 1):
        trial.survives(trial.chosen(number))


@pytest.mark.parametrize("number", range(max(KILLS // 4, 1)))
@pytest.mark.long
def test_a_signal_stops_a_run_within_five_seconds_and_loses_nothing(trial, number):
    stop = (signal.SIGINT, signal.SIGTERM)[(number + len(trial.spider)) % 2]
    stage = ("publishing", "persisting", "concluding", "fetching")[number % 4]
    moments = [moment for moment in trial.moments if moment.stage == stage]
    trial.survives(random.Random(number).choice(moments)._replace(signal=stop))


@pytest.mark.long
def test_the_narrowest_moments_are_survived_too(trial):
    pattern, which = {
        "scrapling": ("before replace */backups/*", 0),  # it is written, and not yet named
        "site": ("after fsync */events.jsonl", 0),  # the first event is logged
        "sweep": ("after replace */current.json", 0),  # its counts are not yet reported
        "socrata": ("before do_commit *", -1),  # the run is done, and has its working rows still
        "merchant": ("after replace */master.xlsx", 0),  # the reports are not yet written
    }[trial.spider]
    narrow = [moment for moment in trial.moments if fnmatch(moment.what, pattern)][which]
    trial.survives(narrow)
    if trial.spider == "socrata":
        trial.survives(trial.moments[-1]._replace(signal=signal.SIGINT))


@pytest.fixture
def rendering(serve, workspace):
    """Starts a crawl, and returns once its browser waits for a script that only later ones get."""
    release = threading.Event()
    script = Reply(f"document.write({json.dumps(page(product()))})", content_type="text/javascript")

    def held(_visit):
        if site.hits("/app.js") == 1:
            release.wait(60)
        return script

    def start():
        project = workspace.project(site, urls=["/app"], ladder={"max_tier": "fetch"})
        crawl = project.start("scrapling")
        until(lambda: site.hits("/app.js"))
        return project, crawl, psutil.Process(crawl.pid).children(recursive=True)

    site = serve({"/app": SHELL, "/app.js": held})
    yield start
    release.set()


def test_a_run_killed_while_it_renders_leaves_no_browser(rendering):
    _, crawl, browser = rendering()

    crawl.signal(KILL).wait(PROMPTLY).expect(KILLED)

    assert all_end(browser)


@pytest.mark.long
def test_ctrl_c_while_a_page_renders_leaves_no_browser_and_the_run_resumes(rendering):
    project, crawl, browser = rendering()

    os.killpg(crawl.pid, signal.SIGINT)  # as a terminal does, so the driver gets it too

    crawl.wait(PROMPTLY).expect(130, "The same command resumes")
    assert all_end(browser)
    project.crawl("scrapling").expect(0, "Resuming", "fetch 1")
    assert [row["error_message"] for row in project.staging()] == [None]


@pytest.mark.long
def test_sigterm_while_a_page_renders_stops_the_run_though_the_driver_hangs(rendering):
    _, crawl, browser = rendering()
    (driver,) = psutil.Process(crawl.pid).children()
    driver.suspend()

    crawl.signal(signal.SIGTERM).wait(PROMPTLY).expect(130, "The same command resumes")

    assert all_end(browser)


def test_of_two_runs_started_together_one_exits_5_and_the_other_is_unharmed(serve, workspace):
    release = threading.Event()
    site = serve({"/p": lambda _: release.wait(60) and page(product())})
    project = workspace.project(site, urls=["/p"])
    rivals = [project.start("scrapling") for _ in range(2)]
    until(lambda: not all(rival.alive for rival in rivals))
    release.set()

    loser, winner = sorted(rivals, key=lambda rival: -rival.wait().code)

    loser.wait().expect(5, "is held by")
    winner.wait().expect(0)
    assert [run["status"] for run in project.runs()] == ["done"]
    assert site.hits("/p") == len(project.responses()) == 1


def test_two_sources_that_run_together_both_reach_the_workbook(serve, workspace):
    together = threading.Barrier(2, timeout=60)

    def in_step(node):
        def route(_visit):
            together.wait()
            return page(node)

        return route

    site = serve({"/": in_step({"@type": "WebSite", "name": "Shop"}), "/p": in_step(product())})
    project = workspace.project(site, urls=["/p"])

    for crawl in [project.start("scrapling"), project.start("site")]:
        crawl.wait().expect(0)

    assert {row[2] for row in project.sheet()} == {site.url("/"), site.url("/p")}
    assert [run["status"] for run in project.runs()] == ["done", "done"]
    validate_outputs(project)
