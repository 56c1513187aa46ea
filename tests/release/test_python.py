"""The names, settings and pipelines that the release offered to Python code."""

import json
import os
import subprocess
import sys
from functools import partial
from importlib import import_module

import pytest
from scrapy.settings import Settings
from scrapy.utils.misc import load_object

from crawler.demo.server import Reply
from crawler.errors import Exit
from crawler.ladder.addon import Ladder
from tests.release import user_code
from tests.release.shop import page, product
from tests.release.surface import released
from tests.support.cli import read_lines
from tests.support.inputs import ROOT

RELEASED = released()


def test_every_public_name_can_be_imported():
    for module, names in RELEASED["names"].items():
        assert set(names) - set(dir(import_module(module))) == set()
    for path in RELEASED["pipelines"]:
        assert callable(load_object(path).process_item)
    assert {name: Exit[name] for name in RELEASED["exit_codes"]} == RELEASED["exit_codes"]


def test_the_ladders_settings_keep_their_defaults():
    Ladder().update_settings(settings := Settings())
    assert {name: settings.get(name) for name in RELEASED["settings"]} == RELEASED["settings"]
    assert set(RELEASED["settings"]) <= set(settings)


def test_a_users_list_of_our_pipelines_works_and_theirs_at_950_gets_the_feed_item(workspace, serve):
    site = serve({"/stool": product("Stool", without=["offers"]), "/mug": product("Mug")})
    shop = workspace.project(site, urls=["/stool", "/mug", "/gone"])
    listed = RELEASED["pipelines"] | {"tests.release.user_code.LastPipeline": 950}

    flags = ("-s", f"ITEM_PIPELINES={json.dumps(listed)}", "-O", "items.jsonl")
    shop.crawl("scrapling", *flags, with_content="true").expect(0)

    piped, fed = (
        sorted(read_lines(workspace.root / name), key=lambda item: item["id"])
        for name in ("piped.jsonl", "items.jsonl")
    )
    assert piped == fed
    assert [item["status"] for item in piped] == ["ok", "ok", "durur"]
    assert piped[0].keys() >= RELEASED["schemas"]["item"]["properties"].keys()
    assert "missing_required" in [finding["code"] for finding in piped[0]["findings"]]
    assert len(shop.responses()) == 2
    assert ("Product", "TODO", site.url("/stool")) in [row[:3] for row in shop.sheet()]


@pytest.mark.parametrize(
    ("script", "arguments", "code", "said"),
    [
        (user_code.call_crawl, {"max_urls": 5}, 0, "returned HALTED"),
        (user_code.call_crawl, {"max_url": 5}, 0, "raised BAD_INPUT"),
        (user_code.start_a_process, {}, 3, ""),
    ],
)
def test_a_script_learns_how_its_crawl_ended(workspace, serve, script, arguments, code, said):
    workspace.project(serve(), urls=["/gone"])
    workspace.run(prepare=partial(script, {"project": "shop"} | arguments)).expect(code, said)


def test_a_plain_spider_gets_the_ladder_with_its_settings_meta_keys_and_stats(workspace, serve):
    replies = [Reply("{}", 202, "application/json"), Reply("{}", 200, "application/json")]
    robots = Reply("User-agent: *\nDisallow: /private", content_type="text/plain")
    routes = {"/robots.txt": robots, "/wall": Reply("No", 403), "/api": lambda _: replies.pop(0)}
    site = serve(routes | {"*": page("Plain")})
    only_get = {"tiercrawl_max_tier": "get"}
    cases = {
        "/page": ({}, "get after 0"),
        "/wall": (only_get, "get=http_403"),
        "/private": ({}, "get=robots_disallowed"),
        "/private/api": ({"tiercrawl_no_robots": True}, "get after 0"),
        "/p/bare": (only_get, "get=missing_content"),
        "/p/raw": ({"tiercrawl_raw": True}, "get after 0"),
        "/api": ({"tiercrawl_raw": True, "tiercrawl_patience": 1}, "get after 0"),
        "/app": ({"tiercrawl_tier": "fetch"}, "fetch=browser_unavailable"),
    }
    settings = {
        "TIERCRAWL_BACKOFF": 0,
        "TIERCRAWL_BROWSER": str(workspace.root / "no browser"),
        "TIERCRAWL_CONTACT_EMAIL": "me@shop.example",
        "TIERCRAWL_CREDENTIALS": {site.origin: {"X-Key": "secret"}},
        "TIERCRAWL_MAX_TIER": "fetch",
        "TIERCRAWL_REQUIRE": [{"match": "/p/", "css": ".price"}],
    }
    metas = {site.url(path): meta for path, (meta, _) in cases.items()}

    ran = workspace.run(prepare=partial(user_code.use_the_ladder, metas, settings)).expect(0)

    outcomes, stats = json.loads(ran.out)
    assert outcomes == {site.url(path): outcome for path, (_, outcome) in cases.items()}
    assert site.hits("/api") == 2
    assert "tiercrawl/ok/get" in stats
    (visit,) = (visit for visit in site.visits if visit.path == "/page")
    assert (visit.headers["From"], visit.headers["X-Key"]) == ("me@shop.example", "secret")


def test_the_browser_installer_runs_as_a_module_and_takes_the_named_browser():
    command = [sys.executable, "-m", "crawler.ladder.browsers.install"]
    named = os.environ | {"TIERCRAWL_BROWSER": sys.executable}  # it answers `--version` too
    assert sys.executable in subprocess.check_output(command, cwd=ROOT, env=named, text=True)
