"""A feed's items, and their pairing with a page's offers."""

from datetime import UTC, datetime

import pytest

from crawler.checks.product_feed.items import FeedItem, faults
from crawler.checks.product_feed.pairing import LandingPage, TaxRates, updated
from crawler.checks.shown import shown_in
from crawler.markup.document import Document
from crawler.markup.graph import Graph
from crawler.run.auditing.feed_names import feed_name, name_among, traits_of

URL = "https://shop.example/p"
ITEM = FeedItem(1, "line 2", "", "A", URL, "20.00 EUR", availability="in stock", condition="new")
NOW = datetime(2030, 6, 15, 12, tzinfo=UTC)
GTIN, OTHER_GTIN = "036000291452", "4006381333931"


def offer(price="20.00", **more):
    known = {"priceCurrency": "EUR", "availability": "https://schema.org/InStock"}
    return {"@type": "Offer", "price": price, **known, **more}


def product(*offers, **more):
    return {"@type": "Product", "name": "Mug", "offers": [*offers] or offer(), **more}


def was(price):
    return {"priceSpecification": {"priceType": "StrikethroughPrice", "price": price}}


def compare(*nodes, body="", **values):
    tree = Document(URL, f"<html><body><p>Mug</p>{body}".encode(), "text/html", "utf-8").tree
    return list(
        LandingPage(Graph(nodes, URL), shown_in(tree)).compare(ITEM._replace(**values), NOW)
    )


def found(*nodes, **values):
    return [verdict.finding.rule.removeprefix("feed.") for verdict in compare(*nodes, **values)]


VARIANTS = {
    "@type": "ProductGroup",
    "hasVariant": [product(offer("30"), sku="B", gtin13=f"0{GTIN}"), product(sku="a")],
}
BY_URL = product(offer(url=f"{URL}?variant=4"), offer("30", url="/p?variant=45"))
SALE = {"sale_price": "15.00 EUR"}
OVER = SALE | {"sale_price_effective_date": "2030-06-01T00:00+0100/2030-06-15T12:00+0100"}
TIERS = [{"price": 10}, {"price": 8, "validForMemberTier": {"@id": "#gold"}}]
MEMBERS = product(offer([], priceSpecification=TIERS))
RANGE = {"@type": "AggregateOffer", "lowPrice": 10, "highPrice": 20}
CASES = {
    "one offer needs no sku": ([product(sku="other")], {}, []),
    "by sku": ([VARIANTS], {}, []),
    "by gtin of another length": ([VARIANTS], {"id": "x", "gtin": GTIN}, ["price"]),
    "by an offer's own sku": ([product(offer("9", sku="B"), offer(sku="A"), sku="A")], {}, []),
    "no identifier fits": ([VARIANTS], {"id": "red_A"}, ["no-match"]),
    "by WooCommerce's id": ([VARIANTS], {"id": "gla_A"}, []),
    "by Shopify's id": ([VARIANTS], {"id": "shopify_US_123_B"}, ["price"]),
    "by the variant's URL": ([BY_URL], {"id": "x", "link": f"{URL}?variant=4&country=US"}, []),
    "by another's URL": ([BY_URL], {"id": "x", "link": f"{URL}?variant=45"}, ["price"]),
    "a link to no variant": ([BY_URL], {"id": "x"}, ["no-match"]),
    "a URL that all share": (
        [product(offer(url="?lang=de"), offer("30", url="?lang=de"))],
        {"link": f"{URL}?lang=de"},
        ["no-match"],
    ),
    "one offer in two syntaxes": ([product(), product(sku="Z")], {}, []),
    "no offer": ([{"@type": "Product", "name": "Mug"}], {}, ["no-offer"]),
    "a range is its lowest price": ([product(RANGE)], {}, ["price"]),
    "local format": ([product(offer("1480"))], {"price": "1.480,00 EUR"}, []),
    "currency alone": ([product(offer("23", priceCurrency="USD"))], {}, ["currency"]),
    "one of two currencies": (
        [product(offer("20", priceCurrency="USD"), offer("19"), sku="A")],
        {},
        ["price"],
    ),
    "sale on both sides": ([product(offer("15", **was(20)))], SALE, []),
    "sale only in the feed": ([product()], SALE, ["sale-price"]),
    "sale only on the page": ([product(offer("15", **was(20)))], {}, ["sale-price"]),
    "sale is over": ([product()], OVER, []),
    "sale is over only in the feed": ([product(offer("15"))], OVER, ["sale-price"]),
    "last day counts whole": (
        [product(offer("15"))],
        SALE | {"sale_price_effective_date": "2030-06-01/2030-06-15"},
        [],
    ),
    "price before the sale": ([product(offer("15", **was(25)))], SALE, ["regular-price"]),
    "limited is in stock": ([product(offer(availability="LimitedAvailability"))], {}, []),
    "in store only is not": ([product(offer(availability="InStoreOnly"))], {}, ["availability"]),
    "condition": ([product(itemCondition="https://schema.org/UsedCondition")], {}, ["condition"]),
    "gtin": ([product(gtin=OTHER_GTIN)], {"gtin": GTIN}, ["gtin"]),
    "a member's price is not the one to pay": ([MEMBERS], {"price": "8 EUR"}, ["price"]),
    "nor the one before a sale": ([MEMBERS], {"sale_price": "10 EUR"}, []),
    "a book's older number": ([product(isbn="0-306-40615-2")], {"gtin": "9780306406157"}, []),
    "one that ends in X": ([product(isbn="080442957X")], {"gtin": "9780804429573"}, []),
    "another book": ([product(isbn="080442957X")], {"gtin": "9780306406157"}, ["gtin"]),
    "built to order": ([product()], {"availability": "build_to_order"}, []),
    "shown": ([product()], {"body": "<p>20,00 €</p>"}, []),
    "another price is shown": ([product()], {"body": "<p>€22.00</p>"}, ["price-not-shown"]),
    "shown struck out": ([product()], {"body": "<s>€20</s> €15"}, ["price-not-shown"]),
    "a script may draw it": ([product()], {"body": "€22 <script>price: 2000</script>"}, []),
    "a script picks the variant": ([VARIANTS], {"body": "€30 <script src=a.js></script>"}, []),
    "a stale feed is one fault": ([product(offer("22"))], {"body": "€22"}, ["price"]),
}


@pytest.mark.parametrize("case", CASES)
def test_an_item_is_paired_and_compared_as_google_does(case):
    nodes, values, expected = CASES[case]
    assert found(*nodes, **values) == expected


def test_a_finding_names_the_item_and_both_values():
    [verdict] = compare(product(offer("22.50")))
    assert verdict.finding.value == "item A: feed 20.00 EUR, markup 22.50"


def named(*pairs):
    verdicts = [compare(product(offer(net)), price=f"{gross} EUR")[0] for gross, net in pairs]
    rates = TaxRates(verdict.prices for verdict in verdicts)
    return [rates.named(verdict).value.partition("; ")[2] for verdict in verdicts]


def test_a_ratio_that_items_share_is_named_as_tax():
    taxed = [("4.99", "4.19"), ("119", "100"), ("29.90", "25.13")]
    assert named(*taxed, ("50", "45")) == [*["the feed adds 19%"] * 3, ""]
    assert named(*(pair[::-1] for pair in taxed)) == ["the markup adds 19%"] * 3


def test_one_stale_price_on_three_variants_is_no_tax():
    assert named(*[("24", "20")] * 3) == [""] * 3


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("id", ""),
        ("link", "/p/mug"),
        ("price", "20.00"),
        ("price", "-20.00 EUR"),
        ("sale_price", "free"),
        ("sale_price_effective_date", "01/06/2030"),
        ("availability", "yes"),
        ("condition", "mint"),
        ("gtin", "4.00638E+12"),
        ("id", "x" * 51),
        ("price", "0.00 USD"),
        ("sale_price", "20.00 EUR"),
        ("sale_price", "25.00 EUR"),
        ("sale_price_effective_date", "2030-06-15/2030-06-01"),
        ("gtin", "2001234567893"),
        ("gtin", "212345678909"),
        ("gtin", f"{GTIN},9912345678909"),
        ("gtin", GTIN[1:]),
        ("gtin", GTIN[:-1] + "3"),
    ],
)
def test_a_bad_value_is_one_finding_on_its_attribute(name, text):
    assert not list(faults(ITEM._replace(gtin=f"{GTIN}, {OTHER_GTIN}")))
    [finding] = faults(ITEM._replace(**{name: text}))
    assert (finding.code, finding.path) == ("feed_invalid", f"feed.{name}")


@pytest.mark.parametrize("state", ["preorder", "Backorder"])
def test_an_item_that_ships_later_needs_its_date(state):
    [finding] = faults(ITEM._replace(availability=state))
    assert finding.code == "feed_invalid"
    assert "availability_date" in finding.message
    assert not list(faults(ITEM._replace(availability=state, availability_date="2030-07-01")))


@pytest.mark.parametrize(
    "values",
    [
        {"id": "x" * 50},
        {"availability": "build_to_order"},
        {"price": "0 EUR", "subscription_cost": "month:12:35.00 EUR"},
        {"price": "1.480 EUR", "sale_price": "990 EUR"},
        {"sale_price_effective_date": "2030-06-01/2030-06-01"},
        {"gtin": "9780306406157,96385074,20036000291456"},
    ],
)
def test_what_google_accepts_is_no_fault(values):
    assert not list(faults(ITEM._replace(**values)))


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        (product(offer("30")), product(), []),
        (product(offer("30")), product(offer("40")), ["item A: feed 20.00 EUR, markup 40"]),
        (product(offer("30")), {"@type": "Thing"}, ["item A: feed 20.00 EUR, markup 30"]),
        (
            product(offer("30")),
            product(offer(priceCurrency="USD")),
            ["item A: feed 20.00 EUR, markup 30"],
        ),
        (product(offer(availability="SoldOut")), product(offer("40")), []),
        ({"@type": "Thing"}, product(), []),
    ],
)
def test_a_newer_page_settles_only_what_it_can_against_an_older_feed(before, now, expected):
    earlier, later = ([verdict.finding for verdict in compare(node)] for node in (before, now))
    assert earlier
    assert [finding.value for finding in updated(earlier, later)] == expected


@pytest.mark.parametrize(
    "dated",
    ["-2027-01-01", "_20270131", "_2027-01", " 31.1.2027", "-2027-01-01T0930", "_20270101_093015"],
)
def test_a_feed_is_the_same_under_a_dated_name(dated):
    assert feed_name(f"de/feed{dated}.xml") == feed_name("de/feed.xml")


def test_any_other_difference_makes_another_feed():
    ends = ["", "-3", "-4", "-2027", "-de", "?id=202701", "?id=202702", "?id=920270101", "?token=a"]
    ends += ["-2027-01-01-1", "-2027-01-01-2", "-2027-01-01-10", "-2027-01-01-11"]
    assert len({feed_name(f"https://shop.example/feed{end}") for end in ends}) == len(ends)


@pytest.mark.parametrize(
    ("first", "later", "is_same"),
    [
        ("https://shop.example/feed.xml?token=a", "https://shop.example/feed.xml?token=b", True),
        ("https://shop.example/export/7f3a", "products.xml", True),
        ("feed.xml", "https://shop.example/google/", True),
        ("feed.xml", "/downloads/Feed.xml.gz", True),
        ("feed.xml", "feed-fixed.xml", True),
        ("feed (1).xml", "feed (2).xml", True),
        ("feed-google.xml", "feed-meta.xml", False),
        ("https://feeds.example/7f3a.xml", "https://feeds.example/9c1b.xml", False),
    ],
)
def test_a_copy_with_most_of_the_links_is_the_same_feed(first, later, is_same):
    def is_known(numbers):
        known = {"first": traits_of(first, (f"{URL}/{n}" for n in range(1000)))}
        traits = traits_of(later, (f"{URL}/{n}" for n in numbers))
        return name_among(known, later, traits) == "first"

    assert is_known(range(100, 1100)) == is_same
    assert not any(map(is_known, (range(1000, 2000), range(100), ())))
