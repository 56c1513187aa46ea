from datetime import date, timedelta
from itertools import product

import pytest

from crawler.discovery import traps


def answers(paths):
    judge = traps.Traps()
    return [judge.trap(f"https://shop.example{path}") for path in paths]


def series(template, count):
    for n in range(count):
        day = date(2024, 1, 1) + timedelta(n)
        yield template.format(n=n, d=day, y=2024 + n // 12, m=n % 12 + 1, far=2024 + n)


@pytest.mark.parametrize(
    "template",
    [
        "/events/{y}/{m}",
        "/events/{d}/",
        "/x?when={d}",
        "/x?year={y}&month={m}",
        "/calendar/{far}",
        "/calendar/{d:%Y%m%d}",
        "/calendar?t={n}",
        "/x?month={n}",
        "/e/{d:%d-%m-%Y}",
        "/calendar/{n}/{m}",
    ],
)
def test_a_calendar_ends(template):
    assert set(answers(series(template, 250))[200:]) == {traps.CALENDAR}


@pytest.mark.parametrize(
    "template",
    [
        "/p/{n}",
        "/p/{n}/1",
        "/?id={n}",
        "/?p={n}",
        "/c?page={n}",
        "/{d:%Y/%m/%d}/post-{n}",
        "/{d:%Y/%m/%d}/{n}",
        "/c?cat={m}&sort=up&page={n}",
        "/i.php?route=product&product_id={n}",
        "/x?art={n}&lang=en",
        "/shop/men/shop/men/{n}",
        "/calendar/event/{n}",
        "/?id={d:%Y%m%d}",
        "/cars?year={y}&id={n}",
    ],
)
def test_a_catalogue_is_never_cut(template):
    assert not any(answers(series(template, 3000)))


def test_repeating_segments_end():
    paths = ["/" + "/".join(p) for depth in range(1, 9) for p in product("abc", repeat=depth)]
    said = answers(paths)
    assert said.count(None) < 300
    assert set(said) == {None, traps.REPEATING}


@pytest.mark.parametrize(
    "template", ["/c?a={}&b={}&c={}&d={}", "/c?f={},{},{},{}", "/c?id={}&id={}&id={}&id={}"]
)
def test_exploding_parameters_end(template):
    said = answers(template.format(*values) for values in product(range(7), repeat=4))
    assert said.count(None) < 300
    assert said[-1] == traps.PARAMETERS


def test_a_page_is_not_fetched_for_every_session():
    assert answers(series("/a?PHPSESSID=abcdefgh{n}", 50)).count(None) == 3
