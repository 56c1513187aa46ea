from dataclasses import replace
from datetime import timedelta

import pytest

from crawler.checks.traffic import Figures, Traffic
from crawler.clock import now, timestamp
from crawler.config import model
from crawler.config.project import load_project
from crawler.config.schedules import call_of
from crawler.errors import BadInput, Fault
from crawler.monitor.inspections import Inspection, stored_inspections
from crawler.monitor.storage import SiteState
from crawler.operations.notify import notify
from crawler.operations.search_console import inspect_pages, store_traffic, update_project
from crawler.operations.status import project_status
from crawler.services.search_console import KEY_VARIABLE, SearchConsole
from tests.support import search_console as api
from tests.support.nights import ORIGIN, lacking, nights_in
from tests.support.pages import links, page, product
from tests.support.search_console import Google, inspection

PROPERTY = "sc-domain:shop.example"
CLICKS = {"/p/1": 90, "/p/2": 80, "/p/3": 70, "/p/4": 60, "/p/5": 2, "/p/6": 1, "/blog/a": 5}


class Shop:
    """Six products, the least clicked of which has an error, and a post."""

    def __init__(self, nights, google, environment):
        pages = dict.fromkeys(CLICKS, lacking()) | {"/p/6": lacking("name"), "/blog/a": page()}
        nights.publish(pages, audit={"rules": "google"})
        rows = {ORIGIN + path: Figures(clicks, 100) for path, clicks in CLICKS.items()}
        store_traffic(load_project("shop"), Traffic(rows, None))
        self.google = google
        self.stored = stored_inspections(SiteState(nights.store))
        self.environment = environment

    def inspect(self, name=PROPERTY):
        """Return the paths that Google was asked about."""
        self.google.inspected = []
        config = model.SearchConsole(name, **self.google.config)
        client = SearchConsole(config, ORIGIN, self.environment, lambda seconds: None)
        inspect_pages(load_project("shop"), client)
        return [url.removeprefix(ORIGIN) for url in self.google.inspected]

    def was_inspected(self, paths, **ago):
        at = timestamp(now() - timedelta(**ago))
        self.stored.update({ORIGIN + p: Inspection(ORIGIN + p, at, None, "") for p in paths})


@pytest.fixture
def shop(tmp_path, monkeypatch, serve):
    google = Google(serve(), PROPERTY, f"{ORIGIN}/blog/")
    with nights_in(tmp_path, monkeypatch) as nights:
        yield Shop(nights, google, google.environment(tmp_path))


def test_each_issue_and_template_has_its_most_clicked_pages_inspected_once_a_week(shop):
    assert shop.inspect() == ["/p/1", "/blog/a", "/p/6", "/p/2", "/p/3"]
    assert shop.inspect() == ["/p/4", "/p/5"]
    assert shop.inspect() == []
    shop.was_inspected(["/p/2"], days=8)
    shop.was_inspected(["/removed"], days=31)
    assert shop.inspect() == ["/p/2"]
    assert len(dict(shop.stored.items())) == len(CLICKS)


def test_a_page_outside_the_property_costs_no_call(shop):
    assert shop.inspect(f"{ORIGIN}/blog/") == ["/blog/a"]
    assert shop.google.site.hits("/v1/urlInspection/index:inspect") == 1


def test_the_quota_counts_the_last_24_hours(shop, caplog):
    shop.was_inspected([f"/old/{n}" for n in range(1998)], hours=23)
    shop.was_inspected(["/older"], hours=25)
    assert shop.inspect() == ["/p/1", "/blog/a"]
    assert "5 pages are due, but search_console.inspections_per_day leaves 2" in caplog.text


def test_what_came_before_google_ended_the_quota_is_kept(shop, caplog):
    shop.google.inspections_left = 2
    shop.inspect()
    assert dict(shop.stored.items()).keys() == {f"{ORIGIN}/p/1", f"{ORIGIN}/blog/a"}
    assert shop.google.site.hits("/v1/urlInspection/index:inspect") == 3
    assert "That leaves 3 pages for tomorrow" in caplog.text


def test_a_page_that_google_refuses_or_fails_on_holds_up_no_other(shop, caplog):
    shop.google.results = {f"{ORIGIN}/p/1": api.NOT_OWNED, f"{ORIGIN}/p/6": api.UNAVAILABLE}
    shop.inspect()
    assert len(dict(shop.stored.items())) == 3
    assert f"{ORIGIN}/p/1 was not inspected" in caplog.text


@pytest.mark.parametrize(
    ("reply", "kind", "pages"), [(api.NOT_OWNED, BadInput, 5), (api.UNAVAILABLE, Fault, 3)]
)
def test_it_fails_if_every_page_does(shop, reply, kind, pages):
    shop.google.results = {ORIGIN + path: reply for path in CLICKS}
    with pytest.raises(kind):
        shop.inspect()
    assert len(set(shop.google.inspected)) == pages


def test_a_refused_key_is_a_failed_source_until_a_pull_succeeds(shop, monkeypatch):
    project = load_project("shop")
    settings = model.SearchConsole(PROPERTY, **shop.google.config)
    project = replace(project, config=replace(project.config, search_console=settings))

    def troubles():
        sources = project_status("shop").sources
        return [source.troubles for source in sources if source.source_id == "search-console"]

    def alerts():
        notify(project, (said := []).append)
        return "".join(said)

    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    with pytest.raises(BadInput, match="needs a key"):
        update_project(project, None, inspect=False)
    assert troubles() == []  # somebody only forgot to name the export

    monkeypatch.setenv(KEY_VARIABLE, shop.environment[KEY_VARIABLE])
    shop.google.refusals = [api.NO_PERMISSION]
    with pytest.raises(BadInput, match="403"):
        update_project(project, None, inspect=False)
    assert troubles() == [["failed its last run"]]
    assert "search-console failed" in alerts()

    shop.google.traffic = {f"{ORIGIN}/p/1": (5, 50)}
    assert update_project(project, None, inspect=False) == 0
    assert troubles() == [[]]
    assert "search-console failed, and has recovered" in alerts()


@pytest.mark.parametrize("name", ["search-console", "report"])
def test_it_can_be_scheduled(name):
    call = call_of(model.Schedule("@daily", name, args={"inspect": True}))
    assert call.words("shop") == [name, "shop", "--inspect"]


def test_the_command_pulls_and_inspects_and_keeps_good_traffic(workspace, serve):
    site = serve({"/": page(body=links("/p/stool/")), "/p/stool/": page(product())})
    google, stool = Google(serve(), site.url("/")), site.url("/p/stool/")
    google.traffic = {stool: (7456, 90000), site.url("/"): (3, 10)}
    crawled = {"lastCrawlTime": "2020-01-02T03:04:05Z", "googleCanonical": stool}
    google.results[stool] = inspection(results={"Product snippets": [["No name"]]}, **crawled)
    project = workspace.project(site, search_console=google.config)
    env, clicks = google.environment(workspace.root), "SELECT sum(clicks) FROM mart_pages"
    traffic, google.traffic = google.traffic, {}
    project.command("search-console", "--inspect", env=env).expect(
        0, "no impression", "crawled yet"
    )
    google.traffic = traffic
    project.crawl("site").expect(0)
    project.command("search-console", "--inspect", env=env).expect(
        0,
        "7,459 clicks",
        "Product snippet. Ours: eligible. Google's: invalid (No name). Google's copy of 2020-01-02",
    )
    assert google.inspected == [stool, site.url("/")]
    google.rows_per_reply, google.refusals = 1, [None, None, None, api.LOAD_QUOTA]
    project.command("search-console", env=env).expect(1, "15 minutes")
    google.traffic = {}
    project.command("search-console", "--inspect", env=env).expect(3, "was kept", "2 inspected")
    assert project.sql(clicks) == [(7459,)]
