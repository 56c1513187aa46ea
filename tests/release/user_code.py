"""Python that a user of the release may have written. Each function is a process's whole work."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path

from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings

from crawler.crawling import crawl
from crawler.errors import TiercrawlError
from crawler.ladder.climb import durur_of
from crawler.ladder.outcome import FETCHED, Durur, Fetched


class LastPipeline:
    """Writes down each item that it gets, and the settings in force."""

    @classmethod
    def from_crawler(cls, crawler):
        Path("settings.json").write_text(json.dumps(crawler.settings.copy_to_dict(), default=str))
        return cls()

    def process_item(self, item):
        with Path("piped.jsonl").open("a") as lines:
            print(json.dumps(dict(item) if isinstance(item, Mapping) else None), file=lines)
        return item


def _process():
    settings = Settings()
    settings.setmodule("crawler.settings", priority="project")
    settings.set("LOG_LEVEL", "ERROR")
    return AsyncCrawlerProcess(settings)


def call_crawl(arguments):
    try:
        print("returned", crawl(_process(), "scrapling", arguments).name)
    except TiercrawlError as error:
        print("raised", error.exit_code.name)
    sys.exit()


def start_a_process(arguments):
    process = _process()
    crawler = process.create_crawler("scrapling")
    task = process.crawl(crawler, **arguments)
    process.start()
    task.result()
    sys.exit(crawler.spider.lifecycle.exit_code)


def use_the_ladder(metas, settings):
    """Prints what became of each URL, and the stats."""
    outcomes = {}

    class Own(Spider):
        name = "own"

        async def start(self):
            for url, meta in metas.items():
                yield Request(url, errback=self.failed, meta=meta)

        def parse(self, response):
            fetched = response.meta[FETCHED]
            assert isinstance(fetched, Fetched)
            assert fetched.document is not None
            outcomes[response.url] = f"{fetched.tier} after {len(fetched.attempts)}"

        def failed(self, failure):
            assert failure.check(Durur)
            outcomes[failure.request.url] = str(durur_of(failure))

    addon = {"ADDONS": {"crawler.ladder.addon.Ladder": 0}, "LOG_LEVEL": "CRITICAL"}
    process = AsyncCrawlerProcess(addon | settings)
    crawler = process.create_crawler(Own)
    process.crawl(crawler)
    process.start()
    print(json.dumps([outcomes, list(crawler.stats.get_stats())]))
    sys.exit()
