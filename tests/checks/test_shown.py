import json
from datetime import date

import pytest

from crawler.checks.auditor import Auditor
from crawler.checks.model import AuditOptions, Commerce, Found, MerchantOptions
from crawler.checks.page import PageInput, Part, not_visible, stock_parity
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from crawler.markup.graph import Entity
from tests.support.inputs import CORPUS, needs_corpus, read_page

OPTIONS = AuditOptions(merchant=MerchantOptions(date(2020, 1, 1)))
CODES = ("merchant_m7", "not_visible", "conflicting_entities")
BUY = "<button>Add to <b>basket</b></button>"


SOLD = "<span class=badge>Agotado</span>"


def audited(body, stock="InStock", price="65.00", currency="GBP", lang="", **more):
    offer = {"price": price, "priceCurrency": currency, "availability": stock}
    node = {"@context": "https://schema.org", "@type": "Product", "offers": offer} | more
    block = f'<script type="application/ld+json">{json.dumps(node)}</script>'
    html = f'<html lang="{lang}">{block}{body}'
    page = Document("https://shop.example/p/belt", html.encode(), "text/html", "utf-8")
    return Auditor(OPTIONS).audit(extract_markup(page), page.url, page), page


def rules(*page, **more):
    audit, _ = audited(*page, **more)
    return [found.rule.partition(".")[2] for found in audit.findings if found.code in CODES]


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ("<del>£65.00</del> <ins>£55.00</ins>", ["price-struck-out"]),
        ("<s>£65</s><b class=sr-only>Was £65</b> £55", ["price-struck-out"]),
        ("<b style='text-decoration: line-through'>£65</b> £55", ["price-struck-out"]),
        ("<b class=price--old>65,00 £</b> 55,00 £", ["price-struck-out"]),
        ("<p class=has-old-price><s>£75</s> <b>£65</b></p>", []),
        ("<del>£75</del> £65", []),
        ("<b class=oldPrice>£65</b> £55", ["price-struck-out"]),
        ("<b class=bold-price>£65</b>", []),
        ("<b class=no-compare-price>£65</b>", []),
        ("<b class=peer-checked:line-through>£65</b>", []),
        ("<b class='hidden md:block'>£65</b><s>£65</s>", []),
        ("<b class=sr-only>£65</b>", []),
        ("£55<script>track()</script>", ["price-not-visible"]),
        ("<p id=price></p>Basket: £0.00<script src=app.js></script>", []),
        ('Free delivery over £50<script>show({"price": 6500})</script>', []),
    ],
)
def test_the_price_must_be_shown_and_not_struck_out(body, found):
    assert rules(body) == found


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ("<p>£24.00</p><ul><li>65.00 AED</li></ul>", ["currency-not-visible"]),
        ("<p>£65.00</p><ul><li>260.00 AED</li></ul>", []),
        (f"<div hidden>{'<p>Belt</p>' * 99}£65.00</div>€65.00", ["currency-not-visible"]),
        (f"<div hidden>{'<p>Belt</p>' * 99}£65.00</div><s>£65.00</s>", ["price-struck-out"]),
        (f"£55.00<template>{'<p>Belt</p>' * 99}£65.00</template>", ["price-not-visible"]),
        (f"£55.00<!--{'<p>Belt</p>' * 99}£65.00<br>-->", ["price-not-visible"]),
        ("£55.00<script>if (a) b = '£65.00' < c</script>", ["price-not-visible"]),
        ("£1,065.00 <img alt='£65.00'>", ["price-not-visible"]),
    ],
    ids=range(8),
)
def test_the_digits_of_the_price_are_not_enough(body, found):
    assert rules(body) == found


TILE = "<a href=/p/cap><img src=cap.jpg>Cap <b>£65.00</b></a>"
RELATED = "<ul class='related products'><li><a href=/p/cap>Cap</a><b>£65.00</b></ul>"


@pytest.mark.parametrize(
    "aside",
    [
        TILE,
        RELATED,
        "Free delivery on orders over <b>£65</b>",
        "Gratis Versand ab 65 £",
        "Versandkostenfrei ab GBP 65",
    ],
)
def test_an_amount_that_is_not_the_products_does_not_bear_out_its_price(aside):
    assert rules(f"<h1>Belt</h1><p>£55.00</p>{aside}") == ["price-not-visible"]
    assert rules(f"<h1>Belt</h1><s>£75.00</s><p>£65.00</p>{aside}") == []
    assert rules(f"<h1>Belt</h1><p>£65<sup>00</sup> or 3 of £21.67</p>{aside}") == []
    assert rules(f"<h1>Belt</h1><p id=price></p>{aside}<script src=app.js></script>") == []


@pytest.mark.parametrize(
    "price",
    [
        "<a href=/checkout><img src=bag.svg>Buy for £65.00</a>",
        "<a href=https://seller.example/p/1><img src=logo.png>£65.00</a>",
        "<a href=/p/belt?size=l><img src=l.jpg>£65.00</a>",
        "<a href=/p/belt-large><img src=l.jpg>£65.00</a>",
        "<a href=/p/long-belt>Long, £65.00</a>",
        "<div class=price-related><a href=/help>VAT</a> £65.00</div>",
        f"<div class=has-upsell><h1>Belt</h1>£65.00{TILE}</div>",
        "<p>Free delivery</p><p>ab £65.00</p>",
        "<p>£65.00, with free delivery over £30</p>",
        f'{TILE}<script>show({{"price": 6500}})</script>',
    ],
)
def test_a_price_in_a_link_or_beside_other_products_may_be_the_products_own(price):
    assert rules(f"<h1>Belt</h1><p>Gift wrap £4.00</p>{price}") == []


@pytest.mark.parametrize(
    "price",
    [
        "Versandfertig ab Lager <b>65,00 £</b>",
        "<p>Livraison gratuite dès demain</p><b>65,00 £</b>",
        "<p>Free shipping all over UK</p><b>£65.00</b>",
        "Preis mit Versand ab 65,00 £",
        "Free delivery above 2 kg £65.00",
        "<div class='buy upsell-on'>£65.00 <a href=/p/cap>Add a cap</a></div>",
        "Free delivery over £30 <a href=/p/black><img src=black.jpg>Black £65.00</a>",
        "Save £15 <a href=/p/checkout><img src=bag.svg>Buy for £65.00</a>",
        "<a href=/p/cap><img src=c.jpg>Cap £20</a><a href=/p/7><img src=b.jpg>Belt £65.00</a>",
    ],
)
def test_the_first_amount_and_one_beside_the_products_name_are_its_own(price):
    assert rules(f"<h1>Leather</h1>{price}<p>Gift wrap £4.00</p>", name="Belt") == []


def test_a_range_or_one_of_several_prices_may_stand_only_in_a_tile():
    several = [{"@type": "Offer", "price": price} for price in ("65.00", "75.00")]
    for offers in (several, {"@type": "AggregateOffer", "lowPrice": "65.00"}):
        assert rules(f"<h1>Belt</h1><p>£85.00</p>{TILE}", offers=offers) == []


def test_a_page_that_agrees_with_its_markup_needs_no_tree():
    code = '<script>labels = {"soldOut": "Sold out"}</script>'
    audit, page = audited(f"<h1>Belt</h1>{code}<p><b>£</b>65.00</p>{'Leather. ' * 999}{BUY}")
    assert (
        Commerce.PRICE_SHOWN | Commerce.CURRENCY_SHOWN | Commerce.STOCK_COMPARED in audit.commerce
    )
    assert "tree" not in vars(page)


@pytest.mark.parametrize(
    ("shown", "price", "currency"),
    [
        ("<bdi>۲۴۵,۰۰۰&nbsp;<span>تومان</span></bdi>", 2_450_000, "IRR"),
        ("۲۴۵ هزار تومان", 2_450_000, "IRR"),
        ("₹ 8.49 <b>Lakh</b>", 849_000, "INR"),
        ("2万4,500円", 24_500, "JPY"),
        ("1,5 triệu", 1_500_000, "VND"),
    ],
)
def test_a_price_may_be_shown_in_a_customary_unit(shown, price, currency):
    assert rules(shown, price=price, currency=currency) == []
    assert rules(shown, price=price * 2, currency=currency) == ["price-not-visible"]


def test_streamed_content_is_shown():
    copy = json.dumps(json.dumps({"offers": {"@type": "Offer", "price": "65.00"}}))
    body = f'<div hidden id="S:1a"><p>£49.00</p>{BUY}</div><script>push({copy})</script>'
    assert rules(body, "OutOfStock") == ["price-not-visible", "marked-out-of-stock"]
    assert rules(body, price=49) == []
    assert rules(body.replace("S:1a", "menu"), "OutOfStock") == []


@pytest.mark.parametrize(
    "button",
    [
        "<form><button type=submit name=add {}>Agregar al carrito</button></form>",
        "<form action=/cart/add><input type=submit value='Lo quiero' {}></form>",
        "<form><input name=n value=1><button {}>カートに入れる</button></form>",
        "<button class='js-addToCart disabled:opacity-50' {}>Do koszyka</button>",
        "<a class='btn btn-buy' {}>Comprar</a>",
    ],
)
def test_a_sold_out_badge_is_dormant_while_a_buy_button_works(button):
    others = (
        "<form><input type=email><button>Enviar</button></form>"
        "<form action=/search><button>Buscar</button></form>"
        "<ul><li><form><button>Votar</button></form></li></ul>"
    )
    body = f"<h1>Cinturón</h1>£65 {SOLD}{button}{others}"
    assert rules(body.format("")) == []
    assert rules(body.format("disabled")) == ["marked-in-stock"]


@pytest.mark.parametrize(
    ("lang", "body", "found"),
    [
        ("pl-PL", "{}", ["marked-out-of-stock"]),
        ("pl", "{}<p hidden>Image not available</p>", ["marked-out-of-stock"]),
        ("pl", "Brak w magazynie {}", []),
        ("pl", '{}<script>product = {{"available": false}}</script>', []),
        ("pl", "<div class=related>{}</div>", []),
        ("is", "Uppselt {}", []),
        ("en", "Uppselt {}", []),
    ],
)
def test_a_button_sells_by_its_form_in_a_language_whose_doubts_are_known(lang, body, found):
    button = "<form action=/cart/add><button>Do koszyka</button></form>"
    assert rules(f"<h1>Pasek</h1>£65 {body.format(button)}", "OutOfStock", lang=lang) == found


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ("", ["rating"]),
        ("<a href=#reviews>Reviews (0)</a>", ["rating"]),
        ("4.8 from 7 reviews", ["rating-count"]),
        ("4,8 (1.204)", []),
        ("<img alt='Rated 4.8 by 1,204 buyers'>", []),
        ("★★★★★ 1204", []),
        ("4.8 (1.2K reviews)", []),
        ("4.8 from 1,000+ reviews", []),
        ("95% (1204)", []),
        (f"<p>{'<svg><path/></svg>' * 5}</p> 1204", []),
        ("<div class=jdgm-widget></div>", []),
        ("<script src=//cdn.example/yotpo.js></script>", []),
    ],
)
def test_a_rating_must_be_shown_unless_a_widget_may_draw_it(body, found):
    assert rules(f"£65 {body}", aggregateRating={"ratingValue": 4.76, "reviewCount": 1204}) == found


@pytest.mark.parametrize(
    ("stock", "body", "found"),
    [
        ("OutOfStock", BUY, ["marked-out-of-stock"]),
        ("SoldOut", "<input type=submit value='In den Warenkorb'>", ["marked-out-of-stock"]),
        ("OutOfStock", "<p>In stock</p>", ["marked-out-of-stock"]),
        ("OutOfStock", "<button>Add to your basket</button>", ["marked-out-of-stock"]),
        ("OutOfStock", f"<p>Available on backorder</p>{BUY}", []),
        ("OutOfStock", "<button disabled>Add to cart</button>", []),
        ("InStock", "<button disabled>Sold out</button>", ["marked-in-stock"]),
        ("InStock", "<form><button name=add>&Eacute;puis&eacute;</button>", ["marked-in-stock"]),
        ("InStock", f"{BUY}<li>Sold out</li>", []),
        ("InStock", "<p hidden>Out of stock</p>", []),
        ("InStock", "<a href=/hat>Hat <b>Sold out</b></a>", []),
        ("InStock", "<button>Select size</button><li>Sold out</li>", []),
        ("InStock", "<a>Add&nbsp;to&nbsp;cart</a><li>Sold out</li>", []),
        ("OutOfStock", f"<p>Email me when available</p>{BUY}", []),
        ("PreOrder", "<p>Out of stock</p>", []),
    ],
)
def test_stock_is_faulted_only_where_the_page_plainly_contradicts_it(stock, body, found):
    assert rules(f"<p>£65</p>{body}", stock) == found


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ("<h1>Belt</h1>★★★★☆ 4.2 (17 reviews)", ["rating"]),
        ("<h1>Belt</h1>Rated <b>4.20</b> out of 5 based on <b>17</b> customer ratings", ["rating"]),
        ("<h2>Belt</h2>4,9 von 5 (17 Bewertungen)", ["rating-count"]),
        ("<h1>Belt</h1>4.9/5 (312 reviews)", []),
        ("<h1>Belt</h1>5 stars from 312 votes", []),
        ("<h1>Belt</h1>£4.20 (312 reviews)", []),
        ("<h1>Belt</h1>Trustpilot: 4.2 (17 reviews)", []),
        ("<h1>Belt</h1><h3>Hat</h3>4.2 (17 reviews)", []),
    ],
)
def test_a_rating_written_under_the_name_is_believed_even_beside_a_widget(body, found):
    rating = {"ratingValue": 4.9, "reviewCount": 312}
    assert rules(f"£65 {body}<i class=fa-star></i>", name="Belt", aggregateRating=rating) == found


@pytest.mark.parametrize("shown", ["4.6 out of 5", "4.5 stars", "92"])
def test_a_rating_may_be_shown_on_another_scale(shown):
    rating = {"ratingValue": 92, "bestRating": 100, "reviewCount": 1}
    assert rules(f"£65 <p>{shown}</p>", aggregateRating=rating) == []


@needs_corpus
def test_real_pages_are_sound_until_their_markup_is_falsified():
    alarms, caught = [], {"ratingValue": [], "availability": []}
    for path in [*CORPUS.glob("products/*.html.gz"), *CORPUS.glob("recipes/*.html.gz")]:
        document = Document("https://shop.example/p/a", read_page(path), "text/html")
        markup = extract_markup(document)
        audit = Auditor(OPTIONS).audit(markup, document.url, document)
        alarms += [(path.name, found.rule) for found in audit.findings if found.code in CODES]
        page = PageInput(
            document.url,
            markup,
            OPTIONS,
            [Part(markup.nodes, range(len(markup.nodes)), "x", False)],
            document,
        )
        falsified = {name for entity in page.graph.entities for name in falsify(entity)}
        output = [*not_visible.CHECK.run(page), *stock_parity.CHECK.run(page)]
        paths = [found.finding.path for found in output if isinstance(found, Found)]
        for name in falsified:
            caught[name].append(
                any(("availability" in p) == (name == "availability") for p in paths)
            )
    print({name: f"{sum(found)} of {len(found)}" for name, found in caught.items()})
    assert alarms == []
    assert sum(caught["ratingValue"]) >= 8
    assert sum(caught["availability"]) >= 14


def falsify(entity: Entity):
    given = entity.properties
    if "AggregateRating" in entity.types and "ratingValue" in given:
        given.update(ratingValue=["3.37"], reviewCount=["8713"], ratingCount=["8713"])
        yield "ratingValue"
    if "availability" in given:
        given["availability"] = [
            "OutOfStock" if "InStock" in str(given["availability"]) else "InStock"
        ]
        yield "availability"
