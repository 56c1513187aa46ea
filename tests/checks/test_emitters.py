import json
import random

import pytest

from crawler.checks.auditor import AuditOptions, Auditor
from crawler.markup import emitter_signs as signs
from crawler.markup.document import Document
from crawler.markup.emitters import where_to_edit
from crawler.markup.extract import extract_markup

URL = "https://shop.example/p/stool"
STOOL = {"@context": "https://schema.org", "@type": "Product", "name": "Stool"}
ITEM = '<div itemscope itemtype="https://schema.org/Product"><b itemprop="name">A</b></div>'
RDFA = '<div vocab="https://schema.org/" typeof="Product"><b property="name">A</b></div>'
NEXT = '<script src="/_next/static/chunks/main.js"></script>'
THEME = '<link href="/wp-content/themes/twenty/style.css">'


def script(node=STOOL, attributes=""):
    return f'<script type="application/ld+json" {attributes}>{json.dumps(node)}</script>'


def read(body, head=""):
    html = f"<html><head>{head}</head><body>{body}</body></html>"
    return extract_markup(Document(URL, html.encode(), "text/html"))


def emitters(body, head=""):
    return [block.emitter for block in read(body, head).blocks]


@pytest.mark.parametrize(
    ("head", "name"),
    [
        ("<!-- This is Squarespace. -->", "Squarespace or injected code"),
        ('<link data-stencil-stylesheet href="/a.css">', "BigCommerce theme or app"),
        ("<script>var prestashop = {};</script>", "PrestaShop theme or module"),
        ('<meta content="Webflow" name="generator"/>', "Webflow or custom code"),
        ('<meta name=generator content="Hugo 0.140.0">', "Hugo theme or layout"),
        (
            '<meta name="Generator" content="Drupal 10 (https://www.drupal.org)">',
            "Drupal theme or module",
        ),
        ("<script>Shopify.theme = {};</script>", "Shopify theme or app"),
        (THEME + NEXT, "Next.js component"),
        ('<meta name="description" content="Ghost stories, by a generator">', None),
        ('<meta property="og:image" content="https://b.example/wp-content/uploads/a.jpg">', None),
        ('<meta name="generator" content="Microsoft Word 15">', None),
    ],
)
def test_the_platform_is_named_for_every_syntax(head, name):
    assert emitters(script() + ITEM + RDFA, head) == [name] * 3
    assert bool(where_to_edit(name)) is bool(name)


@pytest.mark.parametrize(
    ("body", "name"),
    [
        (f"<!-- Begin Jekyll SEO tag v2.8.0 --><meta>{script()}", "Jekyll SEO Tag"),
        (f"<!-- / Schema optimized by Schema Pro -->{script()}", "WordPress theme or plugin"),
        (f'<div class="a jdgm-rev-widg"><p>{ITEM}</p></div>', "Judge.me"),
        (
            f'<div id="shopify-section-template--1__main">{ITEM}</div>',
            "Shopify theme, section main",
        ),
        (script(attributes="id=ld-48213"), "WordPress theme or plugin"),
        (script(attributes="id=9f2-faq_7"), 'WordPress theme or plugin, in the script named "faq"'),
    ],
)
def test_a_nearer_sign_wins_over_the_platform(body, name):
    assert emitters(body, THEME) == [name]
    assert where_to_edit(name).startswith("Edit it in ")


def test_a_recipe_in_an_seo_plugins_graph_is_put_down_to_the_recipe_plugin():
    graph = {
        "@context": "https://schema.org",
        "@graph": [{"@type": "WebSite"}, {"@type": "Recipe"}],
    }
    body = script(graph, "class=yoast-schema-graph") + '<div class="wprm-recipe-container">'
    audit = Auditor(AuditOptions()).audit(read(body), URL)
    assert {(f.type, f.emitter) for f in audit.findings} == {
        ("WebSite", "Yoast SEO"),
        ("Recipe", "WP Recipe Maker"),
    }


def test_markup_that_a_script_adds_is_not_put_down_to_the_platform():
    audit = Auditor(AuditOptions()).audit(read("", THEME), URL, rendered=read(script(), THEME))
    assert {finding.emitter for finding in audit.findings} == {signs.INJECTED.name}


def test_no_serial_number_or_hash_of_a_script_is_shown():
    rng = random.Random(27)
    parts = ["*", "48213", "9f3ab2", ":r1:", "x", "-", "_", "-schema-"]
    for _ in range(200):
        name = "".join(rng.choices(parts, k=4))
        [found] = emitters(script(attributes=f'id="{name}"'))
        assert not set(found or "") & set("*:0123456789")
        assert found is None or where_to_edit(found)
