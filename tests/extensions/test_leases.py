import threading

import psutil
import pytest

from tests.support.cli import until
from tests.support.pages import page, product
from tests.support.postgres import sql
from tests.support.sites import Catalogue
from tests.support.windows import launching


@pytest.mark.parametrize(("victim", "database"), [(0, "postgres"), (1, "postgres"), (0, None)])
@pytest.mark.long
def test_a_crawl_survives_the_death_of_any_worker(serve, workspace, request, victim, database):
    if database:
        workspace.environment["TIERCRAWL_DATABASE_URL"] = request.getfixturevalue(database)
    shop, release = Catalogue(serve, 200), threading.Event()
    answer, asked = shop.site.routes["*"], set()

    def hold_back(visit):
        asked.add(visit.headers["X-Worker"])
        release.wait(60)
        return answer(visit)

    shop.site.routes |= {"*": hold_back, "/robots.txt": ""}
    project = workspace.project(shop.site)
    workers = [
        project.start("site", "-s", f'DEFAULT_REQUEST_HEADERS={{"X-Worker": "{n}"}}', **arguments)
        for n, arguments in enumerate([{}, {"join": "true"}])
    ]
    until(lambda: {"0", "1"} <= asked)
    workers[victim].signal().wait()
    release.set()

    workers[1 - victim].wait().expect(0, "200 of 200", *["takes over"] * (victim == 0))

    urls = sorted(map(shop.site.url, shop.lastmods))
    assert sorted(row["url"] for row in project.staging("site")) == urls
    assert sorted(r["url"] for r in project.responses("site") if r["url"] in urls) == urls
    assert [row[2] for row in project.sheet()] == ["200 URLs"]
    assert [run["status"] for run in project.runs()] == ["done"]


@pytest.mark.long
def test_workers_share_one_pace_and_one_publishes(serve, workspace, postgres):
    workspace.environment["TIERCRAWL_DATABASE_URL"] = postgres
    site = serve({"*": page(product())})
    urls = [f"/p/{number}" for number in range(100)]
    project = workspace.project(site, urls=urls, max_urls=100, politeness={"delay": 0.05})
    workers = [project.start("scrapling", join="true"), project.start("scrapling")]

    workers[0].wait().expect(0, "so this worker stops")
    workers[1].wait().expect(0, "100 of 100")

    times = sorted(visit.at for visit in site.visits if visit.path in urls)
    assert len(times) == 100
    assert times[-1] - times[0] > 80 * 0.05
    assert sum(event.get("operation") == "project_excel" for event in project.events()) == 1
    assert sql(postgres, "SELECT source_id, last_status FROM marts.mart_ingest_health") == [
        ("scrapling", "ok")
    ]
    assert not project.files("_state/*.sqlite3")


def test_a_project_moves_to_postgres_with_a_waiting_run_and_stays_incremental(
    serve, workspace, postgres
):
    shop, there = Catalogue(serve, 5), {"TIERCRAWL_DATABASE_URL": postgres}
    workspace.project(shop.site, slug="other").crawl("site", approval="manual", env=there).expect(0)
    project = workspace.project(shop.site, site={"template_sample": 0})
    project.crawl("site", approval="manual").expect(0)
    project.command("migrate").expect(2, "TIERCRAWL_DATABASE_URL")

    project.command("migrate", env=there).expect(0, "Moved")

    project.command("approve", env=there).expect(0)
    shop.fetched()
    project.crawl("site", env=there).expect(0)
    assert (shop.fetched(), project.sheet()[0][2]) == (["/"], "5 URLs")
    project.command("status", env=there).expect(0, "site")


def test_a_database_that_cannot_be_reached_is_named_without_its_password(
    serve, workspace, postgres
):
    url = postgres.replace("tiercrawl@", "tiercrawl:hunter2@") + "-missing"
    result = workspace.project(serve()).crawl("site", env={"TIERCRAWL_DATABASE_URL": url})
    assert "hunter2" not in result.expect(1, "does not exist").err


@pytest.mark.long
def test_hired_workers_share_the_concurrency_and_end_with_their_employer(serve, workspace):
    shop, release = Catalogue(serve, 200), threading.Event()
    answer = shop.site.routes["*"]
    shop.site.routes |= {"*": lambda visit: release.wait(60) and answer(visit), "/robots.txt": ""}
    project = workspace.project(shop.site, workers=2)
    running = project.start("site", prepare=launching)
    holders = "SELECT count(DISTINCT holder) FROM frontier WHERE kind = 'page'"
    until(lambda: shop.site.hits("/robots.txt") > 2 and project.sql(holders) == [(2,)])
    until(lambda: sum(visit.path in shop.lastmods for visit in shop.site.visits) >= 8)
    assert len(shop.fetched()) == 8
    (hired,) = psutil.Process(running.pid).children()

    running.signal().wait()
    release.set()
    until(lambda: not hired.is_running() or hired.status() == psutil.STATUS_ZOMBIE)

    project.crawl("site").expect(0, "Resuming", "among 2 processes", "200 of 200")
    project.command("audit").expect(0, "among 2 processes")
    assert [row[2] for row in project.sheet()] == ["200 URLs"]
