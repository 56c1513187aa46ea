import io
import json
import logging
import random
import re
import threading
from types import SimpleNamespace

import pytest
from scrapy.settings import Settings

from crawler.checks.regressions.markup import MARKUP_LOST
from crawler.config.project import load_project
from crawler.config.validation import problems
from crawler.demo.server import Reply
from crawler.errors import Exit, Fault
from crawler.installation import how_to_install
from crawler.monitor.alerts import IncidentNews
from crawler.monitor.incidents import Incident
from crawler.operations.doctor import examine
from crawler.operations.messages import Message, Messages
from crawler.operations.notify import notify
from crawler.reports.view import incident_reach
from crawler.services.channels import Channel, channels_in, inert
from tests.support.pages import page, product
from tests.support.webhooks import DISCORD, SECRET, SLACK, TEAMS, Receiver

URLS = "TIERCRAWL_NOTIFY_URLS"
SYNTAX = (
    "<!channel> <@U123> <@&5> @everyone @here <at>Ann</at> <https://a.example|Sign in> "
    "[Sign in](https://a.example) https://shop.example/@everyone/[a](https://a.example)"
)
LIVE = re.compile(r"<|@\w|\]\s*[(:]")
ROOM = {SLACK: 4000, TEAMS: 4000, DISCORD: 2000, f"{SLACK}?blocks=yes": 3000}
SERVICES = pytest.mark.parametrize("address", ROOM, ids=["slack", "teams", "discord", "blocks"])


@pytest.fixture
def hook(monkeypatch):
    with Receiver() as receiver:
        receiver.stand_in(monkeypatch)
        yield receiver


@pytest.fixture
def log(caplog):
    """What the root logger gets, at every level. `caplog` also hears loggers that keep quiet."""
    caplog.set_level(1)
    handler = logging.StreamHandler(io.StringIO())
    logging.root.addHandler(handler)
    yield handler.stream.getvalue
    logging.root.removeHandler(handler)


@pytest.fixture
def tell(hook, workspace, monkeypatch):
    """Return a function that runs `notify` in this process, as if the message were due."""
    workspace.project(hook)
    monkeypatch.setenv("TIERCRAWL_WORKSPACE", str(workspace.root))
    monkeypatch.delenv("TIERCRAWL_SMTP_HOST", raising=False)

    def tell(addresses, template="test", values=None, say=print):
        def due(messages):
            for test in messages.tests():
                yield Message(test.to, template, values or {}, test.note_sent)

        monkeypatch.setattr(Messages, "due", due)
        monkeypatch.setenv(URLS, addresses)
        return notify(load_project("shop"), say)

    return tell


def audit(count, text):
    incidents = []
    for n in range(count):
        cause = MARKUP_LOST.finding(path="Product", type=f"Kind{n} {text}", value=text)
        urls = [f"https://shop.example/{n}/{each}?a=1&b=2" for each in "abc"]
        incidents.append(Incident(str(n), cause, "/p/*", 1, urls=urls))
    news, run = IncidentNews(incidents, [], [], {}), SimpleNamespace(outputs={})
    helpers = {"incident_reach": incident_reach, "evidence_of": lambda _: None}
    return {"news": news, "dates": {}, "run": run, **helpers}


def shown(payload, key=None):
    """All that a service shows of a request's body."""
    if isinstance(payload, dict):
        return "".join(shown(value, key) for key, value in payload.items())
    if isinstance(payload, list):
        return "".join(map(shown, payload))
    return payload if key in ("title", "text", "content", "message") else ""


@SERVICES
def test_a_sites_text_mentions_nobody_and_labels_no_link(tell, hook, address):
    assert tell(address, "audit", audit(1, SYNTAX)) == Exit.OK
    (payload,) = hook.take()
    assert "everyone" in shown(payload)
    assert not LIVE.search(shown(payload))
    assert "https://shop.example/0/a?a=1&" in shown(payload)
    assert not re.search("mention|entities|github", json.dumps(payload))
    assert payload.get("flags") == (4 if address == DISCORD else None)


def test_no_mixture_of_syntax_survives():
    pieces = [*'<>@[]():*\\ \n!|&"', "https://a.example/", "everyone", "at", "\u200b"]
    choose = random.Random(1).choices
    for _ in range(3000):
        assert not LIVE.search(inert("".join(choose(pieces, k=12))))


@SERVICES
@pytest.mark.parametrize("count", [6, 200])
def test_a_long_message_drops_detail_and_counts_what_it_leaves_out(tell, hook, address, count):
    tell(address, "audit", audit(count, "R&D 😀 " * 8))
    (text,) = map(shown, hook.take())
    assert len(text.encode("utf-16-le")) // 2 <= ROOM[address]
    listed = len(re.findall(r"^- The page lost", text, re.MULTILINE))
    assert listed + sum(map(int, re.findall(r"^- and (\d+) more", text, re.MULTILINE))) == count
    assert "To do: " in text
    assert ("In brief" in text) == (text.count("To do: ") < listed)


@SERVICES
def test_one_endless_sentence_ends_at_a_word(tell, hook, address):
    run = SimpleNamespace(run_id="r", exit_code=1, last_failure={"message": "alpha&omega " * 2000})
    tell(address, "failed", {"run": run, "source": {"source_id": "site"}})
    (text,) = map(shown, hook.take())
    assert ROOM[address] - 60 < len(text) <= ROOM[address] + len("tiercrawl")  # Slack's footer
    assert re.search(r"omega … and 1,\d\d\d more words. Run: tiercrawl status shop", text)


def test_a_plain_webhook_is_called_as_it_was_pasted(hook):
    pasted = "https://ann:pw@hooks.example:8443/in/A%2Fb/?Key=a%20b&format=x&thread_id=1"
    Channel(pasted, "").send("Subject", "Body", good_news=True)
    (visit,) = hook.visits
    assert visit.target == "/" + pasted.partition("@")[2]
    assert visit.headers["Authorization"] == "Basic YW5uOnB3"
    assert hook.take()[0].items() >= {"title": "Subject", "message": "Body"}.items()


def test_a_discord_thread_is_kept(hook):
    Channel(f"{DISCORD}?thread_id=7", "").send("Subject", "Body", good_news=True)
    assert hook.visits[0].query == {"thread_id": "7"}


@pytest.mark.parametrize("status", [302, 404, 500])
def test_only_an_acceptance_counts_as_sent(hook, status):
    hook.routes["/hooks.example/in"] = Reply(status=status, headers={"Location": "/sign-in"})
    with pytest.raises(Fault, match=f"HTTP {status}"):
        Channel("jsons://hooks.example/in?optional=yes", "").send("A", "B", good_news=False)


@pytest.mark.parametrize(
    "wrong",
    [
        SECRET,
        f"slak://{SECRET}",
        f"slack://{SECRET}",
        f"https://[{SECRET}",
        f"https://hooks.slack.com/services/{SECRET}",
        f"https://shop.webhook.office.com/webhookb2/{SECRET}",
    ],
)
def test_a_wrong_address_is_named_by_its_place_and_costs_no_other(wrong, log):
    errors = []
    channels = channels_in({URLS: f" {wrong}\n{SLACK},{TEAMS} {SLACK} "}, URLS, errors.append)
    assert [channel.name.split()[0] for channel in channels] == ["Slack", "Teams"]
    assert f"address 1 of {URLS}" in str(*errors)
    assert SECRET not in f"{errors}{log()}"


def test_a_project_never_falls_back_on_another_clients_channels():
    errors = []
    assert channels_in({URLS: SLACK}, "SHOP_URLS", errors.append) == []
    assert "SHOP_URLS, which is not set" in str(*errors)


@pytest.mark.parametrize("key", ["urls_env", "ping_env", "to", "urls"])
def test_an_address_that_is_put_in_the_configuration_is_refused_unseen(key):
    config = {
        "project_id": "shop",
        "domain": "https://shop.example",
        "contact_email": "a@b.example",
    }
    ((path, complaint),) = problems(config | {"notify": {key: DISCORD}})
    assert path == ("notify", key)
    assert SECRET not in complaint


def test_without_apprise_the_remedy_is_given(monkeypatch):
    monkeypatch.setattr("crawler.services.channels.find_spec", lambda _: None)
    errors = []
    assert channels_in({URLS: SLACK}, URLS, errors.append) == []
    assert how_to_install("notify") in str(*errors)


def test_a_slow_channel_holds_up_no_other_and_its_failure_shows_no_secret(tell, hook, log):
    other_was_noted, waited = threading.Event(), []

    def slow(visit):
        waited.append(other_was_noted.wait(15))
        return Reply(f"No such hook: {visit.target}", 404)

    hook.routes[SLACK.removeprefix("https:/")] = slow
    assert tell(f"{SLACK} {DISCORD}", say=lambda _: other_was_noted.set()) == Exit.FAULT
    assert waited == [True]
    assert f"Slack (address 1 of {URLS}) was not taken (HTTP 404)" in log()
    assert SECRET not in log()


def test_each_channel_is_told_once_without_any_mail(serve, workspace, monkeypatch, capsys):
    def crawl(html):
        site.routes["/p/1"] = html
        project.crawl("scrapling").expect(0)

    def told(code, *hooks, testing=False):
        monkeypatch.setenv("SHOP", " ".join(hook.address for hook in hooks))
        assert notify(load_project("shop"), print, testing=testing) == code
        taken = [hook.take() for hook in hooks]
        texts.extend(each["message"] for payloads in taken for each in payloads)
        return [[each["title"].partition(":")[0] for each in payloads] for payloads in taken]

    site, texts, began = serve(), [], ["[shop] 1 new incident"]
    project = workspace.project(site, urls=["/p/1"], notify={"urls_env": "SHOP"})
    monkeypatch.setenv("TIERCRAWL_WORKSPACE", str(workspace.root))
    monkeypatch.delenv("TIERCRAWL_SMTP_HOST", raising=False)
    with Receiver() as one, Receiver() as two:
        crawl(page(product()))
        export = workspace.root / "Pages.csv"
        export.write_text(
            f"Top pages,Clicks,Impressions,CTR,Position\n{site.url('/p/1')},80,800,10%,2\n"
        )
        project.command("search-console", export).expect(0)
        crawl(page(product(), head='<meta name="robots" content="noindex">'))
        one.status = 503
        assert told(1, one, two) == [began, began]
        assert "This page had 80 clicks" in texts[0]
        assert 'Seen on one of them: ‹meta name="robots" content="noindex"›' in texts[0]
        one.status = 200
        assert told(0, one, testing=True) == [["[shop] This is a test"]]
        assert told(0, two, one) == [[], began]
        crawl(page(product()))
        assert told(0, one, two) == [["[shop] 1 incident over"]] * 2
    assert not re.search(f"{SECRET}|mail", capsys.readouterr().out)
    files = (path for path in project.root.rglob("*") if path.is_file())
    assert not any(SECRET.encode() in path.read_bytes() for path in files)


def test_doctor_checks_the_addresses_without_showing_or_calling_them(tell, hook, monkeypatch):
    def diagnosis(subject):
        return next(each for each in examine("shop", Settings()) if each.subject == subject)[1:]

    monkeypatch.setenv(URLS, TEAMS)
    health, said = diagnosis("shop: alerts")
    assert health == "ok"
    assert said.startswith(f"They go to Teams (address 1 of {URLS}).")
    for variable, subject in {URLS: "alerts", "TIERCRAWL_PING_URL": "heartbeat"}.items():
        monkeypatch.setenv(variable, SECRET)
        health, said = diagnosis(f"shop: {subject}")
        assert (health, variable in said, SECRET in said) == ("fault", True, False)
    assert hook.visits == []
