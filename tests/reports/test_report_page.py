import pytest
from patchright.sync_api import expect, sync_playwright

from crawler.ladder.browsers.locate import find_browser
from tests.support.audit_views import BAD_PRICE, NO_IMAGE, ODD_TEXT, SITE, page, write_reports

pytestmark = pytest.mark.skipif(not find_browser(), reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)  # the default of 5 s is short for a busy machine
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser())


@pytest.fixture
def tab(browser, tmp_path):
    with browser.new_page() as opened:
        opened.goto(write_reports(tmp_path)[0].html.as_uri())
        yield opened


def shows(tab, *messages):
    expect(tab.locator(".issue > summary")).to_contain_text(list(messages))
    expect(tab.locator(".issue")).to_have_count(len(messages))


def test_issues_are_ranked_and_grouped_by_pattern(tab):
    expect(tab.locator("h2")).to_have_text(["Coverage", "Rich results", "Top types", "Issues"])
    expect(tab.locator("#features")).to_contain_text("5 of 6 eligible")
    shows(tab, "Bad price", "No image", ODD_TEXT, "No shipping")
    expect(tab.locator(".issue small").first).to_contain_text("1 not rechecked")
    tab.get_by_text("Bad price").click()
    expect(tab.locator(".group > code")).to_have_text(["/p/*", "/sale/*"])
    expect(tab.locator(".group pre").first).to_contain_text("9 €")
    expect(tab.locator(".fix")).to_contain_text("Use 9.")
    expect(tab.locator(".url").first).to_have_text(f"{SITE}/p/cup · not rechecked")


def test_filters_and_search_narrow_the_issues(tab):
    for name, choice, messages in [
        ("severity", "error", ["No image", ODD_TEXT]),
        ("feature", "retired-id", ["No shipping"]),
        ("state", "new", ["No image"]),
        ("state", "fixed", ["fixedNo image"]),
        ("state", "not_rechecked", ["Bad price"]),
    ]:
        tab.select_option(f"#{name}", choice)
        shows(tab, *messages)
        tab.select_option(f"#{name}", index=0)
    tab.fill("#search", "PRICE jug")
    shows(tab, "/sale/*1 page")


def test_the_report_loads_nothing_and_shows_a_sites_text_as_text(tab):
    requested = []
    tab.on("request", lambda request: requested.append(request.url))
    tab.reload()
    tab.locator(".issue > summary", has_text="=1+1").click()
    expect(tab.locator("pre")).to_contain_text(ODD_TEXT)
    tab.get_by_text("Never seen").click()
    expect(tab.locator("#coverage .url")).to_have_text(f"{SITE}/locked · HTTP 403")
    assert tab.locator("img").count() == 0
    assert requested == [tab.url]


def test_a_fixed_value_is_never_shown_as_an_open_one(tab, tmp_path):
    mended = page("/p/a", fixed=(BAD_PRICE._replace(value="free"),))
    write_reports(tmp_path, [mended, page("/p/b", BAD_PRICE)])
    tab.reload()
    for state, value in [("open", "9 €"), ("fixed", "free")]:
        tab.select_option("#state", state)
        tab.get_by_text("Bad price").click()
        expect(tab.locator("pre")).to_contain_text(value)


def test_a_long_list_is_drawn_a_batch_at_a_time(tab, tmp_path):
    write_reports(tmp_path, (page(f"/p/{number}", BAD_PRICE) for number in range(5000)))
    tab.reload()
    tab.get_by_text("Bad price").click()
    tab.get_by_text("Show more (4,995 left)").click()
    expect(tab.locator(".url")).to_have_count(205)


def test_rare_errors_stand_above_the_list_and_show_what_to_add(tab, tmp_path):
    lacking = NO_IMAGE._replace(message="Recipe lacks the required property image")
    write_reports(tmp_path, [page("/r/a", lacking), *(page(f"/{n}", BAD_PRICE) for n in "ab")])
    tab.reload()
    expect(tab.locator("header a")).to_have_text("1 error to fix")
    expect(tab.locator("#errors p")).to_have_text([f"{lacking.message} 1 page"])
    tab.get_by_text("Show only errors").click()
    shows(tab, lacking.message)
    tab.locator(".issue > summary").click()
    expect(tab.locator("pre")).to_contain_text('"image": "https://…"')
