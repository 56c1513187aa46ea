"""Scrapy's commands and settings, on our spiders."""

import csv
import json

from tests.support.cli import read_lines
from tests.support.pages import links, page, product
from tests.support.sites import Catalogue

NAMELESS = page(product(without=["name"]), body=links("/p/2"))


def test_the_shell_opens_a_local_page_with_its_nodes_and_findings(serve, workspace):
    code = "response.status, nodes[0]['@type'], 'missing_required' in str(findings)"
    said = workspace.run("shell", serve({"/": NAMELESS}).url("/"), "-c", code)
    said.expect(0, "(200, 'Product', True)")


def test_what_shell_and_fetch_cannot_do_gets_a_message(serve, workspace):
    url = serve().url("/")
    workspace.run("fetch", url, "--spider", "site").expect(2, "Leave out --spider")
    workspace.run("shell", url, "--spider", "site", "-c", "1").expect(2, "Leave out --spider")
    workspace.run("shell", "./saved.html", "-c", "1").expect(2, "tiercrawl inspect ./saved.html")


def test_parse_shows_the_item_and_the_links_and_starts_no_run(serve, workspace):
    site = serve({"/": NAMELESS})
    project = workspace.project(site)
    said = workspace.run("parse", site.url("/"), "--spider", "site", "-a", "project=shop")
    said.expect(0, "missing_required", site.url("/p/2"))
    assert project.runs() == []
    workspace.run("parse", site.url("/"), "-a", "project=shpo").expect(2, "Did you mean 'shop'?")


def test_closespider_ends_a_crawl_as_a_cap_does(serve, workspace):
    def chained(visit):
        return page(product(), body=links(f"/{int(visit.target[1:] or 0) + 1}"))

    site = serve({"/": chained, **{f"/{number}": chained for number in range(1, 200)}})
    project = workspace.project(site)
    said = project.crawl("site", "-s", "CLOSESPIDER_ITEMCOUNT=3")
    assert "Interrupted" not in said.expect(0, "Stopped at CLOSESPIDER_ITEMCOUNT").err
    assert "max_pages" not in said.out + said.err
    assert 3 <= len(project.staging("site")) < 200
    assert project.sheet()
    assert [run["status"] for run in project.runs()] == ["done"]


def test_closespider_among_the_skipped_pages_items_ends_the_crawl_and_loses_no_page(
    serve, workspace
):
    project = workspace.project(Catalogue(serve, 300).site)
    project.crawl("site").expect(0)
    said = project.crawl("site", "-O", "items.jsonl", "-s", "CLOSESPIDER_ITEMCOUNT=60")
    said.expect(0, "Stopped at CLOSESPIDER_ITEMCOUNT", "300 of 300 URLs seen", " 0 new, 0 fixed")
    assert 60 <= len(read_lines(workspace.root / "items.jsonl")) < 300
    assert "max_pages" not in said.err
    project.command("status", "--check").expect(0)


def test_a_csv_feed_holds_json_and_the_http_cache_needs_no_checkout(serve, workspace):
    site = serve({"/p/1": NAMELESS, "/bare": page()})
    project = workspace.project(site, urls=["/p/1", "/bare"])
    for _ in range(2):
        project.crawl("scrapling", "-s", "HTTPCACHE_ENABLED=1", "-O", "items.csv").expect(0)
    assert site.hits("/p/1") == 1
    with (workspace.root / "items.csv").open(newline="", encoding="utf-8") as file:
        nodes = {row["url"]: json.loads(row["structured_data"]) for row in csv.DictReader(file)}
    assert (nodes["/p/1"][0]["@type"], nodes["/bare"]) == ("Product", [])


def test_another_reactor_is_refused_before_a_run_begins(serve, workspace):
    project = workspace.project(serve())
    reactor = "TWISTED_REACTOR=twisted.internet.selectreactor.SelectReactor"
    project.crawl("site", "-s", reactor).expect(2, "needs asyncio")
    assert project.runs() == []
