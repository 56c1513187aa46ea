"""`make bench`: measure, print the tables, and put them in docs/performance.md."""

import argparse
import re
import tempfile
from pathlib import Path

from benchmarks import report
from benchmarks.scenarios import SCENARIOS, Results

DOCS = Path(__file__).parents[1] / "docs"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, help="these alone; docs are left")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    results: Results = {}
    for name in options.only or SCENARIOS:
        with tempfile.TemporaryDirectory(prefix="bench-") as work:
            measured = SCENARIOS[name](Path(work), options.rounds)
        print(name, measured, flush=True)
        results |= measured
    tables = "\n".join(report.tables(results))
    print(tables)
    if not options.only:
        page = DOCS / "performance.md"
        marked = re.compile(r"(?<=<!-- results -->\n).*(?=<!-- end -->)", re.S)
        page.write_text(marked.sub(lambda _: f"{tables}\n", page.read_text("utf-8")), "utf-8")
        (DOCS / "images" / "speed.svg").write_text(report.chart(results), "utf-8")


main()
