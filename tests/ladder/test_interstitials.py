"""The pages are in Finnish, of which the signatures know no word."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.ladder.block_detection import detect_block
from crawler.ladder.interstitials import led_to_sign_in
from crawler.ladder.tiers import Reason
from crawler.markup.document import Document
from tests.support.inputs import CORPUS, needs_corpus, read_page
from tests.support.wordpress import load, needs_wordpress

SITE = "https://shop.example"
PROSE = "<p>Kolmijalkainen jakkara, sorvattu koivusta ja öljytty käsin omassa pajassamme.</p>"
MENU = "<nav>" + '<a href="/c">Tuolit</a>' * 30 + "</nav>"
PRODUCT = f'<script type="application/ld+json">{json.dumps({"@type": "Product"})}</script>'
SIGN_IN = "<form method=post>Tunnus <input name=u> Salasana <input type=PASSWORD></form>"
CHOICE = "<input type=hidden name=to value=/p/1><button>Hyväksyn</button>"
CONSENT = f'<div class="consent-box"><h2>Evästeet</h2>{PROSE}<form>{CHOICE}</form></div>'
RELOAD = '<meta http-equiv="Refresh" content="20">'
NOINDEX = '<meta name="robots" content="noindex">'
PLACE = '<p id="queue-position">Olet sijalla 41.</p>'
CAPTCHA = '<div class="h-captcha" data-sitekey="k"></div>'


def judge(html, reached="/p/1", asked="/p/1", headers=None):
    reached, asked = (url if "//" in url[:8] else SITE + url for url in (reached, asked))
    document = Document(reached, html.encode(), "text/html")
    if led_to_sign_in(document, asked):
        return "sign-in"
    return detect_block(document, 200, headers or {}, asked)


@pytest.mark.parametrize(
    ("html", "reached", "asked"),
    [
        (SIGN_IN, "/login", "/p/1"),
        (SIGN_IN, "/wp-login.php", "/"),
        (MENU + SIGN_IN + PROSE * 15, "/users/sign_in?next=%2Fp%2F1", "/p/1"),
        (SIGN_IN, "/kirjaudu?paluu=https%3A%2F%2Fshop.example%2Fp%2F1%3Fa%3D1", "/p/1?a=1"),
        (SIGN_IN, "/kirjaudu?paluu=%2Fp%2F%25C3%25A4", "/p/%C3%A4"),
        ('<form>Tunnus <input autocomplete="username"></form>', "https://sso.example/a", "/p/1"),
        (f'<h1>Pian</h1><div class="modal">{SIGN_IN}</div>', "/password", "/p/1"),
    ],
)
def test_a_redirect_to_a_sign_in_form_is_a_wall(html, reached, asked):
    assert judge(html, reached, asked) == "sign-in"


@pytest.mark.parametrize(
    ("html", "reached", "asked"),
    [
        (SIGN_IN, "/login?next=/p/1", "/login?next=/p/1"),
        (SIGN_IN, "/kirjaudu", "/kirjaudu"),
        (SIGN_IN, "/fi/kirjaudu/?next=/", "/kirjaudu?next=/"),
        (SIGN_IN, "https://sso.example/auth?back=/login", "/login"),
        (PROSE + SIGN_IN, "/", "/p/1"),
        (PROSE + SIGN_IN, "/p/2?redirected_from=/p/1", "/p/1"),
        (f'{PROSE}<div class="login-drawer">{SIGN_IN}</div>', "/p/2?was=/p/1", "/p/1"),
        (f"<header>{SIGN_IN}{MENU}</header>{PROSE}", "/help/login", "/faq/7"),
        (PROSE * 30 + SIGN_IN, "/help/login?was=/faq/7", "/faq/7"),
        (PRODUCT + PROSE + SIGN_IN, "/p/2?was=/p/1", "/p/1"),
        (PROSE, "/login?next=/p/1", "/p/1"),
    ],
)
def test_a_sign_in_page_that_was_asked_for_or_a_page_that_only_has_the_form_is_not(
    html, reached, asked
):
    assert judge(html, reached, asked) is None


@pytest.mark.parametrize(
    ("html", "reached"),
    [
        (CONSENT, "/p/1"),
        (CONSENT.replace("consent-box", "sp_message_container_7"), "/p/1"),
        (f'{MENU}<header><img src="/logo.png"></header>{CONSENT}<footer>Oy</footer>', "/p/1"),
        (f'{PROSE}<form action="https://consent.shop.example/save">{CHOICE}</form>', "/p/1"),
        (f"{PROSE * 60}<form>{CHOICE}</form>", "https://consent.group.example/v2?session=7"),
        (PROSE * 60, "/cookiewall?url=https%3A%2F%2Fshop.example%2Fp%2F1"),
    ],
)
def test_a_choice_with_nothing_behind_it_is_a_consent_wall(html, reached):
    assert judge(html, reached) is Reason.MISSING_CONTENT


@pytest.mark.parametrize(
    ("html", "reached", "asked"),
    [
        (f"{CONSENT}<article>{PROSE}</article>", "/p/1", "/p/1"),
        (f'<body class="no-consent">{CONSENT}<p>Loppu.</p>', "/p/1", "/p/1"),
        (f'{CONSENT}<img src="/juliste.jpg">', "/p/1", "/p/1"),
        (PRODUCT + CONSENT, "/p/1", "/p/1"),
        (f'<div class="gdpr-ready">{MENU}{PROSE * 3}<button>Ylös</button></div>', "/p/1", "/p/1"),
        (CONSENT, "/cookie-settings", "/cookie-settings"),
        ('<form id="consent">Nimi <input name=n><button>OK</button></form>', "/p/1", "/p/1"),
        (PROSE * 3 + CONSENT, "/chocolate-cookies?was=/p/1", "/p/1"),
        (PROSE * 3 + CONSENT, "/help/consent", "/faq/7"),
        (f'{PROSE}<aside><form action="//consent.cmp.example/">{CHOICE}', "/p/1", "/p/1"),
    ],
)
def test_a_page_with_a_banner_or_about_consent_is_not(html, reached, asked):
    assert judge(html, reached, asked) is None


def test_a_shell_with_a_banner_is_a_shell():
    html = f'<div id="root"></div><div class="cookie-consent">{CHOICE}</div><script src="/a.js">'
    assert judge(html) is Reason.JS_SHELL


@pytest.mark.parametrize(
    ("html", "reached", "headers"),
    [
        (RELOAD + PLACE, "/p/1", {}),
        (RELOAD.replace("20", "5; URL='/p/1?n=2'") + PLACE, "/p/1", {}),
        (f"{RELOAD}{PROSE}<script>var queueIsFull = true</script>", "/p/1", {}),
        (RELOAD + NOINDEX + PROSE * 2, "/p/1", {}),
        (f"{NOINDEX}{PROSE * 2}<script>setTimeout(() => location.reload(), 9000)", "/p/1", {}),
        (PROSE, "/p/1", {"refresh": "20", "set-cookie": "__cfwaitingroom=a; Path=/"}),
        (f"{PLACE}<script>setTimeout(() => location.reload(), 9000)</script>", "/p/1", {}),
        (PROSE * 60, "https://shop.queue-it.example/?t=https%3A%2F%2Fshop.example%2Fp%2F1", {}),
    ],
)
def test_a_notice_that_reloads_until_it_lets_one_in_is_a_waiting_room(html, reached, headers):
    assert judge(html, reached, headers=headers) is Reason.MISSING_CONTENT


@pytest.mark.parametrize(
    ("html", "path"),
    [
        (PLACE, "/p/1"),
        (RELOAD + PROSE * 2, "/news"),
        (RELOAD + PLACE + MENU, "/news"),
        (RELOAD.replace("20", "900") + PLACE, "/news"),
        (RELOAD.replace("20", "60; url=/logout") + PLACE, "/news"),
        (f'{RELOAD}{NOINDEX}<h1>Satama</h1><img src="/webcam.jpg">', "/webcam"),
        (f'{RELOAD}<table class="queue"><tr><th>Työ<tr><td>1</table>', "/printer"),
        (RELOAD + PLACE, "/queue"),
        (f'{RELOAD}<link id="enqueued-css">{PROSE}', "/news"),
        (
            f"{NOINDEX}{PROSE * 2}<script>setTimeout(fade, 9); go = () => location.reload()",
            "/kiitos",
        ),
    ],
)
def test_a_live_page_is_not(html, path):
    assert judge(html, path, path) is None


def test_a_captcha_is_a_challenge_only_where_there_is_nothing_else_to_fill_in():
    logo = '<div itemscope itemtype="https://schema.org/Organization"><img src="/logo.png"></div>'
    assert judge(f"{logo}<form>{CAPTCHA}<input type=submit></form>") is Reason.CHALLENGE
    assert judge(f"<form><textarea name=comment></textarea>{CAPTCHA}</form>") is None
    assert judge(f"{PROSE * 2}<form>{CAPTCHA}<button>Lataa</button></form>") is None


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.lists(st.sampled_from([SIGN_IN, CONSENT, RELOAD, PLACE, NOINDEX, "<", "\0", "<form>"])),
    st.text("/?=&%[]:.2Fa", max_size=12),
)
def test_a_product_is_never_a_wall_whatever_it_carries_or_is_reached_by(parts, ending):
    assert judge(PRODUCT + PROSE + "".join(parts), f"/p/2{ending}") is None


@needs_corpus
def test_no_real_page_is_a_wall_even_after_a_redirect_that_keeps_the_way_back():
    pages = [*CORPUS.glob("recipes/*.html.gz"), *CORPUS.glob("products/*.html.gz")]
    documents = (Document(f"{SITE}/new?was=/old", read_page(p), "text/html") for p in pages)
    walls = [
        path.name
        for path, document in zip(pages, documents, strict=True)
        if led_to_sign_in(document, f"{SITE}/old") or detect_block(document, 200, {}, f"{SITE}/old")
    ]
    assert (len(pages), walls) == (129, [])


@needs_wordpress
@pytest.mark.parametrize("state", ["before", "after", "noindex", "staging"])
def test_no_page_of_the_wordpress_shop_is_a_wall(state):
    routes = load(state)["routes"]
    pages = {
        path: route["body"]
        for path, route in routes.items()
        if route["status"] == 200 and "<html" in route["body"]
    }
    assert "/my-account/" in pages
    assert [path for path, html in pages.items() if judge(html, path, path)] == []
    assert [path for path, html in pages.items() if judge(html, path, "/moved")] == []
