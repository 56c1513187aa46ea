"""Running one spider to its end, with an exit code and a prompt Ctrl-C."""

import asyncio
import os
import signal
import threading
from collections.abc import Mapping
from typing import Any

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess, Crawler

from crawler.collector import collect_less_often, exempt_what_is_loaded
from crawler.errors import BadInput, Exit
from crawler.hosting import announce_end
from crawler.run.item_feeds import require_stored_feeds
from crawler.run.lifecycle import Lifecycle
from crawler.suggestions import did_you_mean

# Downloads under way get this long after a signal. Ending without them is safe, as a kill is.
GRACE_SECONDS = 3


def crawl(
    process: AsyncCrawlerProcess, spider: str | type[Spider], arguments: Mapping[str, Any]
) -> Exit:
    names = process.spider_loader.list()
    if isinstance(spider, str) and spider not in names:
        hint = did_you_mean(spider, names) or f" There are: {', '.join(sorted(names))}."
        raise BadInput(f"There is no spider {spider!r}.{hint}")
    collect_less_often()
    exempt_what_is_loaded()
    crawler = process.create_crawler(spider)
    task = process.crawl(crawler, **arguments)
    interruption = _Interruption(crawler, task.get_loop())
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interruption.handle)
    process.start(install_signal_handlers=False)
    exempt_what_is_loaded()
    task.result()
    require_stored_feeds(crawler)
    lifecycle = _lifecycle(crawler)
    return lifecycle.exit_code if lifecycle else Exit.OK


def _lifecycle(crawler: Crawler) -> Lifecycle | None:
    return getattr(crawler.spider, "lifecycle", None)


def _end_now() -> None:
    announce_end(Exit.INTERRUPTED)
    os._exit(Exit.INTERRUPTED)


class _Interruption:
    def __init__(self, crawler: Crawler, loop: asyncio.AbstractEventLoop) -> None:
        self._crawler = crawler
        self._loop = loop
        self._stopping: asyncio.Task[None] | None = None

    def handle(self, _number: int, _frame: object) -> None:
        deadline = threading.Timer(GRACE_SECONDS, _end_now)
        deadline.daemon = True
        deadline.start()
        self._loop.call_soon_threadsafe(self._stop)
        lifecycle = _lifecycle(self._crawler)
        if lifecycle and lifecycle.concluding:
            raise KeyboardInterrupt

    def _stop(self) -> None:
        if lifecycle := _lifecycle(self._crawler):
            lifecycle.interrupt()
        self._stopping = self._stopping or self._loop.create_task(self._crawler.stop_async())
