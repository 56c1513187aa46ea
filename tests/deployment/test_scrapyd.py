import threading
from contextlib import closing

import pytest

from crawler.demo.server import Reply
from crawler.demo.shop import SHOP_PATHS, shop_routes
from crawler.errors import BadInput
from crawler.formats import folder
from tests.support.cli import Workspace, until
from tests.support.installs import CHECKOUT, copy_checkout, run
from tests.support.portal import calls_feed, portal_routes
from tests.support.scrapyd import DEPLOY, PROJECT, scrapyd
from tests.support.shelter import PETS, Shelter, shelter_sweep
from tests.support.sites import Catalogue
from tests.support.webhooks import Receiver


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    with closing(Workspace(tmp_path_factory.mktemp("shared") / "Zoë's work")) as opened:
        yield opened


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    return copy_checkout(tmp_path_factory.mktemp("checkout"))


@pytest.fixture(scope="module")
def monitor():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def node(tmp_path_factory, workspace, checkout, monitor):
    home = tmp_path_factory.mktemp("node")
    variables = {"TIERCRAWL_WORKSPACE": workspace.root, "WALLED_PING": monitor.address}
    with scrapyd(home, deployed=False, **variables) as started:
        config = checkout / "scrapy.cfg"
        config.write_text(config.read_text().replace("http://127.0.0.1:6800", started.url))
        assert started.url in config.read_text()
        run("git", "init", "-q", cwd=checkout).expect(0)
        run("git", "add", ".", cwd=checkout).expect(0)
        run(*DEPLOY, cwd=checkout).expect(0, '"status": "ok"')
        yield started


def test_deploying_offers_every_spider_and_leaves_the_checkout_clean(node, checkout):
    spiders = node.get("listspiders", project=PROJECT)["spiders"]
    assert spiders == ["merchant", "scrapling", "site", "socrata", "sweep"]
    assert run("git", "ls-files", "-mo", "--exclude-standard", cwd=checkout).expect(0).out == ""


@pytest.mark.long
def test_the_egg_audits_with_browsers_sweeps_and_mirrors(node, serve, workspace):
    site = serve(portal_routes() | Shelter().routes())
    site.routes |= shop_routes(site.origin)
    project = workspace.project(
        site,
        urls=[path for path in SHOP_PATHS if path != "/trade"],  # it waits out every tier
        ladder={"max_tier": "stealthy_fetch", "challenge_wait": 20},
        sweeps={"pets": shelter_sweep(site.origin)},
        feeds={"calls": calls_feed(site.origin)},
    )

    jobs = [node.schedule(name, project_slug="shop") for name in ("scrapling", "sweep", "socrata")]

    for job in jobs:
        assert "deployed" not in job.wait().expect(0).err
    assert {"get", "fetch", "stealthy_fetch"} <= {row["tier_used"] for row in project.staging()}
    assert project.sheet()
    assert project.files("outputs/reports/*.html")
    assert project.json("data/pets/current.json")["count"] == len(PETS)
    assert project.json("data/calls/current.json")["count"] > 1000


@pytest.mark.long
def test_a_log_says_in_a_few_lines_why_its_job_failed(node, serve, workspace, monitor):
    site = serve({"/robots.txt": "", "*": Reply("No", status=403)})
    project = workspace.project(site, slug="walled", urls=[f"/{n}" for n in range(40)])
    project.configure(notify={"ping_env": "WALLED_PING"})

    mistyped = node.schedule("scrapling", project_slug="walled", max_teir="get")
    assert len(mistyped.wait().expect(2, "max_tier", "(bad input)").err.splitlines()) == 2
    project.command("status", "--check").expect(4, "max_teir")
    assert monitor.pings() == ["start", "2"]

    log = node.schedule("scrapling", project_slug="walled").wait()
    message = project.runs()[1]["failure_reason"]["message"]
    said = log.expect(3, message, "Dumping Scrapy stats", "'downloader/response_status_count/403'")
    assert len([line for line in said.err.splitlines() if not line.startswith((" '", "{'"))]) < 30
    assert message[:30] in project.command("status").out
    assert monitor.pings() == ["start", "3"]


@pytest.mark.long
def test_a_running_job_holds_its_lock_and_resumes_after_a_cancel(node, serve, workspace):
    shop, reached, release = Catalogue(serve, 30), threading.Event(), threading.Event()

    def hold_back(visit):
        reached.set()
        release.wait(90)
        return shop.site.routes["*"](visit)

    shop.site.routes["/p/29"] = hold_back
    project = workspace.project(shop.site, slug="slow", ladder={"timeout": 90})
    job = node.schedule("site", project_slug="slow")
    until(reached.is_set)
    node.schedule("site", project_slug="slow").wait().expect(5, "Error: ", "(locked)")

    job.cancel()
    until(lambda: project.runs()[0]["status"] == "paused")
    job.wait().expect(130, "resumes")

    assert "paused" in project.command("status").out
    release.set()
    shop.fetched()
    node.schedule("site", project_slug="slow").wait().expect(0, "30 of 30")
    assert len(shop.fetched()) < 30
    assert [record["status"] for record in project.runs()] == ["done"]


@pytest.mark.long
def test_a_node_that_is_set_up_wrongly_says_how(tmp_path):
    with scrapyd(tmp_path, PYTHONPATH=CHECKOUT) as node:
        log = node.schedule("site", project_slug="shop").wait()
    log.expect(2, "TIERCRAWL_WORKSPACE is not set", "does not run the deployed", "pip uninstall")


def test_a_relative_workspace_is_refused_only_under_scrapyd(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TIERCRAWL_WORKSPACE", "work")
    assert folder.find_workspace() == tmp_path / "work"
    monkeypatch.setattr(folder, "under_scrapyd", lambda: True)
    with pytest.raises(BadInput, match="relative path 'work'"):
        folder.find_workspace()
