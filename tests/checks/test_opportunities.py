"""Pages that could have Product or Article markup, and the block that is drafted for them."""

import json

import pytest

from crawler.checks.auditor import AuditOptions, Auditor
from crawler.checks.drafts import draft
from crawler.checks.regressions.markup import MARKUP_LOST
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from crawler.reports.faults import faults
from tests.support.pages import PROSE
from tests.support.saved_sites import FOLDER, needs_sites, read_state

URL = "https://shop.example/p/bowl"
BUY = "<button>Add to cart</button>"
BOWL = f"<h1>Bowl</h1><p>€24.00</p>{BUY}"
STORY = f"<h1>The mill reopens</h1>{PROSE * 2}"
TILE = f"<li><a href=/p/cup><img src=cup.jpg></a><p>€9.00</p>{BUY}</li>"


def metas(tags):
    return "".join(f'<meta property="{name}" content="{text}">' for name, text in tags.items())


def block(kind, script="application/ld+json"):
    node = {"@context": "https://schema.org", "@type": kind, "name": "A"}
    return f'<script type="{script}">{json.dumps(node)}</script>'


DATED = metas({"og:type": "article", "article:published_time": "2026-11-02T10:00:00Z"})
PRICED = metas(
    {"og:type": "product", "product:price:amount": "20.00", "product:price:currency": "usd"}
)


def document(html, url=URL):
    return Document(url, html.encode(), "text/html")


def opportunities(page):
    audit = Auditor(AuditOptions()).audit(extract_markup(page), page.url, page, status=200)
    return [finding for finding in audit.findings if finding.code == "opportunity"]


@pytest.mark.parametrize(
    ("html", "kind"),
    [
        (BOWL, "Product"),
        (f"{PRICED}<h1>Bowl</h1>", "Product"),
        (f"{BOWL}{BUY}", "Product"),
        (f"{metas({'og:type': 'product'})}<h1>Skleda</h1><p>24,00 €</p>", "Product"),
        (f"{block('Organization')}{block('BreadcrumbList')}{BOWL}", "Product"),
        (f"<h1><a href=/>Shop</a></h1>{BOWL}<ul>{TILE * 3}</ul>", "Product"),
        ("<h1>Schale</h1>24,00 €<input type=submit value='In den Warenkorb'>", "Product"),
        ("<h1>Bowl</h1><p>€24.00</p><p>Sold out</p>", "Product"),
        ("<h1>Bol</h1><p>24,00 €</p><p>Épuisé</p>", "Product"),
        ("<h1>Миска</h1><p>24,00 €</p><button>В корзину</button>", "Product"),
        (f"{DATED}{STORY}", "Article"),
        (f"<article><a rel=author>Ann</a><time>May</time>{STORY}</article>", "Article"),
    ],
)
def test_a_plain_product_or_article_without_markup_is_an_opportunity(html, kind):
    assert [(f.type, f.severity) for f in opportunities(document(html))] == [(kind, "info")]


@pytest.mark.parametrize(
    "html",
    [
        f"<h1>Bowls</h1><ul>{TILE}</ul>",
        f"<h1>Bowls</h1>{f'<p>Cup €9.00 {BUY}</p>' * 2}",
        "<h1>Basket</h1><a href=/p/cup>Cup</a><p>€9.00</p><p>In stock</p>",
        "<h1>Delivery</h1><p>It costs €4.00. Press <b>Add to cart</b> to begin.</p>",
        f"{metas({'og:type': 'article'})}{STORY}",
        f"{DATED}<h1>Contact</h1><p>Write to us.</p>",
        f"<h1>News</h1>{f'<article class=author><time>May</time>{PROSE * 2}</article>' * 2}",
    ],
)
def test_any_other_page_is_none_and_needs_no_tree(html):
    page = document(html)
    assert not opportunities(page)
    assert "tree" not in vars(page)
    assert draft(page) is None


@pytest.mark.parametrize(
    "html",
    [
        f"{block('Product')}{BOWL}",
        f"{block('Book')}{BOWL}",
        f"{block('Recipe')}{DATED}{STORY}",
        f"{block('Product', 'application/json')}{BOWL}",
        f"<script type=application/ld+json>{{</script>{BOWL}",
        f"<meta name=robots content=noindex>{BOWL}",
    ],
)
def test_a_page_whose_markup_is_there_or_of_no_use_is_none(html):
    assert not opportunities(document(html))


def test_lost_markup_is_not_also_listed_as_an_opportunity():
    lost = MARKUP_LOST.finding("Product", "Product")
    assert [fault.finding for fault in faults([*opportunities(document(BOWL)), lost])] == [lost]


@needs_sites
def test_a_stock_shop_has_one_for_each_product_and_for_no_other_page():
    routes = read_state(FOLDER, "shop-0")["routes"]
    pages = (document(r["body"], f"https://shop.example{path}") for path, r in routes.items())
    found = [page.url for page in pages if opportunities(page)]
    assert len(found) == 42
    assert not [url for url in found if "/category/" in url or "/reviews/" in url]


def test_a_draft_has_what_the_page_shows_and_says_where():
    html = "<html lang=en-GB><img src=/b.jpg alt=Bowl><h1>Bowl</h1><s>£30</s> £24.00<p>In stock"
    node, sources, missing = draft(document(html + BUY))
    offer = {"price": "24.00", "priceCurrency": "GBP", "availability": "https://schema.org/InStock"}
    assert node == {
        "@context": "https://schema.org",
        "@type": "Product",
        "name": "Bowl",
        "image": "https://shop.example/b.jpg",
        "offers": {"@type": "Offer", **offer},
    }
    assert (sources["name"], missing) == ("the h1", ())


@pytest.mark.parametrize(
    ("head", "shown", "offer"),
    [
        ("", "€1,234", {}),
        ("", "Was €30.00, now €24.00", {}),
        ("", "€19<sup>99</sup>", {}),
        ("", "19<sup>99</sup> €", {}),
        ("", "Delivery is free on orders over €50", {}),
        ("", "$24.00", {"price": "24.00"}),
        ("", "1.234,50 €<p>Sold out</p>", {"price": "1234.50", "priceCurrency": "EUR"}),
        (PRICED, "<s>$20.00</s> $15.00", {"price": "15.00", "priceCurrency": "USD"}),
        (PRICED, "$20.00", {"price": "20.00", "priceCurrency": "USD"}),
    ],
)
def test_a_draft_leaves_out_what_is_in_doubt(head, shown, offer):
    node, _, missing = draft(document(f"{head}<h1>Bowl</h1><p>{shown}</p>{BUY}"))
    assert node.get("offers", {"@type": "Offer"}) == {"@type": "Offer", **offer}
    assert {"image", "offers.availability"} <= set(missing)


def test_nothing_is_drafted_from_a_heading_that_is_not_the_pages_own():
    assert draft(document(f"<title>Bowl | Shop</title>{BOWL}"))
    assert draft(document(f"<title>Bowl | Shop</title>{PRICED}<h1>Your basket</h1>")) is None


def test_an_articles_draft_has_its_heading_and_date():
    node, _, missing = draft(document(DATED + STORY))
    assert (node["headline"], node["datePublished"]) == ("The mill reopens", "2026-11-02T10:00:00Z")
    assert missing == ("image", "author")
