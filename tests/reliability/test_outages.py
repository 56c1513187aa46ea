"""A site that fails midway is left alone, and costs no page."""

from itertools import count

import pytest

from crawler.demo.server import Reply
from tests.support.cli import read_lines
from tests.support.inputs import FULL_SIZE
from tests.support.pages import page, product
from tests.support.stalls import shorten_waits

PATHS = [f"/p/{number}" for number in range(2000 if FULL_SIZE else 100)]
PAGE = page(product())
ALL = f"{len(PATHS):,} of {len(PATHS):,}"


@pytest.fixture
def site(serve):
    return serve({"/robots.txt": ""})


@pytest.fixture
def shop(workspace, site):
    politeness = {"outage_wait": 0, "concurrency": 4}
    return workspace.project(site, urls=PATHS, max_urls=len(PATHS), politeness=politeness)


def crawl(shop, *flags, **options):
    return shop.crawl("scrapling", "-s", "TIERCRAWL_BACKOFF=0.001", *flags, **options)


def failed(shop):
    return [row["url"] for row in shop.staging() if row["status"] != "ok"]


def test_a_site_that_refuses_midway_is_left_alone_until_the_same_command_resumes(shop, site):
    answers, refusal = count(), Reply("", 429, headers={"Powered-By": "Shopify"})
    site.routes["*"] = lambda _: PAGE if next(answers) < 5 else refusal
    shop.configure(ladder={"retries": 2})

    crawl(shop).expect(3, "paused", "http_429", "Signature-Agent")

    assert next(answers) - 5 < 100
    (run,) = shop.runs()
    assert (run["status"], run["failure_reason"]["code"]) == ("paused", "site_unavailable")
    assert not shop.workbook.exists()
    assert shop.sql("SELECT last_status FROM mart_ingest_health") == [("fail",)]

    site.routes["/robots.txt"] = Reply("", 503)
    crawl(shop).expect(3, "Resuming", "paused", "robots_unreachable")

    site.routes |= {"*": PAGE, "/robots.txt": ""}
    crawl(shop).expect(0, "Resuming", ALL)
    (run,) = shop.runs()
    assert "failure_reason" not in run
    assert len(shop.responses()) == len(PATHS)


def test_a_passing_outage_costs_no_page_and_a_forbidden_section_is_no_outage(shop, site, workspace):
    forbidden, served = PATHS[60:90], []

    def down_until_probed(visit):
        if len(served) == 10 and visit.path not in served:
            return Reply("", 503)
        served.append(visit.path)
        return PAGE

    site.routes["*"] = down_until_probed
    site.routes |= dict.fromkeys(forbidden, Reply("", 403))
    shop.configure(politeness={"concurrency": 1})

    crawl(shop, "-O", "items.jsonl").expect(0)

    assert failed(shop) == forbidden
    assert max(map(site.hits, forbidden)) <= 2
    assert len(read_lines(workspace.root / "items.jsonl")) == len(PATHS)


def test_a_long_retry_after_pauses_the_run_and_one_page_cannot_do_so_twice(shop, site):
    closed = Reply("", 403, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"})
    site.routes |= {"*": PAGE, PATHS[5]: closed}
    crawl(shop).expect(3, "paused", "wait until 20", "Retry-After")
    crawl(shop).expect(0, "Resuming")
    assert failed(shop) == [PATHS[5]]


def test_one_page_cannot_pause_a_gate_or_a_run_that_starts_afresh(shop, site):
    site.routes |= {"*": PAGE, PATHS[5]: Reply("", 403, headers={"Retry-After": "3600"})}
    crawl(shop, fail_on="regression").expect(0)
    assert failed(shop) == [PATHS[5]]

    crawl(shop).expect(3, "paused", "Retry-After")
    crawl(shop, scenario="other").expect(0, "Started afresh")


def test_a_short_list_pauses_too_if_page_after_page_asks_for_an_hour(shop, site):
    site.routes["*"] = Reply("", 403, headers={"Retry-After": "3600"})
    shop.configure(urls=PATHS[:30])
    crawl(shop).expect(3, "paused", "wait until 20", "Retry-After")
    site.routes["*"] = PAGE
    crawl(shop).expect(0, "Resuming", "30 of 30")


@pytest.mark.long
def test_a_site_that_turns_to_403_is_spared_by_the_browser_tiers_too(shop, site):
    answers = count()
    site.routes["*"] = lambda _: PAGE if next(answers) < 5 else Reply("Forbidden", 403)
    shop.configure(ladder={"max_tier": "stealthy_fetch", "retries": 2, "challenge_wait": 0})

    crawl(shop).expect(3, "paused", "http_403")

    assert any("Sec-Fetch-Mode" in visit.headers for visit in site.visits)
    assert next(answers) - 5 < 100


def test_a_site_that_answers_a_later_probe_is_crawled_to_its_end(shop, site):
    served, probes = [], []

    def down_for_two_probes(visit):
        if visit.path in served:
            probes.append(visit.path)
        if len(served) >= 10 and len(probes) <= 2:
            return Reply("", 503)
        served.append(visit.path)
        return PAGE

    site.routes["*"] = down_for_two_probes
    shop.configure(politeness={"concurrency": 1, "outage_wait": 120})

    said = ("has stopped serving", "waiting for a host to answer again", "answers again")
    crawl(shop, prepare=shorten_waits).expect(0, *said, ALL)

    assert len(set(probes)) == len(probes) == 3


@pytest.mark.parametrize(
    ("seconds", "why"), [(3, "waiting for the Retry-After"), (4, "seconds (Retry-After)")]
)
@pytest.mark.long
def test_a_retry_after_within_outage_wait_is_waited_out_and_explained(shop, site, seconds, why):
    busy = [Reply("", 429, headers={"Retry-After": str(seconds)})]
    site.routes |= {"*": PAGE, PATHS[5]: lambda _: busy.pop() if busy else PAGE}
    shop.configure(politeness={"concurrency": 1, "outage_wait": 120}, ladder={"retries": 1})

    crawl(shop, prepare=shorten_waits).expect(0, why, ALL)

    asked, again = (visit.at for visit in site.visits if visit.path == PATHS[5])
    assert again - asked >= seconds


def test_a_probe_that_gets_no_answer_is_not_logged_as_an_error(shop, site):
    answers = count()
    site.routes["*"] = lambda _: PAGE if next(answers) < 5 else None

    result = crawl(shop).expect(3, "paused", "connection_error")

    assert result.err.count("Error:") == 1


@pytest.mark.parametrize(("status", "remedy"), [(401, "password"), (403, "owner"), (503, "")])
@pytest.mark.long
def test_a_list_whose_site_closed_since_the_last_run_is_paused(shop, site, status, remedy):
    site.routes["*"] = PAGE
    crawl(shop).expect(0)
    site.routes["*"] = Reply("", status)
    site.visits.clear()

    crawl(shop).expect(3, "paused", f"http_{status}", "earlier runs", remedy)

    assert len(site.visits) < 60
    site.routes["*"] = PAGE
    crawl(shop).expect(0, "Resuming", ALL)


@pytest.mark.parametrize("sitemap_too", [True, False])
@pytest.mark.long
def test_a_site_that_closed_since_the_last_crawl_is_spared_and_read_afresh(shop, site, sitemap_too):
    entries = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in PATHS)
    sitemap = Reply(f"<urlset>{entries}</urlset>", content_type="application/xml")
    home = PAGE.replace("</body>", "".join(f'<a href="{path}">p</a>' for path in PATHS) + "</body>")
    serving, refusal = {"*": PAGE, "/": home, "/sitemap.xml": sitemap}, Reply("", 403)
    site.routes |= serving
    shop.crawl("site").expect(0)
    site.routes |= dict.fromkeys(serving if sitemap_too else ("*", "/"), refusal)
    site.visits.clear()

    shop.crawl("site").expect(3, "halted", "http_403", "earlier runs")

    assert len(site.visits) < 60
    assert shop.runs()[-1]["failure_reason"]["code"] == "site_unavailable"
    site.routes |= serving
    assert "Resuming" not in shop.crawl("site").expect(0).err


def test_a_section_that_closed_since_the_last_run_is_no_outage(shop, site):
    site.routes["*"] = PAGE
    shop.configure(urls=PATHS[30:])
    crawl(shop).expect(0)
    site.routes |= dict.fromkeys(PATHS[:30], Reply("", 403))
    shop.configure(urls=PATHS, politeness={"concurrency": 1})

    crawl(shop).expect(0)

    assert failed(shop) == PATHS[:30]
