"""The names that the docs offer to users' programs exist, and do what the docs say."""

import re
import sys
from functools import partial
from importlib import import_module

import pytest
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings
from scrapy.utils.misc import load_object

from crawler import settings
from crawler.crawling import crawl
from crawler.errors import Exit, TiercrawlError
from tests.support.inputs import ROOT
from tests.support.portal import Dataset
from tests.support.ports import reserved_port

DOCS = {page.stem: page.read_text("utf-8") for page in ROOT.glob("docs/*.md")}


def test_every_name_of_the_public_api_can_be_imported():
    rows = re.findall(r"(?m)^\| `(crawler\S*)` \|(.*)", DOCS["python"])
    assert len(rows) >= 10
    for module, names in rows:
        assert set(re.findall(r"`(\w+)`", names)) - set(dir(import_module(module))) == set()


def test_the_pipelines_have_their_documented_paths_and_priorities():
    listed = re.findall(r"(?m)^- (\d+), `(pipelines\.[\w.]+)`", DOCS["extending"])
    assert len(listed) >= 6
    for priority, path in listed:
        assert settings.ITEM_PIPELINES[path] == int(priority)
        assert callable(load_object(path).process_item)


def test_the_exit_codes_are_the_documented_ones():
    listed = re.findall(r"(?m)^- \*\*(\d+):\*\*", DOCS["outputs"])
    assert set(map(int, listed)) == set(Exit) == {0, 1, 2, 3, 4, 5, 130}


def test_the_source_names_every_documented_variable_setting_meta_key_and_metric():
    source = " ".join(file.read_text("utf-8") for file in ROOT.glob("crawler/**/*.py"))
    prefixes = "TIERCRAWL|PSEO|SOCRATA|DATAFORSEO|tiercrawl"
    names = set(re.findall(rf"\b(?:{prefixes})_\w*[^\W_]\b", " ".join(DOCS.values())))
    assert len(names) >= 30
    # The source puts these names together from a prefix and a quoted ending.
    endings = {name: re.sub("^(TIERCRAWL_SMTP|tiercrawl)_", '"', name) for name in names}
    assert [name for name in names if name not in source and endings[name] not in source] == []


@pytest.mark.parametrize("variable", ["TIERCRAWL_WORKSPACE", "PSEO_WORKSPACE_ROOT"])
def test_a_variable_names_the_workspace(workspace, tmp_path, variable):
    words = ("init", "shop", "--domain", "https://shop.example", "--contact", "ops@shop.example")
    workspace.run(*words, env={variable: str(tmp_path)}).expect(0)
    assert (tmp_path / "projects" / "shop" / "project.config.json").exists()


def test_a_variable_holds_the_app_token(workspace, serve):
    site = serve({"/resource/abcd-1234.json": Dataset([{"id": "1"}])})
    feed = {"portal": site.origin, "dataset": "abcd-1234", "key": "id"}
    shop = workspace.project(site, feeds={"calls": feed})
    shop.crawl("socrata", env={"TIERCRAWL_SOCRATA_TOKEN": "t"}).expect(0)
    assert site.visits[-1].headers["X-App-Token"] == "t"


def test_the_mail_login_is_read_and_never_sent_without_tls(workspace, serve):
    with reserved_port() as unused:
        values = {"HOST": "127.0.0.1", "PORT": str(unused), "TLS": "none", "FROM": "a@shop.example"}
        values |= {"USER": "me", "PASSWORD": "secret"}
        variables = {f"TIERCRAWL_SMTP_{name}": value for name, value in values.items()}
        workspace.project(serve()).command("notify", env=variables).expect(2, "TIERCRAWL_SMTP_")


def new_process():
    ours = Settings()
    ours.setmodule("crawler.settings", priority="project")
    ours.set("LOG_LEVEL", "ERROR")
    return AsyncCrawlerProcess(ours)


def call_crawl(arguments):
    try:
        print("returned", crawl(new_process(), "scrapling", arguments).name)
    except TiercrawlError as error:
        print("raised", error.exit_code.name)
    sys.exit()


def start_a_process(arguments):
    process = new_process()
    crawler = process.create_crawler("scrapling")
    task = process.crawl(crawler, **arguments)
    process.start()
    task.result()
    sys.exit(crawler.spider.lifecycle.exit_code)


@pytest.mark.parametrize(
    ("script", "arguments", "code", "said"),
    [
        (call_crawl, {"max_urls": 5}, 0, "returned HALTED"),
        (call_crawl, {"max_url": 5}, 0, "raised BAD_INPUT"),
        (start_a_process, {}, 3, ""),
    ],
)
def test_a_script_learns_how_its_crawl_ended(workspace, serve, script, arguments, code, said):
    workspace.project(serve(), urls=["/gone"])
    workspace.run(prepare=partial(script, {"project": "shop"} | arguments)).expect(code, said)
