"""Show where a crawl's CPU goes, and which caches pay. Shares hold even on a busy machine."""

import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import real_site, site, tools
from benchmarks.isolation import leave_the_network
from benchmarks.nginx import serving
from benchmarks.profiled import STAGES

PROFILED = (sys.executable, "-P", tools.HERE / "profiled.py")
PAGES = 1000
SETTINGS: dict[str, Any] = {"ladder": {"max_tier": "get"}, "workers": 1}


def _profiles(work: Path) -> Iterator[tuple[str, dict[str, dict[str, float]]]]:
    folder = work / "tiercrawl"

    def crawl(spider: str) -> Any:
        tools.tiercrawl(folder, "crawl", spider, "-aproject=shop", program=PROFILED)
        return json.loads((folder / "profile.json").read_bytes())

    distinct = len(real_site.corpus_pages())
    with serving(work, partial(real_site.generate, unlinked=True), distinct) as origin:
        urls = [origin + real_site.path_of(number) for number in range(distinct)]
        tools.new_project(folder, origin, urls=urls, **SETTINGS)
        yield f"{distinct} distinct real pages", crawl("scrapling")
    with serving(work, partial(real_site.generate, templates=20), PAGES) as origin:
        tools.new_project(folder, origin, **SETTINGS)
        yield f"{PAGES:,} real pages of 20 templates", crawl("site")
    with serving(work, site.generate, PAGES) as origin:
        tools.new_project(folder, origin, **SETTINGS)
        yield f"{PAGES:,} generated pages", crawl("site")
        yield "their next night", crawl("site")
        with _bad_deploy(work / "site"):
            yield "a bad deploy", crawl("site")
        yield "its repair", crawl("site")


@contextmanager
def _bad_deploy(served: Path) -> Iterator[None]:
    """Misspell a type and a value on every page, and delete a page that the menu links to."""
    sound = {file: file.read_bytes() for file in (served / "products").iterdir()}
    for file, page in sound.items():
        file.write_bytes(page.replace(b'"ListItem"', b'"ListItme"').replace(b"Stock", b"Stok"))
    (served / site.path_of(1).lstrip("/")).unlink()
    yield
    for file, page in sound.items():
        file.write_bytes(page)


def _print_table(heading: str, rows: list[str], shares: dict[str, dict[str, float]]) -> None:
    print(f"\n| {heading} | {' | '.join(shares)} |\n|---|{'--:|' * len(shares)}")
    for row in rows:
        print(f"| {row} | {' | '.join(f'{each.get(row, 0):.1%}' for each in shares.values())} |")


def main() -> None:
    leave_the_network()
    tools.compile_sources()
    stages, caches = {}, {}
    with tempfile.TemporaryDirectory(prefix="profile-") as work:
        for name, profile in _profiles(Path(work)):
            total = sum(profile["stages"].values()) - profile["stages"]["imports"]
            stages[name] = {key: seconds / total for key, seconds in profile["stages"].items()}
            caches[name] = {key: seconds / total for key, seconds in profile["caches"].items()}
    _print_table("share of the CPU, imports aside", [*STAGES][1:], stages)
    names = {name for saved in caches.values() for name in saved}
    by_worth = sorted(names, key=lambda name: -max(each.get(name, 0) for each in caches.values()))
    _print_table("CPU that a cache saves", by_worth, caches)


if __name__ == "__main__":
    main()
