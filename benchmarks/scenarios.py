"""The measurements. Each adds named costs to a `Result`, from which `report` takes its ratios."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import light_site, real_site, site, tools, verify
from benchmarks.measure import Cost
from benchmarks.nginx import EVERY_PATH_A_PAGE, INTERSTITIAL, serving
from benchmarks.results import START_UP, Result
from crawler.clock import timestamp
from crawler.ladder.browsers.install import find_browser

SLOWEST = ("textbook", "advertools")
PEERS = ("scrapling", "crawlee", *SLOWEST)
EXTRACTING = ("two_syntaxes", "three_syntaxes")
GET_ONLY = {"max_tier": "get"}
# Some real pages have RDFa, or JSON-LD that only tiercrawl repairs. Of a block that is a list,
# advertools keeps the first node.
LEAST_AGREEMENT = 0.75
RECHECKED, BUDGET, SMALL_SITEMAP = 3, 20, 1000


def real(work: Path, result: Result) -> None:
    with serving(work, real_site.generate, result.pages) as origin:
        result.counts["bytes"] = _bytes_in(work / "site")
        _race(work, origin, result, LEAST_AGREEMENT, ladder=GET_ONLY)


def generated(work: Path, result: Result) -> None:
    with serving(work, site.generate, result.pages) as origin:
        result.counts["bytes"] = _bytes_in(work / "site")
        _race(work, origin, result, 1)


def _race(work: Path, origin: str, result: Result, least: float, **config: object) -> None:
    """In turn, so that a slow spell of the machine falls on all alike."""
    ours = work / "tiercrawl"
    for _ in range(result.rounds):
        result.add("tiercrawl", tools.first_crawl(ours, origin, **config))
        verify.staged(ours, result.pages)
        for name in PEERS:
            theirs, stop = work / name, result.stop_slowest_at if name in SLOWEST else 0
            result.add(name, tools.peer(name, theirs, origin, stop))
            result.agreement[name] = verify.agreement(ours, theirs, least, stopped_at=stop)
            result.crawled.setdefault(name, []).append(verify.items_in(theirs))


def cpu(work: Path, result: Result) -> None:
    """Each saved page is fetched once, so no cache can gain from a page or a block that repeats."""
    order = real_site.each_kind_first(result.pages)
    with serving(work, partial(real_site.generate, unlinked=True), result.pages) as origin:
        crawl = partial(_list_crawl, work / "tiercrawl", origin)
        ours = {"tiercrawl": crawl, "uncorrected": partial(crawl, program=tools.UNCORRECTED)}
        urls = [origin + real_site.path_of(number) for number in order]
        _at_two_sizes(work, result, urls, real_site.KINDS, ours, EXTRACTING)
    for name in EXTRACTING:
        result.agreement[name] = verify.agreement(work / "tiercrawl", work / name, LEAST_AGREEMENT)


def overhead(work: Path, result: Result) -> None:
    """The generated site, as a list and by its links, against a callback that does nothing."""
    folder = work / "tiercrawl"
    with serving(work, site.generate, result.pages) as origin:

        def whole_site(urls: list[str]) -> Cost:
            cost = tools.first_crawl(folder, origin, site={"max_pages": len(urls)}, workers=1)
            verify.staged(folder, len(urls))
            return cost

        ours = {"tiercrawl": partial(_list_crawl, folder, origin), "site": whole_site}
        urls = [origin + site.path_of(number) for number in range(result.pages)]
        _at_two_sizes(work, result, urls, result.pages // 20, ours, ["empty"])


def _list_crawl(folder: Path, origin: str, urls: list[str], **how: Any) -> Cost:
    tools.new_project(folder, origin, urls=urls, ladder=GET_ONLY, workers=1)
    cost = tools.tiercrawl(folder, "crawl", "scrapling", "-aproject=shop", **how)
    verify.staged(folder, len(urls), "scrapling")
    return cost


def _at_two_sizes(
    work: Path,
    result: Result,
    urls: list[str],
    few: int,
    ours: Mapping[str, Callable[[list[str]], Cost]],
    peers: Sequence[str],
) -> None:
    """Run each tool on the first few URLs and on all. The difference is free of start-up."""
    listed, result.counts[START_UP] = work / "urls.txt", few
    for _ in range(result.rounds):
        for size, some in ((START_UP, urls[:few]), ("", urls)):
            listed.write_text("\n".join(some))
            for name, crawl in ours.items():
                result.add(name + size, crawl(some))
            for name in peers:
                result.add(name + size, tools.peer(name, work / name, listed))


def recrawl(work: Path, result: Result) -> None:
    ours = work / "tiercrawl"
    with serving(work, site.generate, result.pages) as origin:
        for _ in range(result.rounds):
            result.add("first", tools.first_crawl(ours, origin))
            between = timestamp()
            result.add("again", tools.crawl(ours))
            rows = verify.staged(ours, result.pages)
            verify.only_a_sample_fetched(rows, between)
            result.counts["fetched_again"] = sum(row["fetched_at"] >= between for row in rows)


def recheck(work: Path, result: Result) -> None:
    large, new = work / "large", work / "new"
    urls = [site.path_of(number) for number in range(1, RECHECKED + 1)]
    with serving(work, site.generate, result.pages) as origin:
        print(f"  filling the project: {tools.first_crawl(large, origin, urls=urls)}", flush=True)
        verify.staged(large, result.pages)
        for _ in range(result.rounds):
            result.add("large", tools.crawl(large, "scrapling"))
            result.add("new", tools.first_crawl(new, origin, "scrapling", urls=urls))
            for project in (large, new):
                verify.staged(project, RECHECKED, "scrapling")


def memory(work: Path, result: Result) -> None:
    """The workers are set. Left to itself, only the larger crawl would start a second."""
    ours = work / "tiercrawl"
    for name, pages in (("tenth", result.pages // 10), ("whole", result.pages)):
        with serving(work, real_site.generate, pages) as origin:
            for _ in range(result.rounds):
                for workers in (1, 2):
                    cost = tools.first_crawl(ours, origin, ladder=GET_ONLY, workers=workers)
                    result.add(f"{name}, {workers}", cost)
                    verify.staged(ours, pages)


def sitemap(work: Path, result: Result) -> None:
    ours = work / "tiercrawl"
    for name, listed in (("small", SMALL_SITEMAP), ("large", result.pages)):
        generate = partial(light_site.generate, listed=listed)
        with serving(work, generate, SMALL_SITEMAP, EVERY_PATH_A_PAGE) as origin:
            for _ in range(result.rounds):
                result.add(name, tools.first_crawl(ours, origin, site={"max_pages": BUDGET}))
                times = verify.fetch_times(verify.staged(ours, BUDGET))
                result.counts[f"{name}_fetching_ms"] = round(1000 * (times[-1] - times[0]))


def scripts(work: Path, result: Result) -> None:
    ours, theirs = work / "tiercrawl", work / "rendered"
    with serving(work, partial(site.generate, shell_every=10), result.pages) as origin:
        for _ in range(result.rounds):
            result.add("tiercrawl", tools.first_crawl(ours, origin))
            verify.staged(ours, result.pages)
            result.add("rendered", tools.peer("rendered", theirs, origin, 0, find_browser()))
            result.agreement["rendered"] = verify.agreement(ours, theirs, 1)


def interstitial(work: Path, result: Result) -> None:
    with serving(work, site.generate, result.pages, INTERSTITIAL) as origin:
        for _ in range(result.rounds):
            result.add("tiercrawl", tools.first_crawl(work / "tiercrawl", origin))
            verify.staged(work / "tiercrawl", result.pages)
    log = (work / "access.log").read_text().splitlines()
    result.counts["navigations"] = sum(line.startswith("navigate ") for line in log)


def _bytes_in(folder: Path) -> int:
    return sum(file.stat().st_size for file in (folder / "index.html", *folder.glob("*/*")))


class Scenario(NamedTuple):
    run: Callable[[Path, Result], None]
    pages: int
    rounds: int = 1
    peers: tuple[str, ...] = ()


SCENARIOS = {
    scenario.run.__name__: scenario
    for scenario in (
        Scenario(real, 3000, peers=PEERS),
        Scenario(cpu, 129, rounds=5),
        Scenario(overhead, 1000, rounds=3),
        Scenario(generated, 3000, peers=PEERS),
        Scenario(recrawl, 30_000),
        Scenario(recheck, 10_000, rounds=3),
        Scenario(memory, 3000),
        Scenario(sitemap, 1_000_000),
        Scenario(scripts, 300, peers=("rendered",)),
        Scenario(interstitial, 500),
    )
}
