import json
import random
from contextlib import ExitStack, closing
from itertools import count

import pytest

from crawler.checks.ignoring import Ignore, Ignoring
from crawler.checks.observation import PageStatus
from crawler.checks.sitemap_hreflang import pack_file
from crawler.discovery.rehosting import Rehosting
from crawler.monitor.compare import compare as compare_sides
from crawler.reports.comparison import Report, Side, as_cases, as_json, as_text, sentence
from crawler.store.database import Database
from crawler.store.dialects import Sqlite
from crawler.store.state import Store
from tests.support.observations import SHOP, AuditedShop, absent, redirect, seen, with_audit
from tests.support.pages import page, product


@pytest.fixture
def shop_after(tmp_path):
    """Makes a project, and publishes these nights."""
    names = (f"shop{number}" for number in count())
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database(Sqlite(tmp_path / "state", tmp_path))))

        def publish(*nights, ignore=()):
            shop = AuditedShop(Store(database, next(names)), ignore)
            for night in nights:
                shop.publish(*night)
            return shop

        yield publish


@pytest.fixture
def compare(shop_after):
    return lambda *nights, **options: shop_after(*nights, **options).compare()


@pytest.fixture
def with_staging(shop_after):
    def compare(production, staging, copy, hreflang=({}, {})):
        """`hreflang` has each side's sitemap entries: by URL, the German page or None."""
        rehosting = Rehosting(SHOP, SHOP, copy)
        sides = [shop_after(pages).side(rehosting=rehosting) for pages in (production, staging)]
        for side, german in zip(sides, hreflang, strict=True):
            file = pack_file(f"{url} de {to}" for url, to in german.items() if to)
            side.state.hreflang_files.replace({"sitemap.xml": file})
            side.state.listed.replace({url: url for url in german})
        return compare_sides(*sides, SHOP, Ignoring(), staging=True)

    return compare


def said(comparison, *groups):
    return [sentence(line) for line in comparison.lines if line.change.group in groups]


def with_offer(**changes):
    offer = {key: value for key, value in (product()["offers"] | changes).items() if value}
    return product() | {"offers": offer}


def report(comparison):
    side = Side("shop", "shop-2026-01-01-0000", "2026-01-01T00:00:00.000000Z")
    return Report(side, side, comparison, [])


def test_like_changes_make_one_line_and_regressions_lead(compare):
    paths = ["/p/a", "/p/b", "/p/c"]
    found = compare(
        [seen(p, product()) for p in paths], [seen(p, with_offer(price=None)) for p in paths]
    )
    assert said(found, "structure") == ["3 pages under /p/ lost offers.price in Product"]
    assert found.lines[0].change.code == "eligibility_lost"
    assert found.regressions == 3
    assert said(found, "value") == []


def test_pages_are_shown_as_the_site_writes_them(compare):
    nights = (seen("/p/a", node) for node in (product(), with_offer(price=None)))
    found = report(compare(*([night.but(page_url=f"{SHOP}/p/a/")] for night in nights)))
    assert f"{SHOP}/p/a/" in as_text(found)
    (shown,) = json.loads(as_json(found))["changes"][0]["pages"]
    assert (shown["url"], shown["page_url"]) == (f"{SHOP}/p/a", f"{SHOP}/p/a/")


def test_a_lost_node_is_one_line_and_its_findings_are_not_fixed(compare):
    found = compare([seen("/p/a", product())], [seen("/p/a", product(without=["offers"]))])
    assert said(found, "structure") == ["1 page under /p/ lost offers in Product"]
    assert "finding_fixed" not in [line.change.code for line in found.lines]


def test_a_node_that_became_text_or_another_type_is_one_line(compare):
    brand = {"@type": "Brand", "name": "Oak", "url": SHOP}
    before = [seen(path, product() | {"brand": brand}) for path in ("/p/a", "/p/b")]
    after = [
        seen("/p/a", product() | {"brand": "Oak"}),
        seen("/p/b", product() | {"brand": brand | {"@type": "Organization"}}),
    ]
    assert said(compare(before, after), "structure") == [
        "1 page under /p/ changed brand from Brand to Organization in Product",
        "1 page under /p/ lost the node at brand in Product",
    ]


def test_a_page_keeps_the_template_that_it_had(compare):
    found = compare([seen("/stool", product())], [seen("/stool")])
    assert "1 Product page lost the Product markup" in said(found, "regression")
    assert said(found, "structure", "finding") == []


def test_prices_and_stock_are_no_change_of_structure(compare):
    before = [seen("/p/a", product()), seen("/p/b", product())]
    after = [seen("/p/a", with_offer(price="59.00")), seen("/p/b", with_offer(price=49))]
    (line,) = compare(before, after).lines
    assert (line.change.group, line.pages) == ("value", {f"{SHOP}/p/a": "49.00 → 59.00"})


def test_a_finding_that_was_put_right_is_fixed(compare):
    found = compare([seen("/p/a", product(without=["image"]))], [seen("/p/a", product())])
    assert any("fixed" in line and "image" in line for line in said(found, "finding"))
    assert found.regressions == 0


def test_a_page_that_was_not_seen_is_no_removal(shop_after):
    before = [seen(path, product()) for path in ("/p/a", "/p/b", "/p/c", "/p/d")]
    failed = [absent(path, PageStatus.UNSEEN, "get=http_503") for path in ("/p/a", "/p/c")]
    found = shop_after(before, [*failed, absent("/p/d")]).compare(fetched_since=2)
    assert [sentence(line) for line in found.lines] == [
        "1 page under /p/ began to answer 404 or 410",
        "2 pages under /p/ could not be seen",
        "1 page under /p/ had no new fetch",
    ]
    assert [bool(case.skipped) for case in as_cases(report(found))] == [True] * 3


def test_unknown_facts_give_no_change(compare):
    old = with_audit(seen("/p/a", product()), shape=None, entities=None, checks=())
    old = old.but(page_url=None, ruleset=None, indexable=None)
    assert compare([old], [seen("/p/a", product(), canonical=f"{SHOP}/p/a")]).lines == []


def test_a_moved_page_is_compared_with_its_old_url(compare):
    before = [seen("/p/a", product())]
    after = [seen("/shop/a", product(without=["image"])), redirect("/p/a", "/shop/a")]
    found = compare(before, after)
    assert said(found, "page") == ["1 page under /p/ moved"]
    assert said(found, "structure") == ["1 page under /p/ lost image in Product"]


def test_a_regression_that_was_open_on_both_sides_is_no_change_nor_is_its_repair_one(compare):
    good = seen("/p/a", product(without=["image"]))
    bad = seen("/p/a")
    assert compare([good], [bad], [seen("/p/a")]).lines == []
    repaired = compare([good], [bad], [seen("/p/a", product(without=["image"]))])
    assert repaired.regressions == 0
    assert "1 page under /p/ gained the type Product" in said(repaired, "structure")


def test_what_is_ignored_is_no_regression(compare):
    sides = [seen("/p/a", product())], [seen("/p/a", product(without=["offers"]))]
    assert compare(*sides).regressions == 1
    assert compare(*sides, ignore=[Ignore(match="/p/a$")]).regressions == 0


@pytest.mark.parametrize("copy", ["http://staging.shop.example", "https://shop.example:8443"])
def test_hosts_and_noindex_are_no_difference_on_staging(with_staging, copy):
    def on(origin, **facts):
        nodes = [
            with_offer(price=price, availability=f"{origin}/stock") | {"@id": f"{origin}/#{price}"}
            for price in ("1", "2")
        ]
        nodes[0] |= {"brand": {"@id": f"{origin}/#missing"}}
        return seen("/p/a", *nodes, origin=origin, canonical=f"{origin}/p/a", **facts)

    before = [on("https://www.shop.example"), seen("/p/b", product())]
    found = with_staging(before, [on(copy, indexable=False)], copy)
    assert [sentence(line) for line in found.lines] == [
        "1 page under /p/ could not be found on staging"
    ]
    assert list(found.paired) == [f"{SHOP}/p/a"]


def test_a_sites_text_stays_text(compare):
    odd = {"@type": "Product", "{0}\x1b[2J\n::error::": 1}
    text = as_text(report(compare([seen("/p/a", product())], [seen("/p/a", product() | odd)])))
    assert "gained {0}\ufffd[2J ::error::" in text
    assert "\x1b" not in text
    assert "\n::" not in text


def test_the_order_of_pages_plays_no_part(compare):
    chance = random.Random(14)

    def site():
        lacks = (chance.sample(["image", "offers", "name"], chance.randrange(3)) for _ in range(30))
        return [seen(f"/p/{n}", product(without=names)) for n, names in enumerate(lacks)]

    before, after = site(), site()
    found = compare(before, after)
    assert found.regressions
    assert compare(chance.sample(before, 30), chance.sample(after, 30)) == found
    assert compare(before, [each.but(seen_at="later") for each in before]).lines == []


def test_pages_fetched_under_other_settings_are_said_not_to_be_compared(compare):
    (line,) = compare([seen("/p/1", product())], [seen("/p/1", fetch_profile="bot")]).lines
    assert "user_agent differs" in repr(line)


@pytest.mark.parametrize("away", [absent("/p/a"), redirect("/p/a", "/")])
def test_a_page_that_returns_is_compared_with_its_last_good_state(compare, away):
    home = seen("/")
    found = compare([home, seen("/p/a", product())], [away], [seen("/p/a")])
    assert "1 page under /p/ lost the Product markup" in said(found, "regression")


def test_a_page_that_regressed_between_the_audits_and_then_went_still_fails(shop_after):
    shop = shop_after([seen("/"), seen("/p/a", product())], [seen("/p/a")], [absent("/p/a")])
    found = compare_sides(shop.side(0), shop.side(), SHOP, Ignoring(), staging=False)
    assert "1 page under /p/ lost the Product markup" in said(found, "regression")


def test_a_new_page_fails_only_by_a_kind_of_error_that_no_page_had(compare):
    old = [seen("/p/a", product(without=["image"]))]
    assert compare(old, [seen("/p/b", product(without=["image"]))]).regressions == 0
    assert compare(old, [seen("/p/b", product(without=["name"]))]).regressions == 1


def test_staging_may_lack_some_pages_of_a_template_but_not_all(with_staging):
    copy = "https://staging.example"
    production = [seen("/"), seen("/about"), seen("/p/a", product()), seen("/p/b", product())]
    home = seen("/", origin=copy)
    assert said(with_staging(production, [home], copy), "regression") == [
        "2 pages under /p/ could not be read on staging, nor could any like it"
    ]
    sample = seen("/p/sample", product(), origin=copy)
    assert with_staging(production, [home, sample], copy).regressions == 0


def test_staging_is_held_to_productions_hreflang_and_titles(with_staging):
    copy = "https://staging.example"

    def site(origin, german=None, title=None):
        for path in ("/a/1", "/a/2", "/a/3"):
            head = f'<link rel="alternate" hreflang="de" href="{german}{path}">' if german else ""
            yield seen(path, html=page(title=title or path, head=head), origin=origin)
            yield seen(f"/de{path}", origin=origin)

    def regressions(production, staging, *hreflang):
        lines = with_staging([*production], [*staging], copy, hreflang or ({}, {})).lines
        return [(line.change.code, len(line.pages)) for line in lines]

    assert regressions(site(SHOP, "/de"), site(copy, f"{copy}/de")) == []
    assert regressions(site(SHOP, "/de"), site(copy)) == [("hreflang_lost", 3)]
    live, copied = ({f"{o}/a/{n}": f"{o}/de/a/{n}" for n in "123"} for o in (SHOP, copy))
    assert regressions(site(SHOP, "/de"), site(copy), {}, copied) == []
    assert regressions(site(SHOP), site(copy), live, copied) == []
    assert regressions(site(SHOP), site(copy), live, {}) == []  # a copy may have no sitemap
    bare = dict.fromkeys(copied)
    assert regressions(site(SHOP), site(copy), live, bare) == [("hreflang_lost", 3)]
    assert regressions(site(SHOP), site(copy, title="Shop")) == [("values_collapsed", 3)]
    abroad = site(SHOP, "https://de.example"), site(copy, "https://staging.de.example")
    assert regressions(*abroad) == []
