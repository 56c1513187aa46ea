import random
from dataclasses import replace
from itertools import count

import pytest

from crawler.checks.auditor import AuditOptions, Auditor
from crawler.checks.comparison import NOT_FETCHED, Comparer
from crawler.checks.packing import pack, unpack
from crawler.checks.page_changes import State
from crawler.checks.page_results import PageResult, PageStatus
from crawler.checks.regressions import watched
from crawler.discovery.rehosting import Rehosting
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from crawler.operations.compare import rehosted_page
from crawler.reports.comparison import Report, Side, as_cases, as_text, sentence
from tests.support.pages import page, product

SHOP = "https://shop.example"
auditor, moments = Auditor(AuditOptions()), count()


def seen(path, *nodes, origin=SHOP, **facts):
    url = origin + path
    document = Document(url, page(*nodes).encode(), "text/html")
    audit = pack(auditor.audit(extract_markup(document), url, document, status=200))
    read = {"audit": audit, "page_url": url, "indexable": True} | facts
    return PageResult(url, PageStatus.AUDITED, f"{next(moments):09}", **read)


def left(path, status, note=None):
    return PageResult(SHOP + path, status, f"{next(moments):09}", note)


def compare(before, after, wanted=lambda *_: True, **options):
    return Comparer(wanted, **options).pages(map(State, before), map(State, after))


def said(comparison, *groups):
    return [sentence(line) for line in comparison.lines if line.change.group in groups]


def with_offer(**changes):
    offer = {key: value for key, value in (product()["offers"] | changes).items() if value}
    return product() | {"offers": offer}


def report(comparison):
    side = Side("shop", "shop-2026-01-01-0000", "2026-01-01T00:00:00.000000Z")
    return Report(side, side, comparison, [])


def test_like_changes_make_one_line_and_regressions_lead():
    paths = ["/p/a", "/p/b", "/p/c"]
    found = compare(
        [seen(p, product()) for p in paths], [seen(p, with_offer(price=None)) for p in paths]
    )
    assert said(found, "structure") == ["3 pages under /p/ lost offers.price in Product"]
    assert found.lines[0].change.code == "eligibility_lost"
    assert found.regressions == 3
    assert said(found, "value") == []


def test_a_lost_node_is_one_line_and_its_findings_are_not_fixed():
    found = compare([seen("/p/a", product())], [seen("/p/a", product(without=["offers"]))])
    assert said(found, "structure") == ["1 page under /p/ lost offers in Product"]
    assert "finding_fixed" not in [line.change.code for line in found.lines]


def test_a_node_that_became_text_or_another_type_is_one_line():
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


def test_a_page_keeps_the_template_that_it_had():
    found = compare([seen("/stool", product())], [seen("/stool")])
    assert "1 page at /* (Product) lost the Product markup" in said(found, "regression")
    assert said(found, "structure", "finding") == []


def test_prices_and_stock_are_no_change_of_structure():
    before = [seen("/p/a", product()), seen("/p/b", product())]
    after = [seen("/p/a", with_offer(price="59.00")), seen("/p/b", with_offer(price=49))]
    (line,) = compare(before, after).lines
    assert (line.change.group, line.pages) == ("value", {f"{SHOP}/p/a": "49.00 → 59.00"})


def test_a_finding_that_was_put_right_is_fixed():
    found = compare([seen("/p/a", product(without=["image"]))], [seen("/p/a", product())])
    assert any("fixed" in line and "image" in line for line in said(found, "finding"))
    assert found.regressions == 0


def test_a_page_that_was_not_seen_is_no_removal():
    before = [seen(path, product()) for path in ("/p/a", "/p/b", "/p/c", "/p/d")]
    after = [
        replace(before[0], missed="get=http_503"),
        replace(before[1], missed=NOT_FETCHED),
        left("/p/d", PageStatus.GONE),
    ]
    found = compare(before, after)
    assert [sentence(line) for line in found.lines] == [
        "1 page under /p/ began to answer 404 or 410",
        "2 pages under /p/ could not be seen",
        "1 page under /p/ had no new fetch",
    ]
    assert [bool(case.skipped) for case in as_cases(report(found))] == [True] * 3


def test_unknown_facts_give_no_change():
    now = seen("/p/a", product(), canonical=f"{SHOP}/p/a")
    unknown = pack(replace(unpack(now.audit), shape=None, entities=None, checks=None))
    old = replace(now, seen_at="0", audit=unknown, page_url=None, canonical=None, indexable=None)
    assert compare([old], [now]).lines == []


def test_a_moved_page_is_compared_with_its_old_url():
    after = [
        seen("/shop/a", product(without=["image"])),
        left("/p/a", PageStatus.REDIRECTED, f"{SHOP}/shop/a"),
    ]
    found = compare([seen("/p/a", product())], after)
    assert said(found, "page") == ["1 page under /p/ moved"]
    assert said(found, "structure") == ["1 page under /p/ lost image in Product"]


def test_a_regression_that_was_open_on_both_sides_is_no_change_nor_is_its_repair_one():
    good = seen("/p/a", product(without=["image"]))
    bad = watched(good, seen("/p/a"))
    assert compare([bad], [watched(bad, seen("/p/a"))]).lines == []
    repaired = compare([bad], [seen("/p/a", product(without=["image"]))])
    assert repaired.regressions == 0
    assert "1 page under /p/ gained the type Product" in said(repaired, "structure")


def test_what_is_ignored_is_no_regression():
    sides = [seen("/p/a", product())], [seen("/p/a", product(without=["offers"]))]
    assert compare(*sides).regressions == 1
    assert compare(*sides, lambda finding, *urls: f"{SHOP}/p/a" not in urls).regressions == 0


@pytest.mark.parametrize("copy", ["http://staging.shop.example", "https://shop.example:8443"])
def test_hosts_and_noindex_are_no_difference_on_staging(copy):
    def on(origin, **facts):
        nodes = [
            with_offer(price=price, availability=f"{origin}/stock") | {"@id": f"{origin}/#{price}"}
            for price in ("1", "2")
        ]
        nodes[0] |= {"brand": {"@id": f"{origin}/#missing"}}
        found = seen("/p/a", *nodes, origin=origin, canonical=f"{origin}/p/a", **facts)
        return rehosted_page(found, Rehosting(SHOP, SHOP, copy))

    before = [on("https://www.shop.example"), seen("/p/b", product())]
    found = compare(before, [on(copy, indexable=False)], staging=True, across=True)
    assert [sentence(line) for line in found.lines] == [
        "1 page under /p/ could not be found on staging"
    ]
    assert list(found.paired) == [f"{SHOP}/p/a"]


def test_a_sites_text_stays_text():
    odd = {"@type": "Product", "{0}\x1b[2J\n::error::": 1}
    text = as_text(report(compare([seen("/p/a", product())], [seen("/p/a", product() | odd)])))
    assert "gained {0}\ufffd[2J ::error::" in text
    assert "\x1b" not in text
    assert "\n::" not in text


def test_the_order_of_pages_plays_no_part():
    chance = random.Random(14)

    def site():
        lacks = (chance.sample(["image", "offers", "name"], chance.randrange(3)) for _ in range(30))
        return [seen(f"/p/{n}", product(without=names)) for n, names in enumerate(lacks)]

    before, after = site(), site()
    found = compare(before, after)
    assert found.regressions
    assert compare(chance.sample(before, 30), chance.sample(after, 30)) == found
    assert compare(before, [replace(each, seen_at="later") for each in before]).lines == []


def test_pages_fetched_under_other_settings_are_said_not_to_be_compared():
    (line,) = compare([seen("/p/1", product())], [seen("/p/1", fetched_as="bot")]).lines
    assert "user_agent differs" in repr(line)
