"""Measure what a night adds to a project's folder, when every real page changes every day."""

import argparse
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

from benchmarks import real_site
from benchmarks.isolation import leave_the_network
from benchmarks.measure import MB
from crawler.demo.server import Reply, Site, Visit
from crawler.run.retention import PLAIN_DAYS
from tests.support.cli import Workspace
from tests.support.clocks import off_by

TARGET = 0.1  # of the raw size of a night's pages
_PLACES = ("inbox/site/manifests", "inbox", "outputs", "_state/state.sqlite3", "_state")


def _reply(folder: Path, night: int, visit: Visit) -> Reply:
    """Answer with a page whose title, heading and markup differ from the night before."""
    file = folder / (visit.path.lstrip("/") or "index.html")
    if not file.is_file():
        return Reply("Not Found", 404)
    return Reply(file.read_bytes().replace(b"No. ", b"No. %d-" % night))


def _sizes(root: Path) -> Counter[str]:
    sizes = Counter[str]()
    for file in filter(Path.is_file, root.rglob("*")):
        name = file.relative_to(root).as_posix()
        sizes[next(filter(name.startswith, _PLACES), "other")] += file.stat().st_size
    return sizes


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.disk", description=__doc__)
    parser.add_argument("--pages", type=int, help="by default as many as the corpus has")
    parser.add_argument("--templates", type=int, help="use only this many of the corpus's pages")
    parser.add_argument("--nights", type=int, default=2, help="that count (default: %(default)s)")
    options = parser.parse_args()
    leave_the_network()
    with tempfile.TemporaryDirectory(prefix="disk-") as work, Site() as site:
        pages = Path(work, "site")
        count = options.pages or len(real_site.corpus_pages())
        real_site.generate(pages, site.origin, count, templates=options.templates)
        project = Workspace(Path(work, "workspace")).project(site, profiles=["e-commerce"])
        sizes, raw = [], []
        for night in range(PLAIN_DAYS + 1 + options.nights):
            site.routes["*"] = partial(_reply, pages, night)
            project.start("site", prepare=off_by(night), full="true").wait(1800).expect(0)
            table = project.files("_state/staging/*.json")[-1]
            rows = project.json(table.relative_to(project.root).as_posix())["rows"]
            raw.append(sum(row["content_bytes"] for row in rows))
            sizes.append(_sizes(project.root))
            print(
                f"night {night}: {len(rows):,} pages of {raw[-1] / MB:.1f} MB, "
                f"{sizes[-1].total() / MB:.1f} MB on disk",
                flush=True,
            )
    before, fetched = sizes[PLAIN_DAYS], sum(raw[-options.nights :])
    for place in _PLACES:
        print(f"{(sizes[-1][place] - before[place]) / fetched:7.2%}  {place}")
    share = (sizes[-1].total() - before.total()) / fetched
    print(f"{share:7.2%}  of the raw size of a night's pages is what it adds in all")
    sys.exit(share > TARGET)


if __name__ == "__main__":
    main()
