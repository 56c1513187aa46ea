import json
from itertools import cycle

import pytest

from crawler.demo.server import Reply
from crawler.run.auditing.confirming import _is_outage
from tests.support.cli import read_lines
from tests.support.pages import links, page, product
from tests.support.sites import Catalogue


@pytest.fixture
def crawled(serve, workspace):
    shop = Catalogue(serve, 12)
    shop.site.routes["/p/7"] = page(product("/p/7"), body=links("/p/8"))
    shop.site.routes["/hidden"] = page(product("/hidden"))
    watch = ["/p/2", "/p/3", "/hidden"]
    project = workspace.project(shop.site, site={"template_sample": 0}, watch=watch)
    project.crawl("site").expect(0)
    shop.fetched()
    return shop, project


def in_turn(*replies):
    replies = cycle(replies)
    return lambda visit: next(replies)


def regressions(project):
    found = json.loads(project.command("status", "--json").out)["projects"][0]["regressions"]
    return [(each["code"], len(each["urls"])) for each in found]


@pytest.mark.long
def test_a_template_that_is_down_is_one_incident_on_all_its_pages_until_it_is_back(crawled):
    shop, project = crawled
    routes = dict(shop.site.routes)
    shop.site.routes |= {"/p/2": Reply("", 503), "/p/5": lambda visit: None}
    shop.site.routes["/p/6"] = Reply("Payment Required", 402)
    shop.site.routes["/p/9"] = Reply('{"error": "no database"}', content_type="application/json")
    shop.site.routes["/p/3"] = in_turn(Reply("", 404), page(product("/p/3")))
    project.crawl("site").expect(0)
    assert regressions(project) == [("became_unavailable", 4)]
    project.command("audit", "-a", "rules=baseline").expect(0)
    assert regressions(project) == [("became_unavailable", 4)]
    shop.site.routes = routes
    project.crawl("site").expect(0)
    assert regressions(project) == []


@pytest.mark.long
def test_one_bad_server_of_two_keeps_its_incident_open_over_a_good_night(crawled):
    shop, project = crawled
    good = page(product("/hidden"))
    shop.site.routes["/hidden"] = in_turn(Reply(good, headers={"X-Robots-Tag": "noindex"}), good)
    project.crawl("site").expect(0, "Intermittent: The page became noindex")
    shop.site.routes["/hidden"] = good
    project.crawl("site").expect(0)
    project.command("audit").expect(0)
    assert regressions(project) == [("became_noindex", 1)]


def test_a_skipped_page_is_fetched_before_it_is_said_to_link_to_a_dead_one(crawled):
    shop, project = crawled
    del shop.lastmods["/p/8"], shop.site.routes["/p/7"]
    project.crawl("site", "-O", "items.jsonl").expect(0)
    assert shop.fetched() == ["/", "/hidden", "/p/2", "/p/3", "/p/7", "/p/8", "/p/8"]
    assert project.sql("SELECT url FROM mart_findings WHERE code = 'broken_link'") == []
    urls = [item["url"] for item in read_lines(project.workspace.root / "items.jsonl")]
    assert len(urls) == len(set(urls)) == 13


def test_values_that_have_become_one_are_seen_on_the_pages_that_were_to_be_skipped(crawled):
    shop, project = crawled
    project.configure(watch=["/p/2", "/p/3", "/p/4", "/hidden"])
    shop.site.routes |= {f"/p/{n}": page(product("/p/1")) + f"<p>{'x' * n}" for n in range(1, 12)}
    project.crawl("site", "-O", "items.jsonl").expect(0)
    assert regressions(project) == [("values_collapsed", 10)]
    items = [i for i in read_lines(project.workspace.root / "items.jsonl") if "/p/" in i["url"]]
    assert [item["structured_data"][0]["name"] for item in items] == [product("/p/1")["name"]] * 11


@pytest.mark.parametrize(
    ("error", "is_outage"),
    [
        ("get=js_shell; fetch=js_shell", True),
        ("get=js_shell; fetch=browser_unavailable", False),
        ("get=js_shell", False),
        ("get=http_204", True),
        ("get=http_421", True),
        ("get=http_429", False),
        ("get=http_403; fetch=challenge", False),
    ],
)
def test_only_what_google_would_meet_too_is_an_outage(error, is_outage):
    assert _is_outage(error) is is_outage
