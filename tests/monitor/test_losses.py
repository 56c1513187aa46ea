"""What a page's head and its offers can lose, and the routine changes that look alike."""

import pytest

from crawler.checks.auditor import AuditOptions
from crawler.checks.model import Commerce
from crawler.checks.observation import Observation, PageStatus
from crawler.formats.envelope import Capture
from crawler.ladder.tiers import Tier
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from crawler.monitor.observing import audit_of, with_response
from tests.monitor.test_reconcile import Life
from tests.support.observations import SHOP, auditor_for, with_audit
from tests.support.pages import page, product

URL = f"{SHOP}/p/mug"
BUY = "<button>Add to basket</button>"


def served(*nodes, path="/p/mug", day=1, headers=None, **parts):
    at, url = f"2026-01-{day:02}T12:00:00.000000Z", SHOP + path
    document = Document(url, page(*nodes, **parts).encode(), "text/html")
    capture = Capture(url, Tier.GET, 200, headers or {}, at, (), document)
    markup = extract_markup(document)
    audit = audit_of(auditor_for(AuditOptions()), capture, markup)
    seen = Observation(url, PageStatus.AUDITED, at)
    return with_response(seen, capture, markup, audit, audited=True)


def canonical(href=URL, more=""):
    return f'<link rel="canonical" href="{href}" {more}>'


def robots(content):
    return f'<meta name="robots" content="{content}">'


def hreflang(code):
    return f'<link rel="alternate" hreflang="{code}" href="/gb/p/mug">'


def offer(body=f"€49.00 {BUY}", **values):
    node = product()
    return served(node | {"offers": node["offers"] | values}, body=body)


def rules(life):
    return [row.finding.rule.partition(".")[2] for row in life.regressions]


NAMED = served(head=canonical())
EXPIRING = robots("unavailable_after: 2026-01-02")
SOLD_OUT = "https://schema.org/OutOfStock"
IN_CENTS = "<script>var item = {price: 4900}</script>"
HARMFUL = {
    "no title": (served(), served(title=""), "title"),
    "only a separator": (served(), served(title=" | "), "title"),
    "no canonical": (NAMED, served(), "canonical-lost"),
    "in the body": (NAMED, served(body=canonical()), "canonical-in-body"),
    "after an image": (NAMED, served(head=f"<img src=a>{canonical()}"), "canonical-in-body"),
    "for print": (NAMED, served(head=canonical(more="media=print")), "canonical-qualified"),
    "a second": (NAMED, served(head=canonical() + canonical("/p/cup")), "canonical-several"),
    "a day passes": (served(head=EXPIRING), served(head=EXPIRING, day=3), "unavailable-after"),
    "a past date": (
        served(),
        served(headers={"x-robots-tag": "unavailable_after: 25 Jun 2010 15:00:00 PST"}),
        "unavailable-after",
    ),
    **{
        code: (served(head=hreflang("en-GB")), served(head=hreflang(code)), "hreflang-invalid")
        for code in ("en-UK", "en_GB", "gb", "english", "es-419")
    },
    "cents": (offer(), offer(price="4900"), "price-not-visible"),
    "cents, as in its code": (
        offer(f"€49.00 {IN_CENTS}"),
        offer(f"€49.00 {IN_CENTS}", price="4900"),
        "price-not-visible",
    ),
    "a sale": (offer(), offer("<del>€49.00</del> €39.00"), "price-struck-out"),
    "dollars": (offer(), offer(priceCurrency="USD"), "currency-not-visible"),
    "other dollars": (
        offer("$49.00 CAD", priceCurrency="CAD"),
        offer("$49.00 CAD", priceCurrency="USD"),
        "currency-not-visible",
    ),
    "marked sold out": (offer(), offer(availability=SOLD_OUT), "marked-out-of-stock"),
    "marked in stock": (offer(), offer("€49.00 <p>Sold out</p>"), "marked-in-stock"),
}
ROUTINE = {
    "another title": (served(), served(title="Mugs")),
    "never a title": (served(title=""), served(title="", body="More")),
    "a canonical in the header": (NAMED, served(headers={"link": f"<{URL}>; rel=canonical"})),
    "a date to come": (served(), served(head=EXPIRING, day=2)),
    "expired all along": (served(head=EXPIRING, day=3), served(head=EXPIRING, day=4)),
    "a known bad code": (served(head=hreflang("en-UK")), served(head=hreflang("en-uk"))),
    **{
        code: (served(head=hreflang("en-GB")), served(head=hreflang(code)))
        for code in ("en", "EN-gb", "zh-Hant", "zh-Hans-US", "x-default")
    },
    "a new price": (offer(), offer("39,00 €", price="39")),
    "a new currency": (offer(), offer("49,00 zł", priceCurrency="PLN")),
    "two currencies": (offer(), offer("£42.00 €49.00 $55.00")),
    "never the price": (offer("€59.00"), offer("€69.00")),
    "a script draws it": (offer(), offer("<script src=price.js></script>")),
    "sold out": (offer(), offer("<p>Sold out</p> Try the cup, €9.00", availability=SOLD_OUT)),
}


@pytest.mark.parametrize("change", HARMFUL)
def test_a_loss_is_one_regression_until_it_is_restored_or_accepted(change):
    before, after, rule = HARMFUL[change]
    life = Life(before, after, after)
    assert rules(life) == [rule]
    assert rules(life.see(before)) == []
    assert life.closed()
    assert rules(Life(before, after).accept().see(after)) == []


@pytest.mark.parametrize("change", ROUTINE)
def test_a_routine_change_is_no_loss(change):
    assert rules(Life(*ROUTINE[change])) == []


def test_a_price_in_cents_is_set_beside_the_one_that_is_shown():
    (row,) = Life(offer(), offer(price="4900")).regressions
    assert row.finding.value == "4900 (the page shows 49.00)"


def test_a_page_that_goes_from_one_way_out_of_the_index_to_another_is_never_restored():
    hidden = served(head=canonical() + robots("noindex")).but(packed_audit=None)
    folded = served(head=canonical(f"{SHOP}/")).but(packed_audit=None)
    assert rules(Life(NAMED, hidden, folded, hidden)) == ["noindex"]
    assert rules(Life(NAMED, folded, hidden, folded)) == ["canonical"]


def test_becoming_noindex_restores_no_rich_result_that_a_warning_rules_out():
    free = product(price="0.00")
    life = Life(served(product()), served(free), served(free, head=robots("noindex")))
    assert sorted(rules(life)) == ["eligibility", "noindex"]


def test_a_page_that_becomes_noindex_loses_nothing_else():
    hidden = served(title="", head=robots("noindex"))
    assert rules(Life(NAMED, hidden)) == ["noindex"]
    assert rules(Life(NAMED, hidden, staging=True)) == ["title"]  # plugins drop the canonical


@pytest.mark.parametrize(
    ("path", "target", "nodes", "expected"),
    [
        ("/p/mug/reviews/add", "/p/mug", [], []),
        ("/en/review?product=7", "/en/p/mug", [], []),
        ("/c/mugs?sort=price", "/c/mugs", [], []),
        ("/p/mug/reviews", "/p/mug", [product()], ["canonical"]),
        ("/p/mug", "/", [], ["canonical"]),
        ("/?p=7", "/", [], ["canonical"]),
        ("/en/blog/news", "/en/blog", [], ["canonical"]),
        ("/p/mug", "/p/cup", [], ["canonical"]),
        ("/de/p/mug", "/p/mug", [], ["canonical"]),
        ("/p/mug/reviews", "http://staging.example/p/mug", [], ["canonical-host"]),
    ],
)
def test_a_bare_page_may_come_to_name_the_item_that_it_belongs_to(path, target, nodes, expected):
    nights = served(*nodes, path=path), served(*nodes, path=path, head=canonical(target))
    assert rules(Life(*nights)) == expected


def as_released(seen, **facts):
    """As the last release stored it, with its response since pruned."""
    old = with_audit(seen, facts={}, checks=(), commerce=Commerce.PRICE_COMPARED, fingerprint="old")
    return old.but(ruleset="old", note=None, indexable=True, **facts)


@pytest.mark.parametrize("change", [name for name in HARMFUL if name != "a day passes"])
def test_an_upgrade_invents_no_loss(change):
    page = HARMFUL[change][1]
    counted = URL if change == "for print" else None
    assert rules(Life(as_released(page, canonical=counted), page.but(seen_at="2026-01-02"))) == []


@pytest.mark.parametrize("change", ["a day passes", "no canonical"])
def test_an_upgrade_hides_no_loss_of_what_the_release_knew(change):
    before, after, rule = HARMFUL[change]
    assert rules(Life(as_released(before), after.but(seen_at="2026-01-03"))) == [rule]
