"""What a crawl tells the site checks of robots.txt, of sitemaps and of holding pages."""

import json
import shutil

import pytest

from crawler.demo.server import NOT_FOUND, Reply
from tests.support.pages import page, product
from tests.support.sites import Catalogue


def incidents(project):
    rows = project.sql(
        "SELECT code, count(DISTINCT url) FROM mart_findings WHERE regression GROUP BY incident"
    )
    return sorted(map(tuple, rows))


def robots(text):
    return Reply(text, content_type="text/plain")


@pytest.fixture
def crawled(serve, workspace):
    shop = Catalogue(serve, 12)
    shop.site.routes["/robots.txt"] = robots("")
    project = workspace.project(shop.site)
    project.crawl("site").expect(0)
    return shop, project


@pytest.mark.long
def test_a_robots_txt_that_halts_the_crawl_is_an_incident_until_it_is_mended(crawled):
    shop, project = crawled
    shop.site.routes["/robots.txt"] = robots("User-agent: *\nDisallow: /")
    project.crawl("site").expect(3)
    status = project.command("status", "--check", "--json").expect(4)
    (incident,) = json.loads(status.out)["projects"][0]["regressions"]
    assert (incident["code"], len(incident["urls"])) == ("became_disallowed", 12)
    told = project.command("notify").expect(0, "12 pages across the site, since the last audit")
    assert told.out.count("Subject:") == 1

    shop.site.routes["/robots.txt"] = robots("")
    project.crawl("site").expect(0)
    assert project.command("notify").expect(0, "1 incident over").out.count("Subject:") == 1


def test_a_sitemap_may_be_down_for_one_crawl_but_not_for_two(crawled):
    shop, project = crawled
    shop.site.routes["/sitemap.xml"] = Reply("<urlset><url><loc>", content_type="application/xml")
    project.crawl("site").expect(0)
    assert incidents(project) == []
    project.crawl("site").expect(0)
    assert incidents(project) == [("left_sitemap", 12)]


def test_a_page_in_place_of_the_sitemap_counts_at_once_as_a_404_does(crawled):
    shop, project = crawled
    shop.site.routes["/sitemap.xml"] = page(title="Not found")
    project.crawl("site").expect(0)
    assert incidents(project) == [("left_sitemap", 12)]


def test_hreflang_in_a_sitemap_is_watched_and_its_failure_decides_nothing(crawled):
    shop, project = crawled
    routes, url = shop.site.routes, shop.site.url
    link = f'<x:link rel="alternate" hreflang="de" href="{url("/p/2")}"/>'
    xml = f'<urlset xmlns:x="x"><url>{link}<loc>{url("/p/1")}</loc></url></urlset>'
    routes["/robots.txt"] = robots("Sitemap: /sitemap.xml\nSitemap: /languages.xml")
    nights = [(Reply(xml), []), (NOT_FOUND, []), (NOT_FOUND, [("hreflang_lost", 1)])]
    for routes["/languages.xml"], expected in nights:
        project.crawl("site").expect(0)
        assert incidents(project) == expected
    assert "A sitemap holds its hreflang" in project.command("notify").out


@pytest.mark.long
def test_excluding_pages_is_no_loss_and_hides_none(crawled):
    shop, project = crawled
    project.crawl("site", exclude="/p/[2-7]$").expect(0)
    assert incidents(project) == []
    shop.site.routes["/sitemap.xml"] = NOT_FOUND
    project.crawl("site", fail_on="regression").expect(4, "no sitemap lists it")
    assert incidents(project) == [("left_sitemap", 12)]


def test_a_sample_reveals_one_name_on_every_page_and_a_lost_database_forgives_nothing(crawled):
    shop, project = crawled
    shop.site.routes |= {f"/p/{n}": page(product("Shop")) for n in range(2, 12)}
    shop.site.routes["/p/1"] = NOT_FOUND
    shop.lastmods["/p/1"] = "2026-02-01"
    project.crawl("site").expect(0)
    assert incidents(project) == [("page_lost", 1), ("values_collapsed", 10)]

    shutil.rmtree(project.root / "_state")
    project.command("audit").expect(0)
    assert incidents(project) == [("page_lost", 1), ("values_collapsed", 10)]


@pytest.mark.long
def test_only_pages_that_nothing_tells_apart_are_replaced(crawled):
    shop, project = crawled
    routes, held = shop.site.routes, ["/", "/p/2", "/p/3"]
    on_offer = {f"/p/{n}": page(product(f"Stool {n}"), body="On offer") for n in (4, 5, 6)}
    routes |= {path: page(product(path), title=f"Stool {'x' * n}") for n, path in enumerate(held)}
    routes |= {path: page(product(path), body="y" * n) for n, path in enumerate(on_offer, 1)}
    project.crawl("site", full="true", accept_change="true").expect(0)

    holding = page(title="Back soon", head='<meta name="robots" content="noindex">')
    sound = dict(routes)
    routes |= dict.fromkeys(held, holding) | on_offer
    project.crawl("site", full="true", accept_change="true").expect(0)
    assert incidents(project) == [("page_replaced", 3)]

    routes |= sound
    project.crawl("site").expect(0)
    assert incidents(project) == []


def redirect(path):
    return Reply("", 301, headers={"Location": path})


def test_only_a_direct_redirect_home_is_a_retired_pages_fault_and_it_can_be_mended(crawled):
    shop, project = crawled
    del shop.lastmods["/p/1"], shop.lastmods["/p/2"]
    shop.site.routes |= {"/p/1": redirect("/"), "/p/2": redirect("/p/3"), "/p/3": redirect("/")}
    project.crawl("site", full="true").expect(0)
    regressed = project.sql("SELECT DISTINCT url FROM mart_findings WHERE regression")
    assert sorted(url[-4:] for (url,) in regressed) == ["/p/1", "/p/3"]

    del shop.site.routes["/p/3"]
    shop.site.routes["/p/1"] = redirect("/p/3")
    project.crawl("site").expect(0)
    assert incidents(project) == []
