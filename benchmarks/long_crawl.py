"""One crawl of very many small pages, with its memory and its time a page."""

import argparse
import tempfile
from pathlib import Path

from more_itertools import divide

from benchmarks import light_site, tools, verify
from benchmarks.isolation import leave_the_network
from benchmarks.nginx import serving

PARTS = 5


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.long_crawl", description=__doc__)
    parser.add_argument("pages", nargs="?", type=int, default=200_000)
    pages = parser.parse_args().pages
    leave_the_network()
    tools.compile_sources()
    with tempfile.TemporaryDirectory(prefix="bench-") as work:
        ours = Path(work, "tiercrawl")
        with serving(Path(work), light_site.generate, pages) as origin:
            print(f"Crawling {pages:,} pages. The log is {ours / 'log'}.", flush=True)
            cost = tools.first_crawl(ours, origin)
        rows = verify.staged(ours, pages)
    print(f"{pages:,} pages, each once: {cost}")
    print(f"A page: {1000 * cost.seconds / pages:.2f} ms, {1000 * cost.cpu / pages:.2f} ms of CPU")
    fetched = verify.fetch_times(rows)
    parts = map(list, divide(PARTS, fetched))
    paces = ", ".join(f"{1000 * (part[-1] - part[0]) / len(part):.2f}" for part in parts)
    print(f"Fetching, in {PARTS} equal parts from first to last: {paces} ms a page")
    print(f"Before and after fetching: {cost.seconds - (fetched[-1] - fetched[0]):.0f} s")


if __name__ == "__main__":
    main()
