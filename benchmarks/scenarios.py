"""The measurements. Each gives named costs, from which `report` takes its ratios."""

import gzip
from collections import defaultdict
from pathlib import Path

from benchmarks import tools
from benchmarks.measure import Cost, median
from benchmarks.nginx import serving
from benchmarks.site import path_of
from crawler.clock import timestamp
from crawler.demo.server import Reply, Site
from crawler.ladder.browsers.locate import find_browser

PAGES, MANY_PAGES, SCRIPTED_PAGES, GATED_PAGES = 3000, 30_000, 300, 500
CORPUS = Path(__file__).parents[2] / "shared" / "corpus"
PEERS = ("crawlee", "scrapling")

Results = dict[str, Cost | int]


def peers(work: Path, rounds: int) -> Results:
    """In turn, so that a slow spell of the machine falls on all alike."""
    for name in PEERS:
        tools.peer_python(name)
    costs, ours = defaultdict(list), work / "tiercrawl"
    with serving(work, PAGES) as origin:
        (work / "all").write_text("\n".join(origin + path_of(n) for n in range(PAGES)))
        (work / "one").write_text(origin)
        for _ in range(rounds):
            costs["one_url"].append(tools.first_crawl(ours, origin, "scrapling", urls=["/"]))
            costs["one_url_scrapy"].append(tools.scrapy(work / "empty", "empty", work / "one"))
            costs["tiercrawl"].append(tools.first_crawl(ours, origin))
            between = timestamp()
            costs["recrawl"].append(tools.tiercrawl(ours, "crawl", "site", "-a", "project=shop"))
            tools.require_staged(ours, PAGES, fetched_before=between)
            costs["audit"].append(tools.tiercrawl(ours, "audit", "shop"))
            costs["empty"].append(tools.scrapy(work / "empty", "empty", work / "all"))
            costs["textbook"].append(tools.scrapy(work / "textbook", "textbook", origin))
            for name in PEERS:
                costs[name].append(tools.peer(name, work / name, origin))
    tools.require_same_markup(ours, [work / name for name in ("textbook", *PEERS)], PAGES)
    return {name: median(each) for name, each in costs.items()}


def scale(work: Path, _rounds: int) -> Results:
    with serving(work, MANY_PAGES) as origin:
        cost = tools.first_crawl(work / "tiercrawl", origin)
    tools.require_staged(work / "tiercrawl", MANY_PAGES)
    return {"many": cost}


def scripts(work: Path, _rounds: int) -> Results:
    with serving(work, SCRIPTED_PAGES, shell_every=10) as origin:
        ours = tools.first_crawl(work / "tiercrawl", origin)
        theirs = tools.scrapy(work / "rendered", "rendered", origin, find_browser())
    tools.require_same_markup(work / "tiercrawl", [work / "rendered"], SCRIPTED_PAGES)
    return {"scripted": ours, "scripted_playwright": theirs}


def interstitial(work: Path, _rounds: int) -> Results:
    with serving(work, GATED_PAGES, gated=True) as origin:
        tools.first_crawl(work / "tiercrawl", origin)
    tools.require_same_markup(work / "tiercrawl", [], GATED_PAGES)
    log = (work / "access.log").read_text().splitlines()
    return {"navigations": sum(line.startswith("navigate ") for line in log)}


def corpus(work: Path, _rounds: int) -> Results:
    """Capped at `get` and listed by path, so that none of their links or scripts is followed."""
    files = [f for part in ("recipes", "products") for f in sorted(CORPUS.glob(f"{part}/*.htm*"))]
    if not files:
        return {}
    bodies = [
        gzip.decompress(f.read_bytes()) if f.suffix == ".gz" else f.read_bytes() for f in files
    ]
    routes = {f"/{n}": Reply(body) for n, body in enumerate(bodies)}
    config = {"max_urls": len(routes), "ladder": {"max_tier": "get"}}
    with Site(routes) as site:
        cost = tools.first_crawl(work, site.origin, "scrapling", urls=[*routes], **config)
    tools.require_staged(work, len(routes))
    size = sum(map(len, bodies)) // len(bodies)
    return {"corpus": cost, "corpus_pages": len(routes), "corpus_bytes": size}


SCENARIOS = {each.__name__: each for each in (peers, scale, scripts, interstitial, corpus)}
