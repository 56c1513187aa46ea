import json
import logging
import sys
from datetime import timedelta
from pathlib import Path

import pytest

from crawler.config import model
from crawler.demo.server import Reply
from crawler.errors import BadInput, Fault, TiercrawlError
from crawler.monitor.inspections import RichResult
from crawler.services.search_console import (
    KEY_VARIABLE,
    Forbidden,
    OutOfQuota,
    SearchConsole,
    covers,
)
from tests.support import search_console as api
from tests.support.search_console import Google, inspection, refusal

SHOP, DOMAIN = "https://shop.example/", "sc-domain:shop.example"


@pytest.fixture
def google(serve):
    google = Google(serve(), SHOP, DOMAIN)
    google.traffic = {f"{SHOP}p/{n}": (n, 10 * n + 1) for n in range(5)}
    return google


@pytest.fixture
def waits():
    return []


@pytest.fixture
def connect(google, tmp_path, waits):
    def connect(kind="service_account", name=None, site=SHOP, **changes):
        environment = google.environment(tmp_path, kind)
        key = Path(environment[KEY_VARIABLE])
        key.write_text(json.dumps(json.loads(key.read_text()) | changes))
        config = model.SearchConsole(name, **google.config)
        return SearchConsole(config, site, environment, waits.append)

    return connect


@pytest.mark.parametrize(("kind", "name"), [("service_account", SHOP), ("authorized_user", DOMAIN)])
def test_every_page_of_the_newest_28_final_days_is_read(google, connect, kind, name):
    google.rows_per_reply, last = 2, google.last_final_day
    assert connect(kind, name).traffic() == (google.traffic, (last - timedelta(27), last))
    assert [query["startRow"] for query in google.queries[1:]] == [0, 2, 4, 5]
    assert google.site.hits("/token") == 1


def test_a_reply_without_rows_is_no_traffic(google, connect):
    google.traffic = {}
    assert connect().traffic() is None


def test_a_service_that_ignores_start_row_is_not_asked_for_ever(google, connect):
    google.refusals = [None, None, *[Reply(json.dumps({"rows": [{"keys": [SHOP]}]}))] * 2]
    with pytest.raises(Fault, match="same pages again"):
        connect().traffic()


def test_an_expired_token_is_replaced_once(google, connect):
    client = connect()
    client.traffic()
    google.tokens.clear()
    assert client.traffic()
    google.refusals = [api.EXPIRED] * 2
    with pytest.raises(BadInput, match="even a new token"):
        client.traffic()
    assert google.site.hits("/token") == 3


@pytest.mark.parametrize(
    "reply",
    [
        api.TOO_FAST,
        api.UNAVAILABLE,
        refusal(403, "Trop vite", "rateLimitExceeded"),
        refusal(403, "Trop vite", "other", "usageLimits"),
        refusal(429, "Per minute", status="RESOURCE_EXHAUSTED"),
        Reply("<h1>Bad gateway</h1>", 502),
    ],
)
def test_a_passing_refusal_is_waited_out(google, connect, waits, reply):
    google.refusals = [None, reply, reply]
    assert connect().traffic()
    assert len(waits) == 2
    assert waits[0] < waits[1]


def test_a_lasting_outage_ends_after_more_than_a_minute(google, connect, waits):
    google.site.routes["*"] = lambda visit: None
    with pytest.raises(Fault, match="gave no reply"):
        connect().traffic()
    assert 60 < sum(waits) < 120


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (api.BAD_REQUEST, Fault, "400 (Invalid argument)"),
        (api.NO_PERMISSION, Forbidden, f"{api.ACCOUNT} may need"),
        (api.TURNED_OFF, BadInput, "Turn on"),
        (refusal(403, "Aus", details=[{"reason": "SERVICE_DISABLED"}]), BadInput, "Turn on"),
        (api.LOAD_QUOTA, OutOfQuota, "15 minutes"),
        (refusal(429, "Last", "quotaExceeded"), OutOfQuota, "15 minutes"),
        (Reply("", 302, headers={"Location": "/elsewhere"}), Fault, "302 (Found)"),
        (Reply("<h1>Sign in to the Wi-Fi</h1>"), Fault, "did not answer as its API does"),
        (Reply('{"rows": [{"keys": ["soon"]}]}'), Fault, "did not answer as its API does"),
    ],
)
def test_any_other_refusal_stops_at_once_with_its_remedy(
    google, connect, waits, reply, kind, words
):
    google.refusals = [None, reply]
    with pytest.raises(TiercrawlError) as raised:
        connect().traffic()
    assert (raised.type, waits) == (kind, [])
    assert words in str(raised.value)


def test_the_narrowest_property_is_the_default_and_a_wrong_one_lists_the_right(google, connect):
    google.properties["https://www.shop.example/"] = "SITE_UNVERIFIED_USER"
    assert connect(site="https://shop.example").property == SHOP
    assert connect(site="https://www.shop.example").property == DOMAIN
    assert connect(name=DOMAIN).property == DOMAIN
    for named, site in (("http://shop.example/", SHOP), (None, "https://other.example")):
        with pytest.raises(Forbidden, match=api.ACCOUNT) as raised:
            connect(name=named, site=site)
        assert str(raised.value).split()[-2:] == [SHOP, DOMAIN]


@pytest.mark.parametrize(
    ("name", "url", "within"),
    [
        (DOMAIN, "http://a.b.shop.example:81/x", True),
        (DOMAIN, "https://myshop.example/", False),
        (SHOP, "https://shop.example.org/", False),
        (f"{SHOP}uk/", f"{SHOP}uk/a", True),
        (f"{SHOP}uk/", f"{SHOP}ukulele", False),
    ],
)
def test_a_property_covers_its_own_urls(name, url, within):
    assert covers(name, url) is within


def test_an_inspection_keeps_errors_and_not_advice(google, connect):
    results = {"Product snippets": [[], ["No name"], ["No name"]], "Breadcrumbs": [[]]}
    google.results[SHOP] = inspection(results=results, lastCrawlTime="2026-09-20T03:11:00Z")
    found = connect().inspect(SHOP)
    assert (found.indexed, found.crawled_at) == (True, "2026-09-20T03:11:00.000000Z")
    assert found.rich_results == (
        RichResult("Product snippets", 1, ("No name",)),
        RichResult("Breadcrumbs", 1, ()),
    )


def test_no_secret_reaches_a_message_or_the_log(google, connect, caplog):
    caplog.set_level(logging.DEBUG)
    client = connect("authorized_user")
    client.traffic()
    google.refusals = [refusal(400, f"Bad token {google.tokens[0]}\x1b[2J")]
    with pytest.raises(Fault) as refused:
        client.traffic()
    google.site.routes["/token"] = lambda visit: Reply(
        json.dumps({"error": "invalid_grant", "error_description": visit.body.decode()}), 400
    )
    with pytest.raises(BadInput, match=r"invalid_grant.*revoked") as revoked:
        connect("authorized_user").traffic()
    said = f"{refused.value} {revoked.value} {caplog.text}"
    assert not [s for s in (google.tokens[0], "the-secret", "refresh-me", "\x1b") if s in said]


@pytest.mark.parametrize(
    "changes",
    [
        {"type": "external_account"},
        {"private_key": "PRIVATE"},
        {"private_key": 1},
        {"token_uri": 1},
    ],
)
def test_a_key_that_cannot_be_used_is_named_and_not_quoted(connect, changes):
    with pytest.raises(BadInput, match=KEY_VARIABLE) as raised:
        connect(**changes)
    assert "PRIVATE" not in str(raised.value)


@pytest.mark.parametrize("value", ["", '{"private_key": "PRIVATE"}', "PRIVATE" * 999, __file__])
def test_a_variable_that_names_no_key_is_not_quoted(google, value):
    with pytest.raises(BadInput, match=KEY_VARIABLE) as raised:
        SearchConsole(model.SearchConsole(**google.config), SHOP, {KEY_VARIABLE: value})
    assert "PRIVATE" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_key_is_read_as_powershell_saves_it(google, tmp_path, encoding):
    environment = google.environment(tmp_path, "service_account")
    key = Path(environment[KEY_VARIABLE])
    key.write_text(key.read_text(), encoding)
    api = SearchConsole(model.SearchConsole(**google.config), SHOP, environment)
    assert api.traffic().rows == google.traffic


def test_secrets_never_leave_the_machine_unencrypted(connect):
    with pytest.raises(BadInput, match="base_url must begin with https"):
        SearchConsole(model.SearchConsole(base_url="http://google.example"), SHOP, {})
    with pytest.raises(BadInput, match=r"token_uri .* must begin with https"):
        connect(token_uri="http://google.example/token")


def test_the_missing_extra_is_named(connect, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.oauth2", None)
    with pytest.raises(BadInput, match=r"pip install .*(google-auth|search-console)"):
        connect()
