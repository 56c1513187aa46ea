import gzip

import pytest

from crawler.demo.server import Reply
from tests.support.pages import links, page, product
from tests.support.sites import sitemap


def audited(project):
    rows = project.sql("SELECT url FROM mart_pages WHERE types IS NOT NULL")
    return sorted("/" + url.split("/", 3)[3] for (url,) in rows)


def canonical(path, **options):
    return page(product(), head=f'<link rel="canonical" href="{path}">', **options)


def test_sitemaps_go_first_and_one_bad_child_is_a_warning(serve, workspace):
    site = serve(
        {"*": page(body=links("/linked", "/cart/add?id=1", "/a.jpg")), "/bad": Reply("", 500)}
    )
    children = dict.fromkeys([site.url("/bad"), site.url("/good")])
    site.routes |= {
        "/robots.txt": Reply(f"Sitemap: {site.url('/index')}", content_type="text/plain"),
        "/index": sitemap(children, "sitemapindex", "sitemap"),
        "/good": Reply(gzip.compress(sitemap({site.url("/listed"): None}).body.encode())),
    }
    project = workspace.project(site)
    project.crawl("site").expect(0, "/bad could not be read")
    assert [row["url"] for row in project.staging("site")] == [
        site.url(path) for path in ("/listed", "/", "/linked")
    ]


def test_copies_are_folded_and_use_up_no_budget(serve, workspace):
    variants = [f"/p/a?variant={number}" for number in range(8)]
    site = serve(
        {
            "/": page(body=links(*variants, "/hidden", "/moved", "/p/b")),
            "/p/a": canonical("/p/a"),
            "/p/b": page(product()),
            "/hidden": page(product(), head='<meta name="robots" content="noindex">'),
            "/moved": Reply(status=301, headers={"Location": "/moved/"}),
            "/moved/": page(product()),
        }
    )
    project = workspace.project(site, site={"max_pages": 5})
    result = project.crawl("site").expect(0)
    assert audited(project) == ["/", "/moved", "/p/a", "/p/b"]
    assert "max_pages" not in result.err
    report = project.report("schema-audit.md")
    assert "variant=3" in report
    assert "/hidden" in report


def test_a_page_whose_canonical_is_dead_or_circular_is_not_lost(serve, workspace):
    routes = {"/a": canonical("/dead"), "/b": canonical("/c"), "/c": canonical("/b")}
    project = workspace.project(serve({"/": page(body=links(*routes)), **routes}))
    project.crawl("site").expect(0)
    assert audited(project) == ["/", "/a", "/b", "/c"]


def test_patterns_choose_what_is_walked_kept_and_avoided(serve, workspace):
    site = serve(
        {
            "/": page(body=links("/c/1", "/about", "/p/secret")),
            "/c/1": page(body=links("/p/1")),
            "/p/1": page(body=links("/p/2")),
        }
    )
    patterns = {"traverse": ["/c/"], "target": ["/p/"], "exclude": ["secret"]}
    project = workspace.project(site, site=patterns)
    project.crawl("site").expect(0)
    assert audited(project) == ["/p/1"]
    assert len(project.staging("site")) == 3


@pytest.mark.parametrize(("limit", "pages"), [("max_pages", 3), ("max_depth", 4)])
def test_a_limit_stops_the_crawl_and_says_so(serve, workspace, limit, pages):
    site = serve({"*": lambda visit: page(body=links(f"/n{len(visit.path) * 'x'}"))})
    project = workspace.project(site)
    project.crawl("site", **{limit: 3}).expect(0, f"Stopped at {limit} (3)")
    assert len(audited(project)) == pages


@pytest.mark.parametrize("listed", [False, True])
def test_no_url_pattern_takes_the_whole_budget(serve, workspace, listed):
    paths = [*(f"/c/{n}" for n in range(40)), "/p/1", "/p/2", "/blog/1"]
    site = serve({"/": page(body=links(*paths)), "*": page()})
    if listed:
        site.routes["/sitemap.xml"] = sitemap(dict.fromkeys(map(site.url, paths)))
    project = workspace.project(site, site={"max_pages": 8})
    project.crawl("site").expect(0, "Stopped at max_pages")
    assert {"/", "/c/0", "/p/1", "/p/2", "/blog/1"} <= set(audited(project))


def test_the_template_sample_reaches_a_pattern_that_is_listed_beyond_the_budget(serve, workspace):
    site = serve({"*": page()})
    paths = [*(f"/c/{n}" for n in range(40)), "/p/1"]
    site.routes["/sitemap.xml"] = sitemap(dict.fromkeys(map(site.url, paths), "2026-01-01"))
    project = workspace.project(site, site={"max_pages": 8})
    for _ in range(2):
        project.crawl("site").expect(0)
    assert site.hits("/p/1") == 2


def test_a_path_that_repeats_itself_is_left(serve, workspace):
    project = workspace.project(serve({"*": page(body=links("shop/"))}))
    project.crawl("site").expect(0, "likely trap")
    assert len(audited(project)) < 8


def test_dead_links_and_forbidden_pages_do_not_halt_but_blocks_do(serve, workspace):
    paths = [f"/{kind}/{n}" for kind in ("dead", "private") for n in range(3)]
    site = serve(
        {"/": page(body=links(*paths)), "/robots.txt": "User-agent: *\nDisallow: /private"}
    )
    project = workspace.project(site)
    project.crawl("site").expect(0)
    assert "/private/2" in project.report("site-ops.md")
    project.crawl("site", min_urls=8).expect(3, "found 7 URLs")
    site.routes["*"] = Reply("no", 403)
    project.crawl("site").expect(3, "more than half")


def test_a_site_with_nothing_to_fetch_halts(serve, workspace):
    workspace.project(serve()).crawl("site").expect(3, "http_404")
