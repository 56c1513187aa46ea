"""Regressions and progress, as pure functions of real audits."""

from dataclasses import replace
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.checks.auditor import AuditOptions, Auditor
from crawler.checks.model import Severity, Status
from crawler.checks.packing import pack, unpack
from crawler.checks.page_results import PageResult, PageStatus
from crawler.checks.progress import is_fixed, is_new
from crawler.checks.regressions import Baseline, accepted, moves, watched
from crawler.checks.type_only import audit_types
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from tests.support.pages import page

URL, MOVED = "http://shop.example/p/mug", "https://www.shop.example/p/mug"
OFFER = {"@type": "Offer", "price": "9", "priceCurrency": "EUR"}
_ticks = count()


def node(kind, **properties):
    return {"@context": "https://schema.org", "@type": kind, "name": "Mug"} | properties


PRODUCT = node("Product", image="https://shop.example/mug.jpg", offers=OFFER)
NOT_FOUND = "<html><title>Page not found</title><body>Sorry.</body></html>"


def audit(*nodes, html=None, rules="google"):
    document = Document(URL, (html or page(*nodes)).encode(), "text/html", "utf-8")
    return Auditor(AuditOptions(rules)).audit(extract_markup(document), URL, document, status=200)


def seen(of, url=URL, **facts):
    result = PageResult(url, PageStatus.AUDITED, f"{next(_ticks):09}", audit=pack(of))
    return replace(result, **{"page_url": url, "indexable": True} | facts)


def after(*looks, **options):
    known = looks[0]
    for look in looks[1:]:
        known = watched(known, look, **options)
    return known


def codes(*looks, **options):
    return {finding.code for finding in Baseline.of(after(*looks, **options)).regressions}


GOOD, BARE, ARTICLE = audit(PRODUCT), audit(), audit(node("Article"))
HIDDEN = {"status": PageStatus.NOINDEX, "audit": None, "indexable": False}
NIGHTS = {
    "good": (GOOD, {}, set()),
    "bare": (BARE, {}, {"markup_lost", "eligibility_lost"}),
    "another type": (ARTICLE, {}, {"markup_lost", "eligibility_lost"}),
    "no offer": (audit(node("Product")), {}, {"eligibility_lost"}),
    "soft 404": (audit(node("WebPage"), html=NOT_FOUND), {}, {"soft_404"}),
    "noindex in a list": (GOOD, {"indexable": False}, {"became_noindex"}),
    "canonical": (GOOD, {"canonical": f"{URL}s"}, {"canonical_changed"}),
}


@given(st.lists(st.sampled_from(list(NIGHTS)), min_size=1, max_size=6))
def test_a_page_is_judged_against_its_good_state_whatever_came_between(nights):
    looks = [seen(NIGHTS[night][0], **NIGHTS[night][1]) for night in nights]
    found, expected = codes(seen(GOOD), *looks), NIGHTS[nights[-1]][2]
    # These two say nothing of the canonical, so an earlier change of it stays open.
    silent = nights[-1] in ("soft 404", "noindex in a list") and "canonical" in nights
    assert found - ({"canonical_changed"} if silent else set()) == expected


WALLED = HIDDEN | {"status": PageStatus.REDIRECTED}


def test_a_page_behind_a_sign_in_is_held_to_its_public_state():
    known = after(seen(GOOD), seen(GOOD, **WALLED), seen(GOOD, **WALLED))
    assert [f.code for f in Baseline.of(known).regressions] == ["behind_sign_in"]
    assert (unpack(known.audit), accepted(known).audit) == (GOOD, None)
    for of, facts, expected in NIGHTS.values():
        assert codes(known, seen(of, **facts)) == expected
    assert not codes(seen(GOOD, indexable=False), seen(GOOD, **WALLED))
    assert not codes(seen(GOOD), seen(GOOD, **WALLED | {"indexable": None}))


def test_a_page_that_became_noindex_keeps_its_audit_until_that_is_accepted():
    known = after(seen(GOOD), seen(GOOD, **HIDDEN), seen(GOOD, **HIDDEN))
    assert unpack(known.audit) == GOOD
    assert codes(known) == {"became_noindex"}
    assert accepted(known).audit is None
    assert codes(accepted(known), seen(GOOD, **HIDDEN)) == set()


def test_a_soft_404_is_an_error_only_on_a_page_that_had_content():
    soft = audit(html=NOT_FOUND)
    for first, severity in ((GOOD, Severity.ERROR), (soft, Severity.WARNING)):
        (finding,) = unpack(after(seen(first), seen(soft), seen(soft)).audit).findings
        assert finding.severity is severity


@pytest.mark.parametrize(
    ("canonical", "severity"), [(f"{URL}s", "warning"), ("http://staging.example/p/mug", "error")]
)
def test_a_changed_canonical_is_an_error_if_it_left_the_host(canonical, severity):
    (finding,) = Baseline.of(after(seen(GOOD), seen(GOOD, canonical=canonical))).regressions
    assert (finding.severity, finding.value) == (severity, f"{canonical} (was {URL})")


UNKNOWN = {"page_url": None, "indexable": None}
STRICTER = replace(GOOD, fingerprint="other", features=())
TYPES = audit_types(["Product"], "google", Status.TODO)
HARMLESS = {
    "noindex from the start": (seen(GOOD, indexable=False), seen(GOOD, **HIDDEN)),
    "naming itself": (seen(GOOD), seen(GOOD, canonical=f"{URL}/")),
    "a narrower type": (seen(audit(node("Organization"))), seen(audit(node("OnlineStore")))),
    "a misspelt type": (seen(audit(node("Prodct"))), seen(GOOD)),
    "becoming the main entity": (seen(GOOD), seen(audit(node("WebPage", mainEntity=PRODUCT)))),
    "another rule set": (seen(GOOD), seen(audit(PRODUCT, rules="baseline"))),
    "stricter rules": (seen(GOOD), seen(STRICTER)),
    "unknown facts": (seen(GOOD, **UNKNOWN), seen(GOOD, indexable=False, canonical=MOVED)),
    "type names alone": (seen(TYPES, status=PageStatus.TYPED, **UNKNOWN), seen(BARE)),
    "a move": (seen(GOOD, canonical=URL), seen(GOOD, MOVED, canonical=MOVED)),
    "a move of both": (seen(GOOD, canonical=f"{URL}s"), seen(GOOD, MOVED, canonical=f"{MOVED}s")),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_some_changes_are_no_regression(change):
    assert codes(*HARMLESS[change]) == set()


def test_a_staging_copy_has_no_regression_about_noindex_or_hosts():
    hidden = seen(GOOD, indexable=False, canonical=MOVED)
    assert codes(seen(GOOD), hidden) == {"became_noindex", "canonical_changed"}
    assert codes(seen(GOOD), hidden, staging=True) == set()


def test_other_rules_close_no_regression():
    looks = seen(GOOD), seen(audit(node("Product"))), seen(audit(node("Product"), rules="baseline"))
    assert codes(*looks) == {"eligibility_lost"}


def test_of_pages_that_redirect_to_one_address_only_that_of_the_same_path_moved():
    assert moves([(URL, MOVED), (f"{URL}s", MOVED)]) == {MOVED: URL}
    assert moves([(f"{URL}1", MOVED), (f"{URL}2", MOVED)]) == {}


NO_CURRENCY = audit(PRODUCT | {"offers": {"@type": "Offer", "price": "9"}})
LACK = next(f for f in NO_CURRENCY.findings if "priceCurrency" in f.path)


@pytest.mark.parametrize(
    ("now", "fixed"),
    [
        (GOOD, True),
        (NO_CURRENCY, False),
        (BARE, False),
        (audit(node("Product")), False),
        (audit(node("Event", offers=OFFER)), False),
        (replace(GOOD, checks=("syntax",)), False),
        (replace(NO_CURRENCY, findings=(), fingerprint="other", entities=()), False),
    ],
)
def test_a_finding_is_fixed_only_if_its_node_is_still_there_and_now_right(now, fixed):
    assert is_fixed(LACK, NO_CURRENCY, now) is fixed


def test_a_finding_whose_rule_went_is_not_fixed():
    assert not is_fixed(LACK._replace(rule="withdrawn"), NO_CURRENCY, GOOD)


def test_a_misspelt_type_is_fixed_by_its_right_name_and_not_by_its_removal():
    before = audit(node("Prodct"))
    (unknown,) = (f for f in before.findings if f.code == "unknown_type")
    assert [is_fixed(unknown, before, now) for now in (GOOD, BARE)] == [True, False]


def test_a_new_rules_finding_on_an_unchanged_page_is_not_new():
    assert is_new(LACK, GOOD, NO_CURRENCY)
    assert not is_new(LACK, replace(NO_CURRENCY, findings=(), fingerprint="older"), NO_CURRENCY)


def seen_as(how, of, **facts):
    return seen(replace(of, fetched_as=how), fetched_as=how, **facts)


@pytest.mark.parametrize("night", NIGHTS)
def test_what_other_fetch_settings_show_is_no_regression(night):
    of, facts, _ = NIGHTS[night]
    assert codes(seen(GOOD), seen_as("bot", of, **facts)) == set()
    assert codes(seen(GOOD), seen_as("bot", of, **facts), seen_as("bot", of, **facts)) == set()


def test_other_fetch_settings_neither_close_nor_widen_an_open_regression():
    assert codes(seen(GOOD), seen(GOOD, fetched_as="bot", **HIDDEN)) == set()
    bare = [seen_as("bot", BARE) for _ in range(2)]
    assert codes(seen(GOOD), seen(BARE), *bare) == {"markup_lost", "eligibility_lost"}
    assert codes(seen(GOOD), seen(audit(node("Product"))), *bare) == {"eligibility_lost"}
