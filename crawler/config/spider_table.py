"""Every spider by name, so that checking a configuration need not import them."""

from typing import NamedTuple


class SpiderEntry(NamedTuple):
    path: str  # of its class, under crawler.spiders
    command: str = "crawl"  # the one that starts it
    block: str | None = None  # the key that names its sources; without one, it is its own source
    concepts: bool = False  # whether its pages become records

    def words(self, name: str, slug: str) -> list[str]:
        """Return the words that follow `tiercrawl` to start it."""
        return ["crawl", name, "-a", f"project={slug}"] if self.command == "crawl" else [name, slug]


SPIDER_TABLE = {
    "scrapling": SpiderEntry("scrapling.ScraplingSpider", concepts=True),
    "site": SpiderEntry("site.spider.SiteSpider", concepts=True),
    "merchant": SpiderEntry("merchant.MerchantSpider"),
    "sweep": SpiderEntry("sweep.spider.SweepSpider", block="sweeps"),
    "socrata": SpiderEntry("socrata.SocrataSpider", block="feeds"),
    "audit": SpiderEntry("replay.ReplaySpider", command="audit"),
    "sf": SpiderEntry("screaming_frog.ExportSpider", command="audit"),
}

CRAWLED = tuple(sorted(name for name, row in SPIDER_TABLE.items() if row.command == "crawl"))
