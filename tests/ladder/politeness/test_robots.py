import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler import limits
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
