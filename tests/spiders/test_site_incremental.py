import shutil
from datetime import timedelta

import pytest

from crawler import clock
from crawler.demo.server import Reply
from crawler.formats.folder import Folder
from crawler.formats.manifest import read_tasks
from tests.support.cli import read_lines
from tests.support.clocks import off_by
from tests.support.inputs import FULL_SIZE
from tests.support.outputs import validate_outputs
from tests.support.pages import links, page, product
from tests.support.sites import Catalogue, sitemap

PAGES = 3000 if FULL_SIZE else 600  # more than one batch


def reasons(project):
    return dict(project.sql("SELECT reason, count(*) FROM sitemap_log GROUP BY reason"))


def inactive(project):
    rows = project.sql("SELECT url FROM sitemap_log WHERE NOT is_active")
    return sorted("/" + url.split("/", 3)[3] for (url,) in rows)


@pytest.fixture
def crawled(serve, workspace):
    shop = Catalogue(serve, 6)
    project = workspace.project(shop.site, site={"template_sample": 0})
    project.crawl("site").expect(0)
    shop.fetched()
    return shop, project


@pytest.mark.long
def test_only_edited_pages_are_fetched_and_the_sheet_is_that_of_a_full_crawl(serve, workspace):
    shop = Catalogue(serve, PAGES)
    project = workspace.project(shop.site, site={"template_sample": 0})
    project.crawl("site").expect(0)
    assert len(shop.fetched()) == PAGES
    whole = project.sheet()

    project.crawl("site").expect(0, f"skipped {PAGES - 1:,}", f"Not read: {PAGES - 1:,} pages")
    assert shop.fetched() == ["/"]
    assert project.sheet() == whole

    edits = sorted(f"/p/{n}" for n in range(10, 110, 10))
    shop.edit(*edits)
    project.crawl("site").expect(0)
    assert set(shop.fetched()) == {"/", *edits}
    assert reasons(project) == {"lastmod-advanced": 10, "watched": 1, "unchanged": PAGES - 11}

    fresh = workspace.project(shop.site, slug="fresh")
    fresh.crawl("site").expect(0)
    regression, *rest = project.sheet()  # which a first crawl cannot know of
    assert regression[2:] == (
        "10 URLs",
        "site-wide",
        "The page is no longer eligible for: Merchant listing",
    )
    assert rest == fresh.sheet() != whole


def test_a_lastmod_is_stored_only_once_its_fetch_has_succeeded(crawled):
    shop, project = crawled
    shop.edit("/p/2")
    shop.site.routes["/p/2"] = Reply("", 500)
    project.crawl("site").expect(0)
    assert project.json("outputs/failures/site.json")["failures"][0]["reason"] == "get=http_500"
    del shop.site.routes["/p/2"]
    project.crawl("site").expect(0)
    assert reasons(project)["lastmod-advanced"] == 1
    assert not project.files("outputs/failures/*")
    validate_outputs(project)


@pytest.mark.parametrize("argument", [{"full": "true"}, {"max_age_days": 0}])
def test_a_lastmod_that_lies_can_be_overruled(crawled, argument):
    shop, project = crawled
    project.crawl("site", **argument).expect(0)
    assert len(shop.fetched()) == 6


def test_a_lastmod_that_went_backwards_has_its_page_fetched_once(crawled):
    shop, project = crawled
    shop.lastmods["/p/2"] = "2025-06-01"
    project.crawl("site").expect(0)
    assert reasons(project) == {"lastmod-went-back": 1, "watched": 1, "unchanged": 4}
    project.crawl("site").expect(0)
    assert shop.fetched() == ["/", "/", "/p/2"]


def test_a_page_whose_copy_is_lost_is_fetched_again(crawled):
    _, project = crawled
    shutil.rmtree(project.root / "inbox")
    project.crawl("site").expect(0)
    assert reasons(project) == {"no-prior-raw-row": 6}


def test_other_rules_and_feeds_use_the_stored_pages(crawled):
    shop, project = crawled
    project.crawl("site", rules="baseline").expect(0)
    assert "baseline" in project.report("schema-audit.html")
    project.crawl("site", "-O", "items.jsonl", rules="baseline").expect(0)
    items = read_lines(project.workspace.root / "items.jsonl")
    assert [len(item["structured_data"]) for item in items] == [1] * 6
    assert shop.fetched() == ["/", "/"]


def test_a_crawl_is_still_incremental_after_the_state_was_rebuilt(crawled):
    shop, project = crawled
    shutil.rmtree(project.root / "_state")
    project.command("audit").expect(0)
    project.crawl("site").expect(0)
    assert shop.fetched() == ["/"]


def test_a_page_without_lastmod_is_asked_whether_it_changed_and_its_links_still_count(
    serve, workspace
):
    headers = {"ETag": '"1"'}

    def tagged(visit):
        if visit.headers["If-None-Match"] == '"1"':
            return Reply(status=304, headers=headers)
        return Reply(page(product("/b"), body=links("/a")), headers=headers)

    site = serve({"/": page(body=links("/b")), "/b": tagged, "/a": page(product())})
    project = workspace.project(site)
    project.crawl("site").expect(0)
    sheet = project.sheet()
    project.crawl("site").expect(0, "get 2, skipped 1")
    assert project.sheet() == sheet
    assert inactive(project) == []

    headers["X-Robots-Tag"] = "noindex"
    project.crawl("site").expect(0, "became noindex")
    project.command("accept").expect(0)
    del headers["X-Robots-Tag"]
    project.crawl("site").expect(0, "3 audited")


def test_an_orphan_leaves_the_sheet_and_comes_back(crawled):
    shop, project = crawled
    whole = project.sheet()
    del shop.lastmods["/p/5"]
    project.crawl("site").expect(0, "6 pages: 5 audited, 0 not seen, 1 gone.")
    assert (inactive(project), project.sheet()[0][2]) == (["/p/5"], "5 URLs")
    project.command("audit").expect(0)
    assert project.sheet()[0][2] == "5 URLs"

    shop.lastmods["/p/5"] = "2026-01-01"
    project.crawl("site").expect(0)
    assert (inactive(project), project.sheet()) == ([], whole)


@pytest.mark.parametrize("cut", ["max_pages", "sitemap_500", "sitemap_404", "exclude"])
@pytest.mark.long
def test_an_incomplete_discovery_orphans_nothing(crawled, cut):
    shop, project = crawled
    whole = project.sheet()
    del shop.lastmods["/p/5"]
    if cut.startswith("sitemap"):
        shop.site.routes["/sitemap.xml"] = Reply("", int(cut[-3:]))
    arguments = {"max_pages": {"max_pages": 2}, "exclude": {"exclude": "/p/"}}.get(cut, {})
    project.crawl("site", **arguments).expect(0)
    rows = [row for row in project.sheet() if not (cut == "sitemap_404" and row[0] == "(sitemap)")]
    assert (inactive(project), rows) == ([], whole)


def test_the_pages_behind_one_that_is_down_are_no_orphans(serve, workspace):
    site = serve({"/": page(body=links("/hub")), "/hub": page(body=links("/a")), "/a": page()})
    project = workspace.project(site)
    project.crawl("site").expect(0)
    site.routes["/hub"] = Reply("", 503)
    project.crawl("site").expect(0)
    assert inactive(project) == []


def test_the_cache_answers_within_its_time_and_never_with_a_block_page(serve, workspace):
    site = serve({"*": page(product()), "/c": Reply("no", 403)})
    project = workspace.project(site, urls=["/a", "/b", "/c"])
    for arguments, hits in [
        ({"cache": "read-only"}, 1),
        ({"cache": "read-write"}, 2),
        ({"cache": "read-only"}, 2),
        ({"cache": "read-write", "cache_ttl": 0}, 3),
    ]:
        project.crawl("scrapling", **arguments).expect(0)
        assert site.hits("/a") == hits
    assert site.hits("/c") == 4


def moved(to):
    return Reply("", 301, headers={"Location": to})


def test_a_sitemap_that_stays_down_orphans_nothing(crawled):
    shop, project = crawled
    shop.site.routes["/sitemap.xml"] = Reply("", 500)
    for _ in range(2):
        project.crawl("site").expect(0)
    assert inactive(project) == []


def test_a_night_without_robots_txt_does_not_orphan_the_pages_of_its_sitemaps(serve, workspace):
    site = serve({"/": page(), "/a": page(product())})
    site.routes["/map.xml"] = sitemap({site.url("/a"): None})
    site.routes["/robots.txt"] = Reply(f"Sitemap: {site.url('/map.xml')}", 200, "text/plain")
    project = workspace.project(site)
    project.crawl("site").expect(0)
    del site.routes["/robots.txt"]
    project.crawl("site").expect(0, "no page was orphaned")
    assert inactive(project) == []


def test_a_page_leaves_the_sheet_when_the_only_redirect_to_it_moves_on(serve, workspace):
    site = serve({"/": page(body=links("/go")), "/go": moved("/x")})
    site.routes |= {"/x": page(product()), "/y": page(product())}
    project = workspace.project(site)
    project.crawl("site").expect(0)
    site.routes["/go"] = moved("/y")
    project.crawl("site").expect(0)
    assert {row[2] for row in project.sheet()} == {site.url("/y")}


def test_an_old_redirect_neither_hides_an_edit_nor_takes_its_page_along(serve, workspace):
    shop = Catalogue(serve, 2)
    shop.lastmods = {"/old": "2026-01-01"} | shop.lastmods
    shop.site.routes["/old"] = moved("/p/1")
    project = workspace.project(shop.site)
    project.crawl("site").expect(0)
    before = project.sheet()
    shop.edit("/p/1")
    project.crawl("site").expect(0)
    edited = project.sheet()
    assert edited != before

    del shop.lastmods["/old"]
    project.crawl("site").expect(0, "2 pages: 2 audited, 0 not seen.")
    project.command("audit").expect(0)
    assert project.sheet() == [row for row in edited if row[0] != "(sitemap)"]


def test_a_calendar_that_reaches_max_depth_does_not_keep_pages_from_being_orphaned(crawled):
    shop, project = crawled
    shop.site.routes["/events"] = lambda visit: page(
        body=links(f"/events?month={int(visit.query['month']) + 1}")
    )
    shop.lastmods["/events?month=1"] = None
    del shop.lastmods["/p/5"]
    project.crawl("site", max_depth=2).expect(0, "endless calendar")
    assert inactive(project) == ["/p/5"]


def test_of_two_lastmods_for_one_page_the_later_counts(serve, workspace):
    site = serve({"/": page()})
    site.routes |= dict.fromkeys(["/one", "/two"], sitemap({site.url("/"): "2026-01-01"}))
    project = workspace.project(site, site={"sitemaps": ["/one", "/two"]})
    project.crawl("site").expect(0)
    site.routes["/two"] = sitemap({site.url("/"): "2026-02-01"})
    project.crawl("site", concurrency=1).expect(0)
    assert reasons(project) == {"lastmod-advanced": 1}


def test_a_new_redirect_is_not_asked_about_the_old_pages_date(serve, workspace):
    site = serve({"/": Reply(page(), headers={"Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT"})})
    project = workspace.project(site)
    project.crawl("site").expect(0)
    site.routes["/"] = Reply(status=301, headers={"Location": "/new"})
    site.routes["/new"] = lambda v: (
        Reply(status=304) if v.headers["If-Modified-Since"] else page(product())
    )
    project.crawl("site").expect(0)
    assert project.sheet()[0][2] == site.url("/new")


def test_an_unchanged_page_is_fetched_when_its_unavailable_after_has_passed(crawled):
    shop, project = crawled
    tomorrow = clock.timestamp(clock.now() + timedelta(days=1))
    tag = f'<meta name="robots" content="unavailable_after: {tomorrow}">'
    shop.edit("/p/2")
    shop.site.routes["/p/2"] = page(product(), head=tag)
    project.crawl("site").expect(0)
    shop.fetched()
    project.crawl("site", prepare=off_by(2)).expect(0, "unavailable_after has passed")
    assert "/p/2" in shop.fetched()


def test_hreflang_may_move_from_the_pages_to_the_sitemap(serve, workspace):
    site, paths = serve({"/": page()}), {"en": "/en/a", "de": "/de/a"}
    tags = [f'link rel="alternate" hreflang="{c}" href="{site.url(p)}"/>' for c, p in paths.items()]
    project = workspace.project(site)
    for in_pages, in_sitemap in ((tags, []), ([], tags)):
        head, named = "".join(f"<{t}" for t in in_pages), "".join(f"<x:{t}" for t in in_sitemap)
        entries = "".join(f"<url><loc>{site.url(p)}</loc>{named}</url>" for p in paths.values())
        xml = f'<urlset xmlns:x="http://www.w3.org/1999/xhtml">{entries}</urlset>'
        site.routes["/sitemap.xml"] = Reply(xml, 200, "application/xml")
        site.routes |= {path: page(title=path, head=head) for path in paths.values()}
        project.crawl("site", fail_on="regression").expect(0)


def test_a_page_is_listed_though_another_sitemap_first_named_it_as_a_translation(serve, workspace):
    def urlset(own, other):
        link = f'<xhtml:link rel="alternate" hreflang="de" href="{site.url(other)}"/>'
        entry = f"<url><loc>{site.url(own)}</loc><lastmod>2026-01-01</lastmod>{link}</url>"
        xml = f'<urlset xmlns:xhtml="http://www.w3.org/1999/xhtml">{entry}</urlset>'
        return Reply(xml, 200, "application/xml")

    site = serve({"/": page(), "/en/a": page(title="Oak"), "/de/a": page(title="Eiche")})
    site.routes |= {"/en.xml": urlset("/en/a", "/de/a"), "/de.xml": urlset("/de/a", "/en/a")}
    project = workspace.project(site, site={"sitemaps": ["/en.xml", "/de.xml"]})
    project.crawl("site").expect(0)
    (manifest,) = Folder(project.root).manifests()
    listed = {task.url for task in read_tasks(manifest) if getattr(task.context, "listed", False)}
    assert listed == {site.url("/en/a"), site.url("/de/a")}
