"""The release's commands, flags, environment variables and exit codes."""

import json
import signal
import threading
from base64 import b64encode
from urllib.parse import parse_qs

import pytest

from crawler.demo.portal import Dataset
from crawler.demo.server import Reply
from tests.release.shop import ORIGIN, Shop, product
from tests.release.surface import options_in, released
from tests.support.cli import until
from tests.support.inputs import ROOT
from tests.support.ports import reserved_port

RELEASED = released()


def basic(pair):
    return f"Basic {b64encode(pair.encode()).decode()}"


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_keeps_its_flags_and_choices(workspace, command):
    offered = options_in(workspace.run(command, "--help").expect(0).out)
    assert set(RELEASED["commands"][command]) - offered == set()


def test_every_variable_and_setting_is_still_documented():
    docs = " ".join(page.read_text("utf-8") for page in ROOT.glob("docs/**/*.md"))
    assert [name for name in RELEASED["variables_and_settings"] if name not in docs] == []


@pytest.mark.parametrize("variable", ["TIERCRAWL_WORKSPACE", "PSEO_WORKSPACE_ROOT"])
def test_a_variable_names_the_workspace(workspace, tmp_path, variable):
    words = ("init", "shop", "--domain", "https://shop.example", "--contact", "ops@shop.example")
    workspace.run(*words, env={variable: str(tmp_path)}).expect(0)
    assert (tmp_path / "projects" / "shop" / "project.config.json").exists()


def test_variables_reach_the_requests_and_the_default_pace_reaches_the_settings(workspace):
    with Shop() as site, reserved_port() as unused:
        shop = workspace.project(site)
        config = {"project_id": "shop", "domain": ORIGIN, "contact_email": "ops@shop.example"}
        shop.file("project.config.json").write_text(json.dumps(config))
        variables = {
            "TIERCRAWL_PROXY": site.origin,
            "TIERCRAWL_CONTACT_EMAIL": "me@shop.example",
            "TIERCRAWL_HTTP_USER": "me",
            "TIERCRAWL_HTTP_PASSWORD": "secret",
            "TIERCRAWL_BROWSER_ENDPOINT": f"ws://127.0.0.1:{unused}",
        }
        listed = json.dumps(RELEASED["pipelines"] | {"tests.release.user_code.LastPipeline": 950})
        words = ("-a", "project_slug=shop", "-a", "_job=1", "-a", "urls=/p/mug")
        words += ("-s", f"ITEM_PIPELINES={listed}")
        workspace.run("crawl", "scrapling", *words, env=variables).expect(0)

    (visit,) = (visit for visit in site.visits if visit.target == f"{ORIGIN}/p/mug")
    assert visit.headers["From"] == "me@shop.example"
    assert visit.headers["Authorization"] == basic("me:secret")
    expected = {
        "AUTOTHROTTLE_ENABLED": True,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 4,
        "DOWNLOAD_DELAY": 0.25,
        "DOWNLOAD_VERIFY_CERTIFICATES": True,
        "TIERCRAWL_BROWSER_ENDPOINT": variables["TIERCRAWL_BROWSER_ENDPOINT"],
        "TIERCRAWL_MAX_TIER": "stealthy_fetch",
    }
    settings = json.loads((workspace.root / "settings.json").read_bytes())
    assert {name: settings[name] for name in expected} == expected


@pytest.mark.parametrize("variable", ["TIERCRAWL_SOCRATA_TOKEN", "SOCRATA_APP_TOKEN"])
def test_a_variable_holds_the_app_token(workspace, serve, variable):
    site = serve({"/resource/abcd-1234.json": Dataset([{"id": "1"}])})
    feed = {"portal": site.origin, "dataset": "abcd-1234", "key": "id"}
    workspace.project(site, feeds={"calls": feed}).crawl("socrata", env={variable: "t"}).expect(0)
    assert site.visits[-1].headers["X-App-Token"] == "t"


def test_variables_sign_in_to_scrapyd(workspace, serve):
    node = serve({"*": Reply('{"status": "ok", "pending": 0, "running": 0}')})
    shop = workspace.project(node, schedules=[{"cron": "@daily", "command": "crawl site"}])
    values = {"USER": "me", "PASSWORD": "secret", "PROJECT": "egg"}
    variables = {f"TIERCRAWL_SCRAPYD_{name}": value for name, value in values.items()}

    shop.command("schedule", "--once", "--scrapyd", node.origin, env=variables).expect(0)

    (visit,) = (visit for visit in node.visits if visit.path == "/schedule.json")
    assert visit.headers["Authorization"] == basic("me:secret")
    assert parse_qs(visit.body.decode())["project"] == ["egg"]


def test_the_mail_login_is_read_and_never_sent_without_tls(workspace, serve):
    with reserved_port() as unused:
        values = {"HOST": "127.0.0.1", "PORT": str(unused), "TLS": "none", "FROM": "a@shop.example"}
        values |= {"USER": "me", "PASSWORD": "secret"}
        variables = {f"TIERCRAWL_SMTP_{name}": value for name, value in values.items()}
        workspace.project(serve()).command("notify", env=variables).expect(2, "TIERCRAWL_SMTP_")


def test_exit_codes_keep_their_meanings(workspace, serve):
    answer = threading.Event()
    site = serve({"/stool": lambda _: answer.wait(60) and product("Stool", without=["offers"])})
    shop = workspace.project(site, urls=["/stool"])

    first = shop.start("scrapling", fail_on="error")
    until(lambda: site.hits("/stool"))
    shop.crawl("scrapling").expect(5)
    first.signal(signal.SIGINT).wait().expect(130)
    answer.set()
    shop.crawl("scrapling", fail_on="error").expect(4)
    shop.crawl("scrapling", urls="/gone").expect(3)
    shop.command("status", "--check").expect(4)
    shop.crawl("scrapling", max_url=1).expect(2, "max_urls")
    with reserved_port() as unused:
        absent = {"TIERCRAWL_DATABASE_URL": f"postgresql://me@127.0.0.1:{unused}/crawls"}
        shop.command("status", env=absent).expect(1)
