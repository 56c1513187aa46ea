import json
import re
from contextlib import suppress

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.markup.document import Document
from crawler.markup.extract import extract_markup, markup_from_json
from tests.support.inputs import CASES, CORPUS, case_answers, needs_corpus, read_json, read_page

CONTEXT = {"@context": "https://schema.org"}
PAGE_CASES = {name: answer for name, answer in case_answers().items() if "names" in answer}


def extract(html, content_type="text/html"):
    body = html.encode() if isinstance(html, str) else html
    return extract_markup(Document("https://shop.example/p/", body, content_type))


@pytest.mark.parametrize("name", PAGE_CASES)
def test_the_saved_cases_get_their_answers(name):
    answer = PAGE_CASES[name]
    markup = extract((CASES / name).read_bytes(), answer.get("serve_content_type", "text/html"))
    codes = [problem.code for problem in markup.problems]
    assert [node["name"] for node in markup.nodes] == answer["names"]
    assert codes.count("invalid_json") == answer.get("syntax_errors", 0)
    assert codes.count("empty_block") == answer.get("empty_blocks", 0)


def test_a_problem_is_placed_in_the_page():
    html = '<p>\n<script\n type=" Application/LD+JSON; charset=utf-8">\n{"é": 1\n "b": 2}</script>'
    [problem] = extract(html).problems
    assert (problem.block, problem.line, problem.column, problem.repaired) == (1, 5, 2, False)


def test_a_graph_is_flattened_under_its_context():
    text = json.dumps([{**CONTEXT, "@id": "#g", "@graph": [{"@type": "A"}, {"@type": "B"}]}])
    assert markup_from_json([text]).nodes == [{**CONTEXT, "@type": name} for name in "AB"]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('{"a": [1, 2,],}', [[1, 2]]),
        ('{"a": "x,] // y", /* c */}', ["x,] // y"]),
        ('<!-- {"a": 1} -->', [1]),
        ('/*<![CDATA[*/{"a": [1]}/*]]>*/', [[1]]),
        ("{&quot;a&quot;: 1}", [1]),
        ('{"a": 1}, {"a": 2}', [1, 2]),
        ('{"a": NaN}', [None]),
        ('{"a": 1e999}', ["1e999"]),
        (r'{"a": "\ud83d \ud83d\ude00"}', ["\ufffd 😀"]),
        ('{"a": "\ud83d"}', ["\ufffd"]),
        (r"""{"a": "it\'s C:\dir"}""", [r"it's C:\dir"]),
        ('\ufeff{"a": 1}', [1]),
    ],
)
def test_every_repair_is_reported(text, values):
    markup = markup_from_json([text])
    assert [node["a"] for node in markup.nodes] == values
    assert markup.blocks[0].repaired
    assert markup.problems[0].repairs


@pytest.mark.parametrize(
    "text",
    ['{"a": 1', '{"a": 1}, "b": 2}', "7", "[" * 10_000, '{"a":' * 100 + "1" + "}" * 100],
    ids=["cut", "closed early", "scalar", "endless", "deep"],
)
def test_a_block_beyond_repair_costs_only_itself(text):
    markup = markup_from_json([text, '{"a": 1}'])
    assert markup.nodes == [{"a": 1}]
    assert [(p.code, p.block, p.repaired) for p in markup.problems] == [("invalid_json", 1, False)]


PIECES = [*'{}[]",:\\\n', '{"a":', "NaN", "9" * 30, "\\ud800", "\ud800", "//", "<!--", "1e999"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_gives_nodes_or_a_problem_and_both_can_be_stored(text):
    markup = markup_from_json([text])
    assert markup.nodes or markup.problems
    assert orjson.loads(orjson.dumps([markup.nodes, markup.problems]))[0] == markup.nodes


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.dictionaries(st.text("abc"), st.text(), min_size=1))
def test_repair_leaves_sound_values_alone(node):
    assert markup_from_json([json.dumps(node) + ";"]).nodes == [node]


PRODUCT = {
    **CONTEXT,
    "@type": "Product",
    "name": "Birch stool",
    "image": "https://shop.example/p/a.jpg",
    "offers": {"@type": "Offer", "price": "19.99"},
}


@pytest.mark.parametrize(
    "html",
    [
        """<div itemScope itemtype="http://schema.org/Product"><img itemprop="image" src="a.jpg">
        <h1 itemprop="name">Birch <b>stool</b></h1><p itemprop="offers" itemscope
        itemtype="https://schema.org/Offer"><meta itemprop="price" content="19.99"></p></div>""",
        """<div vocab="https://schema.org/" typeof="Product"><img property="image" src="a.jpg">
        <h1 property="name">Birch <b>stool</b></h1><p property="offers" typeof="Offer">
        <span property="price" content="19.99"></span></p></div>""",
    ],
    ids=["microdata", "rdfa"],
)
def test_every_syntax_gives_the_same_shape(html):
    assert extract(html).nodes == [PRODUCT]


def test_items_may_share_one_by_reference_even_in_a_cycle():
    html = "<p id=b itemprop=brand itemscope itemref=b><i itemprop=name>Oak</i></p>"
    html += "<p itemscope itemref=b></p>" * 2
    assert extract(html).nodes == [{"brand": {"name": "Oak"}}] * 2


def test_rdfa_of_other_vocabularies_is_ignored():
    assert extract('<p typeof="foaf:Person"><i property="foaf:name">A</i></p>').blocks == ()


def test_a_failure_in_one_syntax_costs_only_itself():
    html = '<script type="application/ld+json">{"a": 1}</script>'
    markup = extract(html + "<div itemprop=a itemscope>" * 200)
    assert markup.nodes == [{"a": 1}]
    assert [(p.code, p.syntax) for p in markup.problems] == [("unreadable_markup", "microdata")]


@needs_corpus
def test_real_pages_have_the_known_numbers_of_blocks():
    for entry in read_json(CORPUS / "recipes" / "index.json"):
        markup = extract(read_page(CORPUS / "recipes" / entry["file"]))
        blocks = [block for block in markup.blocks if block.syntax == "json-ld"]
        broken = [p for p in markup.problems if p.code != "empty_block" or not p.snippet]
        expected = entry["jsonld_blocks"], entry["invalid_blocks"]
        assert (len(blocks), len(broken)) == expected, entry["file"]


@needs_corpus
def test_no_valid_block_of_a_real_shop_is_lost():
    script = re.compile(r"<!--.*?-->|<script[^>]*ld\+json[^>]*>(.*?)</script", re.S | re.I)
    compared = 0
    for path in CORPUS.glob("products/*.html.gz"):
        document = Document("https://shop.example/", read_page(path), "text/html")
        markup = extract_markup(document)
        read = {"".join(b.source.split()) for b in markup.blocks if b.nodes and b.source}
        assert all(problem.syntax == "json-ld" for problem in markup.problems), path.name
        for text in script.findall(document.text):
            with suppress(json.JSONDecodeError):
                assert not json.loads(text) or "".join(text.split()) in read, path.name
                compared += 1
    assert compared


@pytest.mark.parametrize(
    ("written", "value"),
    [("1" + "0" * 30, 1e30), (str(2**63), 2**63), ('"a\uffff"', "a\uffff"), ('"a\\u0000"', "a\0")],
)
def test_valid_json_at_the_edges_is_extracted_in_a_form_that_can_be_stored(written, value):
    markup = markup_from_json([f'{{"sku": {written}}}'])
    assert not markup.problems
    assert orjson.loads(orjson.dumps(markup.nodes)) == [{"sku": value}]
