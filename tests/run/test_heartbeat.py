import threading

import pytest

from crawler import heartbeat
from crawler.demo.server import Reply
from crawler.errors import Exit
from crawler.heartbeat import PING_VARIABLE, end_all, expect_run, start_expected
from tests.support.pages import page, product
from tests.support.webhooks import SECRET, Receiver


@pytest.fixture
def monitor(monkeypatch):
    monkeypatch.setattr(heartbeat, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(heartbeat, "_open", [])
    with Receiver() as receiver:
        monkeypatch.setenv(PING_VARIABLE, receiver.address)
        yield receiver


def run(code, **arguments):
    expect_run(PING_VARIABLE, arguments)
    start_expected()
    end_all(code)
    end_all(code)


@pytest.mark.parametrize(("code", "ending"), {0: "0", 1: "1", 2: "2", 3: "3", 4: "0"}.items())
def test_only_a_run_that_could_not_do_its_work_is_a_failure(monitor, code, ending):
    run(Exit(code), dry_run="no")
    assert monitor.visits[-1].body == f"Exit code {code}.".encode()
    assert monitor.pings() == ["start", ending]


def test_a_worker_a_dry_run_and_a_run_that_is_locked_out_send_nothing(monitor):
    run(Exit.OK, join="true")
    run(Exit.OK, dry_run=True)
    expect_run(PING_VARIABLE, {})
    end_all(Exit.LOCKED)
    assert monitor.pings() == []


def test_the_addresses_own_query_is_kept(monitor, monkeypatch):
    monkeypatch.setenv(PING_VARIABLE, monitor.url("/key/shop/?create=1"))
    run(Exit.OK)
    assert monitor.visits[0].target.startswith("/key/shop/start?create=1&rid=")


@pytest.mark.parametrize(("status", "tries"), [(503, 3), (404, 1)])
def test_a_failed_ping_is_a_warning_without_the_address(monitor, caplog, status, tries):
    monitor.status = status
    run(Exit.OK)
    assert monitor.pings().count("0") == tries
    assert f"missed /0 (HTTP {status})" in caplog.text
    assert SECRET not in caplog.text


def test_a_silent_monitor_is_not_waited_for(monitor, monkeypatch, caplog):
    monkeypatch.setattr(heartbeat, "LAST_WAIT_SECONDS", 0)
    over = threading.Event()
    monitor.routes["*"] = lambda _: over.wait(60) and Reply()
    expect_run(PING_VARIABLE, {})
    started = start_expected()
    end_all(Exit.OK)
    assert "did not answer in time" in caplog.text
    over.set()
    started._thread.join()


@pytest.mark.parametrize("wrong", [SECRET, f"file:///{SECRET}", f"http://127.0.0.1/{SECRET} b"])
def test_a_wrong_address_stops_no_run(monitor, monkeypatch, caplog, wrong):
    monkeypatch.setenv(PING_VARIABLE, wrong)
    run(Exit.OK)
    assert f"{PING_VARIABLE} must be one address" in caplog.text
    assert SECRET not in caplog.text


def test_a_crawl_pings_one_pair_however_it_ends(serve, workspace, monitor):
    site = serve({"/a": page(product(without=["name"])), "/b": page(product())})
    schedules = [{"cron": "@daily", "command": "crawl scrapling -a workers=2 -a fail_on=error"}]
    project = workspace.project(
        site, urls=["/a", "/b"], notify={"ping_env": "SHOP"}, schedules=schedules
    )
    env = {"SHOP": monitor.address, PING_VARIABLE: monitor.url("/other")}
    workspace.run("schedule", "--once", env=env).expect(4, "among 2 processes")
    assert monitor.pings() == ["start", "0"]

    asked, over = threading.Event(), threading.Event()
    site.routes["/a"] = lambda _: asked.set() or (over.wait(60) and None)
    running = workspace.start("crawl", "scrapling", "shop", env=env)
    asked.wait(60)
    workspace.run("crawl", "scrapling", "shop", env=env).expect(5)
    running.signal(15).wait().expect(130)
    over.set()
    assert monitor.pings() == ["start", "log"]

    project.command("audit", env=env)
    assert monitor.pings() == []

    project.configure(max_urls="many")
    result = workspace.run("crawl", "scrapling", "shop", "-L", "DEBUG", env=env).expect(2)
    assert monitor.visits[0].path == f"/hooks/{SECRET}/start"
    assert monitor.pings() == ["start", "2"]
    assert SECRET not in result.out + result.err
