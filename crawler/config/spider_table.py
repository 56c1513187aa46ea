"""Every spider, by its job's name. Checking a configuration reads this, and imports none."""

from typing import NamedTuple


class Listed(NamedTuple):
    path: str  # of its class, under crawler.spiders
    command: str = "crawl"  # the one that starts it
    block: str | None = None  # the key that names its sources; without one, it is its own source
    concepts: bool = False  # whether its pages become records


SPIDER_TABLE = {
    "scrapling": Listed("scrapling.ScraplingSpider", concepts=True),
    "site": Listed("site.SiteSpider", concepts=True),
    "sweep": Listed("sweep.SweepSpider", block="sweeps"),
    "socrata": Listed("socrata.SocrataSpider", block="feeds"),
    "audit": Listed("replay.ReplaySpider", command="audit"),
    "sf": Listed("screaming_frog.ExportSpider", command="audit"),
}

CRAWLED = tuple(sorted(name for name, row in SPIDER_TABLE.items() if row.command == "crawl"))
