"""The tables and the chart of docs/performance.md. What was not measured is left out."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks.results import START_UP, Result
from benchmarks.scenarios import BUDGET, RECHECKED, SMALL_SITEMAP

DOCS = Path(__file__).parents[1] / "docs"
NAMES = {
    "tiercrawl": "tiercrawl, whole job",
    "uncorrected": "tiercrawl, without the report's corrected markup",
    "site": "tiercrawl, finding the pages itself",
    "scrapling": "Scrapling",
    "crawlee": "Crawlee",
    "textbook": "Scrapy CrawlSpider with extruct",
    "advertools": "advertools",
    "two_syntaxes": "Scrapy with extruct: JSON-LD and microdata",
    "three_syntaxes": "Scrapy with extruct: RDFa too",
    "empty": "Scrapy, empty callback",
}
SITES = {"real": "real pages", "generated": "generated pages"}
LISTS = {"cpu": "distinct real pages", "overhead": "generated pages"}
AGAINST = {"two_syntaxes": "extruct", "three_syntaxes": "with RDFa", "empty": "the empty callback"}
_BLOCK = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end -->)", re.S)

Results = Mapping[str, Result]


def write_docs(results: Results) -> None:
    page, block = DOCS / "performance.md", markdown(results)
    page.write_text(_BLOCK.sub(lambda _: f"{block}\n", page.read_text("utf-8")), "utf-8")
    if SITES.keys() & results.keys():
        (DOCS / "images" / "speed.svg").write_text(chart(results), "utf-8")


def markdown(results: Results) -> str:
    parts = [_race(results[name], pages) for name, pages in SITES.items() if name in results]
    parts += [_cpu(results[name], pages) for name, pages in LISTS.items() if name in results]
    if rows := [f"| {what} | {found} |" for what, found in _other_jobs(results)]:
        parts.append(iter(["| job | result |", "|---|---|", *rows]))
    return "\n\n".join([*map("\n".join, parts), _conditions(results)])


def _race(result: Result, pages: str) -> Iterator[str]:
    size, ours = result.counts["bytes"] / result.pages / 1000, result.speed("tiercrawl")
    yield (
        f"| {result.pages:,} {pages} of {size:.0f} KB | pages a second | tiercrawl's speed "
        "| CPU ms a page | peak MB | same types |"
    )
    yield "|---|--:|--:|--:|--:|--:|"
    for name in _fastest_first(result):
        cost, speed, crawled = result[name], result.speed(name), result.pages_of(name)
        ratio = "" if name == "tiercrawl" else f"{ours / speed:.1f}×"
        stopped = f", stopped at {crawled:,}" if crawled < result.pages else ""
        yield (
            f"| {NAMES[name]}{stopped} | {speed:.1f} | {ratio} "
            f"| {1000 * cost.cpu / crawled:.1f} | {cost.megabytes:.0f} "
            f"| {_agreement(result, name)} |"
        )


def _cpu(result: Result, pages: str) -> Iterator[str]:
    names = [name for name in result.costs if not name.endswith(START_UP)]
    peers = [name for name in names if name in AGAINST]
    against = "".join(f" against {AGAINST[name]} |" for name in peers)
    yield f"| A list of {result.pages:,} {pages} | start-up, CPU s | then CPU ms a page |{against}"
    yield "|---|--:|--:|" + "--:|" * len(peers)
    for name in names:
        start, each = result.least_cpu(name + START_UP), result.cpu_a_page(name)
        ratios = "".join(f" {each / result.cpu_a_page(peer):.2f}× |" for peer in peers)
        yield f"| {NAMES[name]} | {start:.1f} | {each:.1f} |{ratios}"


def _other_jobs(results: Results) -> Iterator[tuple[str, str]]:
    if result := results.get("recrawl"):
        first, again = result["first"], result["again"]
        share = result.counts["fetched_again"] / result.pages
        yield (
            f"An unchanged re-crawl of {result.pages:,} generated pages",
            f"{again.seconds:.0f} s, and {again.cpu / first.cpu:.1%} of the first crawl's CPU. "
            f"Its share of the requests, plus a tenth, is {share + 0.1:.1%}",
        )
    if result := results.get("recheck"):
        large, new = result["large"].cpu, result["new"].cpu
        yield (
            f"A recheck of {RECHECKED} URLs in a project of {result.pages:,} generated pages",
            f"{large:.1f} s of CPU, {large / new:.1f}× that in a new project",
        )
    if result := results.get("memory"):
        for count, workers in ((1, "one worker"), (2, "two workers")):
            tenth, whole = (result[f"{size}, {count}"].megabytes for size in ("tenth", "whole"))
            yield (
                f"Peak memory of {workers} on {result.pages:,} real pages",
                f"{whole:.0f} MB, {whole / tenth:.2f}× that on {result.pages // 10:,}",
            )
    if result := results.get("sitemap"):
        large, counts = result["large"], result.counts
        yield (
            f"`max_pages={BUDGET}`, with {result.pages:,} URLs in sitemaps",
            f"{large.cpu:.0f} s of CPU and {large.megabytes:.0f} MB. The pages came within "
            f"{counts['large_fetching_ms']:,} ms, against {counts['small_fetching_ms']:,} ms with "
            f"{SMALL_SITEMAP:,} URLs",
        )
    if result := results.get("scripts"):
        ratio = result["rendered"].seconds / result["tiercrawl"].seconds
        yield (
            f"{result.pages:,} generated pages, of which a tenth need JavaScript",
            f"{ratio:.1f}× as fast as rendering all with scrapy-playwright",
        )
    if result := results.get("interstitial"):
        yield (
            f"{result.pages:,} generated pages behind an interstitial",
            f"browser navigations: {result.counts['navigations'] / result.rounds:g}",
        )


def _conditions(results: Results) -> str:
    machines = " and ".join(sorted({result.machine for result in results.values()}))
    repeated = [
        f"the {'best' if START_UP in r.counts else 'median'} of {r.rounds} in `{name}`"
        for name, r in results.items()
        if r.rounds > 1
    ]
    return f"Measured on {machines}. Each figure is {', or '.join(['one run', *repeated])}."


def _agreement(result: Result, name: str) -> str:
    return f"{result.agreement[name]:.1%}" if name in result.agreement else ""


def _fastest_first(result: Result) -> list[str]:
    return sorted(result.costs, key=result.speed, reverse=True)


def chart(results: Results) -> str:
    """A group of bars for each site, each to its own scale."""
    shapes, top = [], 12
    for result, pages in ((results[name], SITES[name]) for name in SITES if name in results):
        title = f"Pages a second, on {result.pages:,} {pages}"
        shapes.append(f'<text x="250" y="{top + 16}" font-weight="bold">{title}</text>')
        names = _fastest_first(result)
        for name in names:
            top += 28
            speed = result.speed(name)
            width = 330 * speed / result.speed(names[0])
            colour = "#1f6f54" if name == "tiercrawl" else "#9aa5b1"
            shapes.append(
                f'<text x="240" y="{top + 15}" text-anchor="end">{NAMES[name]}</text>'
                f'<rect x="250" y="{top}" width="{width:.0f}" height="20" fill="{colour}"/>'
                f'<text x="{256 + width:.0f}" y="{top + 15}">{speed:.0f}</text>'
            )
        top += 40
    size = f'width="640" height="{top}"'
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-size="13" font-family="sans-serif">'
    )
    return "\n".join([opening, f'<rect {size} fill="#fff"/>', *shapes, "</svg>\n"])
