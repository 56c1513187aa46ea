import json
from datetime import date
from unittest.mock import Mock

import pytest

from crawler.checks.auditor import AuditOptions, Auditor
from crawler.checks.model import MerchantOptions
from crawler.markup.extract import markup_from_json
from crawler.markup.graph import Graph
from tests.support.verdicts import rows

BROKEN_ROW = ("(invalid JSON-LD)", "TODO", "Fix the JSON-LD block that does not parse")
PRODUCT = {"@type": "Product", "name": "Stool", "image": "a.jpg", "offers": {"price": 0}}


def audit(*blocks, rules="baseline", merchant=None):
    texts = [block if isinstance(block, str) else json.dumps(block) for block in blocks]
    auditor = Auditor(AuditOptions(rules, merchant))
    return auditor.audit(markup_from_json(texts), "https://shop.example/")


@pytest.mark.parametrize(
    ("node", "verdict"),
    [
        ({"@type": "Product", "name": "A"}, ("Product", "TODO", "Add required: image, offers")),
        (
            PRODUCT | {"brand": "B"},
            ("Product", "EXISTS", "Add recommended: aggregateRating, review"),
        ),
        ({"@type": "http://schema.org/Person", "schema:name": "A"}, ("Person", "DONE", "")),
        ({"@type": ["Person", "schema:Person"], "name": 0}, ("Person", "DONE", "")),
        ({"@type": "Restaurant"}, ("Restaurant", "DONE", "")),
        (
            {"@type": ["Product", "Event"]},
            ("Event+Product", "BLOCKED", "Resolve conflicting types: Event, Product"),
        ),
        (
            {"@type": "BreadcrumbList", "itemListElement": [{"position": 1}, {"name": "B"}]},
            ("BreadcrumbList", "EXISTS", "Add recommended: position on each itemListElement"),
        ),
    ],
)
def test_a_node_gets_the_verdict_of_the_table(node, verdict):
    assert rows(audit(node)) == (verdict,)


@pytest.mark.parametrize("empty", [None, "", " ", [], {}, [""], {"@value": ""}])
def test_an_empty_value_is_a_missing_one(empty):
    [finding] = audit({"@type": "Person", "name": empty}).findings
    assert finding[:5] == ("missing_required", "error", None, "Person", "Person.name")


def test_like_nodes_give_one_verdict_and_untyped_ones_none():
    found = audit(PRODUCT, PRODUCT | {"name": "Bench"}, {"name": "?"}, {"@type": 7})
    assert (found.types, len(rows(found)), len(found.findings)) == (("Product",), 1, 6)


def test_broken_and_empty_blocks_give_placed_findings_and_the_broken_one_a_row():
    found = audit(" ", '{"a"\n 1}')
    assert rows(found) == (BROKEN_ROW,)
    assert [(f.code, f.severity, f.path) for f in found.findings] == [
        ("empty_block", "info", "block 1, line 1, column 1"),
        ("invalid_json", "error", "block 2, line 2, column 2"),
    ]


def test_a_repaired_block_is_audited_and_still_an_error():
    found = audit('{"@type": "Person", "name": "A"};')
    assert rows(found) == (("Person", "DONE", ""), BROKEN_ROW)
    assert "repaired" in found.findings[0].message


def test_under_google_a_broken_block_has_a_row_of_its_own():
    person = {"@context": "https://schema.org", "@type": "Person", "name": "A"}
    found = audit('{"a" 1}', person, rules="google")
    assert [v[:2] for v in rows(found)] == [("Person", "DONE"), ("(invalid JSON-LD)", "TODO")]


def test_a_reference_reaches_another_block():
    offer = {"@type": "Offer", "@id": "#offer", "price": 0, "priceCurrency": "EUR"}
    found = audit(PRODUCT | {"offers": {"@id": "#offer"}}, offer, rules="google")
    assert dict(found.features) == {"product-snippet": True, "merchant-listing": False}


@pytest.mark.parametrize("rules", ["baseline", "google"])
def test_merchant_checks_add_rows_and_change_no_other(rules):
    plain = audit(PRODUCT, rules=rules)
    shop = audit(PRODUCT, rules=rules, merchant=MerchantOptions(date(2026, 1, 1)))
    assert (shop.rules, rows(shop)[:1]) == (rules, rows(plain))
    assert any(v[2].startswith("merchant M1/high: ") for v in rows(shop))


def test_a_remembered_block_is_judged_afresh_on_the_home_page():
    auditor = Auditor(AuditOptions())
    markup = markup_from_json(['{"@type": "WebSite", "name": "A"}'])
    found = [
        auditor.audit(markup, f"https://shop.example/{path}").features for path in ("a", "", "b")
    ]
    assert found == [(), (("site-names", False),), ()]


def test_a_block_that_pages_repeat_is_read_into_a_graph_only_once(monkeypatch):
    built = Mock(wraps=Graph)
    monkeypatch.setattr("crawler.checks.page.Graph", built)
    block = {"@context": "https://schema.org", "@type": "Article", "headline": " News "}
    markup, auditor = markup_from_json([json.dumps(block)]), Auditor(AuditOptions())

    audits = [auditor.audit(markup, f"https://shop.example/{name}") for name in "abc"]

    assert [each.facts["headline"] for each in audits] == ["News"] * 3
    assert built.call_count == 1
