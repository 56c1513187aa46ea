"""Which links and redirects a crawl follows, and which page it takes them to lead to."""

from urllib.parse import quote

import pytest

from crawler.demo.server import Reply
from tests.support.pages import links, page, product
from tests.support.sites import sitemap

STOOL = f"/p/{quote('табурет')}"


def redirect(path):
    return Reply(status=302, headers={"Location": path})


def requested(site):
    return {visit.target for visit in site.visits} - {"/robots.txt", "/sitemap.xml", "/favicon.ico"}


def test_nothing_that_acts_is_requested_unless_the_user_lists_it(serve, workspace):
    acting = ["/my-account/x/4/?_wpnonce=1a", "/post.php?action=trash", "/account/osoite/poisto"]
    ordinary = ["/how-to-delete-your-account/", "/p?pageToken=abc", "/moved", "/refreshed"]
    head = '<link rel="alternate" hreflang="de" href="/de/abmelden">'
    body = links(*acting, *ordinary) + '<a href="/posts/1" data-method="delete">x</a>'
    site = serve({"*": page(), "/": page(head=head, body=body)})
    site.routes |= {
        "/moved": redirect("/logout"),
        "/refreshed": page(head='<meta http-equiv="refresh" content="0;url=/orders/3/cancel">'),
        "/unsubscribe": redirect("/unsubscribe/?list=1"),
        "/sitemap.xml": sitemap(dict.fromkeys(map(site.url, ["/admin/guide", "/sign-out"]))),
    }
    project = workspace.project(site, site={"start_urls": ["/", "/unsubscribe"]})

    project.crawl("site").expect(0, "Left 6 links that may act")

    listed = {"/", "/unsubscribe", "/unsubscribe/?list=1", "/admin/guide"}
    assert requested(site) == {*listed, *ordinary}
    failures = {row["url"]: row["error_message"] for row in project.staging("site")}
    assert failures[site.url("/moved")] == failures[site.url("/refreshed")] == "get=action_link"


@pytest.mark.long
def test_a_browser_is_not_led_to_an_action_either(serve, workspace):
    script = page(body="<script>location = '/orders/3/cancel'</script>")
    site = serve({"*": page(), "/moved": redirect("/logout"), "/script": script})
    project = workspace.project(site, ladder={"min_tier": "fetch", "max_tier": "fetch"})

    project.crawl("scrapling", urls="/moved,/script,/a,/b,/sign-out").expect(0)

    assert requested(site) == {"/moved", "/script", "/a", "/b", "/sign-out"}
    assert [row["error_message"] for row in project.staging()][:2] == ["fetch=action_link"] * 2


def test_a_sweep_follows_no_detail_link_that_acts(serve, workspace):
    hrefs = ["/pets/1?token=signed", "/pets/2/delete"]
    items = "".join(f'<a class="pet" id="{n}" href="{href}">x</a>' for n, href in enumerate(hrefs))
    site = serve({"*": page(), "/search": page(body=items)})
    sweep = {
        "search_url": site.url("/search?q={term}"),
        "terms": ["a"],
        "item": {"css": "a.pet"},
        "id": {"css": "::attr(id)"},
        "detail_url": {"css": "::attr(href)"},
        "fields": {"name": {"css": "h1::text"}},
    }

    workspace.project(site, sweeps={"pets": sweep}).crawl("sweep").expect(0, "would act")

    assert requested(site) == {"/search?q=a", "/pets/1?token=signed"}


def test_a_late_meta_refresh_is_a_move_and_no_regression(serve, workspace):
    site = serve({"/": page(body=links("/p/old")), "/p/old": page(product())})
    project = workspace.project(site)
    project.crawl("site").expect(0)
    decoys = "".join(
        f'<{tag}><meta http-equiv="refresh" content="0;url=/decoy"></{tag}>'
        for tag in ("script", "noscript", "template", "textarea")
    )
    refresh = """<meta content="1; URL='new'" id="next" http-equiv=Refresh>"""
    site.routes |= {
        "/p/old": page(head='<link rel="preload" href="/a.js">' * 200, body=decoys + refresh),
        "/p/new": page(product()),
    }

    project.crawl("site", fail_on="regression").expect(0)

    pages = dict(project.sql("SELECT url, status FROM mart_pages"))
    assert (pages[site.url("/p/old")], pages[site.url("/p/new")]) == ("redirected", "audited")


def test_both_cases_of_an_escape_are_one_page_and_each_is_requested_as_given(serve, workspace):
    def naming(path):
        return page(product(), head=f'<link rel="canonical" href="{path}">')

    site = serve({"/": page(body=links(STOOL, STOOL.lower()))})
    site.routes |= dict.fromkeys([STOOL, STOOL.lower()], naming(STOOL.lower()))
    project = workspace.project(site)
    project.crawl("site").expect(0, "2 pages: 2 audited")
    site.routes |= dict.fromkeys([STOOL, STOOL.lower()], naming(STOOL))

    project.crawl("site", fail_on="regression").expect(0, "2 pages: 2 audited")

    assert requested(site) == {"/", STOOL, STOOL.lower()}
    project.command("compare").expect(0)


@pytest.mark.parametrize(
    ("spider", "arguments"), [("site", {}), ("scrapling", {"urls": "/#/item/a,/#/item/b"})]
)
def test_the_summary_says_that_hash_routes_were_not_audited(serve, workspace, spider, arguments):
    site = serve({"/": page(body=links("#/item/a", "#/item/b", "#top"))})

    result = workspace.project(site).crawl(spider, **arguments)

    result.expect(0, "Dropped the fragment of 2 URLs", "Google does not index such routes")
    assert "repeat" not in result.out + result.err
