"""Running one spider to its end, with an exit code and a prompt Ctrl-C."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess, Crawler

from crawler.cli.gc_tuning import collect_less_often, freeze_loaded_objects
from crawler.cli.signals import on_interruption, raise_interrupt
from crawler.errors import BadInput, Exit
from crawler.extensions.item_feeds import require_stored_feeds
from crawler.extensions.run import RunExtension
from crawler.wording import did_you_mean


def crawl(
    process: AsyncCrawlerProcess,
    spider: str | type[Spider],
    arguments: Mapping[str, Any],
    then: Callable[[Exit], Mapping[str, Any] | None] | None = None,
) -> Exit:
    """Run the spider, and return its exit code.

    `then` gets that code, and may return the arguments of a second crawl. Both crawls are in one
    call because a reactor cannot be started twice.
    """
    names = process.spider_loader.list()
    if isinstance(spider, str) and spider not in names:
        hint = did_you_mean(spider, names) or f" There are: {', '.join(sorted(names))}."
        raise BadInput(f"There is no spider {spider!r}.{hint}")
    collect_less_often()
    freeze_loaded_objects()
    begun: list[tuple[Crawler, asyncio.Task[None]]] = []

    def begin(arguments: Mapping[str, Any]) -> None:
        crawler = process.create_crawler(spider)
        task = process.crawl(crawler, **arguments)
        on_interruption(_Interruption(crawler, task.get_loop()).react)
        begun.append((crawler, task))

    def begin_second(task: asyncio.Task[None]) -> None:
        ended = not (task.cancelled() or task.exception())
        if then and ended and (following := then(_exit_code(begun[0][0]))):
            begin(following)

    begin(arguments)
    begun[0][1].add_done_callback(begin_second)
    process.start(install_signal_handlers=False)
    freeze_loaded_objects()
    crawler, task = begun[-1]
    task.result()
    return _exit_code(crawler)


def _exit_code(crawler: Crawler) -> Exit:
    if runs := _runs(crawler):
        return runs.exit_code
    require_stored_feeds(crawler)
    return Exit.OK


def _runs(crawler: Crawler) -> RunExtension | None:
    """Return the run extension, or None if the crawl has not begun or has no project."""
    return crawler.get_extension(RunExtension) if crawler.settings.frozen else None


class _Interruption:
    def __init__(self, crawler: Crawler, loop: asyncio.AbstractEventLoop) -> None:
        self._crawler = crawler
        self._loop = loop
        self._stopping: asyncio.Task[None] | None = None

    def react(self) -> None:
        self._loop.call_soon_threadsafe(self._stop)
        runs = _runs(self._crawler)
        if runs and runs.concluding:
            raise_interrupt()

    def _stop(self) -> None:
        if runs := _runs(self._crawler):
            runs.publish_unresumable()
            runs.interrupt()
        self._stopping = self._stopping or self._loop.create_task(self._crawler.stop_async())
