import shutil
from functools import partial
from random import Random
from urllib.parse import quote

import pytest

from crawler.demo.server import NOT_FOUND, Reply
from tests.reliability.stores import OnSqlite
from tests.support.cli import read_lines
from tests.support.crashes import AFTER_FETCHING, traced, watch
from tests.support.inputs import FULL_SIZE, KILLS
from tests.support.pages import job, page, product
from tests.support.sites import Catalogue
from tests.support.systems import KILLED

STATE = "SELECT url, status, seen_at FROM mart_pages ORDER BY url"


def holding(visit):
    return page(title="We are updating our store", body=f"<p>You asked for {visit.path}</p>")


def moved(to):
    return Reply("", 301, headers={"Location": to})


def sign_in(visit):
    return holding(visit) if visit.path == "/login" else moved(f"/login?next={quote(visit.path)}")


def redirects(project):
    return dict(project.sql("SELECT url, note FROM mart_pages WHERE status = 'redirected'"))


@pytest.fixture
def crawled(serve, workspace):
    shop = Catalogue(serve, 16)
    project = workspace.project(shop.site)
    project.crawl("site").expect(0)
    return shop, project


def test_a_first_audit_of_a_wall_halts_until_it_is_accepted(serve, workspace):
    project = workspace.project(serve({"*": holding}))
    project.crawl("site").expect(3, "updating our store", "accept_change")
    assert project.runs()[-1]["failure_reason"]["code"] == "site_walled"
    project.crawl("site", accept_change="true").expect(0)
    project.crawl("site").expect(0)


def test_a_first_audit_counts_what_a_wall_answered_as_unread_until_it_is_lifted(serve, workspace):
    shop, closed = Catalogue(serve, 8), [f"/p/{n}" for n in range(3, 8)]
    shop.site.routes |= {path: f"<h1>Zárva</h1><p>Azonosító: 7f3a09c{path[-1]}" for path in closed}
    project = workspace.project(shop.site)
    project.crawl("site", fail_on="error").expect(
        4, "3 audited, 5 not seen", "5 URLs gave the same bare page", *map(shop.site.url, closed)
    )
    project.command("audit").expect(0, "3 audited, 5 not seen")

    for path in closed:
        del shop.site.routes[path]
    shop.edited.update(closed)  # their errors were there all along, and no lastmod moves
    project.crawl("site").expect(0, "8 audited, 0 not seen")
    project.command("status", "--check").expect(0)


def test_a_resumed_run_gives_the_items_of_unread_pages_again(serve, workspace):
    shop = Catalogue(serve, 8)
    shop.site.routes |= {f"/p/{n}": page(title="Zárva") for n in range(3, 8)}
    project = workspace.project(shop.site)
    (obstacle := project.root / "outputs").touch()
    project.crawl("site", "-O", "items.jsonl").expect(1)
    obstacle.unlink()
    project.crawl("site", "-O", "items.jsonl").expect(0, "3 audited, 5 not seen", "5 of 8 URLs")
    assert len(read_lines(workspace.root / "items.jsonl")) == 8
    assert len(project.runs()) == 1


def test_small_pages_that_lose_only_their_markup_have_regressed_and_are_no_wall(crawled):
    shop, project = crawled
    shop.lastmods |= {f"/q/{n}": None for n in range(3)}
    shop.site.routes |= {f"/q/{n}": page(product(f"Q{n}")) for n in range(3)}
    project.crawl("site").expect(0)
    shop.site.routes |= {f"/q/{n}": page() for n in range(3)}
    for _ in range(2):
        project.crawl("site").expect(0, "19 audited, 0 not seen")
        assert len(project.sql("SELECT url FROM mart_findings WHERE code = 'markup_lost'")) == 3


def test_each_kind_of_bad_night_halts_and_nothing_later_believes_it(crawled):
    shop, project = crawled
    routes = shop.site.routes
    sheet, state, sound = project.sheet(), project.sql(STATE), dict(routes)
    nights = {
        "16 give one and the same page": {"*": holding},
        "16 redirect to": {"*": sign_in},
        "16 answer 404": {"*": NOT_FOUND},
        "updating our store": {"*": holding, "/sitemap.xml": holding},
    }
    for said, night in nights.items():
        routes |= night
        project.crawl("site", cache="read-write").expect(3, said, "accept_change")
        assert project.runs()[-1]["failure_reason"]["code"] == "site_changed"
        assert (project.sheet(), project.sql(STATE)) == (sheet, state)
        routes |= sound
    assert not project.sql("SELECT * FROM cache")

    project.command("prune", "--max-size", "0B").expect(0)
    shutil.rmtree(project.root / "_state")
    project.command("audit").expect(0)
    assert (project.sheet(), project.sql(STATE)) == (sheet, state)


@pytest.mark.parametrize("night", [holding, sign_in, NOT_FOUND] if FULL_SIZE else [holding])
@pytest.mark.long
def test_a_kill_lets_no_bad_night_past_the_guard(crawled, night):
    shop, project = crawled
    routes, store = shop.site.routes, OnSqlite(project)
    sheet, state, sound = project.sheet(), project.sql(STATE), dict(routes)
    store.save("before")
    routes["*"] = night
    project.crawl("site", prepare=watch).expect(3, "accept_change")
    # How many commits the fetching takes varies, so only the later moments come again.
    moments = [moment for moment in traced(project.workspace) if moment.stage in AFTER_FETCHING]

    for moment in Random(0).sample(moments, min(max(KILLS // 4, 1), len(moments))):
        store.restore("before")
        routes["*"] = night
        project.crawl("site", prepare=partial(watch, moment)).expect(KILLED)
        project.crawl("site").expect(3, "accept_change")
        assert (project.sheet(), project.sql(STATE)) == (sheet, state), moment
        routes |= sound
        project.crawl("site").expect(0, " 0 new, 0 fixed")
        assert project.sheet() == sheet, moment


def test_mass_orphans_halt_until_the_change_is_accepted(crawled):
    shop, project = crawled
    shop.site.routes |= {path: page(title=path[3:]) for path in list(shop.lastmods)[4:]}
    shop.lastmods = dict(list(shop.lastmods.items())[:4])
    project.crawl("site").expect(3, "12 are no longer linked or listed")
    project.crawl("site", accept_change="true").expect(0, "Orphaned: 12 URLs")


def test_jobs_may_give_way_to_new_ones_but_not_move_or_stay_listed(serve, workspace):
    board = Catalogue(serve, 1)
    project, routes = workspace.project(board.site), board.site.routes
    routes["/"] = page(title="Jobs")

    def post(numbers, prefix=""):
        jobs = {f"/jobs/{prefix}{n}": page(job(f"Cook {n}"), title=f"Cook {n}") for n in numbers}
        for path in list(board.lastmods)[1:]:
            routes[path] = NOT_FOUND
        routes.update(jobs)
        board.lastmods = dict.fromkeys(["/", *jobs])

    post(range(12))
    project.crawl("site").expect(0)
    post(range(12), "cook-")
    project.crawl("site").expect(3, "12 answer 404")
    post(range(10, 22))
    board.lastmods |= {f"/jobs/{n}": None for n in range(10)}
    project.crawl("site").expect(3, "10 answer 404")
    post(range(10, 22))
    project.crawl("site").expect(0)
    project.command("status", "--check").expect(0)


def test_a_list_whose_known_pages_all_die_halts_and_keeps_them(crawled):
    shop, project = crawled
    state = project.sql(STATE)
    shop.site.routes["*"] = NOT_FOUND
    project.crawl("scrapling", urls=",".join(shop.lastmods)).expect(3, "16 of 16 known pages")
    assert project.sql(STATE) == state


@pytest.mark.long
def test_a_page_that_stood_in_for_a_few_is_not_kept_as_their_copy(crawled):
    shop, project = crawled
    project.configure(site={"template_sample": 0})
    few = ["/p/2", "/p/3", "/p/4"]
    shop.edit(*few)
    shop.site.routes |= dict.fromkeys(few, holding)
    project.crawl("site").expect(0)
    shutil.rmtree(project.root / "_state")  # and with it their open regressions
    project.command("audit").expect(0)
    for path in few:
        del shop.site.routes[path]
    shop.edited.clear()
    shop.fetched()
    project.crawl("site").expect(0)
    assert set(shop.fetched()) == {"/", *few}
    assert not project.sql("SELECT url FROM mart_pages WHERE status = 'replaced'")


def test_the_pages_of_a_former_domain_are_asked_where_they_went(crawled, serve):
    old, project = crawled
    new = Catalogue(serve, 16)
    old.site.routes["*"] = lambda visit: moved(new.site.url(visit.path))
    project.configure(domain=new.site.origin)
    project.crawl("site").expect(0, "Moved: 16 URLs")
    expected = {old.site.url(path): new.site.url(path) for path in old.lastmods}
    assert redirects(project) == expected
    shutil.rmtree(project.root / "_state")
    project.command("audit").expect(0)
    assert redirects(project) == expected


@pytest.mark.parametrize("size", [3, 16])
def test_a_site_that_redirects_wholly_to_another_host_halts(serve, workspace, size):
    old, new = Catalogue(serve, size), Catalogue(serve, size)
    project = workspace.project(old.site)
    # A redirect may lead to a private address only if the configuration names it.
    project.configure(site={"sitemaps": ["/sitemap.xml", new.site.url("/sitemap.xml")]})
    project.crawl("site").expect(0)
    sheet, state = project.sheet(), project.sql(STATE)
    old.site.routes |= dict.fromkeys(
        [*old.site.routes, "*"], lambda visit: moved(new.site.url(visit.path))
    )
    said = f"{size} redirect to another site, {new.site.origin}"
    project.crawl("site").expect(3, said, "make its new address the domain")
    assert (project.sheet(), project.sql(STATE)) == (sheet, state)


def test_a_page_that_leaves_the_sitemap_and_redirects_has_moved(crawled):
    shop, project = crawled
    shop.lastmods["/p/new"] = shop.lastmods.pop("/p/5")
    shop.site.routes["/p/5"] = moved("/p/new")
    project.crawl("site").expect(0, "Moved: 1 URL")
    assert redirects(project) == {shop.site.url("/p/5"): shop.site.url("/p/new")}
