import json

import pytest

from crawler.audit.page import AuditOptions, Auditor
from crawler.markup.extract import markup_from_json

PRODUCT = {"@type": "Product", "name": "Stool", "image": "a.jpg", "offers": {"price": 0}}


def audit(*blocks):
    texts = [block if isinstance(block, str) else json.dumps(block) for block in blocks]
    auditor = Auditor(AuditOptions(rules="baseline"))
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
    assert audit(node).verdicts == (verdict,)


@pytest.mark.parametrize("empty", [None, "", " ", [], {}, [""], {"@value": ""}])
def test_an_empty_value_is_a_missing_one(empty):
    [finding] = audit({"@type": "Person", "name": empty}).findings
    assert finding[:5] == ("missing_required", "error", None, "Person", "Person.name")


def test_like_nodes_give_one_verdict_and_untyped_ones_none():
    found = audit(PRODUCT, PRODUCT | {"name": "Bench"}, {"name": "?"}, {"@type": 7})
    assert (found.types, len(found.verdicts), len(found.findings)) == (("Product",), 1, 3)


def test_broken_and_empty_blocks_give_placed_findings_but_no_verdict():
    found = audit(" ", '{"a"\n 1}')
    assert found.verdicts == ()
    assert [(f.code, f.severity, f.path) for f in found.findings] == [
        ("empty_block", "info", "block 1, line 1, column 1"),
        ("invalid_json", "error", "block 2, line 2, column 2"),
    ]


def test_a_repaired_block_is_audited_and_still_an_error():
    found = audit('{"@type": "Person", "name": "A"};')
    assert found.verdicts == (("Person", "DONE", ""),)
    assert "repaired" in found.findings[0].message
