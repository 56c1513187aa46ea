import json
import socket
from contextlib import ExitStack
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from crawler.errors import BadInput, Fault
from crawler.services.smtp import Mailer
from tests.support.certificates import authority_file, server_tls
from tests.support.pages import page, product


class Inbox:
    def __init__(self):
        self.mail, self.logins, self.refusing = [], [], set()

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        if self.refusing & {*envelope.rcpt_tos}:
            return "451 Later"
        self.mail.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def authenticate(self, _server, _session, _envelope, _mechanism, given):
        self.logins.append(given.password)
        return AuthResult(success=True)

    def take(self):
        taken, self.mail = self.mail, []
        return taken

    def subjects(self):
        return [mail["Subject"] for mail in self.take()]


def variables(**values):
    given = {"HOST": "127.0.0.1", "FROM": "Crawler <bot@shop.example>"} | values
    return {f"TIERCRAWL_SMTP_{name}": str(value) for name, value in given.items()}


@pytest.fixture
def smtp():
    def start(tls="none"):
        context = server_tls()
        secured = {"starttls": {"tls_context": context}, "implicit": {"ssl_context": context}}
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        inbox = Inbox()
        options = {"authenticator": inbox.authenticate, "auth_require_tls": False}
        server = Controller(inbox, "127.0.0.1", port, **options, **secured.get(tls, {}))
        server.start()
        stack.callback(server.stop)
        inbox.env = variables(PORT=port, TLS=tls)
        return inbox

    with ExitStack() as stack:
        yield start


def send(inbox, subject="Hello", **changes):
    changed = {f"TIERCRAWL_SMTP_{name}": value for name, value in changes.items()}
    Mailer.from_environment(inbox.env | changed).send("a@shop.example", subject, "Zoë\n.\n")


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
def test_only_a_trusted_certificate_for_that_host_gets_the_password(
    smtp, tmp_path, monkeypatch, tls
):
    inbox, login = smtp(tls), {"USER": "bot", "PASSWORD": "secret"}
    with pytest.raises(Fault, match="certificate verify failed"):
        send(inbox, **login)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority_file(tmp_path)))
    with pytest.raises(Fault, match="mismatch"):
        send(inbox, HOST="localhost", **login)
    assert (inbox.mail, inbox.logins) == ([], [])
    send(inbox, **login)
    assert (inbox.subjects(), inbox.logins) == (["Hello"], [b"secret"])


def test_a_server_without_tls_gets_nothing_unless_that_is_asked_for(smtp):
    inbox = smtp()
    with pytest.raises(Fault, match="STARTTLS"):
        send(inbox, TLS="")
    assert inbox.mail == []


@pytest.mark.parametrize(
    "wrong",
    [
        {"TLS": "none", "USER": "a", "PASSWORD": "b"},
        {"USER": "a"},
        {"TLS": "maybe"},
        {"PORT": "70000"},
        {"FROM": "nobody"},
    ],
)
def test_unsafe_or_wrong_variables_are_refused(wrong):
    with pytest.raises(BadInput, match="TIERCRAWL_SMTP_"):
        Mailer.from_environment(variables(**wrong))


def test_a_silent_server_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        mailer = Mailer(*silent.getsockname(), "a@shop.example", "none", timeout=0.05)
        with pytest.raises(Fault, match="timed out"):
            mailer.send("b@shop.example", "Hello", "")


def test_a_subject_cannot_add_a_header(smtp):
    inbox = smtp()
    send(inbox, "Zoë\r\nCc: x@shop.example =?utf-8?q?=0ACc:_y@shop.example?=")
    (mail,) = inbox.take()
    assert mail["Cc"] is None
    assert "Cc: x@shop.example" in mail["Subject"]
    assert mail.get_content().splitlines() == ["Zoë", "."]


def test_each_recipient_is_told_once_despite_printing_failures_and_rivals(serve, workspace, smtp):
    inbox, both = smtp(), ["a@shop.example", "b@shop.example"]
    project = workspace.project(serve(), notify={"to": both}, stale_after_hours={"site": 1})
    project.command("status").expect(0, "Stale. Last published: never")
    project.command("notify").expect(0, "Subject: [shop] site is stale", "Nothing was sent")

    inbox.refusing = {both[0]}
    project.command("notify", env=inbox.env).expect(1, "tried again next time")
    inbox.refusing = set()
    for rival in [workspace.start("notify", "shop", env=inbox.env) for _ in range(2)]:
        rival.wait().expect(0)
    assert [mail["To"] for mail in inbox.take()] == both[::-1]


def test_failures_and_staleness_are_told_when_they_begin_and_end(serve, workspace, smtp):
    def told():
        project.command("notify", env=inbox.env).expect(0)
        return inbox.subjects()

    inbox, site = smtp(), serve({"/a": page(product(without=["name"]))})
    project = workspace.project(site, stale_after_hours={"scrapling": 1})
    project.crawl("scrapling", urls="/gone").expect(3)
    assert told() == ["[shop] scrapling is stale", "[shop] scrapling failed"]
    project.crawl("scrapling", urls="/gone").expect(3)
    assert told() == []

    project.crawl("scrapling", urls="/a").expect(0)  # a first audit's error is no incident
    assert told() == ["[shop] scrapling has recovered"]

    project.crawl("scrapling", urls="/gone").expect(3)
    project.configure(stale_after_hours={"scrapling": 1e-9})
    assert told() == ["[shop] scrapling is stale", "[shop] scrapling failed"]


def test_each_recipient_is_told_once_that_an_incident_began_and_ended(serve, workspace, smtp):
    def crawl(html):
        site.routes |= dict.fromkeys(["/p/1", "/p/2"], html)
        project.crawl("scrapling").expect(0)

    def told(code=0):
        project.command("notify", env=inbox.env).expect(code)
        return [(mail["To"], mail["Subject"].partition(":")[0]) for mail in inbox.take()]

    inbox, site, (ann, bob) = smtp(), serve({}), ("ann@shop.example", "bob@shop.example")
    project = workspace.project(site, urls=["/p/1", "/p/2"], notify={"to": [ann, bob]})
    crawl(page(product()))
    crawl(page(product(without=["name"]), head="<!-- This is Squarespace. -->"))
    assert (
        "from Squarespace or injected code.\n  Edit it in"
        in project.command("notify").expect(0).out
    )
    inbox.refusing = {bob}
    assert told(1) == [(ann, "[shop] 1 new incident")]
    assert told(1) == []

    inbox.refusing = set()
    crawl(page(product()))
    assert told() == [(ann, "[shop] 1 incident over"), (bob, "[shop] 1 incident over")]
    assert told() == []


def test_a_refusal_is_told_once_with_its_figures(serve, workspace, smtp):
    inbox, site = smtp(), serve()
    sweep = {"search_url": site.url("/gone"), "item": {"css": "a"}, "id": {"css": "::text"}}
    project = workspace.project(site, sweeps={"pets": sweep})
    project.crawl("sweep").expect(0)
    for _ in range(2):
        project.command("notify", env=inbox.env).expect(0)
    (mail,) = inbox.take()
    assert mail["Subject"] == "[shop] pets was refused"
    assert "1 of 1 queries failed" in mail.get_content()


def test_a_request_lists_each_record_once_and_waits_out_its_period(serve, workspace, smtp):
    def add(record):
        (project.root / "r.json").write_text(json.dumps({"id": record, "name": "Rex\n- forged"}))
        project.command("ingest", "pets", "r.json").expect(0)

    def listed():
        project.command("notify", env=inbox.env).expect(0)
        lines = [line for mail in inbox.take() for line in mail.get_content().splitlines()]
        return [line.split()[1] for line in lines if line.startswith("- ")]

    inbox, request = smtp(), {"source": "pets", "to": ["clerk@town.example"], "fields": ["name"]}
    project = workspace.project(
        serve(), typed_in={"pets": {"fields": {"name": {}}}}, notify={"requests": {"r": request}}
    )
    add("A1")
    assert listed() == ["A1"]
    add("A2")
    assert listed() == []
    project.configure(notify={"requests": {"r": request | {"every_days": 1e-9}}})
    assert listed() == ["A2"]
