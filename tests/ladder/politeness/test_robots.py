import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler import limits
from crawler.ladder.politeness.identity import PRESETS, product_token, user_agent
from crawler.ladder.politeness.robots import read_robots
from crawler.ladder.tiers import Reason
from tests.support.inputs import CORPUS, needs_corpus, read_json

RULES = "User-agent: *\nDisallow: /no\n"
# Google's parser compares these paths as written. RFC 9309 §2.2.2 has a URL's non-ASCII characters
# percent-encoded and unreserved ones decoded first, after which the Allow rule matches.
EXCEPTIONS = [
    "http://foo.bar/foo/bar/ツ",  # Allow: /foo/bar/ツ
    "http://foo.bar/foo/bar/ツ",  # Allow: /foo/bar/%E3%83%84
    "http://foo.bar/foo/bar/baz",  # Allow: /foo/bar/%62%61%7A
]


def allows(body, path, agent="tiercrawl"):
    return read_robots(200, body, agent).refusal(f"http://shop.test{path}") is None


@needs_corpus
def test_googles_standard_cases_pass():
    cases = [c for c in read_json(CORPUS / "robots" / "cases.json") if not c["google_specific"]]
    wrong = []
    for case in cases:
        robots = read_robots(200, case["robotstxt_latin1"].encode("latin-1"), case["useragent"])
        if (robots.refusal(case["url"]) is None) != case["allowed"]:
            wrong.append(case["url"])
    assert len(cases) > 100
    assert wrong == EXCEPTIONS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rules_hold_however_the_file_was_saved(encoding):
    body = RULES.replace("\n", "\r\n").encode(encoding)
    assert (allows(body, "/no"), allows(body, "/yes")) == (False, True)


def test_a_rule_cut_by_the_size_limit_is_dropped_whole():
    head, cut = RULES.encode(), b"\nDisallow: /"
    body = head + b"#" * (limits.ROBOTS_BYTES - len(head) - len(cut)) + cut + b"late\n"
    assert (allows(body, "/no"), allows(body, "/yes")) == (False, True)


@given(st.binary(max_size=60))
def test_rubbish_after_a_rule_costs_only_itself(rubbish):
    robots = read_robots(200, RULES.encode() + rubbish, "tiercrawl")
    assert robots.refusal("http://shop.test/no") is Reason.ROBOTS_DISALLOWED


def test_a_server_error_closes_the_site_and_a_missing_file_opens_it():
    for status, refusal in ((404, None), (499, None), (500, Reason.ROBOTS_UNREACHABLE)):
        assert read_robots(status, b"", "tiercrawl").refusal("https://shop.example/") is refusal


@pytest.mark.parametrize("name", ["tiercrawl/0.1.0", "TierCrawl", "tiercrawl (+a)", "tiercrawl*"])
def test_a_group_for_our_whole_token_is_ours(name):
    assert not allows(f"User-agent: *\nAllow: /\nUser-agent: {name}\nDisallow: /".encode(), "/a")


@pytest.mark.parametrize("name", ["tier", "crawl", "tiercrawler", "tiercrawl-news", "t", "", "*x"])
def test_a_group_for_another_token_is_not(name):
    assert allows(f"User-agent: {name}\nDisallow: /".encode(), "/a")


@pytest.mark.parametrize("between", ["Crawl-delay: 2", "Sitemap: /s.xml", "Noindex: /b", "", "# c"])
def test_only_a_rule_ends_a_group(between):
    assert not allows(
        f"User-agent: tiercrawl\n{between}\nUser-agent: b\nDisallow: /".encode(), "/a"
    )
    assert allows(b"User-agent: tiercrawl\nDisallow:\nUser-agent: b\nDisallow: /", "/a")


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("User-agent: b\nCrawl-delay: 900\nUser-agent: *\nDisallow: /x", 0),
        ("User-agent: *\nCrawl-delay: 2\nUser-agent: b\nCrawl-delay: 900", 2),
        ("User-agent: *\nUser-agent: b\nDisallow: /x\nCrawl-delay: .5", 0.5),
        ("User-agent: *\nCrawl-delay: nan\nCrawl-delay: -1\nCrawl-delay: soon", 0),
    ],
)
def test_a_crawl_delay_is_for_the_names_just_above_it(text, seconds):
    assert read_robots(200, text.encode(), "tiercrawl").crawl_delay == seconds


def test_allowing_an_index_page_does_not_allow_its_folder():
    body = b"User-agent: *\nDisallow: /d/\nAllow: /d/index.html"
    assert (allows(body, "/d/"), allows(body, "/d/index.html")) == (False, True)


@given(st.text("ab/*", max_size=6), st.booleans(), st.text("ab/", max_size=6))
def test_a_pattern_matches_as_its_regular_expression_does(pattern, anchored, path):
    rule = f"/{pattern}{'$' * anchored}"
    expected = re.match(rule.replace("*", ".*"), f"/{path}") is None
    assert allows(f"User-agent: *\nDisallow: {rule}".encode(), f"/{path}") == expected


@pytest.mark.parametrize(
    ("header", "token"),
    [
        *((header, "googlebot") for header in PRESETS.values()),
        (user_agent("robot@shop.example"), "tiercrawl"),
        ("MyAudit/1.0 (+https://a.example/bot)", "myaudit"),
        ("Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)", "bingbot"),
        ("Mozilla/5.0 (X11) Chrome/120.0 Safari/537.36 ShopBot/2", "shopbot"),
        ("Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/140.0", "tiercrawl"),
    ],
)
def test_a_user_agent_obeys_the_group_of_the_crawler_that_it_names(header, token):
    assert product_token(header) == token
