import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.ladder.block_detection import detect_block, is_site_wall
from crawler.ladder.tiers import Reason
from crawler.markup.document import Document
from tests.support.inputs import CASES, CORPUS, needs_corpus, read_json, read_page

APP = '<script src="/app.js"></script>'
MARKUP = '<script type="application/ld+json">{"@type": "Product"}</script>'
PROSE = "<p>A three-legged stool, turned from birch and oiled by hand in our workshop.</p>"
MENU = "<nav>" + '<a href="/c">Tables and chairs</a>' * 200 + "</nav>"
CAPTCHA = '<div class="g-recaptcha" data-sitekey="k"></div>'


def judge(html, status=200, headers=None, content_type="text/html"):
    body = html.encode() if isinstance(html, str) else html
    return detect_block(
        Document("https://shop.example/", body, content_type), status, headers or {}
    )


@pytest.mark.parametrize(
    "html",
    [
        "<p>Hi</p>",
        f"<p>Sold out.</p>{APP}",
        f"<h1>Contact</h1><form><input name=q>{CAPTCHA}</form>{APP}",
        f"<title>Access denied</title><h1>Access denied</h1>{PROSE * 3}",
        f"<title>Just a moment</title>{PROSE * 3}",
        f"<article><h1>Are you a robot?</h1>{PROSE * 2}<code>_cf_chl_opt</code>{CAPTCHA}</article>",
        f"<head>{MARKUP}</head><body></body>",
        f'{MARKUP}<script src="https://www.googletagmanager.com/gtag/js"></script>',
        f'<h1>Stool</h1>{PROSE}<div id="app"></div>{APP}',
        f'<div id="root"><h1>Stool</h1></div>{APP}',
        f'<div id="root">Loading dock ramps for sale</div>{APP}',
        f'<img src="/poster.jpg">{APP}',
        '<meta http-equiv="refresh" content="0; url=/new">',
        '<frameset><frame src="/a"></frameset>',
    ],
)
def test_a_short_or_suspicious_looking_page_is_content(html):
    assert judge(html) is None


@pytest.mark.parametrize(
    "html",
    [
        f'<div id="root"></div>{APP}',
        f'{MARKUP}<div id="root"></div>{APP}',
        f'<div id="x">Loading…</div>{APP}',
        f'{MENU}<div id="app"></div><footer>© Shop</footer>{APP}',
        f'<div class="navbar"><a href="/">Home</a></div><app-root>Loading...</app-root>{APP}',
        f'<div id="__next"><header><img src="/logo.png">Shop</header><main></main></div>{APP}',
        f'<noscript>{PROSE * 40}<img src="/pixel"></noscript><div></div>{APP}',
        f"<p>You need to enable JavaScript to run this app.</p>{APP}",
    ],
)
def test_a_page_that_waits_for_its_script_is_a_shell(html):
    assert judge(html) is Reason.JS_SHELL


@pytest.mark.parametrize("status", [200, 401, 403, 429, 503])
@pytest.mark.parametrize(
    "html",
    [
        f"<h1>Checking your browser</h1>{APP}",
        "<p>Ein Augenblick</p><script>window._cf_chl_opt = {}</script>",
        '<iframe src="/wait.gif"></iframe><script>send({"bm-verify": "A"})</script>',
        '<script>document.cookie = "pass=1"; location.reload()</script>',
    ],
)
def test_a_challenge_is_one_under_any_status_it_comes_with(html, status):
    assert judge(html, status) is Reason.CHALLENGE


@pytest.mark.parametrize(("kind", "reason"), [("Recipe", None), ("WebSite", Reason.JS_SHELL)])
def test_an_app_that_serves_its_whole_subject_as_markup_is_content(kind, reason):
    markup = MARKUP.replace('"Product"', f'"{kind}", "description": "{"Stir well. " * 100}"')
    assert judge(f'{markup}<div id="app"></div>{APP}') is reason


def test_a_refusal_that_claims_success_is_not_content():
    assert judge("<h1>Access denied</h1>") is Reason.CHALLENGE


def test_an_edge_servers_reference_is_a_refusal_unless_an_article_quotes_it():
    notice = f"{PROSE * 2}<p>18.2f0a1b3c.1700000000.9d41c07</p>"
    assert judge(notice) is Reason.CHALLENGE
    assert judge(notice, 503) is None
    assert judge(f"<article>{notice}</article>") is None


def test_a_page_that_only_sets_a_cookie_is_a_challenge_however_it_explains_itself():
    gate = f'{PROSE * 3}<button onclick="document.cookie = `pass=1`; location.reload()">Go</button>'
    noindex = '<meta name="robots" content="noindex">'
    assert judge(noindex + gate) is Reason.CHALLENGE
    assert judge(gate) is None
    assert judge(f'{noindex}{gate}<a href="/">Home</a>') is None


def test_a_firewall_is_believed_when_it_announces_a_challenge():
    assert judge("", 202, {"x-amzn-waf-action": "challenge"}) is Reason.CHALLENGE


@pytest.mark.parametrize("status", [304, 403, 404, 410, 429, 500, 503])
@pytest.mark.parametrize("html", ["", "<h1>Access denied</h1>", f'<div id="root"></div>{APP}'])
def test_a_plain_error_is_left_to_its_status(html, status):
    assert judge(html, status) is None


@pytest.mark.parametrize("html", ["", " \n", "<html><body></body></html>"])
def test_a_blank_page_is_an_empty_body(html):
    assert judge(html) is Reason.EMPTY_BODY


@pytest.mark.parametrize(
    ("body", "content_type"),
    [("", "text/plain"), (APP, "text/plain"), ("{}", "application/json"), ("%PDF-1", "text/html")],
)
def test_other_files_are_never_walls(body, content_type):
    assert judge(body, content_type=content_type) is None


@pytest.mark.parametrize(
    "headline",
    ["Down for maintenance", "Error establishing a database connection", "Wartungsmodus"],
)
def test_an_outage_notice_with_status_200_is_not_content_but_a_page_about_one_is(headline):
    notice = f"<title>Oak and Ash</title><h1>{headline}</h1><p>Please come back soon.</p>"
    assert judge(notice) is Reason.MISSING_CONTENT
    assert judge(notice, 503) is None
    assert judge(f"<article>{notice}</article>") is None
    assert judge(notice + PROSE * 8) is None


@pytest.mark.parametrize("html", [APP + PROSE * 40, f"{APP}<h1>Stool</h1>{PROSE * 4}{MENU}"])
def test_evident_content_is_decided_without_decoding_or_a_tree(html):
    document = Document("https://shop.example/", html.encode(), "text/html")
    assert detect_block(document, 200, {}) is None
    assert not {"tree", "_decoded"} & set(vars(document))


@pytest.mark.parametrize(
    "html",
    [
        f'<SCRIPT>{PROSE * 40}</SCRIPT><div id="app"></div>{APP}',
        f'<div id="app" data-rule="a > {"b " * 2000}"></div>{APP}',
        f'<!-- > {PROSE * 40} --><div id="app"></div>{APP}',
        f"<header><h1>Shop</h1></header>{MENU}<p id=app></p><div id=footer>{PROSE * 4}{APP}",
        f'<script>{PROSE * 40}</script><div id="app"></div>{APP}'.encode("utf-16"),
    ],
    ids=["capitals", "attribute", "comment", "frame", "utf-16"],
)
def test_what_a_reader_does_not_see_or_sees_on_every_page_is_no_evident_content(html):
    assert judge(html) is Reason.JS_SHELL


def test_the_saved_cases_get_their_answers():
    found = {path.name: judge(path.read_bytes()) for path in CASES.glob("*.html")}
    assert {name: reason for name, reason in found.items() if reason} == {
        "challenge-with-200.html": Reason.CHALLENGE,
        "empty-body.html": Reason.EMPTY_BODY,
    }
    padded = (CASES / "challenge-with-200.html").read_bytes().replace(b"PAD", b"word " * 24_000)
    assert judge(padded) is Reason.CHALLENGE


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.sampled_from([APP, MARKUP, CAPTCHA, "<main>", "\0", "<", '"', "<!--", "<a:b>"])))
def test_whatever_follows_real_content_it_stays_content(parts):
    assert judge(PROSE * 3 + "".join(parts)) is None


NOTICE = "<title>Acme</title><h1>Ei saatavilla maassasi</h1><p>Viite {}</p>"
PASSWORD = "<h1>Acme</h1><form><input name=u><input type=password></form>"


def walled(html, *paths, ended=None, robots="User-agent: *"):
    site = "https://shop.example"
    body = html.encode() if isinstance(html, str) else html
    urls = {site + path: site + (ended or path) for path in paths}
    files = [Document(f"{site}/robots.txt", robots.encode(), "text/html")]
    return is_site_wall(Document(site, body, "text/html"), urls, files)


def test_a_page_that_stands_in_for_others_is_a_wall_if_it_says_so():
    assert walled(NOTICE, "/", "/a", "/b")
    assert walled(NOTICE, "/", "/a", "/b", ended="/blocked")
    assert walled(NOTICE + PROSE * 40, "/", "/a", "/b")
    assert walled(NOTICE.format("8f3a"), "/", robots=NOTICE.format("77c1"))
    assert walled(PASSWORD, "/")


def test_a_small_site_is_no_wall():
    card = "<title>Acme</title><h1>Acme Joinery</h1><p>Call 555 0100 for a quote.</p>"
    assert not walled(card, "/", "/a", "/b", robots=card)
    assert not walled(PROSE * 40, "/", "/a", "/b")
    assert not walled(NOTICE, "/", "/?a=1", "/?a=2", "/index.html")
    assert not walled(NOTICE, "/", robots="<title>Acme</title><h1>Not found</h1>")
    assert not walled(PROSE * 40, "/", "/old", "/older", ended="/", robots=PROSE * 40)
    assert not walled(MARKUP + NOTICE, "/", "/a", "/b")
    assert not walled(PASSWORD, "/login")
    assert not walled(f"<header>{PASSWORD}</header>{PROSE}", "/")


@needs_corpus
def test_every_real_wall_is_recognised_in_front_of_a_site():
    for entry in read_json(CORPUS / "walls" / "index.json"):
        html = read_page(CORPUS / "walls" / entry["file"])
        if entry["label"] == "ordinary":
            assert not walled(html, "/"), entry
        elif entry["kind"] != "not-found page":  # which is a soft 404
            assert judge(html, entry["status"] or 200) or walled(html, "/", "/a", "/b"), entry


@needs_corpus
def test_nine_in_ten_real_walls_are_recognised_and_no_look_alike():
    recognised = {"blocked": [], "shell": [], "ordinary": [], "other-wall": []}
    for entry in read_json(CORPUS / "walls" / "index.json"):
        reason = judge(read_page(CORPUS / "walls" / entry["file"]), entry["status"] or 200)
        recognised[entry["label"]].append(reason is not None)
    print({label: f"{sum(found)} of {len(found)}" for label, found in recognised.items()})
    walls = recognised["blocked"] + recognised["shell"]
    assert sum(walls) >= 0.9 * len(walls) > 0
    assert not any(recognised["ordinary"])


@needs_corpus
def test_no_real_page_is_taken_for_a_wall():
    pages = [*CORPUS.glob("recipes/*.html.gz"), *CORPUS.glob("products/*.html.gz")]
    assert len(pages) == 129
    for path in pages:
        html = read_page(path)
        assert not judge(html), path
        assert not walled(html, "/"), path
