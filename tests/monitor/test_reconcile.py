"""The life cycle of one page's findings, as a pure function of real audits."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.checks.auditor import AuditOptions
from crawler.checks.model import Expect, Status
from crawler.checks.observation import PackedAudit, PageStatus
from crawler.checks.type_only import audit_types
from crawler.markup.extract import markup_from_json
from crawler.monitor.model import Closed, Closing, Kept, Opened, Opening, TrackedFinding, fault_of
from crawler.monitor.moves import moves
from crawler.monitor.page_history import Context, History
from crawler.monitor.reconcile import accept, reconcile
from crawler.monitor.result import reworded
from tests.support.observations import (
    BASELINE,
    GOOGLE,
    SHOP,
    absent,
    auditor_for,
    noindex,
    redirect,
    reread,
    seen,
    with_audit,
)
from tests.support.pages import page, product

PATH, URL = "/p/mug", f"{SHOP}/p/mug"
WWW = "https://www.shop.example"
NOT_FOUND = "<html><title>Page not found</title><body>Sorry.</body></html>"
NO_CURRENCY = product() | {"offers": {"@type": "Offer", "price": "9"}}


class Life:
    """Applies the transitions as the store does."""

    def __init__(self, *nights, **context):
        self.rows, self.history, self.context = [], [], context
        for night in nights:
            self.see(night)

    def see(self, now, options=None, **context):
        """With `options`, the earlier responses are still in the inbox."""
        now = now.but(version=len(self.history) + 1)
        context = {"widened": not self.history} | self.context | context
        if options:
            context["reread"] = lambda earlier: reread(earlier, options)
        self.outcome = reconcile(self.rows, History(self.history), now, Context(**context))
        self.history.insert(0, now)
        return self._apply(self.outcome.transitions)

    def accept(self):
        self.history[0] = self.history[0].but(accepted=True)
        return self._apply(list(accept(self.rows))).see(self.history[0])

    def _apply(self, steps):
        self.steps = steps
        for step in steps:
            if isinstance(step, Opened):
                if step.continues and not step.continues.is_open:
                    self.rows = [row for row in self.rows if row is not step.continues]
                self.rows = [*self.rows, TrackedFinding(*step[:5])]
                continue
            self.rows = [row for row in self.rows if row is not step.tracked]
            if isinstance(step, Kept):
                self.rows.append(step.tracked._replace(finding=step.finding))
            elif step.may_return:
                self.rows.append(step.tracked._replace(closed_as=step.how))
        return self

    @property
    def regressions(self):
        return [row for row in self.rows if row.is_open and row.incident]

    @property
    def codes(self):
        return {row.finding.code for row in self.regressions}

    @property
    def new(self):
        return [s.finding for s in self.steps if isinstance(s, Opened) and s.how is Opening.NEW]

    def closed(self, how=Closing.FIXED):
        return [s.tracked.finding for s in self.steps if isinstance(s, Closed) and s.how is how]


def good(**facts):
    return seen(PATH, product(), **facts)


def bare(**facts):
    return seen(PATH, **facts)


def no_offers(**facts):
    return seen(PATH, product(without=["offers"]), **facts)


def sign_in():
    return redirect(PATH, "/login", indexable=False)


def node(kind, **properties):
    return {"@type": kind, "name": "Mug"} | properties


LOST = {"markup_lost", "eligibility_lost"}
BROKEN = {"eligibility_lost", "missing_required"}
NIGHTS = {
    "good": (good, set()),
    "bare": (bare, LOST),
    "another type": (lambda **facts: seen(PATH, node("WebSite", url=SHOP), **facts), LOST),
    "no offer": (no_offers, BROKEN),
    "soft 404": (lambda **facts: seen(PATH, html=NOT_FOUND, **facts), {"soft_404"}),
    "noindex in a list": (lambda **facts: good(indexable=False, **facts), {"became_noindex"}),
    "canonical": (lambda **facts: good(canonical=f"{URL}s", **facts), {"canonical_changed"}),
}
AWAY = {
    "404": lambda: absent(PATH),
    "home": lambda: redirect(PATH, "/"),
    "unlinked": lambda: absent(PATH, PageStatus.ORPHANED, linked=False),
    "noindex": lambda: noindex(PATH),
    "sign-in": sign_in,
}


@given(st.lists(st.sampled_from([*NIGHTS, *AWAY]), max_size=5), st.sampled_from(list(NIGHTS)))
def test_a_page_is_judged_against_its_good_state_whatever_came_between(between, last):
    nights = [AWAY[name]() if name in AWAY else NIGHTS[name][0]() for name in [*between, last]]
    found = Life(good(), *nights).codes
    # These two say nothing of the canonical, so an earlier change of it may stay open.
    if last in ("soft 404", "noindex in a list") and "canonical" in between:
        found -= {"canonical_changed"}
    assert found == NIGHTS[last][1]


@pytest.mark.parametrize("away", ["404", "home", "noindex", "sign-in"])
def test_a_night_away_closes_no_regression(away):
    life = Life(good(), bare(), AWAY[away]())
    assert life.codes >= LOST
    assert life.closed() == []


def test_a_page_that_is_taken_off_the_site_takes_its_regressions_along_until_it_returns():
    life = Life(good(), no_offers())
    incidents = {row.incident for row in life.regressions}
    assert life.see(AWAY["unlinked"]()).codes == set()
    assert {row.incident for row in life.see(no_offers()).regressions} == incidents


@pytest.mark.parametrize("away", [*AWAY.values(), bare])
def test_what_returns_with_its_page_or_its_markup_is_not_new_and_was_not_fixed(away):
    life = Life(seen(PATH, NO_CURRENCY), away())
    assert life.closed() == []
    assert (life.see(seen(PATH, NO_CURRENCY)).new, life.codes) == ([], set())


def test_a_fault_that_is_gone_when_its_page_returns_was_fixed():
    life = Life(seen(PATH, NO_CURRENCY), absent(PATH), good())
    assert any("priceCurrency" in finding.path for finding in life.closed())


def test_only_a_page_that_google_could_index_regresses_behind_a_sign_in():
    assert Life(good(), sign_in(), sign_in()).codes == {"behind_sign_in"}
    assert not Life(good(indexable=False), sign_in()).codes
    assert not Life(good(), redirect(PATH, "/login")).codes


def test_a_hidden_page_counts_as_not_eligible_until_that_is_accepted():
    life = Life(good(), noindex(PATH), noindex(PATH))
    assert life.outcome.eligibility == {"merchant-listing": False, "product-snippet": False}
    assert (life.accept().codes, life.outcome.eligibility) == (set(), None)
    assert life.see(noindex(PATH)).codes == set()


@pytest.mark.parametrize("night", NIGHTS)
def test_what_was_accepted_does_not_open_again_and_its_errors_stay_findings(night):
    make = NIGHTS[night][0]
    life = Life(good(), make()).accept().see(make())
    assert (life.codes, life.new) == (set(), [])
    assert {row.finding for row in life.rows if row.is_open} == set(make().audit.findings)


def test_a_soft_404_is_an_error_only_on_a_page_that_had_content():
    soft = NIGHTS["soft 404"][0]
    for first, severity in ((good, "error"), (soft, "warning")):
        (row,) = (row for row in Life(first(), soft(), soft()).rows if row.is_open)
        assert row.finding.severity == severity


@pytest.mark.parametrize(
    ("canonical", "severity"), [(f"{URL}s", "warning"), ("http://staging.example/p/mug", "error")]
)
def test_a_changed_canonical_is_an_error_if_it_left_the_host(canonical, severity):
    (row,) = Life(good(), good(canonical=canonical)).regressions
    assert (row.finding.severity, row.finding.value) == (severity, f"{canonical} (was {URL})")


def test_a_cause_and_the_rich_results_that_it_costs_are_one_incident():
    for night in (bare, lambda: seen(PATH, product(without=["name"]))):
        regressions = Life(good(), night()).regressions
        assert len(regressions) > len({row.incident for row in regressions}) == 1


def test_types_that_are_lost_together_are_one_incident_and_a_later_loss_is_another():
    whole = seen(PATH, product(), node("WebSite"))
    assert len({row.incident for row in Life(whole, bare()).regressions}) == 1
    in_two_steps = Life(whole, seen(PATH, node("WebSite")), bare())
    assert len({row.incident for row in in_two_steps.regressions}) == 2


def incidents(life):
    return {row.incident for row in life.regressions}


CUT_OFF = '{"@context": "https://schema.org", "@type": "Product", "name": '


def test_a_block_that_breaks_is_one_incident_with_what_it_held_even_once_it_is_removed():
    life = Life(good(), seen(PATH, CUT_OFF))
    assert life.codes == {"invalid_json", *LOST}
    (incident,) = incidents(life)
    assert incidents(life.see(bare())) == {incident}


def test_a_block_that_broke_earlier_is_not_the_cause_of_a_later_loss():
    life = Life(good(), seen(PATH, product(), CUT_OFF), seen(PATH, CUT_OFF))
    assert len(incidents(life)) == 2


def test_a_graph_that_loses_its_context_is_one_incident():
    graph = {"@graph": [product(), node("Person"), node("WebPage")]}
    life = Life(seen(PATH, graph), seen(PATH, json.dumps(graph)))
    assert life.codes == {"missing_context", "eligibility_lost"}
    assert len(incidents(life)) == 1


def test_a_node_that_moves_into_another_is_lost_only_if_it_leaves_something_behind():
    author = node("Person", url=f"{SHOP}/mia")
    apart = seen(PATH, node("Article"), author)
    assert not Life(apart, seen(PATH, node("Article", author=author))).codes
    assert Life(apart, seen(PATH, node("Article", author=node("Person")))).codes == {"markup_lost"}
    assert Life(good(), seen(PATH, node("Article", mentions=product()))).codes == LOST


def test_a_node_that_was_nested_all_along_does_not_stand_for_one_that_goes():
    author = node("Person", url=f"{SHOP}/mia")
    before = seen(PATH, node("Article", author=author), node("Person"))
    for article in (
        node("Article", author=author | {"sameAs": WWW}),
        node("Report", author=author),
    ):
        assert Life(before, seen(PATH, article)).codes == {"markup_lost"}


@pytest.mark.parametrize(
    ("before", "now", "expected"),
    [
        ("NewsArticle", "LiveBlogPosting", set()),
        ("LiveBlogPosting", "NewsArticle", set()),
        ("BlogPosting", "Article", set()),
        ("NewsArticle", "WebPage", LOST),
        ("NewsArticle", "DiscussionForumPosting", LOST),
        ("NewsArticle BlogPosting", "BlogPosting", {"markup_lost"}),
        ("NewsArticle Book", "BlogPosting", {"markup_lost"}),
        ("Book", "NewsArticle", {"markup_lost"}),
        ("Restaurant", "Organization", LOST),
    ],
)
def test_a_type_may_give_way_to_another_that_keeps_its_rich_results(before, now, expected):
    values = {"url": SHOP, "address": "1 Mill Lane", "isAccessibleForFree": False}
    nights = (seen(PATH, *(node(t, **values) for t in each.split())) for each in (before, now))
    assert Life(*nights).codes & LOST == expected


def test_markup_that_returns_as_other_markup_goes_was_fixed_unless_the_page_is_a_soft_404():
    whole, site = seen(PATH, product(), node("WebSite")), seen(PATH, node("WebSite"))
    assert {finding.code for finding in Life(whole, site, good()).closed()} >= LOST
    assert Life(whole, site, seen(PATH, html=NOT_FOUND)).closed() == []


def rated(count, without=(), sku="M1"):
    stars = {"@type": "AggregateRating", "ratingValue": 4, "reviewCount": count}
    return seen(PATH, product(without=without) | {"sku": sku, "aggregateRating": stars})


def test_an_old_error_is_not_new_when_a_deploy_that_dropped_its_node_is_undone():
    nowhere = node("Event", startDate="2030-05-01")
    before, broken = seen(PATH, nowhere | {"location": node("Place")}), seen(PATH, nowhere)
    life = Life(before, broken, broken)
    assert life.codes == {"missing_required"}
    assert life.see(before).codes == set()


def test_a_regression_in_another_node_does_not_excuse_a_removed_error_that_returns():
    event = node("Event", startDate="2030-05-01")
    life = Life(seen(PATH, CUT_OFF), seen(PATH, event), seen(PATH, event, CUT_OFF))
    assert "invalid_json" in life.codes


def test_a_regression_is_not_fixed_by_aiming_less():
    life = Life(rated(7), rated(7, ["image"]), rated(7, ["image"], None))
    assert life.closed() == []
    assert life.see(rated(7, ["image"])).codes == BROKEN
    assert life.see(rated(7)).codes == set()


def test_an_open_regression_does_not_come_back_when_its_page_aims_at_more():
    life = Life(rated(7), rated(7, ["name"]), rated(7, ["name"], None), rated(7, ["name"]))
    (step,) = (step for step in life.steps if isinstance(step, Opened) and step.incident)
    assert step.continues.is_open


def test_a_misspelt_type_is_fixed_on_a_node_that_never_had_properties():
    life = Life(seen(PATH, {"@type": "WebPag"}), seen(PATH, {"@type": "WebPage"}))
    assert [finding.code for finding in life.closed()] == ["unknown_type"]


def test_an_error_is_not_fixed_by_emptying_its_node():
    def stars(**properties):
        return seen(
            PATH, product() | {"aggregateRating": {"@type": "AggregateRating"} | properties}
        )

    assert Life(stars(ratingValue=4), stars()).closed() == []


@pytest.mark.parametrize("withdrawn", [rated(7, ["image", "offers"]), rated(7, ["image"], None)])
def test_an_old_error_is_neither_fixed_nor_new_as_its_page_aims_less_and_then_more(withdrawn):
    on_sale = rated(7, ["image"])
    life = Life(on_sale, withdrawn)
    assert not [finding for finding in life.closed() if finding.is_error]
    assert life.see(withdrawn).see(on_sale).codes == set()
    mended = Life(on_sale, withdrawn, rated(7))
    assert "Product.image" in {finding.path for finding in mended.closed()}
    assert mended.see(on_sale).codes == BROKEN


@pytest.mark.parametrize(
    ("now", "why"),
    [
        (rated(0), "reviewCount must be above zero"),
        (seen(PATH, product(price="0.00")), "price must be above zero"),
    ],
)
def test_a_rich_result_that_a_warning_rules_out_is_lost_and_names_it(now, why):
    assert why in {row.finding.value for row in Life(rated(7), now).regressions}


UNKNOWN = {"ruleset": None, "indexable": None}
TYPES = PackedAudit.of(audit_types(["Product"], "google", Status.TODO))
HARMLESS = {
    "noindex from the start": (good(indexable=False), noindex(PATH)),
    "naming itself": (good(), good(canonical=f"{URL}/")),
    "a narrower type": (seen(PATH, node("Organization")), seen(PATH, node("OnlineStore"))),
    "a misspelt type": (seen(PATH, node("Prodct")), good()),
    "becoming the main entity": (good(), seen(PATH, node("WebPage", mainEntity=product()))),
    "another rule set": (good(), good(options=BASELINE)),
    "stricter rules": (good(), with_audit(good(ruleset="x"), fingerprint="x", features=())),
    "unknown facts": (good(**UNKNOWN), good(indexable=False, canonical=WWW + PATH)),
    "type names alone": (good(status=PageStatus.TYPED, packed_audit=TYPES, **UNKNOWN), bare()),
    "a move": (good(canonical=URL), good(origin=WWW, canonical=WWW + PATH)),
    "a move of both": (good(canonical=f"{URL}s"), good(origin=WWW, canonical=f"{WWW}{PATH}s")),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_some_changes_are_no_regression(change):
    assert Life(*HARMLESS[change]).codes == set()


def test_a_staging_copy_has_no_regression_about_noindex_or_hosts():
    nights = good(), good(indexable=False, canonical=WWW + PATH)
    assert Life(*nights).codes == {"became_noindex", "canonical_changed"}
    assert Life(*nights, staging=True).codes == set()


def test_a_new_page_regresses_only_by_an_error_that_no_page_had():
    errors = {fault_of(f) for f in no_offers().audit.findings if f.is_error}
    assert Life().see(no_offers(), widened=False).codes == {"missing_required"}
    known = Life().see(no_offers(), widened=False, known_faults=errors)
    assert known.new
    assert not known.codes
    assert not Life().see(no_offers(), widened=True).new


def test_a_page_that_could_not_be_seen_before_shows_nothing_new():
    assert not Life(absent(PATH, PageStatus.UNSEEN), no_offers()).new


WANTS_GTIN = AuditOptions(expect=(Expect(type="Product", require=("gtin",), severity="error"),))
BAD_JSON = '{"@context": "https://schema.org", "@type": "WebSite", "name": "Shop",}'


@pytest.mark.parametrize("inbox", [WANTS_GTIN, None], ids=["reread", "pruned"])
def test_other_settings_reveal_no_regression_and_hide_none(inbox):
    life = Life(good()).see(seen(PATH, product(), BAD_JSON, options=WANTS_GTIN), inbox)
    assert life.codes == {"invalid_json"}
    assert "house_rule" in {row.finding.code for row in life.rows}


def test_a_new_rule_is_held_against_the_response_before_it():
    before = seen(PATH, product() | {"gtin": "4006381333931"})
    assert Life(before).see(good(options=WANTS_GTIN), WANTS_GTIN).codes == {"house_rule"}


def test_a_finding_that_went_with_its_rule_was_not_fixed():
    for inbox in (GOOGLE, None):
        life = Life(good(options=WANTS_GTIN)).see(good(), inbox)
        assert (life.closed(), len(life.closed(Closing.RULES_CHANGED))) == ([], 1)


def test_a_regression_outlasts_other_rules_and_is_back_with_its_own():
    life = Life(good(), no_offers())
    assert life.see(no_offers(options=BASELINE), BASELINE).codes == {"missing_required"}
    assert (life.closed(), life.new) == ([], [])
    assert life.see(no_offers(), GOOGLE).codes == BROKEN
    assert life.new == []
    assert life.see(good(), GOOGLE).codes == set()


def test_other_rules_close_no_regression_when_the_responses_are_gone():
    assert "eligibility_lost" in Life(good(), no_offers(), no_offers(options=BASELINE)).codes


@pytest.mark.parametrize("night", NIGHTS)
def test_what_other_fetch_settings_show_is_no_regression(night):
    make = NIGHTS[night][0]
    life = Life(good(), make(fetch_profile="bot"))
    assert (life.codes, life.closed()) == (set(), [])
    assert life.see(make(fetch_profile="bot")).codes == set()
    assert life.see(make()).codes == NIGHTS[night][1]


def test_other_fetch_settings_neither_close_nor_widen_an_open_regression():
    assert Life(good(), noindex(PATH, fetch_profile="bot")).codes == set()
    as_bot = [bare(fetch_profile="bot") for _ in range(2)]
    assert Life(good(), bare(), *as_bot).codes == LOST
    assert Life(good(), no_offers(), *as_bot).codes == {"eligibility_lost"}


@pytest.mark.parametrize(
    ("now", "fixed"),
    [
        (good(), True),
        (seen(PATH, NO_CURRENCY), False),
        (bare(), False),
        (no_offers(), False),
        (seen(PATH, node("Event", offers=product()["offers"])), False),
        (with_audit(good(), checks=()), False),
    ],
)
def test_a_finding_is_fixed_only_if_its_node_is_still_there_and_now_right(now, fixed):
    closed = Life(seen(PATH, NO_CURRENCY), now).closed()
    assert any("priceCurrency" in finding.path for finding in closed) is fixed


def test_a_misspelt_type_is_fixed_by_its_right_name_and_not_by_its_removal():
    after = (Life(seen(PATH, node("Prodct")), now).closed() for now in (good(), bare()))
    assert [[finding.code for finding in closed] for closed in after] == [["unknown_type"], []]


def test_a_finding_whose_value_changes_is_the_same_finding():
    life = Life(*(seen(PATH, product(price=price)) for price in ("9 €", "8 €")))
    assert (life.new, life.closed()) == ([], [])
    assert "8 €" in {row.finding.value for row in life.rows}


def events(**located):
    place = {"@type": "Place", "name": "Hall", "address": "1 Mill Lane"}
    return seen(
        PATH,
        *(
            node("Event", name=name, startDate="2027-03-01") | ({"location": place} if has else {})
            for name, has in located.items()
        ),
    )


def lacking_location(findings):
    return [finding for finding in findings if finding.path == "Event.location"]


def test_like_nodes_keep_their_own_findings_when_they_change_places():
    life = Life(events(a=False, b=True, c=False), events(c=False, b=True, a=False))
    assert (life.new, life.closed(), life.codes) == ([], [], set())
    life.see(events(a=True, b=False, c=False))
    assert len(lacking_location(life.new)) == len(lacking_location(life.closed())) == 1
    assert life.codes == {"missing_required"}


def test_a_further_node_with_a_known_fault_is_no_regression_and_a_removed_one_no_fix():
    life = Life(events(a=False), events(a=False, b=False))
    assert (len(lacking_location(life.new)), life.codes) == (1, set())
    assert life.see(events(b=False)).closed() == []


def test_of_pages_that_redirect_to_one_address_only_that_of_the_same_path_moved():
    assert moves({URL: WWW + PATH, f"{URL}s": WWW + PATH}) == {WWW + PATH: URL}
    assert moves({f"{URL}1": WWW + PATH, f"{URL}2": WWW + PATH}) == {}


def rendered(*nodes):
    """A page that serves no markup, and to which a script adds these."""
    markups = (markup_from_json(map(json.dumps, each)) for each in ((), nodes))
    audit = auditor_for(GOOGLE).audit(next(markups), URL, rendered=next(markups))
    return bare(status=PageStatus.RENDERED, packed_audit=PackedAudit.of(audit))


def test_an_injected_fault_is_new_or_fixed_only_between_two_renderings():
    broken = {"@context": "https://schema.org", "@type": "Recipe", "name": "Soup"}
    mended = broken | {"image": "https://shop.example/soup.jpg"}
    assert not Life(bare(), rendered(broken)).new
    life = Life(rendered(mended), rendered(broken))
    assert life.codes == life.see(bare()).codes == {"missing_required"}
    assert life.closed() == []
    assert [finding.code for finding in life.see(rendered(mended)).closed()] == ["missing_required"]


def test_a_finding_whose_emitter_is_only_named_better_is_neither_new_nor_fixed():
    named = page(product(without=["name"]), head="<!-- This is Squarespace. -->")
    before = seen(PATH, html=named)
    as_stored = tuple(finding._replace(emitter="*") for finding in before.audit.findings)
    life = Life(with_audit(before, findings=as_stored).but(ruleset="older"))
    life.see(seen(PATH, html=named))
    assert {(type(step), step.finding.emitter) for step in life.steps} == {
        (Kept, "Squarespace or injected code")
    }
    assert reworded(as_stored[0]).emitter is None
