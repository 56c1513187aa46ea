"""Browsers die, hang and wear out; the crawl goes on and leaves nothing behind."""

import re
import subprocess
import threading
import time
from contextlib import suppress

import psutil
import pytest

from crawler.demo.server import Reply
from crawler.ladder.browsers.driver import LAUNCH_ARGUMENTS
from crawler.ladder.browsers.install import find_browser
from crawler.ladder.browsers.session import CLOSE_PAGE_SECONDS
from crawler.ladder.tiers import Reason
from tests.ladder.browsers.harness import Crawl

PAGE = "<!doctype html><h1>Birch stool</h1>"
STUCK = "<script>fetch('/started'); for (;;);</script>"


def eventually(condition):
    for _ in range(600):
        if condition():
            return True
        time.sleep(0.05)
    return False


def running(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def all_end(processes):
    assert processes
    return eventually(lambda: not any(map(running, processes)))


def parts(crawl, kind):
    if kind == "driver":
        return crawl.process.children()
    if kind == "browser":
        return crawl.process.children()[0].children()
    return [part for part in crawl.descendants() if is_renderer(part)]


def is_renderer(process):
    with suppress(psutil.NoSuchProcess):
        return "--type=renderer" in " ".join(process.cmdline())
    return False


@pytest.fixture
def site(serve):
    """`/held` does not answer its first request until `site.release()`."""
    done = threading.Event()

    def held(_):
        if site.hits("/held") == 1:
            done.wait(120)
        return PAGE

    site = serve({"/": Reply(PAGE, headers={"Set-Cookie": "seen=1"}), "/held": held})
    site.release = done.set
    yield site
    done.set()


@pytest.fixture(scope="module")
def crawl():
    with Crawl() as crawl:
        yield crawl
    assert crawl.log == ""


def test_our_list_of_disabled_features_turns_none_of_patchrights_back_on(crawl, site):
    assert crawl.visit("fetch", site.url("/")).status == 200
    (browser,) = parts(crawl, "browser")
    *theirs, ours = re.findall(r"--disable-features=(\S+)", " ".join(browser.cmdline()))
    assert set(",".join(theirs).split(",")) < set(ours.split(","))


@pytest.mark.parametrize("kind", ["renderer", "browser", "driver"])
@pytest.mark.long
def test_a_page_survives_the_death_of_the(crawl, serve, kind):
    site = serve({"/": lambda _: PAGE if site.hits("/") > 1 else STUCK})
    crawl.start("fetch", site.url("/"))
    assert eventually(lambda: site.hits("/started"))
    for process in parts(crawl, kind):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    assert "Birch stool" in crawl.receive().text


@pytest.mark.parametrize("kind", ["browser", "driver"])
@pytest.mark.long
def test_a_hung_browser_is_killed_and_the_next_page_gets_a_fresh_one(crawl, site, kind):
    assert crawl.visit("fetch", site.url("/")).status == 200
    old, errors = crawl.descendants(), crawl.ask("state").errors["fetch"]
    parts(crawl, kind)[0].suspend()
    crawl.ask("call_hung_after", 0.5)
    assert crawl.visit("fetch", site.url("/"), download_timeout=0.5) is Reason.BROWSER_ERROR
    crawl.ask("call_hung_after", CLOSE_PAGE_SECONDS)
    assert crawl.ask("state").errors == {"fetch": errors + 1}
    assert all_end(old)
    assert crawl.visit("fetch", site.url("/")).status == 200


@pytest.mark.long
def test_recycling_keeps_cookies_and_spares_pages_in_flight(crawl, site):
    crawl.visit("fetch", site.url("/"))
    old = crawl.descendants()
    crawl.start("fetch", site.url("/held"))
    assert eventually(lambda: site.hits("/held"))
    crawl.ask("recycle_after", 1)
    assert crawl.visit("fetch", site.url("/")).status == 200
    crawl.ask("recycle_after", 300)
    site.release()
    assert (crawl.receive().status, site.hits("/held")) == (200, 1)
    assert [visit.headers["Cookie"] for visit in site.visits if visit.path == "/"][-1] == "seen=1"
    assert all_end(old)


@pytest.mark.long
def test_the_timeout_starts_when_the_page_slot_is_won_and_a_hung_close_is_reported(site):
    with Crawl(TIERCRAWL_BROWSER_PAGES=1) as crawl:
        crawl.start("fetch", site.url("/held"), download_timeout=5)
        crawl.start("fetch", site.url("/"), download_timeout=5)
        assert crawl.receive() is Reason.TIMEOUT
        assert crawl.receive().status == 200
        site.routes["/stuck"] = STUCK
        crawl.start("fetch", site.url("/stuck"))
        assert eventually(lambda: site.hits("/started"))
        processes = crawl.descendants()
        for renderer in parts(crawl, "renderer"):  # which the browser leaves behind as it goes
            with suppress(psutil.NoSuchProcess):
                renderer.suspend()
        crawl.ask("give_up_closing_after", 2)
        assert {crawl.ask("close"), crawl.receive()} == {False, Reason.BROWSER_UNAVAILABLE}
        assert crawl.ask("close") is False
        assert all_end(processes)
    assert crawl.log == ""


@pytest.mark.long
def test_the_stealth_tier_survives_its_driver_and_abort_ends_its_visits_at_once(site):
    with Crawl() as crawl:
        assert crawl.visit("stealthy_fetch", site.url("/")).status == 200
        parts(crawl, "driver")[0].kill()
        crawl.start("stealthy_fetch", site.url("/held"))
        assert eventually(lambda: site.hits("/held"))
        processes = crawl.descendants()
        assert {crawl.ask("abort"), crawl.receive()} == {None, Reason.BROWSER_UNAVAILABLE}
        assert all_end(processes)
        assert crawl.ask("close")
    assert crawl.log == ""


@pytest.mark.long
def test_no_browser_outlives_a_killed_crawl(site):
    with Crawl() as crawl:
        crawl.start("fetch", site.url("/"))
        crawl.start("stealthy_fetch", site.url("/"))
        assert crawl.receive().status == crawl.receive().status == 200
        processes = crawl.descendants()
        crawl.process.kill()
        assert all_end(processes)


@pytest.mark.long
def test_a_remote_browser_is_guarded_too_and_left_running(serve, tmp_path):
    site = serve({"/": PAGE + "<img src=/image><script src=/denied></script>"})
    options = ["--headless", "--no-sandbox", "--no-proxy-server", *LAUNCH_ARGUMENTS]
    # It resolves no name, since it lacks some of the flags that keep Playwright's own launch quiet.
    options += [
        "--remote-debugging-port=0",
        f"--user-data-dir={tmp_path}",
        "--host-resolver-rules=MAP * ^NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    remote = subprocess.Popen([find_browser(), *options, "about:blank"], stderr=subprocess.DEVNULL)
    try:
        announcement = tmp_path / "DevToolsActivePort"
        assert eventually(lambda: announcement.exists() and announcement.read_text())
        endpoint = f"http://127.0.0.1:{announcement.read_text().split()[0]}"
        with Crawl(TIERCRAWL_BROWSER_ENDPOINT=endpoint) as crawl:
            assert "Birch stool" in crawl.visit("fetch", site.url("/")).text
            assert crawl.ask("close")
        assert remote.poll() is None
        assert site.hits("/image") == site.hits("/denied") == 0
    finally:
        remote.terminate()
        remote.wait(60)
