"""Crawlee's ParselCrawler, with its queue in memory and its scaling held at 32."""

import asyncio
import json
import sys
from pathlib import Path

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient
from extraction import item


async def main(origin: str) -> None:
    crawler = ParselCrawler(
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(
            min_concurrency=32, desired_concurrency=32, max_concurrency=32
        ),
        configure_logging=False,
    )
    with Path("items.jsonl").open("w") as out:

        @crawler.router.default_handler
        async def handle(context: ParselCrawlingContext) -> None:
            print(json.dumps(item(context.request.url, context.selector.root)), file=out)
            await context.enqueue_links()

        await crawler.run([f"{origin}/"])


asyncio.run(main(sys.argv[1]))
