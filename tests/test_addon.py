"""The add-on in a project that `scrapy startproject` made, under Scrapy's own command line."""

import shutil
import signal
import threading
from functools import partial

import pytest

from crawler.demo.server import NOT_FOUND, Reply
from tests.support.cli import read_lines, run_module, start_afresh, until
from tests.support.inputs import ROOT
from tests.support.outputs import validate_outputs
from tests.support.pages import links, page, product
from tests.support.systems import KILL, KILLED
from tests.support.webhooks import Receiver
from tests.test_docs import blocks

SETTINGS = """
ADDONS = {"crawler.addon.Tiercrawl": 0}
ITEM_PIPELINES = {"books.pipelines.Titles": 300}
DOWNLOAD_DELAY = 0
CONCURRENT_REQUESTS_PER_DOMAIN = 4
"""
PIPELINES = """
class Titles:
    def process_item(self, item):
        return {"title": item["title"].upper()}
"""
SPIDERS = """
import scrapy
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class Walker(CrawlSpider):
    name = "walker"
    rules = [Rule(LinkExtractor(), callback="parse_book", follow=True)]

    async def start(self):
        yield scrapy.Request(self.origin + "/")

    def parse_book(self, response):
        yield {"title": response.css("title::text").get()}


class Opinionated(Walker):
    name = "opinionated"
    approval = "none"

    def __init__(self, origin, timeout, **others):
        super().__init__()
        self.origin, self.timeout, self.currency, self.project = origin, timeout, "$", "Books"


class Idle(scrapy.Spider):
    name = "idle"


class Clumsy(Walker):
    name = "clumsy"

    def parse_book(self, response):
        raise KeyError("price")


class Strict(Walker):
    name = "strict"

    def __init__(self, origin):
        super().__init__()
        self.origin = origin


class Converting(Walker):
    name = "converting"

    def parse_book(self, response):
        yield {"title": getattr(self, "currency", "eur")}


class Listed(scrapy.Spider):
    name = "listed"

    async def start(self):
        for path in self.paths.split(","):
            yield scrapy.Request(self.origin + path if path else path)

    def parse(self, response):
        if response.url.endswith("?odd"):
            raise KeyError("price")
        yield {"name" if "?nameless" in response.url else "title": "book"}


class Searcher(scrapy.Spider):
    name = "searcher"
    handle_httpstatus_list = [500]

    async def start(self):
        for term in "ab":
            yield scrapy.Request(self.origin + "/search", method="POST", body=f"q={term}")
        yield scrapy.Request(self.origin + "/broken")

    def parse(self, response):
        if response.status == 200:
            yield {"title": response.css("title::text").get()}
        yield response.follow("/p/1", self.parse_book, meta=response.meta, dont_filter=True)

    def parse_book(self, response):
        yield {"title": "book"}
"""


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    root = tmp_path_factory.mktemp("books")
    run_module("scrapy", "startproject", "books", root).expect(0)
    with (root / "books/settings.py").open("a") as settings:
        settings.write(SETTINGS)
    (root / "books/pipelines.py").write_text(PIPELINES)
    (root / "books/spiders/own.py").write_text(SPIDERS)
    return root


@pytest.fixture
def scrapy(template, workspace):
    """Starts a command in the user's project, whose folder is then the workspace."""
    shutil.copytree(template, workspace.root, dirs_exist_ok=True)
    workspace.environment = {
        k: v for k, v in workspace.environment.items() if not k.startswith("SCRAPY")
    }

    def start(*words, module="scrapy", level="INFO", cold=False, **variables):
        prepare = partial(start_afresh, module) if cold else None
        return workspace.start(*words, "-L", level, module=module, env=variables, prepare=prepare)

    return start


def ended(running, code, *phrases, traceback=False):
    result = running.wait()
    assert (result.code, "Traceback" in result.err) == (code, traceback), result.err
    assert all(phrase in result.err for phrase in phrases), result.err


def crawl(scrapy, spider, site, *flags, **options):
    words = ["crawl", spider, "-a", f"origin={site.origin}", "-O", "items.jsonl", *flags]
    return scrapy(*words, **options)


def titles(workspace):
    return sorted(
        item.pop("title") + str(item or "") for item in read_lines(workspace.root / "items.jsonl")
    )


def shop():
    return {
        "/": page(body=links("/p/1", "/old", "/dead")),
        "/p/1": page(product(without=["name"]), title="one"),
        "/old": Reply(status=301, headers={"Location": "/p/2"}),
        "/p/2": page(product(), title="two"),
        "/dead": NOT_FOUND,
    }


@pytest.mark.long
def test_a_crawl_spider_gets_the_inbox_staging_sheet_and_record_and_keeps_its_feed(
    serve, workspace, scrapy
):
    site = serve(shop())
    project = workspace.project(site)

    with Receiver() as monitor:
        flags = "-a", "project=shop", "-a", "fail_on=error"
        ended(
            crawl(scrapy, "walker", site, *flags, cold=True, TIERCRAWL_PING_URL=monitor.address), 4
        )
    assert monitor.pings() == ["start", "0"]

    assert titles(workspace) == ["ONE", "TWO"]
    staged = {row["url"]: row["error_message"] for row in project.staging("walker")}
    fetched = dict.fromkeys(map(site.url, ["/", "/p/1", "/old"]))
    assert staged == fetched | {site.url("/dead"): "get=http_404"}
    assert {response["url"] for response in project.responses("walker")} == fetched.keys()
    assert {row[1:3] for row in project.sheet()} == {
        ("TODO", site.url("/p/1")),
        ("EXISTS", site.url("/p/2")),
    }
    assert [run["status"] for run in project.runs()] == ["done"]
    assert {visit.headers["From"] for visit in site.visits} == {"ops@shop.example"}
    validate_outputs(project)

    sheet = project.sheet()
    shutil.rmtree(project.root / "_state")
    project.workbook.unlink()
    project.command("audit").expect(0)
    assert project.sheet() == sheet


@pytest.mark.long
def test_forms_are_kept_unaudited_and_an_expected_error_is_no_page(serve, workspace, scrapy):
    routes = {"/search": page(product(), title="results"), "/broken": Reply("Oops", status=500)}
    site = serve(shop() | routes)
    project = workspace.project(site, approval="manual")

    ended(crawl(scrapy, "searcher", site, "-s", "TIERCRAWL_PROJECT=shop"), 0, "To approve it")
    project.command("approve").expect(0)

    assert titles(workspace) == ["BOOK"] * 3 + ["RESULTS"] * 2
    assert sorted((row["url"], row["status"]) for row in project.staging("searcher")) == [
        (site.url("/broken"), "durur"),
        (site.url("/p/1"), "ok"),
        *[(site.url("/search"), "ok")] * 2,
    ]
    assert len(project.responses("searcher")) == 3
    assert [row[2] for row in project.sheet()] == [site.url("/p/1")]


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (KILL, KILLED)])
@pytest.mark.long
def test_a_resumed_spider_begins_again_and_each_page_is_recorded_once(
    serve, workspace, scrapy, number, code
):
    release = threading.Event()
    slow = {"/p/2": lambda _: release.wait(60) and page(body=links("/p/3")), "/p/3": page()}
    site = serve(shop() | slow)
    project = workspace.project(site)
    running = crawl(scrapy, "walker", site, "-a", "project=shop")
    until(lambda: site.hits("/p/2") and len(project.sql("SELECT 1 FROM frontier WHERE done")) == 3)
    # As after a kill between a page's two commits.
    project.sql("UPDATE frontier SET done = 0")
    project.sql("DELETE FROM run_pages")
    running.signal(number)
    if number == signal.SIGINT:
        until(lambda: "Closing spider" in running.err)
    release.set()
    ended(running, code)

    ended(crawl(scrapy, "walker", site, "-a", "project=shop"), 0, "Resuming")

    assert titles(workspace) == ["A PAGE", "A PAGE", "ONE"]
    assert (len(project.staging("walker")), len(project.responses("walker"))) == (5, 4)
    assert [row[2] for row in project.sheet()] == [site.url("/p/1")]
    assert [run["status"] for run in project.runs()] == ["done"]


def test_a_site_that_is_down_halts_the_run_with_exit_3(serve, workspace, scrapy):
    site = serve({"/": Reply("Down", status=503)})
    project = workspace.project(site)
    ended(crawl(scrapy, "walker", site, "-a", "project=shop", cold=True), 3, "an error (http_503)")
    assert not project.workbook.exists()


def test_bad_input_gives_one_message_and_leaves_the_feed_alone(serve, workspace, scrapy):
    site = serve(shop())
    workspace.project(site)
    (workspace.root / "items.jsonl").write_text('{"title": "older"}\n')
    ended(crawl(scrapy, "walker", site, "-a", "project=shpo"), 2, "Did you mean 'shop'?")
    assert (site.visits, titles(workspace)) == ([], ["older"])


@pytest.mark.long
def test_without_a_project_or_outside_a_crawl_nothing_is_recorded(serve, workspace, scrapy):
    site = serve(shop())
    project = workspace.project(site)
    ended(crawl(scrapy, "walker", site), 0, "No project is named", "tiercrawl/ok/get")
    ended(scrapy("fetch", site.url("/p/1"), "-s", "TIERCRAWL_PROJECT=shop"), 0)
    assert (titles(workspace), project.runs()) == (["ONE", "TWO"], [])


@pytest.mark.long
def test_the_manuals_spider_and_pipeline_work(serve, workspace, scrapy):
    _, pipeline, _, spider = blocks(ROOT / "docs/extending.md", "python")
    (workspace.root / "books/spiders/own.py").write_text(spider)
    (workspace.root / "books/pipelines.py").write_text(pipeline)
    (workspace.root / "books/settings.py").write_text(
        "from crawler.settings import *\n"
        "SPIDER_MODULES += ['books.spiders']\n"
        "ITEM_PIPELINES = {'books.pipelines.OnlyErrors': 950}\n"
    )
    offers = '<a class="offer" href="/p/1">1</a><a class="offer" href="/p/2">2</a>'
    site = serve(shop() | {"/offers": page(body=offers)})
    project = workspace.project(site)

    ended(scrapy("crawl", "offers", "-a", "project=shop", "-O", "items.jsonl"), 0)
    assert [item["url"] for item in read_lines(workspace.root / "items.jsonl")] == [
        site.url("/p/1")
    ]
    assert len(project.sheet()) == 2

    site.routes["/offers"] = page()
    ended(scrapy("crawl", "offers", "-a", "project=shop"), 3, "Fewer than three")


def test_a_spider_on_our_frontier_keeps_its_settings_and_fails_if_parse_does(
    serve, workspace, scrapy
):
    *_, spider = blocks(ROOT / "docs/extending.md", "python")
    spider = spider.replace("yield page", "raise KeyError(self.settings['DOWNLOAD_DELAY'])")
    (workspace.root / "books/spiders/own.py").write_text(spider)
    (workspace.root / "books/settings.py").write_text(
        "from crawler.settings import *\nSPIDER_MODULES += ['books.spiders']\nDOWNLOAD_DELAY = 0.01"
    )
    workspace.project(serve({"/offers": page()}))
    ended(scrapy("crawl", "offers", "-a", "project=shop"), 3, "not be read", "KeyError: 0.01")


def test_a_spider_that_fetches_nothing_is_no_good_news(serve, workspace, scrapy):
    site = serve(shop())
    project = workspace.project(site)
    ended(crawl(scrapy, "idle", site, "-a", "project=shop"), 3, "fetched no page")
    assert [run["status"] for run in project.runs()] == ["failed"]


def test_a_callback_that_always_raises_fails_the_run(serve, workspace, scrapy):
    site = serve(shop())
    project = workspace.project(site)
    running = crawl(scrapy, "clumsy", site, "-a", "project=shop")
    ended(running, 3, "The callback of rule 1 raised KeyError in 2 of 2 calls", traceback=True)
    assert len(project.responses("clumsy")) == 3
    project.command("status", "--check").expect(4, "clumsy failed its last run")


@pytest.mark.parametrize(
    ("paths", "flags", "code", "phrase"),
    [
        ("/p/1,/p/2,/p/2?odd", [], 0, "The callback parse raised KeyError in 1 of 3 calls"),
        ("/p/1,/p/2,/p/2?odd", ["-s", "CLOSESPIDER_ERRORCOUNT=1"], 3, "ERRORCOUNT ended the crawl"),
        ("/p/1,,/p/2", [], 3, "start() raised ValueError"),
        ("/p/1?nameless,/p/2?nameless", [], 3, "An item pipeline raised KeyError in 2 of 2"),
    ],
)
@pytest.mark.long
def test_a_rare_exception_is_reported_and_any_other_fails_the_run(
    serve, workspace, scrapy, paths, flags, code, phrase
):
    site = serve(shop())
    project = workspace.project(site)
    running = crawl(scrapy, "listed", site, "-a", "project=shop", "-a", f"paths={paths}", *flags)
    ended(running, code, traceback=True)
    assert phrase in project.report("listed-ops.md")


@pytest.mark.parametrize(
    ("flags", "code"), [([], 3), (["-s", "HTTPERROR_ALLOW_ALL=1"], 0)], ids=["failed", "handled"]
)
@pytest.mark.long
def test_dead_urls_count_towards_the_half_unless_the_spider_handles_them(
    serve, workspace, scrapy, flags, code
):
    site = serve(shop())
    workspace.project(site)
    paths = "paths=/p/1,/dead?1,/dead?2"
    ended(crawl(scrapy, "listed", site, "-a", "project=shop", "-a", paths, *flags), code)


def test_a_second_ctrl_c_exits_130_and_fails_the_status(serve, workspace, scrapy):
    release = threading.Event()
    site = serve(shop() | {"/p/2": lambda _: release.wait(60) and page()})
    project = workspace.project(site)
    running = crawl(scrapy, "walker", site, "-a", "project=shop", cold=True)
    until(lambda: site.hits("/p/2"))
    running.signal(signal.SIGINT)
    until(lambda: "Closing spider" in running.err)
    result = running.signal(signal.SIGINT).wait()
    release.set()
    assert result.code == 130
    project.command("status", "--check").expect(4, "has a killed run")


def test_a_feed_that_cannot_be_stored_exits_1_and_fails_the_status(serve, workspace, scrapy):
    site = serve(shop())
    project = workspace.project(site)
    running = crawl(scrapy, "walker", site, "-a", "project=shop", "-O", "scrapy.cfg/items.csv")
    ended(running, 1, "is incomplete")
    project.command("status", "--check").expect(4, "feed_incomplete")


@pytest.mark.long
def test_a_pipeline_that_cannot_close_exits_1_and_fails_the_status(serve, workspace, scrapy):
    site = serve(shop())
    project = workspace.project(site)
    pipeline = 'ITEM_PIPELINES={"tests.support.own_pipelines.Unflushed": 900}'
    flags = ["-a", "project=shop", "-s", pipeline]
    ended(crawl(scrapy, "walker", site, *flags), 1, "down') in close_spider")
    project.command("status", "--check").expect(4, "pipeline_error")


def test_our_arguments_never_reach_a_constructor_that_would_refuse_them(serve, workspace, scrapy):
    site = serve(shop())
    workspace.project(site)
    ended(crawl(scrapy, "strict", site, "-a", "project=shop", "-a", "fail_on=error"), 4)


@pytest.mark.long
def test_a_spider_keeps_an_argument_that_it_reads_and_the_variable_names_the_project(
    serve, workspace, scrapy
):
    site = serve(shop())
    project = workspace.project(site)
    ended(crawl(scrapy, "converting", site, "-a", "currency=usd", TIERCRAWL_PROJECT="shop"), 0)
    assert titles(workspace) == ["USD", "USD"]
    assert [run["status"] for run in project.runs()] == ["done"]


@pytest.mark.parametrize(("slug", "ending"), [("shop", "4 (findings)"), ("shpo", "2 (bad input)")])
@pytest.mark.long
def test_a_scrapyd_jobs_log_ends_with_the_exit_code(serve, workspace, scrapy, slug, ending):
    site = serve(shop())
    workspace.project(site)
    flags = ["-a", f"project_slug={slug}", "-a", "fail_on=error", "-s", "LOG_FILE=job.log"]
    node = {"SCRAPY_PROJECT": "default", "TIERCRAWL_WORKSPACE": str(workspace.root)}
    job = crawl(
        scrapy, "walker", site, *flags, module="scrapyd.runner", level="WARNING", cold=True, **node
    )
    ended(job, int(ending[0]))
    assert (workspace.root / "job.log").read_text().endswith(f"Exit code {ending}.\n")


@pytest.mark.parametrize("first", ["theirs", "ours"])
def test_a_module_with_the_name_of_one_of_our_packages_is_named(serve, workspace, scrapy, first):
    site = serve(shop())
    workspace.project(site)
    (workspace.root / "pipelines.py").write_text(PIPELINES)
    words = ["crawl", "site", "shop", "-s", 'ITEM_PIPELINES={"pipelines.Titles": 950}']
    # Without PYTHONSAFEPATH, `python -m` looks in the current folder first.
    safe_path = "1" if first == "ours" else ""
    running = scrapy(*words, module="crawler.cli", cold=True, PYTHONSAFEPATH=safe_path)
    ended(running, 2, "clashes with tiercrawl's package `pipelines`")


def test_a_project_that_checks_images_is_recorded_and_told_that_they_were_not(
    serve, workspace, scrapy
):
    site = serve(shop())
    workspace.project(site, audit={"check_images": True})
    ended(crawl(scrapy, "walker", site, "-a", "project=shop"), 0, "no image was checked")


def test_a_presets_name_is_not_sent_as_the_user_agent(serve, workspace, scrapy):
    site = serve({"/": page(product())})
    workspace.project(site)
    flags = ["-a", "project=shop", "-a", "user_agent=googlebot-desktop"]
    ended(crawl(scrapy, "walker", site, *flags), 0)
    assert {"Googlebot/2.1" in visit.headers["User-Agent"] for visit in site.visits} == {True}


def test_a_spider_keeps_its_own_attributes_and_arguments_and_a_cap_is_told(
    serve, workspace, scrapy
):
    site = serve(shop())
    project = workspace.project(site)
    theirs = ["-a", "timeout=2m", "-a", "approval=later", "-s", "CLOSESPIDER_PAGECOUNT=1"]
    ours = ["-s", "TIERCRAWL_PROJECT=shop", "-a", "scenario=trial"]
    ended(crawl(scrapy, "opinionated", site, *theirs, *ours), 0, "Stopped at CLOSESPIDER_PAGECOUNT")
    assert {row["scenario"] for row in project.staging("opinionated")} == {"trial"}
