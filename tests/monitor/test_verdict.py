"""A broken site fails the gate, `compare` and `status --check`, and `notify` tells of it."""

import json

import pytest

from crawler.demo.server import NOT_FOUND, Reply
from tests.support.pages import links, page, product

BAD_JSON = '{"@type": "WebSite", "name": }'
STRIPPED = page()
TO_HOME = Reply(status=302, headers={"Location": "/"})


def product_page(path, *more, **options):
    return page(product(f"Stool {path}") | {"sku": path}, *more, title=f"Stool {path}", **options)


def shop_pages(size=8):
    paths = [f"/p/{n}" for n in range(1, size + 1)]
    return {"/": page(body=links(*paths))} | {path: product_page(path) for path in paths}


@pytest.fixture
def site(serve):
    return serve(shop_pages())


@pytest.fixture
def project(workspace, site):
    """A sound shop that has been crawled once."""
    project = workspace.project(site)
    project.crawl("site").expect(0)
    return project


def gate(project, level="regression"):
    return project.crawl("site", fail_on=level)


def regressed(project):
    """Return the paths that have an open regression, which `status --check` must agree with."""
    urls = project.sql("SELECT url FROM mart_findings WHERE regression")
    project.command("status", "--check").expect(4 if urls else 0)
    return {_path(url) for (url,) in urls}


def compared(project, *arguments):
    """Return the paths on which `compare` finds a regression, which must decide its exit code."""
    result = project.command("compare", "--json", *arguments)
    lines = (line for line in json.loads(result.out)["changes"] if line["group"] == "regression")
    paths = {_path(each["url"]) for line in lines for each in line["pages"]}
    result.expect(4 if paths else 0)
    return paths


def _path(url):
    return "/" + url.split("/", 3)[3]


def test_a_gate_fails_until_the_site_is_restored_whatever_nights_its_pages_are_away(site, project):
    site.routes["/p/1"] = STRIPPED
    for _ in range(2):
        gate(project).expect(4, "The page lost its Product markup", "/p/1\n", "open on 1 page")

    site.routes |= {"/p/1": NOT_FOUND, "/p/2": NOT_FOUND, "/p/3": TO_HOME}
    gate(project).expect(4)
    assert regressed(project) == {"/p/1", "/p/3"}

    site.routes |= dict.fromkeys(["/p/1", "/p/2", "/p/3"], STRIPPED)
    gate(project).expect(4)
    assert regressed(project) == {"/p/1", "/p/2", "/p/3"}
    assert compared(project) == {"/p/2", "/p/3"}

    site.routes |= shop_pages()
    gate(project).expect(0)
    assert regressed(project) == compared(project) == set()


def test_canonicals_that_all_name_the_home_page_fail_every_gate(site, project):
    products, head = shop_pages().keys() - {"/"}, f'<link rel="canonical" href="{site.url("/")}">'
    site.routes |= {path: product_page(path, head=head) for path in products}
    gate(project).expect(4, "canonical changed")
    assert regressed(project) == compared(project) == products
    gate(project, "error").expect(4, "canonical changed")


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"audit": {"expect": [{"type": "Product", "require": ["gtin", "sku"]}]}}, "house."),
        ({"profiles": ["e-commerce"]}, "merchant."),
    ],
    ids=["expect", "profiles"],
)
def test_other_settings_in_the_same_build_hide_no_new_error_and_invent_none(
    serve, workspace, settings, code
):
    site = serve(shop_pages(33))
    project = workspace.project(site)
    project.crawl("site").expect(0)

    project.configure(**settings)
    broken = {f"/p/{n}" for n in range(1, 31)}
    site.routes |= {path: product_page(path, BAD_JSON) for path in broken}
    # Only the earlier response, read again, shows that this page met the new house rule.
    site.routes["/p/31"] = page(product("Stool /p/31"), title="Stool /p/31")
    if "audit" in settings:
        broken.add("/p/31")
    gate(project).expect(4)

    assert regressed(project) == compared(project) == broken
    revealed = f"SELECT url FROM mart_findings WHERE rule LIKE '{code}%' AND NOT regression"
    assert (site.url("/p/33"),) in project.sql(revealed)


def test_a_new_error_is_a_regression_on_any_page_unless_a_new_page_only_shares_it(serve, workspace):
    def nameless(path):
        return page(product(without=["name"]), title=path)

    site = serve(shop_pages() | {"/p/8": nameless("/p/8")})
    project = workspace.project(site)
    project.crawl("site").expect(0)

    site.routes |= shop_pages(10) | {path: nameless(path) for path in ("/p/8", "/p/9")}
    site.routes["/p/10"] = page(product(price="ask us"))
    site.routes["/p/1"] = product_page("/p/1", BAD_JSON)
    project.crawl("site").expect(0)
    assert regressed(project) == compared(project) == {"/p/1", "/p/10"}


@pytest.mark.long
def test_a_staging_copy_fails_if_its_crawl_halted_or_it_lacks_every_product(
    serve, workspace, site, project
):
    copy = serve(shop_pages())
    staging = workspace.project(copy, "staging", staging_of=site.origin)
    staging.crawl("site").expect(0)
    assert compared(project, "--with", "staging") == set()

    copy.routes |= dict.fromkeys(shop_pages(), Reply(status=500))
    staging.crawl("site").expect(3)
    project.command("compare", "--with", "staging").expect(4, "made no audit")

    copy.routes |= dict.fromkeys(shop_pages(), NOT_FOUND) | {"/": page()}
    staging.crawl("site", accept_change="true").expect(0)
    assert compared(project, "--with", "staging") == shop_pages().keys() - {"/"}


def test_a_recheck_of_one_page_hides_no_regression_from_compare(site, project):
    broken = {"/p/1", "/p/2", "/p/3"}
    site.routes |= dict.fromkeys(broken, STRIPPED)
    project.crawl("site").expect(0)
    project.crawl("scrapling", urls="/p/4").expect(0)
    assert regressed(project) == compared(project) == broken

    site.routes["/p/1"] = product_page("/p/1")
    project.crawl("scrapling", urls="/p/1").expect(0)
    assert regressed(project) == compared(project) == {"/p/2", "/p/3"}


@pytest.mark.long
def test_a_halt_and_a_regression_that_end_before_the_next_notify_are_still_told(site, project):
    site.routes |= dict.fromkeys(shop_pages(), Reply(status=500))
    project.crawl("site").expect(3)
    project.command("compare").expect(4, "made no audit")

    for pages in (shop_pages() | {"/p/1": STRIPPED}, shop_pages()):
        site.routes |= pages
        project.crawl("site").expect(0)
    assert regressed(project) == set()

    project.command("notify").expect(
        0,
        "Subject: [shop] site failed, and has recovered",
        "Subject: [shop] 1 incident over",
        "The page lost its Product markup",
        site.url("/p/1"),
    )
