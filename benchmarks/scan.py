"""Measure what `tiercrawl scan` finds, against full crawls and against generated sites' faults.

The target is 95% of the issues that touch a tenth of any template, and under two minutes for
100,000 pages at the default pace.
"""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from more_itertools import chunked

from crawler.demo.server import NOT_FOUND, Reply, Site, Visit
from tests.support import saved_sites, wordpress

UNPACED = ["-s", "DOWNLOAD_DELAY=0", "-s", "AUTOTHROTTLE_ENABLED=0"]
SHARES = (0.1, 0.1, 0.15, 0.3)  # of a template's pages, that each of its faults touches
LISTED_ON_A_PAGE = 50


@dataclass(frozen=True)
class Layout:
    templates: dict[str, int]  # pages, by the form of their path
    per_sitemap: int = 50_000  # 0 leaves only links
    named_sitemaps: bool = True  # after their template, or else only numbered


_SKEWED = {"/p/item-{n}": 17_000, "/blog/post-{n}": 900, "/c/range-{n}": 60, "/stores/s{n}": 6}
_LARGE = {"/p/item-{n}": 90_000, "/blog/post-{n}": 9_000, "/c/range-{n}": 994, "/stores/s{n}": 6}
_FLAT = {"/blue-cotton-shirt-{n}": 17_000, "/how-to-wash-{word}": 900, "/{word}": 6}
_SECTIONS = {
    f"/{name * 3}/page-{{n}}": 4000 // n**2 + 5 for n, name in enumerate("abcdefghijklmnopqrst", 1)
}
LAYOUTS = {
    "skewed": Layout(_SKEWED),
    "200 sitemaps": Layout(_LARGE, per_sitemap=500, named_sitemaps=False),
    "no sitemap": Layout(_SKEWED, per_sitemap=0),
    "flat URLs": Layout(_FLAT),
    "flat URLs, one sitemap": Layout(_FLAT, named_sitemaps=False),
    "400 patterns": Layout({"/brand{brand}/item-{n}": 4000, **_SKEWED}),
    "20 templates": Layout(_SECTIONS),
}


def _word(number: int) -> str:
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


class GeneratedSite:
    """Each fault is a property that schema.org lacks, and so an issue of its own."""

    def __init__(self, layout: Layout, origin: str, seed: int) -> None:
        self.faults: dict[str, int] = {}  # pages
        self._origin, self._faults_on = origin, defaultdict(list)
        self._templates = [
            [form.format(n=n, word=_word(n), brand=_word(n % 400)) for n in range(pages)]
            for form, pages in layout.templates.items()
        ]
        random, names = Random(seed), (f"fault{_word(n)}x" for n in count(100))
        for paths in self._templates:
            for share, name in zip(SHARES, names, strict=False):
                size = self.faults[name] = -int(-share * len(paths) // 1)
                start = random.randrange(len(paths) - size + 1)
                together = random.random() < 0.3  # as when one year's pages have it
                for path in paths[start : start + size] if together else random.sample(paths, size):
                    self._faults_on[path].append(name)
        self._pages = {path: n for n, paths in enumerate(self._templates) for path in paths}
        self._files = dict(self._sitemaps(layout) if layout.per_sitemap else self._listings())

    def answer(self, visit: Visit) -> Reply | str:
        if visit.path == "/":  # it links to one page of each template, and to any listing
            firsts = [path for path in self._files if path.endswith("/page/1")]
            return _page([*(paths[0] for paths in self._templates), *firsts])
        if visit.path not in self._pages:
            return self._files.get(visit.path, NOT_FOUND)
        kind = ("Thing", "Service", "Brand")[self._pages[visit.path] % 3]
        node = {"@context": "https://schema.org", "@type": kind, "name": visit.path}
        return _page(["/"], node | dict.fromkeys(self._faults_on[visit.path], "x"))

    def _sitemaps(self, layout: Layout) -> Iterator[tuple[str, Reply | str]]:
        names = []
        for group, paths in enumerate(self._templates if layout.named_sitemaps else [self._pages]):
            for number, part in enumerate(chunked(paths, layout.per_sitemap)):
                names.append(f"/sitemap-{_word(group)}-{number}.xml")
                yield names[-1], self._sitemap("urlset", "url", part)
        yield "/sitemap.xml", self._sitemap("sitemapindex", "sitemap", names)

    def _sitemap(self, root: str, tag: str, paths: list[str]) -> Reply:
        entries = "".join(f"<{tag}><loc>{self._origin}{path}</loc></{tag}>" for path in paths)
        return Reply(f"<{root}>{entries}</{root}>", content_type="application/xml")

    def _listings(self) -> Iterator[tuple[str, Reply | str]]:
        for group, paths in enumerate(self._templates):
            parts, folder = list(chunked(paths, LISTED_ON_A_PAGE)), f"/list{_word(group)}/page"
            for number, part in enumerate(parts, 1):
                further = {min(n, len(parts)) for n in (number + 1, number + 2, len(parts))}
                yield f"{folder}/{number}", _page([*part, *(f"{folder}/{n}" for n in further)])


def _page(links: list[str], node: object = None) -> str:
    markup = f'<script type="application/ld+json">{json.dumps(node)}</script>' if node else ""
    anchors = "".join(f'<a href="{link}">More</a> ' for link in links)
    return f"<!doctype html><title>A page</title>{markup}<p>{'Some words. ' * 40}<p>{anchors}"


def scan(site: Site, *options: str, budget: int | None = None) -> dict[str, Any]:
    """Return the scan's JSON, with the requests that the server saw and the seconds it took."""
    smaller = (
        f"from crawler.operations import scan; scan.MOST_REQUESTS = {budget}; " if budget else ""
    )
    command = [sys.executable, "-c", f"{smaller}from crawler.cli import main; main()", "scan"]
    site.visits.clear()
    with TemporaryDirectory() as folder:
        began = time.monotonic()
        words = [*command, site.origin, "--json", "-o", f"{folder}/report.html", *options]
        ran = subprocess.run(words, capture_output=True, check=True)
    return {
        **json.loads(ran.stdout),
        "served": len(site.visits),
        "seconds": time.monotonic() - began,
    }


def generated(name: str, seed: int, *options: str) -> Counter[str]:
    with Site() as site:
        made = GeneratedSite(LAYOUTS[name], site.origin, seed)
        site.routes["*"] = made.answer
        result = scan(site, *options)
    found = {f: i for i in result["issues"] for f in made.faults if f in i["message"]}
    ranges = [(made.faults[f], i["estimate"]) for f, i in found.items() if i["estimate"]]
    if result["urls_found"] < sum(LAYOUTS[name].templates.values()):
        ranges = []  # an estimate is only of the URLs that were found
    totals = Counter(
        issues=len(made.faults),
        found=len(found),
        invented=len(result["issues"]) - len(found),
        estimates=len(ranges),
        in_range=sum(each["least"] <= true <= each["most"] for true, each in ranges),
    )
    pace = f"{result['served']} requests, {result['seconds']:.0f} s, {result['urls_found']:,} URLs"
    print(f"{name}, seed {seed}: {dict(totals)}, {pace}", flush=True)
    return totals


def recorded() -> None:
    """They all fit in the budget, so they are also scanned with half the requests they need."""
    for module, state in ((saved_sites, "blog-0"), (saved_sites, "shop-0"), (wordpress, "after")):
        with Site() as site:
            module.deploy(site, state)
            whole = scan(site, "--all", *UNPACED)
            true = {issue["id"] for issue in whole["issues"]}
            for budget in (None, whole["served"] // 2):
                result = scan(site, *UNPACED, budget=budget)
                found = {issue["id"] for issue in result["issues"]}
                print(
                    f"{state}: {len(found & true)} of all {len(true)} issues, "
                    f"{len(found - true)} invented, {result['served']} requests",
                    flush=True,
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["recorded", "generated", "pace"])
    parser.add_argument("--seeds", type=int, default=3, help="generated sites of each layout")
    opts = parser.parse_args()
    if opts.part == "recorded":
        recorded()
    elif opts.part == "pace":
        generated("200 sitemaps", 0)
    else:
        runs = (generated(name, seed, *UNPACED) for name in LAYOUTS for seed in range(opts.seeds))
        totals = sum(runs, Counter[str]())
        print(f"Found {totals['found'] / totals['issues']:.1%}: {dict(totals)}")


if __name__ == "__main__":
    main()
