"""The tables and the chart of docs/performance.md."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from operator import ge, le
from typing import Any

from benchmarks.scenarios import GATED_PAGES, MANY_PAGES, PAGES

NAMES = {
    "tiercrawl": "tiercrawl, whole job",
    "crawlee": "Crawlee",
    "scrapling": "Scrapling",
    "textbook": "Scrapy CrawlSpider with extruct",
    "empty": "Scrapy, empty callback",
}
Results = Mapping[str, Any]


def _ratio(top: str, bottom: str, of: str = "seconds") -> Callable[[Results], float]:
    return lambda results: float(getattr(results[top], of) / getattr(results[bottom], of))


def _after_start(results: Results, name: str) -> float:
    return float(results[name].seconds - results["one_url"].seconds)


# What is measured, how, the bound, and its unit.
TARGETS: list[
    tuple[str, Callable[[Results], float], Callable[[float, float], bool], float, str]
] = [
    (
        "Pages a second, against the faster of Crawlee and Scrapling",
        lambda r: min(r["crawlee"].seconds, r["scrapling"].seconds) / r["tiercrawl"].seconds,
        *(ge, 3, "×"),
    ),
    ("Pages a second, against textbook Scrapy", _ratio("textbook", "tiercrawl"), ge, 6, "×"),
    ("CPU a page, against the empty callback", _ratio("tiercrawl", "empty", "cpu"), le, 2.5, "×"),
    ("Peak memory", lambda r: r["tiercrawl"].megabytes, le, 250, " MB"),
    (
        "Peak memory at 30,000 pages, against 3,000",
        _ratio("many", "tiercrawl", "megabytes"),
        le,
        1.3,
        "×",
    ),
    (
        "Time a page at 30,000 pages, against 3,000",
        lambda r: _after_start(r, "many") / _after_start(r, "tiercrawl") * PAGES / MANY_PAGES,
        *(le, 1.15, "×"),
    ),
    (
        "Speed where 10% of pages need JavaScript, against rendering all",
        _ratio("scripted_playwright", "scripted"),
        *(ge, 5, "×"),
    ),
    (
        f"Browser navigations for {GATED_PAGES} pages behind an interstitial",
        lambda r: r["navigations"],
        le,
        5,
        "",
    ),
    (
        "Speed of an unchanged re-crawl, against the first",
        _ratio("tiercrawl", "recrawl"),
        ge,
        10,
        "×",
    ),
    ("Speed of `tiercrawl audit`, against the crawl", _ratio("tiercrawl", "audit"), ge, 2, "×"),
    ("Time for one URL, against bare Scrapy", _ratio("one_url", "one_url_scrapy"), le, 2, "×"),
]


def tables(results: Results) -> Iterator[str]:
    """Lines of Markdown. What was not measured is left out."""
    yield from ("| tool | pages a second | CPU ms a page | peak MB |", "|---|--:|--:|--:|")
    for key, name in NAMES.items():
        if cost := results.get(key):
            speed, cpu = PAGES / cost.seconds, 1000 * cost.cpu / PAGES
            yield f"| {name} | {speed:.0f} | {cpu:.1f} | {cost.megabytes:.0f} |"
    yield from ("", "| measure | result | target | |", "|---|--:|---|---|")
    for what, figure, holds, bound, unit in TARGETS:
        with suppress(KeyError):
            value, side = figure(results), "at least" if holds is ge else "at most"
            verdict = "met" if holds(value, bound) else "**missed**"
            yield f"| {what} | {value:.3g}{unit} | {side} {bound}{unit} | {verdict} |"
    if "corpus" in results and "one_url" in results:
        pages, size = results["corpus_pages"], results["corpus_bytes"] // 1000
        each = 1000 * (results["corpus"].cpu - results["one_url"].cpu) / (pages - 1)
        yield ""
        yield f"On {pages} real pages of {size} KB on average, each costs {each:.0f} ms of CPU."


def chart(results: Results) -> str:
    speeds = {NAMES[key]: PAGES / results[key].seconds for key in NAMES if key != "empty"}
    bars = []
    for row, (name, speed) in enumerate(sorted(speeds.items(), key=lambda pair: -pair[1])):
        top, width = 44 + 32 * row, 330 * speed / max(speeds.values())
        colour = "#1f6f54" if name.startswith("tiercrawl") else "#9aa5b1"
        bars.append(
            f'<text x="240" y="{top + 16}" text-anchor="end">{name}</text>'
            f'<rect x="250" y="{top}" width="{width:.0f}" height="22" fill="{colour}"/>'
            f'<text x="{256 + width:.0f}" y="{top + 16}">{speed:.0f}</text>\n'
        )
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="180" font-size="13" '
        'font-family="sans-serif">\n<rect width="640" height="180" fill="#fff"/>\n'
        f'<text x="250" y="28" font-weight="bold">Pages a second</text>\n{"".join(bars)}</svg>\n'
    )
