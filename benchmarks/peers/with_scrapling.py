"""Scrapling's Spider, following links as its documentation shows."""

import json
import logging
import sys
from collections.abc import AsyncIterator
from pathlib import Path

from extraction import item
from scrapling.spiders import Request, Response, Spider


class Shop(Spider):
    name = "shop"
    start_urls = [f"{sys.argv[1]}/"]
    allowed_domains = {sys.argv[1].removeprefix("http://")}
    concurrent_requests = 32
    logging_level = logging.WARNING

    async def parse(self, response: Response) -> AsyncIterator[Request]:
        print(json.dumps(item(response.url, response._root)), file=out)
        for href in dict.fromkeys(response.css("a::attr(href)").getall()):
            yield response.follow(href, callback=self.parse)


with Path("items.jsonl").open("w") as out:
    Shop().start()
