import json
from dataclasses import replace
from datetime import date
from io import BytesIO
from unicodedata import normalize
from urllib.parse import urlencode

import pytest
from patchright.sync_api import expect, sync_playwright

from crawler.checks.model import Place
from crawler.checks.regressions.indexing import BECAME_NOINDEX
from crawler.checks.traffic import Period, TrafficTotals
from crawler.ladder.browsers.install import find_browser
from crawler.monitor.evidence import Evidence
from crawler.monitor.incidents import Incident
from crawler.monitor.inspections import Disagreement, InspectedPage, Inspection
from crawler.monitor.result import PastState
from crawler.monitor.storage.audits import Totals
from crawler.reports.html import read_logo
from crawler.reports.issues import EXAMPLES, issue_id, issues_of
from crawler.reports.ticket import ticket
from crawler.reports.topics import topic_of
from tests.support import pages
from tests.support.audit_views import (
    BAD_PRICE,
    NO_IMAGE,
    ODD_TEXT,
    SEEN_AT,
    SHOP,
    SITE,
    audit,
    page,
    write_reports,
)
from tests.support.pages import product

pytestmark = pytest.mark.skipif(not find_browser(), reason="needs Chromium")

CALL_US = BAD_PRICE._replace(value="call us")
NOINDEX = BECAME_NOINDEX.finding(None, "robots")
CAFE = f"{SITE}/p/caf%C3%A9-cr%C3%A8me/"
PAGES = [
    *SHOP,
    page("/", NOINDEX, regressions=frozenset({NOINDEX}), clicks=0, impressions=7),
    page(
        "/p/caf%C3%A9-cr%C3%A8me",
        CALL_US,
        places={CALL_US: Place("json-ld", 2, 40, '{"price": "call us"}')},
        new=frozenset({CALL_US}),
        page_url=CAFE,
        http_status=200,
        canonical=f"{SITE}/{'long' * 30}",
        indexable=True,
        since=2,
        clicks=1200,
        impressions=9000,
    ),
]
TRAFFIC = TrafficTotals(Period(date(2026, 2, 1), date(2026, 2, 28)), SEEN_AT, 1200, 9007, 2, 0, 0)
TAG = '<meta name="robots" content="noindex">'
INSPECTED = InspectedPage(
    Inspection(CAFE, "2026-02-27", False, "Crawled - currently not indexed", "2026-02-20"),
    (Disagreement("Indexing", "can be indexed", ODD_TEXT),),
)
AUDITS = [
    audit(1, "2026-02-01", Totals(9, 7, 0, 0, 0, 0, 0, {"recipe": {"eligible": 9}})),
    audit(2, SEEN_AT),
]


@pytest.fixture(scope="module")
def tab():
    expect.set_options(timeout=30_000)  # the default of 5 s is short for a busy machine
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser()).new_page()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="90"/>')
    paths, _ = write_reports(
        folder,
        PAGES,
        audits=AUDITS,
        incidents=[Incident("1a", NOINDEX, "/", 2, urls=[f"{SITE}/"])],
        history={CAFE.rstrip("/"): (PastState(1, "noindex", (), ()),)},
        tiers={CAFE: "fetch"},
        traffic=TRAFFIC,
        evidence_of=lambda url, _: Evidence(
            url, ("No robots tag",), "2026-02-01", (TAG,), "Yoast SEO"
        ),
        inspected={CAFE.rstrip("/"): INSPECTED},
        title="Audit by <Us>",
        logo=read_logo(folder / "logo.svg"),
    )
    return paths.html


@pytest.fixture
def show(tab, shop):
    def load(view="", report=shop, width=1100, **params):
        tab.goto("about:blank")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(f"{report.as_uri()}#{view}?{urlencode(params)}")
        return tab.locator("#view")

    return load


def printed(tab):
    sheets = pytest.importorskip("pypdf").PdfReader(BytesIO(tab.pdf())).pages
    text = normalize("NFKC", "".join(sheet.extract_text() for sheet in sheets))  # of ligatures
    return "".join(text.split())


def copied(tab, label):
    tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
    tab.get_by_role("button", name=label).click()
    expect(tab.get_by_role("button", name="Copied")).to_be_visible()
    return tab.evaluate("navigator.clipboard.readText()")


def lists(view, *messages):
    expect(view.locator(".issue > div > a")).to_have_text(list(messages))


def test_the_overview_says_how_the_site_stands_and_leads_to_the_first_fix(tab, show):
    view = show()
    expect(tab.locator("h1")).to_have_text("Audit by <Us>")
    expect(tab.locator("header img")).to_have_js_property("naturalWidth", 90)
    titles = ["Regressions", "Rich results", "Google's verdict", "Trend", "Templates"]
    expect(tab.locator("h2")).to_have_text(
        ["1 page got worse", *titles, "Other issues", "Coverage"]
    )
    expect(tab.locator("#summary")).to_contain_text("eligible for Recipe (9 to 7)")
    expect(tab.locator("#trend figure p")).to_have_text(["3 was 7", "7 was 9"])
    drawn = tab.locator("#trend figure").first.locator("text")
    expect(drawn).to_have_text(["7", "1", "Feb", "3", "1", "Mar"])
    tab.locator("#first-steps").get_by_text("No image").click()
    expect(view.locator(".add")).to_contain_text('"image": "https://…"')


def test_an_incident_opens_to_its_pages_and_issues(tab, show):
    view = show()
    tab.locator("#regressions").get_by_text(NOINDEX.message).click()
    expect(view.locator(".line > a")).to_have_text([f"{SITE}/"])
    lists(view, NOINDEX.message)
    lists(show("issues", grade="regression"), NOINDEX.message)


@pytest.mark.parametrize(
    "typed", [CAFE, "/p/café-crème", "shop.example/p/cafe\u0301-crème/?utm_source=x#top"]
)
def test_any_spelling_of_a_url_finds_that_page_and_only_its_own_markup(show, typed):
    view = show("issues", q=typed)
    lists(view, "Bad price")
    expect(view.locator("pre")).to_have_text('{"price": "call us"}')
    expect(view).to_contain_text("JSON-LD block 2 · line 40")
    expect(view).not_to_contain_text("9 €")


def test_a_search_tells_clean_unseen_and_unknown_pages_apart(tab, show):
    view = show("issues", q=SITE)
    lists(view, NOINDEX.message)
    for typed, said in [
        ("/r/stew", "No issues match."),
        ("/locked", "That page was not audited."),
        (f"{SITE}/p", "This audit has no page at that address."),
    ]:
        tab.get_by_role("searchbox").fill(typed)
        expect(tab.get_by_role("status")).to_have_text(said)
    tab.get_by_role("searchbox").fill("PRICE jug")
    expect(view.locator(".issue")).to_have_text("warningBad priceOn 1 page of 4.")


def test_filters_live_in_the_address_so_back_restores_them_with_their_list(tab, show):
    view = show("issues")
    everything = NOINDEX.message, "No image", ODD_TEXT, "Bad price", "No shipping"
    lists(view, *everything)
    tab.get_by_label("State").select_option("new")
    tab.get_by_label("Severity").select_option("warning")
    view.get_by_text("Bad price").click()
    expect(view.locator("h2")).to_have_text("Bad price")
    tab.go_back()
    lists(view, "Bad price")
    tab.go_back()
    lists(view, "No image", "Bad price")
    expect(tab.get_by_label("State")).to_have_value("new")
    expect(tab.get_by_label("Severity")).to_have_value("")
    tab.get_by_text("Clear filters").click()
    lists(view, *everything)


def test_a_feature_opens_to_the_pages_that_are_not_eligible_and_why(tab, show):
    view = show()
    tab.get_by_text("7 of 8 eligible").click()
    barred = view.locator("section", has_text="Not eligible (1)")
    expect(barred.locator("a")).to_have_text([f"{SITE}/r/soup", "No image"])


def test_a_page_has_its_status_tier_canonical_nodes_and_history(show):
    view = show("page", url=CAFE)
    expect(view.locator("dd")).to_contain_text(["200", "A browser", "longlong"])
    expect(view.locator("td")).to_contain_text(
        ["Recipe", "2026-03-01", "Audited", "2026-02-01", "Marked noindex"]
    )
    expect(show("page", url="/locked")).to_contain_text("the server refused it (HTTP 403)")


def test_the_report_loads_nothing_and_shows_a_sites_text_as_text(tab, show, shop):
    with tab.expect_request("file://**"):
        view = show("page", url="/about")
    expect(view.locator("code")).to_have_text(ODD_TEXT)
    expect(tab.locator("main img")).to_have_count(0)
    assert tab.evaluate("performance.getEntriesByType('resource')") == []


def test_no_view_is_wider_than_a_phone_and_messages_get_its_width(tab, show):
    for name, params in [("", {}), ("page", {"url": CAFE}), ("issues", {})]:
        view = show(name, width=360, **params)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    assert view.locator(".issue > div").first.bounding_box()["width"] > 280


def test_the_keyboard_keeps_its_place_and_no_page_borrows_markup(tab, show, tmp_path):
    pages = [page(f"/p/{number:04}", BAD_PRICE) for number in range(EXAMPLES + 1)]
    report = write_reports(tmp_path, pages)[0].html
    view = show("issues", report)
    view.get_by_text("Bad price").press("Enter")
    expect(view.locator("h2", has_text="Bad price")).to_be_focused()
    view.get_by_text("Show more").press("Enter")
    tab.keyboard.press("Tab")
    expect(view.get_by_text(f"{SITE}/p/0010")).to_be_focused()
    last = show("page", report, url=pages[-1].url)
    expect(last).to_contain_text("This page's is in audit.xlsx")
    expect(last).not_to_contain_text("9 €")


def test_back_restores_an_expanded_list_with_its_scroll_and_focus(tab, show, tmp_path):
    pages = [page(f"/p/{number:03}", BAD_PRICE) for number in range(60)]
    view = show("issues", write_reports(tmp_path, pages)[0].html)
    view.get_by_text("Bad price").click()
    view.get_by_text("Show more").click()
    last = view.get_by_role("link", name="/p/059")
    last.focus()
    top = tab.evaluate("scrollY")
    last.press("Enter")
    expect(tab).to_have_title(f"{SITE}/p/059 · Structured data audit: shop.example")
    tab.go_back()
    expect(last).to_be_focused()
    assert tab.evaluate("scrollY") == top > 0
    assert tab.title().startswith("Issue: Bad price")


def test_the_overview_prints_every_issue_and_says_what_is_cut(tab, show, tmp_path):
    many = [BAD_PRICE._replace(subject=f"s{n}", fix=f"Remedy {n}.") for n in range(55)]
    pages = [*SHOP, page("/z/all", *many), *(page(f"/r/{n}", NO_IMAGE) for n in range(12))]
    show("", write_reports(tmp_path, pages)[0].html)
    text = printed(tab)
    wanted = [*(f.fix for f in many), f"{SITE}/z/all", f"{SITE}/locked", "and 3 more, in the HTML"]
    wanted += ["Add this", "for the first page only"]
    assert [words for words in wanted if words.replace(" ", "") not in text] == []


def test_an_issue_prints_alone_with_every_snippet_and_the_screen_stays(tab, show, tmp_path):
    places = [{BAD_PRICE: Place("json-ld", 1, 1, f"snippet-{n}.")} for n in range(30)]
    pages = [page(f"/p/{n}", BAD_PRICE, places=each) for n, each in enumerate(places)]
    view = show("issues", write_reports(tmp_path, pages)[0].html)
    view.get_by_text("Bad price").click()
    expect(view.locator(".line")).to_have_count(10)
    text = printed(tab)
    assert [text.count(f"snippet-{n}.") for n in range(30)] == [1] * 30
    assert "Coverage" not in text
    expect(tab.locator(".line")).to_have_count(10)


def test_an_issues_urls_are_copied_and_saved_as_spelt_with_the_most_clicked_first(tab, show):
    view = show("issues")
    view.get_by_text("Bad price").click()
    urls = [CAFE, f"{SITE}/p/cup", f"{SITE}/p/mug", f"{SITE}/sale/jug"]
    assert copied(tab, "Copy 4 URLs").split() == urls
    with tab.expect_download() as download:
        view.get_by_text("Download").click()
    assert download.value.path().read_text().split() == urls


def test_a_copied_ticket_is_the_one_that_the_command_writes(tab, show, tmp_path):
    odd = page("/p/?q=`@all`", NO_IMAGE, clicks=3, impressions=9)
    pages = [*(page(f"/p/{'long' * 50}/{n}", NO_IMAGE) for n in range(EXAMPLES + 9)), odd]
    [issue] = issues_of(pages)
    show("issue", write_reports(tmp_path, pages, traffic=TRAFFIC)[0].html, id=issue.id)
    written = ticket(topic_of(issue), "PROJECT", traffic=TRAFFIC)
    assert "more. The audit" in written
    assert copied(tab, "Copy the ticket") == written


def test_clicks_are_shown_where_they_are_known_and_unknown_is_not_zero(tab, show):
    view = show("pages")
    expect(view.locator(".clicks")).to_have_text(["1,200 clicks", "0 clicks"])
    expect(view).to_contain_text(
        "9,007 impressions in 28 days. Search Console has no figures for 8"
    )
    expect(show("page", url="/about")).to_contain_text("no figures for this page")


def test_a_regression_shows_what_was_there_and_what_is_there_now(show):
    for view in map(show, ["incident?id=1a&", f"issue?id={issue_id(NOINDEX)}&"]):
        expect(view.locator(".change pre")).to_have_text(["No robots tag", TAG])
        expect(view.locator(".change dd")).to_have_text("Yoast SEO")
        expect(view).to_contain_text(BECAME_NOINDEX.cost)


def test_a_new_issue_names_the_writer_that_is_new_on_its_page(tab, show, tmp_path):
    def evidence_of(url, _):
        return Evidence(url, (), "2026-02-01", ("call us",), "WooCommerce", ("Judge.me",))

    pages = [page("/p/a", CALL_US, new=frozenset({CALL_US}))]
    report = write_reports(tmp_path, pages, evidence_of=evidence_of)[0].html
    view = show("issue", report, id=issue_id(CALL_US))
    expect(view.locator(".change dd")).to_have_text(["WooCommerce", "Judge.me"])
    assert "New on the page: `Judge.me`" in copied(tab, "Copy the ticket")


def test_googles_verdict_stands_beside_ours(tab, show):
    show()
    expect(tab.locator("#google td")).to_contain_text(["café", "can be indexed", ODD_TEXT])
    expect(show("pages", inspection="inspected").locator(".line")).to_contain_text("on 2026-02-20")
    expect(show("page", url=CAFE)).to_contain_text("Where Google differs (1)")


def test_what_rules_a_rich_result_out_is_not_offered_to_make_it_richer(show, tmp_path):
    barred = page("/r/soup", BAD_PRICE._replace(feature="recipe"))
    barred.audit = replace(barred.audit, features=(("recipe", False),))
    view = show("feature", write_reports(tmp_path, [barred])[0].html, id="recipe")
    expect(view.locator(".reason")).to_have_text("Bad price")
    expect(view).not_to_contain_text("richer")


def test_the_rich_result_filter_tests_each_page(show, tmp_path):
    hidden = page("/hidden", NOINDEX, regressions=frozenset({NOINDEX}))
    hidden.audit = replace(hidden.audit, features=(("recipe", False),))
    pages = [page(f"/p/{number:04}", BAD_PRICE) for number in range(EXAMPLES + 1)]
    pages += [page("/p/recipe", BAD_PRICE._replace(feature="recipe")), hidden]
    report = write_reports(tmp_path, pages)[0].html
    view = show("issues", report, feature="recipe")
    lists(view, NOINDEX.message, "Bad price")
    expect(view).to_contain_text("On 1 page of 502. Weakens Recipe.")
    lists(show("issues", report, feature="recipe", q="/hidden"), NOINDEX.message)


def test_an_issue_shows_its_corrected_markup_and_copies_it(tab, show, serve, workspace):
    name = "Stool </script><b>"
    offer = {"@type": "Offer", "price": "1.234,50 €", "priceCurrency": "EUR"}
    block = json.dumps(product() | {"name": name, "offers": offer}, indent=1).replace("</", "<\\/")
    site = serve({"/p/1": pages.page(body=f'<script type="application/ld+json">{block}</script>')})
    project = workspace.project(site, urls=["/p/1"])
    project.crawl("scrapling").expect(0)

    view = show("issues", project.file("outputs/reports/*.html"), grade="error")
    view.locator(".issue > div > a").first.click()
    expect(view.locator(".correction .added").last).to_have_text('+  "price": "1234.50",')
    node = json.loads(copied(tab, "Copy the corrected block"))
    assert (node["name"], node["offers"]["price"]) == (name, "1234.50")
