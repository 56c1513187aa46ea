"""What a page had before a regression, what it has now, and what wrote that."""

import json

import pytest

from crawler.checks.auditor import AuditOptions, Auditor
from crawler.checks.observation import NO_ANSWER, Observation, PageStatus
from crawler.checks.page import conflicts
from crawler.checks.ruleset import losses
from crawler.formats.envelope import Capture
from crawler.ladder.tiers import Tier
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from crawler.monitor.evidence import evidence_of
from crawler.monitor.observing import Rereader, audit_of, with_response
from crawler.monitor.result import Coverage, PageView
from crawler.monitor.storage import SiteState
from crawler.monitor.storage.findings import OPEN
from crawler.reports.eligibility import why_not_eligible
from crawler.reports.issues import issues_of
from crawler.reports.ticket import ticket
from crawler.reports.topics import topic_of
from crawler.run.auditing.site_files import closing_rules
from tests.support.nights import nights_in

URL = "https://shop.example/p/mug"
OFFER = {"@type": "Offer", "price": "9.00", "priceCurrency": "EUR"}
MUG = {"@type": "Product", "name": "Mug", "image": f"{URL}.jpg", "offers": OFFER}
STARS = {"@type": "AggregateRating", "ratingValue": 4, "ratingCount": 7}
YOAST = "<!-- This site is optimized with the Yoast SEO plugin -->"


def script(node, attributes=""):
    text = json.dumps({"@context": "https://schema.org"} | node)
    return f'<script type="application/ld+json"{attributes}>{text}</script>'


SOUND = script(MUG)


def served(head="", body=SOUND, headers=None, title="Mug", day=1):
    html = f"<html><head><title>{title}</title>{head}</head><body>Mug €9.00 {body}</body></html>"
    at = f"2026-03-0{day}T09:00:00.000000Z"
    document = Document(URL, html.encode(), "text/html", "utf-8")
    capture = Capture(URL, Tier.GET, 200, headers or {}, at, (), document)
    markup = extract_markup(document)
    audit = audit_of(Auditor(AuditOptions()), capture, markup)
    seen = Observation(URL, PageStatus.AUDITED, at, http_status=200)
    return with_response(seen, capture, markup, audit, audited=True), capture


def lost(before, now):
    facts = ((loss, loss.read(before), loss.read(now)) for loss in losses())
    return [f for loss, was, has in facts if None not in (was, has) for f in loss.lost(was, has)]


def evidence(before, now, *, pruned=False):
    sides = served(**before), served(**now, day=2)
    responses = {} if pruned else {seen.seen_at: capture for seen, capture in sides}
    was, has = (seen for seen, _ in sides)
    return evidence_of(lost(was, has)[0], was, has, lambda seen: responses.get(seen.seen_at))


def test_noindex_shows_the_tag_as_it_is_written_and_no_tag_in_a_comment():
    tag = "<META content='noindex' NAME=robots>"
    found = evidence({}, {"head": f'<!-- <meta name="robots" content="all"> -->{YOAST}{tag}'})
    assert found[1:5] == (("No robots tag",), "2026-03-01", (tag,), "Yoast SEO")


def test_a_header_is_blamed_on_the_server_and_a_tag_that_stayed_is_left_out():
    head = '<meta name="robots" content="index">'
    found = evidence({"head": head}, {"head": head, "headers": {"x-robots-tag": "noindex"}})
    assert (found.before, found.now) == ((head,), ("X-Robots-Tag: noindex",))
    assert "server" in found.emitter


def test_pruned_responses_leave_what_the_observations_keep():
    other = '<link rel="canonical" href="https://staging.example/p/mug">'
    found = evidence({"head": f'<link rel="canonical" href="{URL}">'}, {"head": other}, pruned=True)
    assert found.before == (f"canonical: {URL}",)
    assert found.now == ("canonical: https://staging.example/p/mug",)


def test_lost_markup_shows_the_node_that_was_there():
    found = evidence({}, {"body": ""})
    assert '"name": "Mug"' in found.before[0]
    assert found.now == ("The page has no markup",)


def test_lost_markup_shows_the_script_type_that_hides_it():
    found = evidence({}, {"body": SOUND.replace("application/ld+json", "text/plain")})
    assert found.now[-1].endswith("text/plain")


def test_a_page_that_gives_no_answer_is_said_to_do_so_once():
    was, _ = served()
    down = was.but(http_status=NO_ANSWER)
    assert evidence_of(lost(was, down)[0], was, down, lambda _: None).now == ("No page was served",)


def test_a_lost_rich_result_shows_the_property_that_went():
    found = evidence({"body": script(MUG | {"aggregateRating": STARS})}, {})
    assert found.now == ("It lost aggregateRating in Product",)


def test_a_node_that_a_plugin_added_has_no_earlier_self():
    shop = script(MUG, ' class="yoast-schema-graph"')
    added = script({"@type": "Product", "name": "Cup"}, ' class="rank-math-schema"')
    (was, response), (has, _) = served(body=shop), served(added, shop, day=2)
    [found, *_] = (f for f in has.audit.findings if f.is_error and "Rank" in f.emitter)
    shown = evidence_of(found, was, has, lambda _: response)
    assert (shown.before, shown.arrived) == ((), (found.emitter,))


def test_only_the_rule_that_closes_a_page_to_google_is_shown():
    robots = "User-agent: GPTBot\nDisallow: /\nUser-agent: *\nDisallow: /cart\ndisallow: /p/*g$\n"
    assert closing_rules(robots, URL) == ("disallow: /p/*g$",)


def reasons(before, now):
    was, has = served(**before)[0], served(**now)[0]
    regressions = lost(was, has)
    features = dict.fromkeys(dict(was.audit.features), False) | dict(has.audit.features)
    findings = (*has.audit.findings, *regressions)
    audit = type(has.audit)(findings=findings, features=tuple(features.items()))
    page = PageView(URL, Coverage.CHECKED, "", audit=audit, regressions=frozenset(regressions))
    found = dict(why_not_eligible(page))
    issues = {issue.id for issue in issues_of([page])}
    assert {reason.issue for each in found.values() for reason in each} <= issues
    return {feature: [reason.message for reason in each] for feature, each in found.items()}


@pytest.mark.parametrize(
    ("now", "feature", "words"),
    [
        ({"body": ""}, "product-snippet", "lost its Product markup"),
        ({"body": script(MUG | {"image": None})}, "merchant-listing", "image"),
        ({"body": script(MUG | {"name": ""})}, "product-snippet", "name"),
        ({"headers": {"x-robots-tag": "noindex"}}, "product-snippet", "became noindex"),
        ({"title": "Page not found", "body": ""}, "merchant-listing", "was not found"),
        ({}, "review-snippet", "has been removed"),
    ],
)
def test_a_page_is_not_eligible_for_one_real_reason(now, feature, words):
    [reason] = reasons({"body": script(MUG | {"aggregateRating": STARS})}, now)[feature]
    assert words in reason


@pytest.mark.parametrize("in_head", [True, False])
def test_a_conflict_is_shown_at_the_plugins_node_and_blamed_on_neither_writer(in_head):
    shop = script(MUG | {"@id": f"{URL}#product"}) + '<div class="woocommerce"></div>'
    plugin = script(MUG | {"offers": OFFER | {"price": "5.00"}}, ' id="reviews-plugin"')
    seen, _ = served(plugin, shop) if in_head else served("", shop + plugin)
    [conflict] = [f for f in seen.audit.findings if f.code == "conflicting_entities"]
    assert conflict.emitter is None
    assert "reviews-plugin" in conflict.message
    assert conflict.value.startswith("9.00")


def test_a_conflict_has_an_emitter_if_that_wrote_both_nodes():
    nodes = MUG, MUG | {"offers": OFFER | {"price": "5.00"}}
    seen, _ = served(body="".join(script(node, ' class="rank-math-schema"') for node in nodes))
    [conflict] = [f for f in seen.audit.findings if f.code == "conflicting_entities"]
    assert conflict.emitter == "Rank Math"


def test_a_conflict_names_the_newcomer_and_blames_no_plugin_that_was_there_before():
    yoast, dearer = script(MUG, ' class="yoast-schema-graph"'), OFFER | {"price": "12.00"}
    graph = {"@graph": [MUG | {"offers": dearer}, {"@type": "WebSite", "name": "Shop"}]}
    before, _ = served(body=yoast)
    now, _ = served(body=yoast + script(graph, ' class="rank-math-schema"'), day=2)
    page = PageView(URL, Coverage.CHECKED, "", audit=now.audit)
    [issue] = [each for each in issues_of([page]) if each.finding.code == "conflicting_entities"]
    topic = topic_of(issue)
    evidence = evidence_of(topic.example[1], before, now, lambda seen: None)
    assert "Rank Math and Yoast SEO" in topic.title
    assert (issue.where, issue.edit, evidence.emitter) == ("On 1 page", None, None)
    assert "New on the page: Rank Math." in ticket(topic, "shop", evidence)


def test_rules_that_blame_the_other_node_change_no_finding(tmp_path, monkeypatch):
    plugin = script(MUG | {"offers": OFFER | {"price": "5.00"}}, ' id="reviews-plugin"')
    html = f"<html><body>Mug €9.00 {plugin}{script(MUG | {'sku': '1'})}</body></html>"
    with nights_in(tmp_path, monkeypatch) as nights:
        stored = nights.inbox.get
        monkeypatch.setattr(Rereader, "response", lambda _, seen: stored((seen.url, seen.seen_at)))
        with monkeypatch.context() as earlier:
            earlier.setattr(conflicts, "_lateness", lambda claim, page: 0)
            nights.publish({"/a": html.replace("5.00", "9.00")}, {"expect": []})
            nights.publish({"/a": html}, {"expect": []})
        results = nights.publish({"/a": html}, {"expect": [{"type": "Product"}]})
        [rows] = SiteState(nights.store).findings.all(OPEN).values()
    assert "0 new, 0 fixed" in results["findings"]
    assert [r.opened_as for r in rows if r.finding.code == "conflicting_entities"] == ["new"]
