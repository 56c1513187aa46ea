"""A page that could not be read is no good news, and a dead link is no bad news."""

import pytest

from crawler.demo.server import Reply
from crawler.run.auditing.missed_pages import MissedPage, is_missed, shortfall
from crawler.store.contexts import PageContext
from crawler.store.tasks import Outcome, Task
from tests.support.pages import links, page, product
from tests.support.sites import Catalogue

BRISK = ("-s", "TIERCRAWL_BACKOFF=0.01")
HEALTH = "SELECT last_status FROM mart_ingest_health"


@pytest.mark.parametrize(
    ("reason", "context", "was_served", "missed"),
    [
        ("http_429", {}, True, True),
        ("http_403", {}, True, True),
        ("too_large", {}, True, True),
        ("timeout", {"recovered": True}, True, False),
        ("robots_disallowed", {"listed": True}, True, False),
        ("http_401", {"sign_in": True}, True, False),
        ("challenge", {}, False, True),
        ("http_503", {}, False, True),
        ("http_503", {"unwanted": True}, False, False),
        ("http_403", {}, False, False),
        ("http_403", {"listed": True}, False, True),
        ("too_many_redirects", {}, False, False),
    ],
)
def test_a_page_is_missed_unless_its_failure_is_the_answer(reason, context, was_served, missed):
    why = f"get={reason}"
    outcome = Outcome(
        tier=None,
        final_url=None,
        http_status=None,
        content_hash=None,
        content_bytes=0,
        fetched_at="",
        error_message=why,
    )
    task = Task("https://shop.example/a", depth=1, context=PageContext(**context), outcome=outcome)
    assert is_missed(task, why, was_served=was_served) is missed


@pytest.mark.parametrize(
    ("pages", "total", "facts", "incomplete"),
    [
        (10, 100, {}, True),
        (9, 100, {}, False),
        (2, 5, {}, False),
        (1, 1000, {"again": True}, True),
        (1, 1000, {"again": True, "down": True}, False),
    ],
)
def test_a_run_is_incomplete_if_it_misses_many_pages_or_one_twice(pages, total, facts, incomplete):
    assert bool(shortfall([MissedPage("/a", "why", **facts)] * pages, total)) is incomplete


def test_pages_that_turn_the_crawler_away_fail_the_gate_and_then_the_source(serve, workspace):
    shop = Catalogue(serve, 8)
    routes = shop.site.routes
    routes["/"] = page(product("/"), body=links("/dead", "/members", "/closed"))
    routes["/members"] = Reply("", 401)
    routes["/robots.txt"] = Reply("User-agent: *\nDisallow: /closed", content_type="text/plain")
    project = workspace.project(shop.site)
    project.crawl("site", fail_on="error").expect(0)

    routes["/p/2"] = Reply("", 429)
    junit = workspace.root / "gate.xml"
    result = project.crawl("site", *BRISK, fail_on="regression", junit=junit)
    result.expect(4, "1 page left unjudged", "/p/2: The page could not be read")
    assert junit.read_text("utf-8").count("<failure") == 1
    assert project.sql(HEALTH) == [("ok",)]

    project.crawl("site", *BRISK).expect(0, "for two runs in a row")
    assert project.sql(HEALTH) == [("fail",)]
    project.command("status", "--check").expect(4, "/p/2")
    project.command("notify").expect(0, "site could not read some pages", "/p/2")


@pytest.mark.long
def test_many_pages_that_stop_answering_fail_the_source_and_are_told_once(serve, workspace):
    shop = Catalogue(serve, 8)
    project = workspace.project(shop.site)
    project.crawl("site").expect(0)
    shop.site.routes |= {f"/p/{n}": lambda visit: None for n in (2, 3, 4)}
    project.crawl("site", *BRISK, full="true").expect(0, "3 of 8 URLs could not be read")
    assert project.sql(HEALTH) == [("fail",)]
    assert project.command("notify").out.count("Subject:") == 1
    project.command("accept").expect(0)
    project.crawl("site", *BRISK, fail_on="regression").expect(0)


@pytest.mark.long
def test_a_page_that_answers_when_it_is_asked_again_passes_the_gate(serve, workspace):
    shop = Catalogue(serve, 4)
    project = workspace.project(shop.site)
    project.crawl("site").expect(0)
    replies = [Reply("", 402)]
    shop.site.routes["/p/2"] = lambda visit: replies.pop() if replies else page(product("/p/2"))
    project.crawl("site", fail_on="regression").expect(0, "failed 1")


def test_a_preview_fails_for_one_live_page_that_it_does_not_serve(serve, workspace):
    live, preview = Catalogue(serve, 6), Catalogue(serve, 6)
    preview.site.routes["/p/2"] = Reply("", 500)
    result = workspace.run("scan", preview.site.origin, "--against", live.site.origin, *BRISK)
    result.expect(4, "1 page could not be read on", "/p/2")
