"""Measure the peak memory of a crawl of one 20 MB page, beside that of lxml's tree of it."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import MB
from crawler.demo.server import Reply, Site
from tests.support.cli import Workspace

SIZE = 20 * MB
WORDS = "A stool of oiled oak, which is made by hand and lasts for a lifetime. "
RUSSIAN = "Табурет из дуба сделан вручную и прослужит всю жизнь. "
PRODUCT = {"@type": "Product", "name": "Stool", "image": "https://shop.example/a.png"}
# The price in the page's markup. The report corrects the last.
PRICES = {"no product": None, "a sound one": "19.99", "a corrected one": "€19.99"}
ROW = '<li class="row"><a href="#">Stool</a> <span class="text">{}</span></li>\n'
# What each page repeats until it is full.
SHAPES = {
    "many elements": ROW.format(WORDS),
    "long text": f"<p>{WORDS * 100}</p>\n",
    "non-ASCII text": f"<p>{RUSSIAN * 100}\N{CHAIR}</p>\n",
    "microdata": (
        '<div itemscope itemtype="https://schema.org/Comment">'
        f'<p itemprop="text">{WORDS}</p><ul>{ROW.format(WORDS) * 10}</ul></div>\n'
    ),
    "one JSON-LD block": json.dumps({"@type": "Comment", "text": WORDS * 10}) + ",\n",
}
# A child's `ru_maxrss` starts at its parent's, so each process says its own peak.
_SAY_PEAK = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
_CRAWL = "from crawler.cli import main; main()"
_PARSE = "from crawler.markup.tree import parse_html; parse_html(open('page', 'rb').read())"


def page(shape: str, size: int, price: str | None) -> bytes:
    filling = SHAPES[shape] * (size // len(SHAPES[shape].encode()))
    offer = {"@type": "Offer", "price": price, "priceCurrency": "EUR"}
    node = json.dumps(PRODUCT | {"offers": offer} if price else {"@type": "WebPage"})
    if shape == "one JSON-LD block":
        node, filling = filling + node, ""
    block = f'{{"@context": "https://schema.org", "@graph": [{node}]}}'
    return (
        f'<!doctype html><title>Stool</title><script type="application/ld+json">{block}</script>'
        f"<body><h1>Stool</h1><p>{WORDS * 5}€19.99</p>{filling}</body>"
    ).encode()


def _peak(folder: Path, code: str, *arguments: str) -> float:
    command = [sys.executable, "-c", f"{_SAY_PEAK}; {code}", *arguments]
    environment = Workspace(folder / "unused").environment
    said = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
    return int(said.stdout.rpartition(b"VmHWM:")[2].split()[0]) * 1024 / MB


def crawl_peak(body: bytes) -> float:
    with tempfile.TemporaryDirectory() as work, Site() as site:
        site.routes["/"] = Reply(body)
        Workspace(Path(work)).project(site, profiles=["e-commerce"], urls=[site.url("/")])
        return _peak(Path(work), _CRAWL, "crawl", "scrapling", "-a", "project=shop")


def tree_peak(body: bytes) -> float:
    with tempfile.TemporaryDirectory() as work:
        Path(work, "page").write_bytes(body)
        return _peak(Path(work), _PARSE)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.large_page", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SHAPES, default=SHAPES)
    options = parser.parse_args()
    tiny = page("long text", 0, "€19.99")
    idle, empty = crawl_peak(tiny), tree_peak(tiny)
    print(f"A crawl of a tiny page peaks at {idle:.0f} MB. A large page adds, in MB:")
    print(*(f"{title:>18}" for title in ("", "bytes and tree", *PRICES)))
    for shape in options.only:
        tree = tree_peak(page(shape, SIZE, None)) - empty
        crawls = [crawl_peak(page(shape, SIZE, price)) - idle for price in PRICES.values()]
        print(f"{shape:18}", *(f"{added:18.0f}" for added in (tree, *crawls)), flush=True)


if __name__ == "__main__":
    main()
