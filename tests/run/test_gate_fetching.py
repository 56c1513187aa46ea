"""A gate judges only what it fetches itself."""

import json
import signal
import threading

import pytest

from crawler.config.project import load_project
from crawler.demo.server import Reply
from crawler.spiders.site.spider import SiteSpider
from crawler.spiders.sweep.spider import SweepSpider
from tests.support.cli import until
from tests.support.pages import page, product
from tests.support.sites import Catalogue
from tests.support.systems import KILL


@pytest.mark.parametrize(
    ("config", "arguments", "spider", "expected"),
    [
        ({}, {}, SiteSpider, False),
        ({}, {"fail_on": "warning"}, SiteSpider, True),
        ({"audit": {"fail_on": "error"}}, {}, SiteSpider, True),
        ({"audit": {"fail_on": "error"}}, {"fail_on": "off"}, SiteSpider, False),
        ({"audit": {"fail_on": "error"}}, {}, SweepSpider, False),
        ({"staging_of": "https://shop.example"}, {"fail_on": "off"}, SiteSpider, True),
    ],
)
def test_an_audit_with_fail_on_or_of_staging_is_a_gate(
    serve, workspace, monkeypatch, config, arguments, spider, expected
):
    workspace.project(serve(), "shop", **config)
    monkeypatch.setenv("PSEO_WORKSPACE_ROOT", str(workspace.root))
    assert load_project("shop", arguments, spider.scope).is_gate is expected


def test_a_gate_trusts_no_lastmod_no_etag_and_no_cache(serve, workspace):
    def stale_etag(visit):
        if visit.headers["If-None-Match"]:
            return Reply(status=304)
        return Reply(page(product("/p/2", without=lacks)), headers={"ETag": '"1"'})

    shop, lacks = Catalogue(serve, 4), []
    shop.lastmods["/p/2"], shop.site.routes["/p/2"] = None, stale_etag
    project = workspace.project(shop.site, site={"template_sample": 0}, cache="read-write")
    scrapy_cache = ("-s", "HTTPCACHE_ENABLED=1", "-s", f"HTTPCACHE_DIR={workspace.root}/cache")
    project.crawl("site", *scrapy_cache).expect(0)
    everything = shop.fetched()

    lacks.append("offers")
    project.crawl("site", *scrapy_cache, fail_on="regression").expect(4, "/p/2")

    assert sorted(set(shop.fetched())) == everything == ["/", "/p/1", "/p/2", "/p/3"]


@pytest.mark.parametrize("number", [signal.SIGINT, KILL])
@pytest.mark.long
def test_a_gate_after_a_cancelled_one_judges_the_new_build(serve, workspace, number):
    release, sound = threading.Event(), page(product())
    site = serve({"/a": sound, "/slow": lambda _: release.wait(60) and sound})
    project = workspace.project(site, urls=["/a", "/slow"], audit={"fail_on": "error"})
    running = project.start("scrapling")
    try:
        until(lambda: site.hits("/slow") and project.sql("SELECT 1 FROM spool"))
        cancelled = running.signal(number).wait()
    finally:
        release.set()
    status = project.command("status", "--json").expect(0).out
    assert "resum" not in cancelled.err + status
    (run,) = json.loads(status)["projects"][0]["sources"][0]["open_runs"]
    assert list(run["commands"]) == ["restart"]

    site.routes["/a"] = broken = page(product(without=["offers"]))
    project.crawl("scrapling").expect(4, f"Started afresh: run {run['run_id']}")

    kept = [r["content"] for r in project.responses("scrapling") if r["url"] == site.url("/a")]
    assert sorted(kept) == sorted([sound, broken])
