"""`make bench`: measure, save the results, and put them in docs/performance.md."""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks import report, tools
from benchmarks.isolation import leave_the_network
from benchmarks.results import Result
from benchmarks.scenarios import SCENARIOS


def main() -> None:
    options = _options()
    names = [] if options.report else options.only or [*SCENARIOS]
    if names:
        tools.install({peer for name in names for peer in SCENARIOS[name].peers})
        leave_the_network()
        tools.compile_sources()
    failed = [name for name in names if not _measure(name, options)]
    files = (options.results / f"{name}.json" for name in SCENARIOS)
    results = {file.stem: Result.load(file) for file in files if file.exists()}
    if not results:
        raise SystemExit(f"There are no results in {options.results}.")
    print(report.markdown(results))
    if failed:
        raise SystemExit(f"These scenarios failed: {', '.join(failed)}.")
    if options.report or not (options.only or options.pages):
        report.write_docs(results)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--only", nargs="+", choices=SCENARIOS, help="these alone; docs are left")
    what.add_argument("--report", action="store_true", help="write the docs from saved results")
    parser.add_argument("--pages", type=int, help="instead of each scenario's size; docs are left")
    parser.add_argument("--rounds", type=int, help="runs of each tool, of which the median counts")
    parser.add_argument(
        "--stop-slowest-at",
        type=int,
        default=0,
        metavar="PAGES",
        help="save time: stop Scrapy's CrawlSpider and advertools after this many pages",
    )
    parser.add_argument(
        "--results", type=Path, default=tools.HERE / "results", help="the folder for the JSON"
    )
    return parser.parse_args()


def _measure(name: str, options: argparse.Namespace) -> bool:
    """A scenario that fails does not cost the others."""
    scenario, file, began = SCENARIOS[name], options.results / f"{name}.json", time.monotonic()
    result = Result(
        options.pages or scenario.pages, options.rounds or scenario.rounds, options.stop_slowest_at
    )
    print(f"{name}, at {result.pages:,}:", flush=True)
    try:
        with tempfile.TemporaryDirectory(prefix="bench-") as work:
            scenario.run(Path(work), result)
    except SystemExit as failure:
        print(f"  failed: {failure}", flush=True)
        return False
    result.save(file)
    print(f"  saved in {file} after {time.monotonic() - began:.0f} s", flush=True)
    return True


main()
