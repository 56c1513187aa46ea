import re
from dataclasses import replace
from datetime import date

import pytest

from crawler.checks import ruleset
from crawler.checks.auditor import Auditor
from crawler.checks.model import AuditOptions, MerchantOptions, Severity
from crawler.checks.page import baseline
from crawler.checks.rich_results.engine import FEATURES
from crawler.markup.extract import markup_from_json
from tests.support.inputs import ROOT

SHOP = AuditOptions(merchant=MerchantOptions(date(2026, 1, 1), "EUR"))


def fingerprint(options):
    return ruleset.fingerprint(ruleset.check_fingerprints(options))


def change_a_rule(monkeypatch, **changes):
    checks = dict(ruleset.page_checks())
    first, *rest = checks["merchant"].rules
    checks["merchant"] = replace(checks["merchant"], rules=[replace(first, **changes), *rest])
    monkeypatch.setattr(ruleset, "page_checks", lambda: checks)


def test_every_rule_can_be_listed_with_its_words_and_a_documented_code():
    pages = ("rules", "regressions", "feed", "search-console", "sources")
    manual = "".join((ROOT / f"docs/{page}.md").read_text("utf-8") for page in pages)
    for name, rule in ruleset.all_rules().items():
        assert re.fullmatch(r"[a-z]+(\.[\w-]+)+", name)
        assert all([rule.message, rule.fix, rule.source])
        assert rule.code.startswith("merchant_m") or f"`{rule.code}`" in manual


def test_two_rules_cannot_share_an_id(monkeypatch):
    change_a_rule(monkeypatch, id="google.required")
    with pytest.raises(ValueError, match=r"google\.required"):
        ruleset.all_rules.__wrapped__()


def test_a_finding_comes_from_a_rule_of_a_check_that_ran():
    blocks = ['{"@type": "Product", "offers": {"price": "?", "nme": 1}}', '{"@type": "X"}', "{", ""]
    for rules in ("google", "baseline"):
        audit = Auditor(replace(SHOP, rules=rules)).audit(markup_from_json(blocks), "https://a.b/")
        declared = {r.id for name in dict(audit.checks) for r in ruleset.page_checks()[name].rules}
        assert set() < {finding.rule for finding in audit.findings} <= declared


@pytest.mark.parametrize(
    ("change", "counts"),
    [
        ({"message": "No price", "fix": "Add one.", "row_work": "Price", "source": "x"}, False),
        ({"severity": Severity.ERROR}, True),
        ({"revision": 99}, True),
        ({"id": "merchant.other"}, True),
    ],
)
def test_the_fingerprint_follows_what_a_rule_decides_and_not_its_words(monkeypatch, change, counts):
    before = fingerprint(SHOP)
    change_a_rule(monkeypatch, **change)
    assert (fingerprint(SHOP) != before) == counts


def test_the_fingerprint_follows_tables_and_options_but_not_the_day(monkeypatch):
    before = fingerprint(SHOP)
    assert fingerprint(AuditOptions(merchant=MerchantOptions(date.max, "EUR"))) == before
    recipe = FEATURES["recipe"]
    monkeypatch.setitem(FEATURES, "recipe", recipe._replace(title="Dish"))
    assert fingerprint(SHOP) == before

    seen = {before, *map(ruleset.fingerprint, [AuditOptions(), replace(SHOP, rules="baseline")])}
    monkeypatch.setitem(FEATURES, "recipe", recipe._replace(rules=recipe.rules[1:]))
    seen.add(fingerprint(SHOP))
    monkeypatch.setitem(baseline.TABLE, "Person", baseline.Needs(("url",)))
    seen.add(fingerprint(SHOP))
    assert len(seen) == 5
