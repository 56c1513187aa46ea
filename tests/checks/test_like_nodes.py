import random
from collections import Counter
from datetime import date

import pytest

from crawler.checks import auditor, ruleset
from crawler.checks.auditor import AuditOptions, Auditor
from crawler.checks.model import Expect, MerchantOptions, finding_json
from crawler.checks.observation import PackedAudit
from crawler.operations.inspection import Inspection, as_text
from crawler.reports.faults import faults
from crawler.sheet.rows import rows_of
from tests.checks.test_places import OFFER, SCHEMA, STOOL, URL, audit, read, script
from tests.support.added_checks.page import brief_name

PLACE = {"@type": "Place", "name": "Mill Hall", "address": "1 Mill Lane"}


def event(name, **more):
    return {"@type": "Event", "name": name, "startDate": "2027-03-01"} | more


def blocks(nodes):
    return "\n".join(script(SCHEMA | node) for node in nodes)


def graph(nodes):
    return script(SCHEMA | {"@graph": nodes})


def array(nodes):
    return script([SCHEMA | node for node in nodes])


def included(nodes):
    return script(SCHEMA | {"@type": "WebPage", "name": "Events", "@included": nodes})


def items(nodes, scope='itemscope itemtype="https://schema.org/{}"', key="itemprop"):
    def item(node, held=""):
        inner = (
            item(v, f'{key}="{k}"') if isinstance(v, dict) else f'<b {key}="{k}">{v}</b>'
            for k, v in node.items()
            if k != "@type"
        )
        return f"<div {held} {scope.format(node['@type'])}>{''.join(inner)}</div>"

    return "\n".join(map(item, nodes))


def rdfa(nodes):
    return items(nodes, 'vocab="https://schema.org/" typeof="{}"', "property")


def errors(found, path="Event.location"):
    return [f for f in found.findings if f.path == path and f.severity == "error"]


def names(*nodes):
    return audit(blocks(nodes)).like_nodes


@pytest.mark.parametrize("rules", ["google", "baseline"])
@pytest.mark.parametrize("written", [blocks, graph, array, items, rdfa])
def test_each_faulty_node_has_its_finding_and_a_sound_one_has_none(written, rules):
    nodes = [event("Carving", location=PLACE), event("Sanding"), event("Oiling")]
    found = audit(written(nodes), Auditor(AuditOptions(rules)))
    assert found.like_nodes == ("Event Carving", "Event Oiling", "Event Sanding")
    assert sorted(f.node for f in errors(found)) == ["Event Oiling", "Event Sanding"]
    assert all(f.node.split()[1] in found.places[f].excerpt for f in errors(found))
    assert len({f.cause for f in errors(found)}) == 1


def test_included_nodes_are_told_apart():
    found = audit(included([event("Carving", location=PLACE), event("Sanding"), event("Oiling")]))
    assert [f.node for f in errors(found)] == ["Event Sanding", "Event Oiling"]


def test_identical_blocks_each_have_their_finding_also_when_remembered():
    remembering = Auditor(AuditOptions())
    audit(blocks([event("Sanding")]), remembering)
    found = audit(blocks([STOOL, *[event("Sanding")] * 3]), remembering)
    assert [found.places[f].block for f in errors(found)] == [2, 3, 4]
    assert len(found.like_nodes) == 3


def test_a_node_without_a_like_one_has_no_name():
    twice = [STOOL | {"@id": "#p"}, {"@id": "#p", "@type": "Product", "sku": "a"}]
    found = audit(blocks([*twice, event("Sanding")]))
    assert {f.node for f in found.findings} == {""}
    assert found.like_nodes == ()


@pytest.mark.parametrize("written", [blocks, graph])
@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        ("merchant.no-availability", {"offers": OFFER}),
        ("merchant.zero-price", {"offers": OFFER | {"price": "0"}}),
        ("house.missing-property", {"color": ""}),
        ("vocabulary.unknown-property", {"offers": OFFER | {"prise": "1"}}),
        ("escaping.twice", {"description": "a &amp;amp; b"}),
        ("jsonld.keyword-value", {"brand": {"@id": 5}}),
        ("context.foreign", {"@context": "https://example.org"}),
    ],
)
def test_every_check_blames_the_nodes_that_have_the_fault(rule, fault, written):
    sound = STOOL | {"color": "red", "offers": OFFER | {"availability": "InStock"}}
    nodes = [sound | {"sku": "a"}, sound | fault | {"sku": "b"}, sound | fault | {"sku": "c"}]
    expect = (Expect(match="/p/", type="Product", require=("color",)),)
    options = AuditOptions(merchant=MerchantOptions(date(2027, 1, 1)), expect=expect)
    found = audit(written(nodes), Auditor(options))
    blamed = [(f.node.split()[-1], found.places[f].block) for f in found.findings if f.rule == rule]
    assert blamed == ([("b", 2), ("c", 3)] if written is blocks else [("b", 1), ("c", 1)])


def test_one_nodes_finding_does_not_hide_anothers_at_the_same_path():
    nodes = [STOOL | {"sku": "a"}, STOOL | {"sku": "b", "offers": OFFER}]
    together = audit(blocks([node | {"@id": f"#{node['sku']}"} for node in nodes]))
    for node in nodes:
        own = [f._replace(node="") for f in together.findings if f.node[-1] == node["sku"]]
        assert set(own) == set(audit(script(node)).findings)


def test_findings_keep_their_nodes_in_any_order():
    rng = random.Random(3)
    shared = PLACE | {"@id": "#hall", "address": {"@type": "PostalAddress", "postcode": "LS1"}}
    extras = [{}, {"location": PLACE}, {"location": shared}, {"endDate": "soon"}, {"url": "/e"}]
    for _ in range(60):
        nodes = [event(rng.choice("AB"), **rng.choice(extras)) for _ in range(rng.randint(2, 6))]
        one, other = audit(graph(nodes)), audit(blocks(rng.sample(nodes, len(nodes))))
        assert Counter(one.findings) == Counter(other.findings)
        assert one.like_nodes == other.like_nodes
        assert len(one.like_nodes) == len(nodes)
        assert {f.node for f in one.findings} <= {*one.like_nodes}


def test_a_name_survives_edits_and_new_neighbours():
    a, b = STOOL | {"sku": "a", "offers": OFFER}, STOOL | {"@id": f"{URL}#b"}
    edited = a | {"name": "Bench", "offers": OFFER | {"price": "1"}}, b | {"sku": "b"}
    assert names(a, b) == names(*edited) == ("Product #b", "Product a")
    assert set(names(STOOL, a, b)) > set(names(a, b))


def test_nodes_of_one_name_are_told_apart_by_what_differs():
    found = names(event("Gig"), event("Gig", startDate="2027-04-01", **{"@id": "_:b0"}))
    assert found == ("Event Gig, 2027-03-01", "Event Gig, 2027-04-01")
    long = names(event("x" * 500 + "a"), event("x" * 500 + "b"))
    assert len(long) == 2
    assert max(map(len, long)) <= 80


def test_people_read_how_many_nodes_have_a_fault_and_the_sheet_has_one_task():
    html = blocks(event(f"Night {n}") for n in range(300))
    found = audit(html)
    assert [fault.places for fault in faults(errors(found))] == [300]
    text = as_text(Inspection(URL, read(html), found))
    assert "Event.location, in 300 nodes" in text
    assert len(text.partition(" findings\n")[2].splitlines()) < 300
    assert rows_of(found) == rows_of(audit(blocks([event("Night")])))
    assert "node" not in finding_json(errors(found)[0], URL, URL)


def test_names_and_a_checks_facts_are_stored_as_the_pages_own(monkeypatch):
    checks = {**ruleset.page_checks(), "added": brief_name.CHECK}
    for module in (auditor, ruleset):
        monkeypatch.setattr(module, "page_checks", lambda: checks)
    one, other = (audit(blocks([event(name)])) for name in ("Sanding", "Oiling"))
    assert PackedAudit.of(one).unpack().facts == {"names": ["Sanding"]}
    assert PackedAudit.of(one).shared == PackedAudit.of(other).shared
    like = audit(blocks([event("Sanding"), event("X")]))
    assert PackedAudit.of(like).unpack() == like
    assert [f.node for f in like.findings if f.rule == "names.brief"] == ["Event X"]
