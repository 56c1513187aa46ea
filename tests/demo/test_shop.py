import json
import re
from http.client import HTTPConnection

import extruct
import pytest
from lxml import html

from crawler.demo.server import Site
from crawler.demo.shop import SHOP_PATHS, shop_routes

GUARDED = "/p/walnut-anniversary-chair"


@pytest.fixture(scope="module")
def shop():
    with Site() as site:
        site.routes.update(shop_routes(site.origin))
        yield site


def get(site, path, headers=None):
    connection = HTTPConnection("127.0.0.1", site.port)
    connection.request("GET", path, headers=headers or {})
    response = connection.getresponse()
    body = response.read().decode()
    connection.close()
    return response.status, body


def blocks(site, path):
    return html.fromstring(get(site, path)[1]).xpath("//script[@type='application/ld+json']/text()")


def test_plain_http_is_refused_on_two_pages_only(shop):
    statuses = {path: get(shop, path)[0] for path in SHOP_PATHS}
    assert statuses == dict.fromkeys(SHOP_PATHS, 200) | {GUARDED: 403, "/trade": 403}


def test_links_reach_every_page_and_never_leave_the_shop(shop):
    linked = {
        link.removeprefix(shop.origin)
        for path in SHOP_PATHS
        for link in html.fromstring(get(shop, path)[1]).xpath("//@src | //*[not(@itemprop)]/@href")
    }
    assert set(SHOP_PATHS) <= linked <= {*shop.routes, "data:,"}


def test_robots_leads_to_a_dated_sitemap_of_every_page(shop):
    assert f"Sitemap: {shop.url('/sitemap.xml')}" in get(shop, "/robots.txt")[1]
    dated = re.findall(r"<loc>(.*?)</loc><lastmod>", get(shop, "/sitemap.xml")[1])
    assert dated == [shop.url(path) for path in SHOP_PATHS]


def test_exactly_one_block_is_broken(shop):
    broken = []
    for path in SHOP_PATHS:
        for block in blocks(shop, path):
            try:
                json.loads(block)
            except ValueError:
                broken.append(path)
    assert broken == ["/p/ash-coffee-table"]


def test_the_desks_markup_disagrees_with_its_visible_price(shop):
    path = "/p/walnut-writing-desk"
    assert json.loads(blocks(shop, path)[1])["offers"]["price"] == "890.00"
    assert '<p class="price">€940.00</p>' in get(shop, path)[1]


def test_the_stool_is_described_in_full_in_microdata(shop):
    page = get(shop, "/p/cherry-milking-stool")[1]
    [product] = extruct.extract(page, syntaxes=["microdata"], uniform=True)["microdata"]
    assert product["name"] == "Cherry Milking Stool"
    assert product["offers"]["price"] == "120.00"
    assert {"image", "brand", "review", "aggregateRating"} <= product.keys()


def test_the_javascript_page_is_empty_without_a_browser(shop):
    page = html.fromstring(get(shop, "/p/oak-studio-desk")[1])
    assert not page.body.text_content().strip()
    assert not blocks(shop, "/p/oak-studio-desk")


def test_a_clearance_holds_only_for_the_user_agent_that_earned_it(shop):
    _, challenge = get(shop, GUARDED, {"User-Agent": "one"})
    cookie = "theme=dark; " + re.search(r"clearance=\w+", challenge)[0]
    assert get(shop, GUARDED, {"User-Agent": "one", "Cookie": cookie})[0] == 200
    assert get(shop, GUARDED, {"User-Agent": "two", "Cookie": cookie})[0] == 403
