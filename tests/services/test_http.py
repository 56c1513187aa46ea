"""Where a service's password goes, and what a failure says about the request."""

import os
from base64 import b64encode

import pytest

from crawler.demo.server import Reply
from crawler.services import dataforseo, http, scrapyd
from tests.support.ports import reserved_port

ACCOUNT = ("me", "pässword-1")
BASIC = "Basic " + b64encode(":".join(ACCOUNT).encode()).decode()


@pytest.fixture(autouse=True)
def proxy(serve, monkeypatch):
    """Named by every variable. It refuses to open a tunnel."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    proxy = serve({})
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.setenv(name, proxy.origin)
    return proxy


def post(origin):
    return dataforseo.Client(origin, *ACCOUNT).post("microdata", {"url": "é"})


def test_a_password_goes_to_no_proxy_and_follows_no_redirect(serve, proxy):
    other = serve({})
    service = serve({"*": Reply("moved", 307, headers={"Location": other.url("/")})})
    assert post(service.origin) == (307, "moved")
    with pytest.raises(scrapyd.Unavailable, match="HTTP 307"):
        scrapyd.Node(service.origin, credentials=ACCOUNT).load()
    assert [visit.headers["Authorization"] for visit in service.visits] == [BASIC, BASIC]
    assert other.visits == proxy.visits == []


@pytest.fixture
def remote(serve, monkeypatch):
    """The address of a service that counts as being on another machine."""
    monkeypatch.setattr(http, "_LOOPBACK", ())
    return f"https://127.0.0.1:{serve({}).port}"


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_a_remote_service_is_reached_through_https_proxy(remote, proxy, monkeypatch, scheme):
    monkeypatch.setenv("https_proxy", f"{scheme}127.0.0.1:{proxy.port}")
    monkeypatch.setenv("all_proxy", f"socks5://127.0.0.1:{proxy.port}")
    with pytest.raises(dataforseo.Unavailable, match="501"):
        post(remote)


@pytest.mark.parametrize("start", ["socks5://me:s3cret@", "http://me:s3cret/@"])
def test_an_unusable_proxy_is_named_without_its_password(remote, proxy, monkeypatch, start):
    monkeypatch.setenv("https_proxy", f"{start}127.0.0.1:{proxy.port}")
    with pytest.raises(dataforseo.Unavailable, match="HTTPS_PROXY") as refusal:
        post(remote)
    assert "s3cret" not in str(refusal.value)


def test_only_a_request_that_went_out_may_have_been_charged_for(serve):
    with reserved_port() as port, pytest.raises(dataforseo.Unavailable, match="not be reached"):
        post(f"http://127.0.0.1:{port}")
    with pytest.raises(dataforseo.NoReply):
        post(serve({"*": lambda _: None}).origin)


def test_a_silent_service_is_given_up_on(serve, monkeypatch):
    def wait_for_the_client_to_leave(visit):
        visit.connection.recv(1)

    monkeypatch.setattr(dataforseo, "_TIMEOUT", 0.2)
    monkeypatch.setattr(scrapyd, "_ASK_SECONDS", 0.2)
    silent = serve({"*": wait_for_the_client_to_leave})
    with pytest.raises(dataforseo.NoReply, match="Timeout"):
        post(silent.origin)
    with pytest.raises(scrapyd.Unavailable, match=r"is down \(timed out"):
        scrapyd.Node(silent.origin).load()


def test_a_nodes_reply_is_read_only_up_to_a_limit(serve):
    node = serve({"*": '{"status": "ok", "pending": 1, "running": 2' + " " * 2_000_000 + "}"})
    with pytest.raises(scrapyd.Unavailable, match="does not answer as Scrapyd does"):
        scrapyd.Node(node.origin).load()
