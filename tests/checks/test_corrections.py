import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.checks import corrections
from crawler.checks.auditor import Auditor
from crawler.checks.corrections import correct
from crawler.checks.model import AuditOptions, Severity
from crawler.checks.ruleset import all_rules, page_checks
from crawler.markup.document import Document
from crawler.markup.edits import Edit
from crawler.markup.extract import extract_markup
from crawler.operations.fixing import correction_lines

URL = "https://shop.example/p/bowl"
CONTEXT = {"@context": "https://schema.org"}
OFFER = {"@type": "Offer", "price": "1234.50", "priceCurrency": "EUR"}
RATING = {"@type": "AggregateRating", "ratingValue": "4.5", "reviewCount": "12"}
REVIEW = {
    "@type": "Review",
    "author": {"@type": "Person", "name": "Ann Lee"},
    "datePublished": "2027-03-31",
    "reviewRating": {"@type": "Rating", "ratingValue": "4"},
}
PRODUCT = CONTEXT | {
    "@type": "Product",
    "name": "Bowl & cup",
    "image": "https://shop.example/bowl.jpg",
    "brand": {"@type": "Brand", "name": "Birch"},
    "offers": OFFER | {"availability": "https://schema.org/InStock"},
    "aggregateRating": RATING,
    "review": REVIEW,
}


def script(block):
    text = block if isinstance(block, str) else json.dumps(block, indent=2, ensure_ascii=False)
    return f'<script type="application/ld+json">{text}</script>'


def page(*blocks, head="", body="", url=URL):
    html = f"<html><head>{head}{''.join(map(script, blocks))}</head><body>{body}</body></html>"
    return Document(url, html.encode(), "text/html")


def again(document, body):
    return Document(document.url, body, document.content_type)


def errors(document):
    audit = Auditor(AuditOptions()).audit(extract_markup(document), document.url, document)
    return [(f.rule, f.subject) for f in audit.findings if f.is_error]


def fixed(document):
    """Return the corrected page, having checked what is promised of every one."""
    result = correct(document, AuditOptions())
    after = again(document, result.body)
    assert set(errors(after)) <= set(errors(document))
    assert correct(after, AuditOptions()).body == result.body
    assert all(correction.mends for correction in result.corrections)
    return result


def blocks_of(document):
    return [*map(json.loads, again(document, fixed(document).body).tags.json_ld)]


def changed(node, path, value):
    """Return a copy with a value at a dotted path. None removes it, and `a>b` renames a key."""
    key, _, rest = path.partition(".")
    if rest:
        return node | {key: changed(node[key], rest, value)}
    if ">" in key:
        old, new = key.split(">")
        return {new if name == old else name: held for name, held in node.items()}
    return {name: held for name, held in (node | {key: value}).items() if held is not None}


FAULTS = [
    ("@context", None),
    ("@context", "schema.org"),
    ("@type", "product"),
    ("@type", "Prodcut"),
    ("name", "Bowl &amp;amp; cup"),
    ("image", "/bowl.jpg"),
    ("brand", "Birch"),
    ("offers.price", "1.234,50 €"),
    ("offers.price", "EUR 1,234.50"),
    ("offers.priceCurrency", "€"),
    ("offers.availability", "in stock"),
    ("offers.@type", "Product"),
    ("aggregateRating.ratingValue", "4,5"),
    ("aggregateRating.ratingValue", "4.5 out of 5 stars"),
    ("aggregateRating.ratingValue", "4,5/5"),
    ("aggregateRating.reviewCount", "12 reviews"),
    ("offers.@type", "AggregateOffer"),
    ("review.author", "Ann Lee"),
    ("review.datePublished", "March 31, 2027"),
    ("review.datePublished", "31/03/2027"),
    ("review.reviewRating.ratingValue>ratingvalue", None),
]


@pytest.mark.parametrize(("path", "value"), FAULTS)
def test_a_fault_is_mended_and_nothing_else_changes(path, value):
    assert fixed(page(changed(PRODUCT, path, value))).body == page(PRODUCT).body


@settings(max_examples=10, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(FAULTS), min_size=2, max_size=6, unique_by=lambda fault: fault[0]),
    st.sampled_from([None, 1, "\t"]),
    st.sampled_from(["", ";"]),
)
def test_any_faults_together_are_mended_in_the_blocks_own_layout(faults, indent, tail):
    broken = PRODUCT
    for path, value in faults:
        broken = changed(broken, path, value)
    before, after = (json.dumps(block, indent=indent) for block in (broken, PRODUCT))
    assert "".join(fixed(page(before + tail)).corrections[0].after.split()) == "".join(
        after.split()
    )


PATHS = sorted({path for path, _ in FAULTS if ">" not in path} | {"offers", "review.@id"})
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("019,./-: €PTMay<&;", max_size=10),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["@type", "@id", "@value", "name", "price"]), inner)
    ),
    max_leaves=4,
)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.sampled_from(PATHS), VALUES)
def test_no_value_makes_a_correction_add_an_error_or_touch_another_block(path, value):
    other = CONTEXT | {"@type": "Person", "name": "Ann"}
    assert blocks_of(page(changed(PRODUCT, path, value), other))[-1] == other


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("offers.price", "1,234"),
        ("offers.price", "$1234.50"),
        ("offers.price", "from 12"),
        ("offers.priceCurrency", "$"),
        ("offers.availability", "NotInStock"),
        ("review.datePublished", "03/04/2027"),
        ("aggregateRating.ratingValue", "9"),
        ("image", "N/A"),
        ("review.author", "undefined"),
    ],
)
def test_a_doubtful_value_is_left_to_a_person(path, value):
    result = fixed(page(changed(changed(PRODUCT, "brand", "Birch"), path, value)))
    [correction] = result.corrections
    assert json.loads(correction.after) == changed(PRODUCT, path, value)
    assert value in {finding.value for finding in correction.needs}


@pytest.mark.parametrize(
    ("broken", "meant"),
    [
        ('{@, "name": "A",}', {"name": "A"}),
        ('{@, "name": \u201cA\u201d', {"name": "A"}),
        ('{\n  @,\n  "knows": {\n    "name": "A"\n  }\n', {"knows": {"name": "A"}}),
        ('{@, "name": "A \\x26 B\\\\x26"}', {"name": "A & B\\x26"}),
        ('//<![CDATA[\n{@, "name": "A\nB"}\n//]]>', {"name": "A\nB"}),
        (
            '{@, "name": "The 9" pan", "url": "https://a.b"}',
            {"name": 'The 9" pan', "url": "https://a.b"},
        ),
        ('{@, "name": "Say "hi", Ann"}', {"name": 'Say "hi", Ann'}),
        ('{@,\n"name": "A"\n"email": "b"}', {"name": "A", "email": "b"}),
        ("{@, name: 'Ann\\'s'}", {"name": "Ann's"}),
        ('{@, "name": "A", "email": }', {"name": "A", "email": None}),
        ('{@, "name": "", "name": "A"}', {"name": "A"}),
        ('{@, "name": "A", "image": "/a", "image": "/b"}', {"name": "A", "image": ["/a", "/b"]}),
        ('{@, "@id": 7, "name": "A"}', {"@id": "7", "name": "A"}),
    ],
)
def test_broken_json_is_written_again(broken, meant):
    start = CONTEXT | {"@type": "Person"}
    assert blocks_of(page(broken.replace("@,", json.dumps(start)[1:-1] + ","))) == [start | meant]


@pytest.mark.parametrize(
    "broken",
    [
        '{"@type": "Person", "name": "A',
        '{"@type": "Person", "name": "A,\n"email": "b"}',
        '{"@type": "Person"}, "name": "A"}',
        '{\n  "knows": {\n    "name": "A",\n  "@type": "Person"\n}',
        '{"@type": "Person"} and more words',
        '{"@context": "https://schema.org", "@type": "Person", "name": "A", "name": "B"}',
    ],
)
def test_json_that_would_lose_a_value_stays(broken):
    assert not fixed(page(broken)).corrections


def test_an_unreadable_block_is_written_again_and_what_it_lacks_is_listed():
    lacking = changed(PRODUCT, "offers.price", None)
    document = page(repr(lacking | {"brand": "Birch"}))
    result = correct(document, AuditOptions())
    [correction] = result.corrections
    assert json.loads(correction.after) == lacking
    assert "syntax.invalid-json" in {finding.rule for finding in correction.mends}
    assert {finding.path for finding in correction.needs} == {"Product.offers.price"}
    assert not correct(again(document, result.body), AuditOptions()).corrections


@pytest.mark.parametrize(
    "node",
    [
        {"@type": "Event", "name": "Gig", "startDate": "2027-03-13", "location": "Online, by Zoom"},
        {"@type": "JobPosting", "title": "A", "description": "B", "jobLocation": "Remote, Europe"},
        {"@type": "Article", "headline": "A", "author": "Acme Marketing"},
    ],
)
def test_a_text_is_not_put_in_a_node_of_the_wrong_kind(node):
    assert not fixed(page(CONTEXT | node)).corrections


def test_a_fault_is_said_once_at_its_gravest():
    broken = CONTEXT | {"@type": "Product", "name": "Bowl", "offers": OFFER | {"price": "12,50"}}
    [correction] = fixed(page(broken)).corrections
    assert {finding.severity for finding in correction.mends} == {"error", "warning"}
    [said] = [line for line in correction_lines([correction]) if "mends:" in line]
    assert "error: price must be" in said


def test_a_value_that_would_end_the_script_stays_text():
    name = "</script><img src=x> <!-- <script>"
    twice = name.replace("<", "&amp;lt;").replace(">", "&amp;gt;")
    head = f'<meta property="og:title" content="{name}">'
    for document in (
        page(changed(PRODUCT, "name", twice)),
        page(changed(PRODUCT, "name", None), head=head),
    ):
        assert blocks_of(document)[0]["name"] == name


def test_a_property_moves_to_its_node_and_a_type_follows_its_properties():
    flat = changed(PRODUCT, "offers", None) | {"price": "1234.50", "priceCurrency": "EUR"}
    assert blocks_of(page(flat)) == [PRODUCT | {"offers": OFFER}]
    stray = changed(PRODUCT, "offers.price", None) | {"price": "1234.50"}
    assert blocks_of(page(stray)) == [PRODUCT]
    ranged = {"@type": "Offer", "lowPrice": 1, "highPrice": 2, "priceCurrency": "EUR"}
    assert blocks_of(page(PRODUCT | {"offers": ranged}))[0]["offers"]["@type"] == "AggregateOffer"


def test_a_rating_that_nobody_gave_is_removed():
    unrated = RATING | {"ratingValue": "0", "reviewCount": 0}
    document = page(PRODUCT | {"aggregateRating": unrated})
    assert blocks_of(document) == [changed(PRODUCT, "aggregateRating", None)]


OPEN_GRAPH = (
    '<meta property="og:title" content="Bowl &amp; cup">'
    '<meta property="og:image" content="https://shop.example/bowl.jpg">'
    '<meta property="product:price:currency" content="EUR">'
)


def test_a_missing_value_comes_from_the_page_with_its_source():
    lacking = changed(changed(PRODUCT, "image", None), "offers.priceCurrency", None)
    [correction] = fixed(page(lacking, head=OPEN_GRAPH)).corrections
    assert json.loads(correction.after) == PRODUCT
    assert {change.source for change in correction.changes} == {
        "og:image",
        "product:price:currency",
    }


def test_the_pages_values_are_not_given_to_another_product():
    other = changed(PRODUCT, "image", None) | {"name": "Spoon"}
    assert not fixed(page(other, head=OPEN_GRAPH)).corrections
    assert not fixed(page(PRODUCT, other, head=OPEN_GRAPH)).corrections


def test_a_saved_file_resolves_urls_against_its_canonical_or_not_at_all():
    relative, head = changed(PRODUCT, "image", "/bowl.jpg"), f'<link rel="canonical" href="{URL}">'
    assert blocks_of(page(relative, head=head, url="file:///a.html")) == [PRODUCT]
    assert blocks_of(page(relative, url="file:///a.html")) == [relative]


def test_a_repair_that_the_audit_does_not_bear_out_is_not_offered(monkeypatch):
    rules, document = all_rules(), page(changed(PRODUCT, "offers.price", "12,50"))
    for edits in ([("price", "twelve")], [("price", "12.50"), ("priceCurrency", "none")]):

        def repair(flaw, edits=edits):
            return [Edit(flaw.entity.sources[0].node, *edit) for edit in edits]

        bad = {name: replace(rule, repair=repair) for name, rule in rules.items()}
        monkeypatch.setattr(corrections, "all_rules", lambda bad=bad: bad)
        assert not correct(document, AuditOptions()).corrections


@pytest.mark.parametrize(
    ("encoding", "label", "text"),
    [
        ("utf-8-sig", "utf-8", "Café"),
        ("utf-16", "utf-16", "Café 🍵"),
        ("cp1252", "windows-1252", "Café"),
        ("cp1252", "utf-8", "Café"),
        ("shift_jis", "shift_jis", "表示ソ"),
        ("iso2022_jp", "iso-2022-jp", "あい茶碗"),
    ],
)
def test_every_other_byte_stays_in_any_encoding(encoding, label, text):
    def body(price):
        block = changed(PRODUCT, "offers.price", price) | {"description": text}
        html = f'<html><meta charset="{label}"><!-- {script("{")} -->\n{script(block)}{text}'
        return html.replace("\n", "\r\n").encode(encoding)

    assert fixed(Document(URL, body("12,50"), "text/html")).body == body("12.50")


def test_a_character_that_the_encoding_lacks_is_escaped():
    document = page(changed(PRODUCT, "name", "&amp;#x1F375;"), head='<meta charset="latin-1">')
    assert blocks_of(document)[0]["name"] == "🍵"


@pytest.mark.parametrize(
    ("scope", "name"),
    [('itemscope itemtype="https://schema.org/', "itemprop"), ('typeof="schema:', "property")],
)
def test_microdata_and_rdfa_are_told_which_attribute_to_change(scope, name):
    body = f"""<div {scope}Product"><h1 {name}="~name">Bowl</h1><img {name}="~image" src="/a.jpg">
        <p {name}="~offers" {scope}Offer">
        <b {name}="~price">12,50 €</b></p></div>"""
    prefix = "schema:" * (name == "property")
    document = page(body=body.replace("~", prefix))
    result = fixed(document)
    [correction] = result.corrections
    alone = corrections.corrections_in(correction.syntax, document, AuditOptions(), None, {})
    assert alone == result.corrections
    assert result.body == document.body
    assert [(change.line, change.description) for change in correction.changes] == [
        (3, 'On the <b> of price, set content="12.50"'),
        (
            2,
            f'Inside <p>, add <meta {name}="{prefix}priceCurrency" content="EUR">',
        ),
    ]
    assert not result.left


def test_the_checks_that_a_reports_corrections_skip_decide_no_repair():
    for rule in (*page_checks()["price_parity"].rules, *page_checks()["stock_parity"].rules):
        assert (rule.severity, rule.repair) == (Severity.WARNING, None)
        assert rule.code not in corrections._LEFT


def test_a_price_with_two_readings_is_settled_by_the_pages_own():
    head = OPEN_GRAPH + '<meta property="product:price:amount" content="1234.00">'
    for text, meant in (("1,234", "1234.00"), ("1,299", "1,299")):
        [block] = blocks_of(page(changed(PRODUCT, "offers.price", text), head=head))
        assert block["offers"]["price"] == meant


def test_crumbs_are_numbered_from_one():
    def trail(*positions):
        crumbs = [{"@type": "ListItem", "name": "A", "item": URL, "position": n} for n in positions]
        return CONTEXT | {"@type": "BreadcrumbList", "itemListElement": crumbs}

    for broken in (trail(0, 1, 2), trail(1, None, 3)):
        assert blocks_of(page(broken)) == [trail(1, 2, 3)]
    assert not fixed(page(trail(3, None, 1))).corrections


@pytest.mark.parametrize("others", [[], [CONTEXT | {"@type": "Person", "name": "Ann"}]])
def test_a_product_page_without_markup_gets_a_drafted_block(others):
    body = '<h1>Bowl &lt;/script></h1><p class="price">12,50 €</p><button>Add to cart</button>'
    document = page(*others, body=body)
    result = fixed(document)
    [correction] = result.corrections
    assert json.loads(correction.after)["name"] == "Bowl </script>"
    assert result.body.replace(script(correction.after).encode(), b"") == document.body
    assert [finding.code for finding in correction.mends] == ["opportunity"]
    assert "the h1" in {change.source for change in correction.changes}
    assert "Product.image" in {finding.path for finding in correction.needs}


def test_blocks_that_repeat_each_other_are_each_corrected():
    broken = changed(PRODUCT, "offers.price", "1.234,50")
    assert blocks_of(page(broken, broken)) == [PRODUCT, PRODUCT]


def test_a_missing_offer_comes_from_the_products_own_microdata():
    body = """<div itemscope itemtype="https://schema.org/Product"><h1 itemprop="name">Bowl</h1>
        <p itemprop="offers" itemscope itemtype="https://schema.org/Offer">
        <meta itemprop="price" content="1234.50"><meta itemprop="priceCurrency" content="EUR">"""
    product = CONTEXT | {"@type": "Product", "name": "Bowl", "image": PRODUCT["image"]}
    assert blocks_of(page(product, body=body)) == [product | {"offers": OFFER}]


def test_an_address_or_a_number_is_put_in_the_node_that_is_wanted():
    address = {"@type": "PostalAddress", "addressCountry": "GB"}
    job = CONTEXT | {
        "@type": "JobPosting",
        "title": "A",
        "description": "B",
        "jobLocation": address,
    }
    assert blocks_of(page(job))[0]["jobLocation"] == {"@type": "Place", "address": address}
    assert blocks_of(page(changed(PRODUCT, "review.reviewRating", "4"))) == [PRODUCT]


def test_an_empty_stub_goes_with_its_script_and_later_blocks_keep_their_numbers():
    stub = CONTEXT | {"@type": "LocalBusiness", "name": "", "address": ""}
    result = fixed(page(stub, changed(PRODUCT, "offers.price", "1.234,50")))
    assert result.body == page(PRODUCT).body
    assert [(each.block, bool(each.after)) for each in result.corrections] == [
        (1, False),
        (2, True),
    ]


def test_an_offer_that_says_nothing_is_removed_unless_the_product_needs_it():
    empty = PRODUCT | {"offers": {"@type": "Offer", "price": ""}}
    assert blocks_of(page(empty)) == [changed(PRODUCT, "offers", None)]
    unrated = changed(changed(empty, "review", None), "aggregateRating", None)
    assert blocks_of(page(unrated)) == [unrated]


def test_a_repair_that_spends_the_graphs_allowance_does_not_stop_the_others(monkeypatch):
    def spend(flaw):
        flaw.entity.allowance.spend(10**12)

    rules = dict(all_rules())
    rules["google.recommended"] = replace(rules["google.recommended"], repair=spend)
    monkeypatch.setattr(corrections, "all_rules", lambda: rules)
    assert blocks_of(page(changed(PRODUCT, "offers.price", "1.234,50"))) == [PRODUCT]


@pytest.mark.parametrize(("second", "merged"), [(OFFER, False), (OFFER | {"price": "9"}, True)])
def test_a_repeated_key_whose_values_are_nodes_is_written_once(second, merged):
    block = json.dumps(PRODUCT | {"offers": OFFER})[:-1] + f', "offers": {json.dumps(second)}}}'

    (written,) = blocks_of(page(block))

    assert written["offers"] == ([OFFER, second] if merged else OFFER)


def test_no_correction_makes_an_item_of_a_tag_that_was_none():
    body = '<meta typeof="person"><b vocab="https://schema.org/" typeof="person">A</b>'

    result = correct(page(body=body), AuditOptions())

    assert not any("<meta" in correction.before for correction in result.corrections)


def test_the_diff_of_a_long_line_with_half_a_character_can_be_written():
    block = json.dumps(PRODUCT | {"name": "Bowl \ud83d", "description": "Birch. " * 80})

    (correction,) = fixed(page(block)).corrections

    assert rb'-  "name": "Bowl \ud83d",' in "\n".join(correction.diff()).encode()
