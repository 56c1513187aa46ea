"""Stock Scrapy, on a list of URLs or as a CrawlSpider. The first argument names the spider."""

import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from extraction import item
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

mode, target, most_pages, *browser = sys.argv[1:]
FEED = {"FEEDS": {"items.jsonl": {"format": "jsonlines", "overwrite": True}}}


class Empty(Spider):
    """`target` is a file of URLs."""

    name = "empty"

    async def start(self) -> AsyncIterator[Request]:
        for url in Path(target).read_text().split():
            yield Request(url)

    def parse(self, response: Response) -> None:
        pass


class TwoSyntaxes(Empty):
    name = "two_syntaxes"
    custom_settings = FEED

    def parse(self, response: Response) -> dict[str, Any]:
        return item(response.url, response.selector.root)


class ThreeSyntaxes(TwoSyntaxes):
    """RDFa is slow, so it is read only where it could name a type. It needs extruct's own tree."""

    name = "three_syntaxes"

    def parse(self, response: Response) -> dict[str, Any]:
        if b"typeof=" in response.body:
            return item(response.url, response.body, "rdfa")
        return super().parse(response)


class Textbook(CrawlSpider):
    name = "textbook"
    rules = [Rule(LinkExtractor(), callback="parse_item", follow=True)]
    custom_settings = FEED

    async def start(self) -> AsyncIterator[Request]:
        yield Request(f"{target}/")

    def parse_start_url(self, response: Response) -> dict[str, Any]:
        return self.parse_item(response)

    def parse_item(self, response: Response) -> dict[str, Any]:
        return item(response.url, response.selector.root)


class Rendered(Textbook):
    name = "rendered"
    rules = [Rule(LinkExtractor(), callback="parse_item", follow=True, process_request="render")]
    custom_settings = FEED | {
        "DOWNLOAD_HANDLERS": {"http": "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"},
        "PLAYWRIGHT_LAUNCH_OPTIONS": {"executable_path": "".join(browser)},
        "PLAYWRIGHT_MAX_PAGES_PER_CONTEXT": 4,
    }

    def render(self, request: Request, _response: Response) -> Request:
        request.meta["playwright"] = True
        return request


process = AsyncCrawlerProcess(
    {
        "CONCURRENT_REQUESTS": 32,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
        "CLOSESPIDER_ITEMCOUNT": int(most_pages),
        "DOWNLOAD_DELAY": 0,
        "LOG_LEVEL": "WARNING",
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }
)
SPIDERS = {each.name: each for each in (Empty, TwoSyntaxes, ThreeSyntaxes, Textbook, Rendered)}
process.crawl(SPIDERS[mode])
process.start()
