"""One crawl over many misbehaving routes. The browser is missing, so that every climb shows."""

import datetime
import gzip
import socket
import ssl
import time
from contextlib import ExitStack
from ipaddress import ip_address
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from crawler.demo.server import Reply, Site
from crawler.ladder.outcome import NO_SIGN_IN
from tests.support.inputs import CASES
from tests.support.probe import PAGE, crawl

CHALLENGE = (CASES / "challenge-with-200.html").read_text("utf-8")
SHELL = '<!doctype html><title>App</title><div id="root"></div><script src="/app.js"></script>'
QUEUE = '<!doctype html><p class="queue-position">41</p>'
CLIMBED = "; fetch=browser_unavailable; stealthy_fetch=browser_unavailable"
RAW = {"meta": {"tiercrawl_raw": True}}
LIMIT = 200_000
SECRET = "s3cret-token"


def redirect(location, status=302):
    return Reply(status=status, headers={"Location": location})


def refresh(content):
    return f'<!doctype html><meta http-equiv="Refresh" content="{content}">'


def in_turn(*replies):
    queue = list(replies)
    return lambda visit: queue.pop(0) if len(queue) > 1 else queue[0]


def cut_short(visit):
    visit.connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n<html>")


def gzipped(body, label="gzip", status=200):
    return Reply(body, status, headers={"Content-Encoding": label})


GZIPPED = gzip.compress(PAGE.encode())


# path: (route, outcome, requests received[, arguments of the request])
ROUTES = {
    "/page": (PAGE, "get=ok", 1),
    "/gzip": (gzipped(gzip.compress(PAGE.encode())), "get=ok", 1),
    "/gzip-identity": (gzipped(GZIPPED, "gzip, identity"), "get=ok", 1),
    "/identity-gzip": (gzipped(GZIPPED, "Identity,,GZIP,"), "get=ok", 1),
    "/gzip-charset": (gzipped(GZIPPED, "gzip, utf-8"), "get=ok", 1),
    "/gzip-none": (gzipped(PAGE, "none"), "get=ok", 1),
    "/unknown-coding": (gzipped(GZIPPED, "compress"), "get=connection_error", 1),
    "/mislabelled-404": (gzipped(PAGE, status=404), "get=http_404", 1),
    "/403": (Reply(PAGE, 403), "get=http_403" + CLIMBED, 1),
    "/403.txt": (Reply("Forbidden", 403, "text/plain"), "get=http_403" + CLIMBED, 1),
    "/403-challenge": (Reply(CHALLENGE, 403), "get=http_403" + CLIMBED, 1),
    "/200-challenge": (CHALLENGE, "get=challenge" + CLIMBED, 1),
    "/401-challenge": (Reply(CHALLENGE, 401), "get=challenge" + CLIMBED, 1),
    "/503-challenge": (Reply(CHALLENGE, 503), "get=challenge" + CLIMBED, 1),
    "/shell": (SHELL, "get=js_shell" + CLIMBED, 1),
    "/empty": ("", "get=empty_body" + CLIMBED, 1),
    "/queued": (Reply(QUEUE, headers={"Refresh": "20"}), "get=missing_content" + CLIMBED, 1),
    "/to-consent": (redirect("/consent?to=/to-consent"), "get=missing_content" + CLIMBED, 1),
    "/to-form-to-fill": (redirect("/login"), "get=ok", 1),
    "/to-form": (redirect("/login"), "get=missing_content", 1, {"meta": {NO_SIGN_IN: True}}),
    "/p/bare": (PAGE, "get=missing_content" + CLIMBED, 1),
    "/p/priced": (PAGE + '<b class="price">9</b>', "get=ok", 1),
    "/p/manual.pdf": (Reply(b"%PDF-1.7\0", content_type="application/pdf"), "get=ok", 1),
    "/empty.pdf": (Reply(content_type="application/pdf"), "get=ok", 1),
    "/204": (Reply(status=204), "get=ok", 1),
    "/500-once": (Reply(PAGE, 500), "get=http_500", 1, {"meta": {"dont_retry": True}}),
    "/500-twice": (Reply(PAGE, 500), "get=http_500", 2, {"meta": {"max_retry_times": 1}}),
    "/500-wanted": (Reply(PAGE, 500), "get=ok", 3, {"meta": {"handle_httpstatus_all": True}}),
    "/401": (Reply(PAGE, 401), "get=http_401", 1),
    "/404": (Reply(CHALLENGE, 404), "get=http_404", 1),
    "/410": (Reply(status=410), "get=http_410", 1),
    "/429": (Reply(PAGE, 429), "get=http_429" + CLIMBED, 3),
    "/500": (Reply(PAGE, 500), "get=http_500", 3),
    "/recovers": (in_turn(Reply(status=502), Reply(PAGE, 429), PAGE), "get=ok", 3),
    "/cut-short": (cut_short, "get=connection_error", 3),
    "/hangs-up": (in_turn(None, PAGE), "get=ok", 2),
    "/large": ("x" * (LIMIT + 1), "get=too_large", 1),
    "/bomb": (gzipped(gzip.compress(b"x" * LIMIT * 10)), "get=too_large", 1),
    "/not-gzip": (gzipped(b"plain"), "get=connection_error", 1),
    "/loop": (redirect("/loop"), "get=too_many_redirects", 21),
    "/to-seen": (redirect("/shared"), "get=ok", 1),
    "/to-seen-too": (redirect("/shared"), "get=ok", 1),
    "/to-ftp": (redirect("ftp://127.0.0.1/"), "get=http_302", 1),
    "/to-nonsense": (redirect("http://[nonsense/"), "get=invalid_url", 1),
    "/to-private": (redirect("/private/b"), "get=robots_disallowed", 1),
    "/to-wall": (redirect("/wall"), "get=http_403" + CLIMBED, 1),
    "/to-flaky": (redirect("/flaky"), "get=ok", 2),
    "/to-offsite": (redirect("http://offsite.invalid/"), "get=refused_address", 1),
    "/private/a": (PAGE, "get=robots_disallowed", 0),
    "/private/api": (PAGE, "get=ok", 1, {"meta": {"tiercrawl_no_robots": True}}),
    "/refresh": (refresh("0; url=/shared"), "get=ok", 1),
    "/header": (Reply("", headers={"Refresh": "0; url=/moved-by-header"}), "get=ok", 1),
    "/moved-by-header": (PAGE, "get=ok", 2),
    "/refresh-loop": (refresh("0; url=/refresh-back"), "get=too_many_redirects", 11),
    "/reloads": (refresh("5; url=/reloads") + PAGE, "get=ok", 1),
    "/logs-out": (refresh("60; url=/404") + PAGE, "get=ok", 1),
    "/noscript": (f"<noscript>{refresh('0; url=/404')}</noscript>{PAGE}", "get=ok", 1),
    "/304": (Reply(status=304), "get=ok", 1, {"headers": {"If-None-Match": '"a"'}}),
    "/304-unasked": (Reply(status=304), "get=http_304", 1),
    "/404-wanted": (Reply(PAGE, 404), "get=ok", 1, {"meta": {"handle_httpstatus_list": [404]}}),
    "/p/raw-shell": (SHELL, "get=ok", 1, RAW),
    "/raw-202": (Reply(status=202), "get=ok", 1, RAW),
    "/raw-challenge": (CHALLENGE, "get=challenge" + CLIMBED, 1, RAW),
    "/capped": (SHELL, "get=js_shell", 1, {"meta": {"tiercrawl_max_tier": "get"}}),
    "/form": (Reply(PAGE, 403), "get=http_403", 1, {"method": "POST"}),
}


def self_signed(folder):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    today = datetime.datetime.now(datetime.UTC)
    day = datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, today - day, today + day)
    names = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    builder = builder.add_extension(names, critical=False)
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path = folder / "site.pem"
    path.write_bytes(secret + builder.sign(key, hashes.SHA256()).public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ladder")
    with ExitStack() as stack:
        site, partner, unnamed = (stack.enter_context(Site({"*": PAGE})) for _ in range(3))
        untrusted = stack.enter_context(Site({"*": PAGE}, tls=self_signed(folder)))
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        site.routes |= {path: case[0] for path, case in ROUTES.items()} | {
            "/robots.txt": "User-agent: *\nDisallow: /private/",
            "/slow": lambda visit: time.sleep(120),
            "/login": "<!doctype html><form>PIN <input type=password></form>",
            "/wall": Reply(CHALLENGE, 403),
            "/flaky": in_turn(Reply(status=500), PAGE),
            "/refresh-back": refresh("0; url=/refresh-loop"),
            "/to-partner": redirect(partner.url("/landing")),
            "/to-unnamed": redirect(unnamed.url("/")),
            "/to-unnamed-host": redirect(f"http://inside.test:{unnamed.port}/"),
            "/to-rebound": redirect(f"http://rebound.test:{partner.port}/rebound"),
            "/sets-cookie": Reply(
                status=302, headers={"Location": "/shared", "Set-Cookie": "a=1; Domain=shop.test"}
            ),
        }
        others = {
            site.url("/to-partner"): "get=ok",
            partner.url("/"): "get=ok",
            f"http://shop.test:{site.port}/sets-cookie": "get=ok",
            site.url("/to-unnamed"): "get=refused_address",
            site.url("/to-unnamed-host"): "get=refused_address",
            f"http://www.denied.test:{unnamed.port}/": "get=refused_address",
            untrusted.url("/"): "get=tls_error",
            f"http://127.0.0.1:{closed.getsockname()[1]}/": "get=connection_error",
            "http://missing.invalid/": "get=dns_error",
        }
        invalid = [(folder / "site.pem").as_uri(), "data:,text", "http://127.0.0.1:0/"]
        rebound = {"url": site.url("/to-rebound"), "meta": {"tiercrawl_no_robots": True}}
        requests = [
            *others,
            rebound,
            {"url": site.url("/slow"), "meta": {"download_timeout": 0.4}},
            *({"url": url, "dont_filter": True} for url in invalid),
            *({"url": site.url(path), **dict(*case[3:])} for path, case in ROUTES.items()),
        ]
        settings = {
            "TIERCRAWL_BROWSER": str(folder / "no-such-browser"),
            "TIERCRAWL_REQUIRE": [{"match": "/p/", "css": ".price::text"}],
            "TIERCRAWL_DENY_HOSTS": ["denied.test"],
            "TIERCRAWL_CREDENTIALS": {site.origin: {"X-App-Token": SECRET, "Cookie": "id=7"}},
            "DOWNLOAD_MAXSIZE": LIMIT,
        }
        found = crawl(requests, settings, allowed_domains=["127.0.0.1", "test", "missing.invalid"])
        others |= dict.fromkeys(invalid, "get=invalid_url")
        others[rebound["url"]] = "get=refused_address"
        yield SimpleNamespace(
            **vars(found), site=site, partner=partner, unnamed=unnamed, others=others
        )


@pytest.mark.parametrize("path", ROUTES)
def test_each_answer_leads_to_the_right_outcome_with_no_spare_request(run, path):
    _, outcome, requests, *_ = ROUTES[path]
    assert (run.results[run.site.url(path)].outcome, run.site.hits(path)) == (outcome, requests)


def test_a_timeout_climbs_and_is_not_retried(run):
    assert run.results[run.site.url("/slow")].outcome == "get=timeout" + CLIMBED
    assert "tiercrawl/retried/timeout" not in run.stats
    assert run.site.hits("/slow") <= 1  # on a busy machine, the time is up before it is sent


def test_a_host_that_cannot_or_may_not_be_reached_gives_the_real_reason(run):
    assert {url: run.results[url].outcome for url in run.others} == run.others


def test_a_higher_tier_starts_from_the_url_that_was_asked_for(run):
    assert run.results[run.site.url("/to-wall")].final_url == run.site.url("/to-wall")


def test_a_durur_says_where_and_how_it_ended(run):
    assert run.results[run.site.url("/500")].status == 500
    assert run.results[run.site.url("/to-private")].final_url == run.site.url("/private/b")


def test_a_refresh_is_followed_from_a_meta_tag_or_a_header(run):
    assert run.results[run.site.url("/header")].final_url == run.site.url("/moved-by-header")
    assert run.results[run.site.url("/refresh")].final_url == run.site.url("/shared")


def test_an_unnamed_loopback_server_is_never_contacted(run):
    assert run.unnamed.visits == []


def test_no_name_is_looked_up_that_we_were_not_sent_to(run):
    sent_to = {"127.0.0.1", "shop.test", "inside.test", "rebound.test", "missing.invalid"}
    assert set(run.lookups) <= sent_to


def test_every_request_names_us_and_the_contact(run):
    for visit in run.site.visits:
        assert visit.headers["User-Agent"].startswith("tiercrawl/")
        assert "ops@shop.example" in visit.headers["User-Agent"]
        assert visit.headers["From"] == "ops@shop.example"


def test_credentials_reach_their_own_origin_and_nothing_else(run):
    assert run.partner.hits("/landing") == 1
    for visit in run.site.visits + run.partner.visits:
        own = f"http://{visit.headers['Host']}" == run.site.origin
        assert visit.headers["X-App-Token"] == (SECRET if own else None)
        assert ("id=7" in visit.headers.get("Cookie", "")) == own
    assert SECRET not in run.log
    assert SECRET not in run.results[run.site.url("/page")].request_headers


def test_ordinary_cookies_still_work(run):
    assert any(visit.headers["Cookie"] == "a=1" for visit in run.site.visits)


def test_nothing_listens_for_remote_control(run):
    assert "TelnetConsole" not in run.log
    assert "RemoteControl" not in run.log


def test_outcomes_are_counted(run):
    ok = sum(result.outcome == "get=ok" for result in run.results.values())
    ok -= len(["/204", "/500-wanted"])  # handed to the spider, but no content
    assert run.stats["tiercrawl/ok/get"] == ok
    assert run.stats["tiercrawl/retried/http_429"] == 3


def test_the_proxy_carries_pages_and_robots_txt(serve):
    proxy = serve({"*": PAGE})
    run = crawl(["http://shop.invalid/a"], {"TIERCRAWL_PROXY": proxy.origin})
    assert run.results["http://shop.invalid/a"].outcome == "get=ok"
    assert [visit.target for visit in proxy.visits] == [
        "http://shop.invalid/robots.txt",
        "http://shop.invalid/a",
    ]


@pytest.mark.parametrize(
    "path", ["/gzip-identity", "/identity-gzip", "/gzip-charset", "/gzip-none"]
)
def test_a_name_that_is_no_coding_does_not_keep_a_page_from_being_read(run, path):
    assert run.results[run.site.url(path)].text == PAGE


def test_the_status_of_a_mislabelled_robots_txt_decides(serve):
    refusing, failing = (
        serve({"/robots.txt": gzipped("<h1>Refused</h1>", status=status), "/": PAGE}).url("/")
        for status in (403, 503)
    )
    results = crawl([refusing, failing]).results
    assert results[refusing].outcome == "get=ok"
    assert results[failing].outcome == "get=robots_unreachable"


@pytest.mark.long
def test_a_browser_never_passes_off_compressed_bytes_as_the_page(serve):
    site = serve({"/list": gzipped(GZIPPED, "gzip, identity"), "/404": gzipped(PAGE, status=404)})
    settings = {"TIERCRAWL_MIN_TIER": "fetch", "TIERCRAWL_RETRIES": 0}
    results = crawl([site.url("/list"), site.url("/404")], settings).results
    assert results[site.url("/list")].outcome == "fetch=connection_error"
    assert results[site.url("/404")].outcome == "fetch=http_404"
