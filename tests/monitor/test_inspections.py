import pytest

from crawler.checks.observation import PageStatus
from crawler.monitor.inspections import (
    Inspection,
    RichResult,
    disagreements,
    inspected_pages,
    stored_inspections,
)
from tests.support.observations import BASELINE, SHOP, AuditedShop, absent, noindex, redirect, seen
from tests.support.pages import product

URL, OTHER, NOT_INDEXED = f"{SHOP}/a", f"{SHOP}/b", "Crawled - currently not indexed"
VALID = RichResult("Product snippets", 1, ()), RichResult("Merchant listings", 1, ())
INVALID = tuple(result._replace(valid=0, errors=("No name",)) for result in VALID)
MIXED = tuple(result._replace(valid=1) for result in INVALID)
INDEXED = Inspection(URL, "2026-02-02", True, "Indexed", "2025-12-20", "SUCCESSFUL", URL, VALID)
EXCLUDED = INDEXED._replace(indexed=False, coverage=NOT_INDEXED, canonical=None, rich_results=())
BARE = INDEXED._replace(rich_results=())
GOOD, BROKEN = seen("/a", product()), seen("/a", product(without=["name"]))
FOLDED = seen("/a", status=PageStatus.FOLDED, canonical=OTHER, packed_audit=None)


def both(ours, google):
    return [("Merchant listing", ours, google), ("Product snippet", ours, google)]


@pytest.mark.parametrize(
    ("google", "page", "expected"),
    [
        (INDEXED, GOOD, []),
        (INDEXED._replace(canonical=f"{URL}/"), GOOD, []),
        (EXCLUDED, GOOD, [("Indexing", "can be indexed", NOT_INDEXED)]),
        (EXCLUDED._replace(indexed=None), GOOD, []),
        (EXCLUDED, noindex("/a"), []),
        (INDEXED, noindex("/a"), [("Indexing", "noindex", "Indexed")]),
        (INDEXED, absent("/a", http_status=404), [("Indexing", "answers 404", "Indexed")]),
        (INDEXED, GOOD.but(http_status=503), [("Indexing", "answers 503", "Indexed")]),
        (INDEXED, absent("/a", PageStatus.UNSEEN), []),
        (EXCLUDED._replace(canonical=OTHER), redirect("/a", "/b"), []),
        (EXCLUDED._replace(canonical=OTHER), FOLDED, []),
        (
            EXCLUDED._replace(canonical=OTHER, rich_results=INVALID),
            GOOD,
            [("Canonical", URL, OTHER)],
        ),
        (INDEXED, FOLDED, [("Canonical", OTHER, URL)]),
        (INDEXED, BROKEN, both("not eligible", "valid")),
        (INDEXED, seen("/a"), both("not detected", "valid")),
        (INDEXED, seen("/a", product(), options=BASELINE), []),
        (INDEXED._replace(rich_results=INVALID), GOOD, both("eligible", "invalid (No name)")),
        (INDEXED._replace(rich_results=INVALID), BROKEN, []),
        (INDEXED._replace(rich_results=MIXED), GOOD, []),
        (INDEXED._replace(rich_results=MIXED), BROKEN, []),
        (BARE, GOOD, both("eligible", "not detected")),
        (BARE, BROKEN, []),
        (BARE, seen("/a", {"@type": "Article", "headline": "Never reported"}), []),
        (INDEXED._replace(rich_results=(RichResult("Products", 1, ()),)), GOOD, []),
    ],
)
def test_only_what_both_sides_know_can_differ(google, page, expected):
    found = disagreements(google, page, set(), iter([(page.seen_at, page)]))
    assert [each[:3] for each in found] == expected


def test_a_cause_that_we_report_too_is_no_difference():
    closed = EXCLUDED._replace(fetch_state="BLOCKED_ROBOTS_TXT")
    assert not disagreements(closed, GOOD, {"robots.page"}, iter([("", GOOD)]))
    assert disagreements(closed, GOOD, {"page.soft-404"}, iter([("", GOOD)]))


def test_no_rich_result_is_not_called_clean():
    assert "also says of unreadable markup" in BARE.verdict
    assert BARE.verdict.endswith("Crawled on 2025-12-20, inspected on 2026-02-02.")


@pytest.mark.parametrize(
    ("crawled", "caveat"),
    [
        ("2026-01-05", "is older than the change that we saw on 2026-01-10."),
        ("2026-01-12", ""),  # only the price has changed since
        ("2026-01-25", "is newer than our last fetch, on 2026-01-20."),
    ],
)
def test_a_difference_says_when_google_saw_another_version(crawled, caveat):
    dearer = seen("/a", product(price="59.00", without=["name"])).but(seen_at="2026-01-20")
    history = [("2026-01-15", dearer), ("2026-01-10", BROKEN), ("2026-01-01", GOOD)]
    first, _ = disagreements(INDEXED._replace(crawled_at=crawled), dearer, set(), iter(history))
    assert first.caveat == (caveat and f"Google's copy of {crawled} {caveat}")


def test_a_stored_verdict_is_compared_with_each_later_audit(store):
    shop = AuditedShop(store)
    stored_inspections(shop.state).update({URL: INDEXED, OTHER: EXCLUDED})
    shop.publish(seen("/a", product(without=["name"])))
    assert "older than our first fetch" in inspected_pages(shop.state)[URL].disagreements[0].caveat
    shop.publish(seen("/a", product()))
    assert inspected_pages(shop.state) == {URL: (INDEXED, ())}
    shop.publish(noindex("/a"))
    (found,) = inspected_pages(shop.state)[URL].disagreements
    assert "older than the change" in found.caveat
