import json
import random

import pytest

from crawler.checks.auditor import AuditOptions, Auditor
from crawler.checks.model import PageAudit, Place
from crawler.checks.observation import PackedAudit
from crawler.markup.document import Document, json_ld_scripts
from crawler.markup.excerpts import LONGEST, excerpt
from crawler.markup.extract import extract_markup
from tests.support.observations import as_stored
from tests.support.systems import needs_html5_tokens

URL = "https://shop.example/p/stool"
SCHEMA = {"@context": "https://schema.org"}
STOOL = SCHEMA | {"@type": "Product", "name": "Stool"}
OFFER = {"@type": "Offer", "price": "9.99", "priceCurrency": "EUR"}
WOO = '<head><meta name="generator" content="WooCommerce 10.0"></head>'
APP = "<!-- BEGIN app block: shopify://apps/starry/blocks/rating/1f0 -->"
SECTION = '<div class="a" id="shopify-section-template--1839__main"><div></div>'


def script(node=STOOL, attributes=""):
    text = node if isinstance(node, str) else json.dumps(node)
    return f'<script type="application/ld+json" {attributes}>{text}</script>'


def read(html):
    return extract_markup(Document(URL, f"<html>{html}".encode(), "text/html"))


def audit(html, auditor=None):
    return (auditor or Auditor(AuditOptions())).audit(read(html), URL)


def named(name):
    return f'the script named "{name}"'


def at(found, path):
    return {(f.emitter, *found.places[f][:3]) for f in found.findings if f.path == path}


@pytest.mark.parametrize(
    ("html", "emitter"),
    [
        (script(attributes='class="x yoast-schema-graph"'), "Yoast SEO"),
        (script(attributes="id=a CLASS='rank-math-schema-pro'"), "Rank Math"),
        (script(attributes='data-a="b>c" class=aioseo-schema'), "All in One SEO"),
        (APP + script(attributes='class="jdgm-aggregate-rating-jld"'), "Judge.me"),
        (WOO + script(STOOL | {"@id": f"{URL}#product"}), "WooCommerce"),
        (WOO + script(), None),
        ("<head></head>" + script(STOOL | {"@id": f"{URL}#product"}), None),
        (SECTION + APP + script(), "Shopify app starry"),
        (SECTION + APP + "<!-- END app block -->" + script(), "Shopify theme, section main"),
        (SECTION + "</div><div>" + script(), "Shopify theme or app"),
        (script(attributes='class="seo" id="product-48213"'), 'the script named "product"'),
        (f"<!-- {script(attributes='class=yoast-schema-graph')} -->{script()}", None),
        pytest.param(
            f"<xmp>{script(attributes='id=shown')}</xmp>{script(attributes='id=real')}",
            named("real"),
            marks=needs_html5_tokens,
        ),
    ],
)
def test_a_finding_names_what_wrote_its_block(html, emitter):
    found = audit(html)
    assert {finding.emitter for finding in found.findings} == {emitter}
    assert found.emitters == ((emitter,) if emitter else ())


@pytest.mark.parametrize("linked", [{}, {"brand": {"@id": "#us"}}])
def test_of_two_like_nodes_the_one_with_the_fault_is_named(linked):
    sound = script(STOOL | linked | {"offers": OFFER}, "id=theme")
    broken = script(STOOL | linked | {"offers": OFFER | {"price": "9,99"}, "sku": "a"}, "id=app")
    found = audit(f"{sound}\n\n{broken}")
    assert at(found, "Product.offers.price") == {(named("app"), "json-ld", 2, 3)}
    assert at(found, "Product.sku") == {(named("theme"), "json-ld", 1, 1)}
    assert at(found, "Product.image") == {
        (named("theme"), "json-ld", 1, 1),
        (named("app"), "json-ld", 2, 3),
    }
    shown = {found.places[f].excerpt for f in found.findings if f.value == "9,99"}
    assert shown == {'{"@type": "Offer", "price": "9,99", …}'}


def test_a_node_described_twice_blames_the_block_that_has_the_value():
    first = script(STOOL | {"@id": "#p"}, "id=theme")
    second = script(SCHEMA | {"@id": "#p", "releaseDate": "soon"}, "id=app")
    found = audit(first + second)
    assert at(found, "Product.releaseDate") == {(named("app"), "json-ld", 2, 1)}
    assert at(found, "Product.image") == {(named("theme"), "json-ld", 1, 1)}


def test_a_finding_about_a_nested_node_shows_that_node():
    found = audit(script(STOOL | {"brand": {"@type": "Thing", "name": "Acme"}}))
    shown = {found.places[f].excerpt for f in found.findings if f.path == "Product.brand"}
    assert shown == {'{"@type": "Thing", "name": "Acme"}'}


def test_a_remembered_block_is_placed_afresh_on_each_page():
    auditor = Auditor(AuditOptions())
    audit(script(attributes="id=a"), auditor)
    found = audit(script({}) + "\r\n" + script(attributes="id=bbb"), auditor)
    assert at(found, "Product.image") == {(named("bbb"), "json-ld", 2, 2)}


def test_broken_blocks_and_microdata_have_places_too():
    item = '\n<p itemscope itemtype="https://schema.org/Product"><b itemprop="name">A</b></p>'
    found = audit(script('{"a"\n 1}', "class=aioseo-schema") + item)
    assert found.findings[0].emitter == "All in One SEO"
    assert found.places[found.findings[0]] == Place("json-ld", 1, 2, '{"a" 1}')
    assert at(found, "Product.image") == {(None, "microdata", 1, 3)}


def test_pages_of_one_template_still_share_their_findings_and_keep_their_own_places():
    one, other = audit(script()), audit("\n" + script(STOOL | {"name": "Bench"}))
    assert PackedAudit.of(one).shared == PackedAudit.of(other).shared
    assert as_stored(other).places == other.places != one.places
    assert as_stored(PageAudit()).emitters is None


def test_a_page_stores_few_excerpts_and_those_of_errors_first():
    offers = [OFFER | {"sku": f"n{n}"} for n in range(200)] + [OFFER | {"price": "1,5"}]
    stored = as_stored(audit(script(STOOL | {"offers": offers})))
    excerpts = {place.excerpt for place in stored.places.values()} - {None}
    assert len(excerpts) == 20
    assert any('"price": "1,5"' in text for text in excerpts)
    assert {stored.places[finding].line for finding in stored.findings} == {1}


def test_an_excerpt_is_short_whatever_the_node():
    rng = random.Random(1)
    values = ["\n" * 500, "a", 1.5, None, {}, ["x" * 90] * 9, [[["é" * 300]]]]
    for _ in range(300):
        keys = rng.sample(
            ["@type", "name", "@context", "k" * 400, "a", "b", "c"], rng.randint(1, 7)
        )
        node = {key: rng.choice(values) for key in keys}
        assert len(excerpt(node, rng.choice([*keys, ""]))) <= LONGEST + 3


@needs_html5_tokens
def test_lines_and_names_agree_with_the_tree_in_any_tag_soup():
    rng = random.Random(2)
    noise = [
        "\n",
        "<!--",
        "-->",
        "<!-->",
        "<title>",
        "</title>",
        "<p a='>'>",
        "<script>",
        "</SCRIPT>",
    ]
    for _ in range(300):
        pieces = [rng.choice([*noise, script({}, f"id=seo{'x' * n}")]) for n in range(12)]
        document = Document(URL, ("<html>" + "".join(pieces)).encode(), "text/html")
        found = [(block.emitter, block.line) for block in extract_markup(document).blocks]
        assert found == [(named(s.get("id")), s.sourceline) for s in json_ld_scripts(document.tree)]


def test_the_faulty_one_among_many_like_blocks_is_found():
    prices = ["9,99" if n == 150 else n for n in range(1, 181)]
    found = audit("\n".join(script(STOOL | {"offers": OFFER | {"price": p}}) for p in prices))
    assert {found.places[f].block for f in found.findings if f.code == "invalid_value"} == {150}
