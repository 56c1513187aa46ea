"""What a Scrapy user expects of logins, failures and retries, from one crawl in a real browser."""

import json
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from crawler.demo.server import Reply, Site
from tests.support.probe import PAGE

SPIDER = """
import json
import scrapy
from scrapy.spidermiddlewares.httperror import HttpError

told = {"seen": [], "parsed": {}, "failed": {}}


class Mine:
    def process_response(self, request, response):
        told["seen"].append(response.status)
        if response.status == 401:
            return request.replace(url=request.url + "-renewed")
        return response

    def process_exception(self, request, exception):
        told["seen"].append(request.url.rpartition("/")[2])


class Own(scrapy.Spider):
    name = "own"
    custom_settings = {
        "ADDONS": {"crawler.ladder.addon.Ladder": 0},
        "DOWNLOADER_MIDDLEWARES": {Mine: 543},
        "HTTPERROR_ALLOWED_CODES": [410],
        "RETRY_TIMES": 1,
        "RETRY_HTTP_CODES": [500, 409],
        "TIERCRAWL_BACKOFF": 0.01,
        "TIERCRAWL_MAX_TIER": "fetch",
    }

    async def start(self):
        yield scrapy.Request(self.origin + "/login", self.signed_in, method="POST")
        for path in ("/401", "/404", "/409", "/410", "/500", "/503", "/hangs-up"):
            yield scrapy.Request(self.origin + path)
        yield scrapy.Request(self.origin + "/403", errback=self.failed)

    def signed_in(self, response):
        headers = {"Authorization": "Bearer t", "Accept-Language": "de"}
        yield response.follow("/app", self.inside, cookies={"own": "1"}, headers=headers)

    def inside(self, response):
        self.parse(response)
        yield response.follow("/app?other-jar", meta={"cookiejar": 2})
        unmerged = {"dont_merge_cookies": True}
        yield response.follow("/app?header", meta=unmerged, headers={"Cookie": "session=ann"})
        yield response.follow("/logout", self.signed_out)

    def signed_out(self, response):
        yield response.follow("/app?signed-out")

    def parse(self, response):
        told["parsed"][response.url.rpartition("/")[2]] = response.css("h2::text").get()

    def failed(self, failure):
        assert failure.check(HttpError)
        told["failed"][failure.value.response.status] = str(failure.value)

    def closed(self, reason):
        print(json.dumps(told | {"stats": self.crawler.stats.get_stats()}, default=str))
"""


def app(partner):
    def shell(visit):
        who = "Ann" if "session=ann" in visit.headers.get("Cookie", "") else "Sign in"
        calls = f"[fetch('/api'), fetch('{partner.url('/api')}', {{mode: 'no-cors'}})]"
        draw = f"root.innerHTML = {json.dumps(f'<h2>{who}</h2>{PAGE}')}"
        return f'<div id="root"></div><script>Promise.all({calls}).then(() => {draw})</script>'

    return shell


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    spider = tmp_path_factory.mktemp("own") / "own.py"
    with ExitStack() as stack:
        site, partner = (stack.enter_context(Site({"*": PAGE})) for _ in range(2))
        site.routes |= {f"/{code}": Reply(PAGE, code) for code in (401, 403, 404, 409, 410)}
        site.routes |= {
            "/500": Reply(PAGE, 500),
            "/503": Reply(PAGE, 503),
            "/hangs-up": lambda visit: None,
            "/login": Reply(PAGE, headers={"Set-Cookie": "session=ann; HttpOnly"}),
            "/logout": Reply(PAGE, headers={"Set-Cookie": "session=; Max-Age=0"}),
            "/app": app(partner),
        }
        spider.write_text(SPIDER)
        named = f"TIERCRAWL_NAMED_URLS={site.origin},{partner.origin}"
        words = ["runspider", spider, "-a", f"origin={site.origin}", "-s", named, "-L", "INFO"]
        done = subprocess.run(
            [sys.executable, "-m", "scrapy", *words],
            cwd=spider.parent,
            capture_output=True,
            text=True,
            timeout=180,
            check=True,
        )
        assert "Traceback" not in done.stderr, done.stderr
        yield SimpleNamespace(
            **json.loads(done.stdout), log=done.stderr, site=site, partner=partner
        )


def test_a_login_reaches_the_browser_and_stays_in_its_own_jar(run):
    assert {name: who for name, who in run.parsed.items() if name.startswith("app")} == {
        "app": "Ann",
        "app?header": "Ann",
        "app?other-jar": "Sign in",
        "app?signed-out": "Sign in",
    }


def test_a_requests_own_cookies_and_headers_reach_its_origin_alone(run):
    _, rendered = (visit.headers for visit in run.site.visits if visit.target == "/app")
    assert (rendered["Authorization"], rendered["Accept-Language"]) == ("Bearer t", "de")
    assert rendered["Referer"] == run.site.url("/login")
    assert "own=1" in rendered["Cookie"]
    calls = [visit.headers["Authorization"] for visit in run.site.visits if visit.target == "/api"]
    assert calls == ["Bearer t", None, None, None]
    assert {visit.headers["Authorization"] for visit in run.partner.visits} == {None}


def test_a_projects_middleware_sees_each_final_failure_once_and_may_answer_it(run):
    assert [run.seen.count(each) for each in (403, 404, 500, "hangs-up")] == [1, 1, 1, 1]
    assert "401-renewed" in run.parsed


def test_an_allowed_status_reaches_the_callback_and_another_is_an_http_error(run):
    assert "410" in run.parsed
    assert run.failed == {"403": "get=http_403; fetch=http_403"}


def test_scrapys_retry_settings_hold(run):
    assert [run.site.hits(path) for path in ("/500", "/409", "/503")] == [2, 2, 1]
    assert (run.stats["retry/count"], run.stats["retry/max_reached"]) == (3, 3)


def test_a_final_failure_is_logged_and_counted(run):
    assert f"INFO: Ignoring response <404 {run.site.url('/404')}>" in run.log
    assert f"ERROR: Gave up retrying <GET {run.site.url('/500')}> (failed 2 times)" in run.log
    assert f"ERROR: Error downloading <GET {run.site.url('/hangs-up')}>" in run.log
    assert run.stats["httperror/response_ignored_status_count/404"] == 1
    assert run.stats["tiercrawl/durur/http_403"] == 1
