import json
import re
import signal
import threading
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

import psutil
import pytest

from crawler.config.project import load_project
from crawler.demo.server import Reply
from crawler.operations.scheduler import Scheduler
from crawler.operations.timetable import Timetable
from crawler.run.project_state import open_store
from crawler.run.start import source_lock
from tests.support.cli import until
from tests.support.scrapyd import scrapyd

PAGE = "<!doctype html><title>A</title><h1>A</h1><p>" + "Words about the shop. " * 30


def yearly(command, args=()):
    return {"cron": "@yearly", "command": command, "args": args}


def history(project):
    rows = project.sql("select value from key_values where name like '_schedule/%'")
    return [json.loads(value) for (value,) in rows]


def let_years_pass(project):
    project.sql(
        "update key_values set value = json_set(value, '$.started', '2020-01-01T00:00:00Z')"
    )


@pytest.fixture
def shop(serve, workspace):
    site = serve({"/a": PAGE})
    return workspace.project(site, urls=["/a"], schedules=[yearly("crawl scrapling")])


@pytest.fixture
def node(serve):
    """A stand-in whose jobs stay in `node.state`, which a real one cannot be made to do."""

    def ok(**fields):
        return Reply(json.dumps({"status": "ok"} | fields))

    node = serve({"/daemonstatus.json": ok(pending=0, running=0), "/schedule.json": ok()})
    node.routes["/status.json"] = lambda _: ok(currstate=node.state)
    node.state = "pending"
    return node


@pytest.mark.long
def test_once_runs_what_is_due_in_order_and_a_failure_stops_nothing(shop):
    failing = yearly("scrapling", {"urls_file": "missing.csv"})
    shop.configure(schedules=[failing, yearly("scrapling", {"approval": "report-only"})])
    shop.command("schedule", "--once").expect(2, "missing.csv", "exit 2", "exit 0")
    assert shop.responses()
    assert not shop.workbook.exists()
    shop.command("schedule", "--once").expect(0, "Nothing is due")
    assert "due now" not in shop.command("schedule", "--list").expect(0, "exit 2").out


def test_list_shows_local_times_and_writes_nothing(shop):
    shop.configure(schedules=[{"cron": "0 9 * * 3", "timezone": "Asia/Tokyo", "command": "audit"}])
    listed = shop.workspace.run("schedule", "--list").expect(0, "shop: audit", "due now").out
    assert listed.count("next  Wed") == listed.count("09:00 JST") == 3
    assert not shop.files("_state")


@pytest.mark.parametrize(
    ("schedule", "phrase"),
    [
        (yearly("site", {"max_page": 3}), "Did you mean 'max_pages'"),
        (yearly("audit", {"approval": "never"}), "must be one of"),
        (yearly("notify", ["--loud"]), "--loud"),
        (yearly("sweep", {"source": "dogs"}), 'has no "sweeps"'),
    ],
)
def test_a_bad_argument_is_refused_before_its_time_comes(shop, schedule, phrase):
    shop.configure(schedules=[schedule])
    shop.command("schedule").expect(2, "schedules[0].args", phrase)


def test_two_schedulers_never_overlap_and_sigterm_leaves_the_job_due(serve, workspace):
    release = threading.Event()
    site = serve({"/a": lambda _: release.wait(60) and PAGE})
    shop = workspace.project(site, urls=["/a"], schedules=[yearly("scrapling")])
    workspace.project(site, slug="broken", schedules=[{"cron": "soon", "command": "notify"}])
    first = workspace.start("schedule")
    until(lambda: site.hits("/a"))
    shop.command("schedule", "--once").expect(0, "Another scheduler")
    (child,) = psutil.Process(first.pid).children()
    first.signal(signal.SIGTERM).wait().expect(130, "schedules[0].cron")
    release.set()
    assert not child.is_running()
    assert len(shop.runs()) == 1
    assert history(shop) == []


def test_a_corrected_configuration_is_taken_up_without_a_restart(shop, serve, node):
    other = shop.workspace.project(serve(), slug="other", schedules=[yearly("crawl nothing")])
    running = shop.workspace.start("schedule", "--scrapyd", node.origin)
    until(lambda: node.hits("/schedule.json") == 1)
    other.configure(schedules=[yearly("crawl site")])
    until(lambda: node.hits("/schedule.json") == 2)
    running.signal(signal.SIGTERM).wait().expect(130, "schedules[0].command")


def test_a_job_pending_on_a_node_holds_back_the_next_which_catches_up_once(shop, node):
    def once():
        env = {"TIERCRAWL_SCRAPYD_USER": "ops", "TIERCRAWL_SCRAPYD_PASSWORD": "secret"}
        return shop.command("schedule", "--once", "--scrapyd", node.origin, env=env)

    once().expect(0, "submitted")
    sent = node.visits[-1]
    assert sent.headers["Authorization"] == f"Basic {b64encode(b'ops:secret').decode()}"
    assert {("project_slug", "shop"), ("spider", "scrapling")} < set(parse_qsl(sent.body.decode()))
    let_years_pass(shop)
    once().expect(0, "is pending on")
    node.state = "finished"
    once().expect(0, "submitted")
    once().expect(0, "Nothing is due")
    assert node.hits("/schedule.json") == 2


def test_with_no_node_the_crawl_stays_due_and_other_commands_run_here(shop, serve):
    shop.configure(schedules=[yearly("scrapling"), yearly("status")])
    failing = serve({"*": Reply("", 503)})
    shop.command("schedule", "--once", "--scrapyd", failing.origin).expect(1, "stays due")
    assert [memo["outcome"] for memo in history(shop)] == ["ended with exit 0"]


def test_schedulers_that_start_together_on_postgresql_submit_once(shop, node, postgres):
    node.state, env = "finished", {"TIERCRAWL_DATABASE_URL": postgres}
    line = ("schedule", "--once", "--scrapyd", node.origin)
    for running in [shop.workspace.start(*line, env=env) for _ in range(3)]:
        running.wait().expect(0)
    assert node.hits("/schedule.json") == 1
    assert not shop.files("_state/*.sqlite3")


@pytest.mark.long
def test_a_crawl_goes_to_the_least_busy_real_node_that_is_up(shop, serve, tmp_path):
    release, workspace = threading.Event(), shop.workspace
    workspace.project(serve({"/a": lambda _: release.wait(150) and PAGE}), slug="slow", urls=["/a"])
    with (
        scrapyd(tmp_path / "busy", TIERCRAWL_WORKSPACE=workspace.root) as busy,
        scrapyd(tmp_path / "idle", TIERCRAWL_WORKSPACE=workspace.root) as idle,
    ):
        line = ("schedule", "--once", "--scrapyd", busy.url, "--scrapyd", idle.url)
        busy.schedule("scrapling", project_slug="slow", timeout=150)
        shop.command(*line).expect(0, f"submitted to {idle.url}")
        until(lambda: idle.get("daemonstatus")["finished"], 120)
        assert shop.responses()
        idle.kill()
        let_years_pass(shop)
        shop.command(*line).expect(0, f"{idle.url} is down", f"submitted to {busy.url}")
    release.set()


def test_each_tick_that_a_held_source_misses_is_logged_once(shop, monkeypatch, caplog):
    monkeypatch.setenv("TIERCRAWL_WORKSPACE", str(shop.workspace.root))
    shop.configure(schedules=[{"cron": "0 * * * *", "command": "crawl scrapling"}])
    scheduler = Scheduler(Timetable([], lambda *_: ("scrapling",)), [], max_jobs=1)
    with open_store(load_project("shop")) as store, source_lock(store, "scrapling"):
        for minutes in (30, 59, 60, 61, 125):
            scheduler.tick(datetime(2030, 1, 1, tzinfo=UTC) + timedelta(minutes=minutes))
    skipped = re.findall(r"skipped its tick of 2030-01-01T(\d\d).* is held by", caplog.text)
    assert skipped == ["01", "02"]
