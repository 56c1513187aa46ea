"""Which page a click counts for, what clicks rank, and the loss of a much clicked page."""

import random
from datetime import date, timedelta

import pytest
from sqlalchemy import text

from crawler.checks.observation import PageStatus
from crawler.checks.site import Site
from crawler.checks.traffic import Figures, Period, Traffic, had_clicks, join
from crawler.clock import now, timestamp
from crawler.reports.issues import issues_of
from tests.support.observations import GOOGLE, SHOP, AuditedShop, absent, redirect, seen
from tests.support.pages import page, product

TITLES = {
    "/": "Home",
    "/p/oak-table": "Oak table",
    "/p/elm-stool": "Elm stool",
    "/p/ash-bench": "Ash bench",
    "/c/tables": "Tables",
    "/contact": "Contact",
}
OAK, ELM, ASH = list(TITLES)[1:4]
on_sqlite = pytest.mark.parametrize("connect", ["sqlite"], indirect=True)


def served(path, *, broken=False):
    nodes = [product(path, without=["name"] if broken else [])] if path.startswith("/p/") else []
    return seen(path, html=page(*nodes, title=f"{TITLES.get(path, 'New')} | Woodshop"))


class Shop(AuditedShop):
    def clicked(self, clicks, days_ago=0):
        rows = {url if "//" in url else SHOP + url: Figures(n, n * 10) for url, n in clicks.items()}
        with self.store.database.transaction():
            self.state.traffic.replace(Traffic(rows, None), timestamp(now() - timedelta(days_ago)))
            self.state.join_traffic()

    def night(self, *changed):
        """Return the open incidents, each as its rule and its clicks."""
        clicked = self.state.most_clicked(SHOP).keys()
        pages = {each.url: each for each in (*map(served, TITLES), *changed)}
        at, site = absent("/").seen_at, Site(GOOGLE, most_clicked=clicked, inputs=[*clicked])
        self.publish(*(each.but(seen_at=at) for each in pages.values()), site=site)
        return [(each.cause.rule, each.clicks) for each in self.result.incidents()]

    def clicks(self):
        return {p.url.removeprefix(SHOP): p.clicks for p in self.result.pages() if p.clicks}

    def issues(self):
        return issues_of(self.result.pages())


@pytest.fixture
def shop(store):
    shop = Shop(store)
    shop.night()
    shop.clicked({OAK: 7456, ELM: 9, ASH: 300})
    return shop


def test_each_click_counts_for_one_page_in_the_reports_and_in_sql(store):
    shop = Shop(store)
    shop.night(redirect("/old", "/v"), absent("/v", PageStatus.FOLDED, SHOP + OAK))
    forms = {f"http://www.shop.example{OAK}/": 2, f"{OAK}?utm_source=x#top": 4, "/old": 8, "/v": 16}
    shop.clicked({OAK: 1, **forms, ELM: 0, "/unseen": 32, f"https://blog.shop.example{OAK}": 64})
    traffic = shop.result.traffic
    assert (traffic.clicks, traffic.unjoined_rows, traffic.unjoined_clicks) == (127, 2, 96)
    known = {SHOP + OAK: (31, 310), SHOP + ELM: (0, 0)}
    pages = shop.result.pages()
    assert {p.url: (p.clicks, p.impressions) for p in pages if p.clicks is not None} == known
    view = (
        "marts.mart_pages" if "postgres" in repr(store.database.dialect).lower() else "mart_pages"
    )
    rows = store.database.rows(text(f"SELECT url, clicks, impressions FROM {view}"))
    assert {url: (clicks, shown) for url, clicks, shown in rows if clicks is not None} == known
    assert had_clicks(31, 2, traffic) == "These pages had 31 clicks in the export's period."
    assert had_clicks(None, 2, traffic) == ""


@pytest.mark.parametrize(
    ("crawled", "googles", "joins"),
    [
        ("/p/oak", "/p/oak/?srsltid=AfmBOoq-1", True),
        ("/p?id=1&q=oak+table", "/p?srsltid=Afm&q=oak%20table&id=1", True),
        ("/p/men%27s-%28oak%29%2C%7E", "/p/men's-(oak),~", True),
        ("/p/oak", "/p/oak?variant=2", False),
        ("/p/a/b", "/p/a%2Fb", False),
        ("/p/caf%E9", "/p/caf%E8", False),
    ],
)
def test_a_row_joins_its_page_however_google_spells_it(crawled, googles, joins):
    assert bool(join([SHOP + googles], {SHOP + crawled: None})) is joins


def test_any_tangle_of_redirects_leaves_each_url_one_known_page():
    draw, urls = random.Random(2), [f"{SHOP}/{n}" for n in range(8)]
    for _ in range(100):
        pages = {url: draw.choice([None, *urls]) for url in urls[:6]}
        joined = join(urls, pages)
        assert joined.keys() == pages.keys() >= {*joined.values()}
        assert all(joined[url] == url for url, target in pages.items() if target is None)


@on_sqlite
@pytest.mark.parametrize(
    ("change", "rule"),
    [
        (lambda: absent(OAK), "regression.gone-clicked"),
        (lambda: redirect(OAK, "/contact"), "regression.gone-unrelated"),
        (lambda: redirect(OAK, "/"), "regression.gone-home"),
    ],
)
def test_a_much_clicked_page_that_goes_is_one_incident_until_it_is_back(shop, change, rule):
    assert shop.night(change()) == shop.night(change()) == [(rule, 7456)]
    assert [issue.finding.rule for issue in shop.issues() if issue.is_urgent] == [rule]
    assert shop.night() == []


@on_sqlite
def test_a_move_a_fitting_successor_and_a_page_with_few_clicks_are_no_incident(shop):
    retired = redirect(OAK, "/c/tables"), redirect(ASH, "/p/x"), served("/p/x"), absent(ELM)
    assert shop.night(*retired) == []
    assert shop.clicks() == {"/c/tables": 7456, "/p/x": 300, ELM: 9}
    assert not any(issue.is_urgent for issue in shop.issues())


@on_sqlite
def test_a_lost_page_keeps_the_clicks_of_a_copy_that_went_with_it(shop):
    shop.clicked({"/p/old-stool": 500})
    assert shop.night(redirect("/p/old-stool", ELM)) == []
    assert shop.night(absent("/p/old-stool"), absent(ELM)) == [("regression.gone-clicked", 500)]


@on_sqlite
def test_pages_that_go_together_are_one_incident_and_accepting_it_leaves_no_warning(shop):
    assert shop.night(absent(OAK), absent(ASH)) == [("regression.gone-clicked", 7756)]
    assert shop.result.incidents()[0].urls == [SHOP + OAK, SHOP + ASH]
    shop.accept()
    assert shop.night(absent(OAK), absent(ASH)) == []
    assert not any(issue.is_urgent for issue in shop.issues())


@on_sqlite
def test_a_clicked_page_that_was_never_seen_alive_leads_but_is_no_incident(shop):
    shop.clicked({"/sale": 7456, "/spring": 20, ELM: 9000, ASH: 9001})
    broken = served(ELM, broken=True), served(ASH, broken=True)
    assert [n for _, n in shop.night(absent("/sale"), redirect("/spring", "/"), *broken)] == [18001]
    gone, nameless, *_ = shop.issues()
    assert (gone.finding.code, gone.clicks) == ("clicked_page_gone", 7476)
    assert nameless.urls == [SHOP + ASH, SHOP + ELM]


@on_sqlite
def test_the_incident_with_most_at_stake_comes_first(shop):
    shop.clicked({OAK: 7456, ELM: 9000})
    found = shop.night(absent(OAK), served(ELM, broken=True), served(ASH, broken=True))
    assert [clicks for _, clicks in found] == [7456, 9000]


@on_sqlite
@pytest.mark.parametrize(
    ("path", "title", "target", "its_title", "lost"),
    [
        ("/p/1", "北欧橡木餐桌", "/c/2", "实木餐桌", False),
        ("/p/1", "オーク材のダイニングテーブル", "/c/2", "テーブル一覧", False),
        ("/p/1", "원목식탁", "/c/2", "식탁 모음", False),
        ("/p/1", "北欧橡木餐桌", "/c/2", "联系我们", True),
        ("/dining/oslo", "Oslo", "/dining", "Dining room", False),
    ],
)
def test_a_successor_is_known_in_any_script_or_by_its_path(
    shop, path, title, target, its_title, lost
):
    successor = seen(target, html=page(title=f"{its_title} | Woodshop"))
    shop.night(seen(path, html=page(title=f"{title} | Woodshop")), successor)
    shop.clicked({path: 500})
    assert bool(shop.night(redirect(path, target), successor)) is lost


@on_sqlite
def test_a_busy_subdomain_does_not_crowd_out_the_sites_most_clicked_pages(shop):
    shop.clicked({f"https://help.shop.example/{n}": 900 + n for n in range(101)} | {OAK: 50})
    assert shop.night(absent(OAK)) == [("regression.gone-clicked", 50)]
    assert "https://help.shop.example/0" not in shop.state.most_clicked(SHOP)


@on_sqlite
def test_old_clicks_are_quoted_with_their_date(shop):
    shop.clicked({OAK: 50}, days_ago=46)
    old = shop.state.traffic.totals()._replace(period=Period(date(2026, 2, 1), date(2026, 2, 28)))
    assert had_clicks(50, 1, old) == "This page had 50 clicks in 28 days to 2026-02-28."
    shop.clicked({OAK: 50}, days_ago=44)
    assert shop.state.traffic.totals()._replace(period=old.period).during == "in 28 days"
    shop.state.traffic.replace(Traffic({}, old.period), timestamp())  # an old export, read today
    assert shop.state.traffic.totals().during == "in 28 days to 2026-02-28"
