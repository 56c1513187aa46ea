"""Sending a page through the pipelines, and finishing it however it leaves them.

Scrapy's item signals cannot serve for that: they carry whatever the last pipeline returned.
"""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from traceback import extract_tb
from typing import Any, Self

from itemadapter import ItemAdapter, is_item
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.extensions.corestats import CoreStats
from scrapy.pipelines import ItemPipelineManager

from crawler.checks.likeness import digest
from crawler.checks.pipeline_findings import read_added, with_added
from crawler.checks.ruleset import all_rules
from crawler.errors import Fault, TiercrawlError
from crawler.extensions.dispatcher import Dispatcher
from crawler.extensions.run import RunExtension
from crawler.items import Page
from crawler.run.auditing.publisher import AuditPublisher
from crawler.run.run import run_opened
from crawler.settings import ITEM_PIPELINES

_OURS = {path.rpartition(".")[0] for path in ITEM_PIPELINES}  # modules


class PagePipeline:
    """The base of our pipelines. They work on pages, and pass any other item on untouched."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        pipeline = cls()
        crawler.signals.connect(pipeline.open_run, run_opened)
        return pipeline

    def open_run(self, dispatcher: Dispatcher) -> None:
        self.dispatcher = dispatcher
        self.publisher = dispatcher.spider.publisher

    async def process_item(self, item: Any) -> Any:
        return await self.process(item, item) if isinstance(item, Page) else item

    async def process(self, page: Page, item: Any) -> Any:
        """Fill in the page's item. An exception fails only this page."""
        try:
            fields = self.process_page(page)
        except Exception as error:
            page.fail(error)
            return item
        if fields and is_item(item):
            adapter = ItemAdapter(item)
            for name, value in fields.items():
                # An earlier pipeline may have chosen an item without that field, or a frozen one.
                with suppress(KeyError, AttributeError):
                    adapter[name] = value
        return item

    def process_page(self, page: Page) -> dict[str, Any]:
        """Return the fields to set on the page's item."""
        return {}


class CheckedProcessor(ItemPipelineManager):
    """Scrapy's ITEM_PROCESSOR, which alone would only log that a pipeline could not close."""

    crawler: Crawler

    async def close_spider_async(self) -> None:
        try:
            with _blaming_pipeline("in close_spider"):
                await super().close_spider_async()
        except Fault as fault:
            RunExtension.of(self.crawler).fail(fault)


class PageProcessor(CheckedProcessor):
    """The ITEM_PROCESSOR of our spiders."""

    def __init__(self, *pipelines: Any, crawler: Crawler) -> None:
        super().__init__(*pipelines, crawler=crawler)
        # A manager calls its pipeline in every way that Scrapy allows.
        self._stages = [(each, ItemPipelineManager(each, crawler=crawler)) for each in pipelines]
        users = [type(each) for each in pipelines if type(each).__module__ not in _OURS]
        self._fingerprint = digest(list(map(_source_of, users))) if users else ""
        crawler.signals.connect(self._open_run, run_opened)

    def _open_run(self, dispatcher: Dispatcher) -> None:
        if isinstance(publisher := dispatcher.spider.publisher, AuditPublisher):
            publisher.audit.pipelines = self._fingerprint

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        with _blaming_pipeline("as it was built"):
            return super().from_crawler(crawler)

    async def open_spider_async(self) -> None:
        try:
            with _blaming_pipeline("in open_spider"):
                await super().open_spider_async()
        except Fault:
            # It logs a traceback of its own if a spider closes that never opened.
            if (stats := self.crawler.get_extension(CoreStats)) and self.crawler.spider:
                stats.spider_opened(self.crawler.spider)
            raise

    async def process_item_async(self, item: Any) -> Any:
        runs = RunExtension.of(self.crawler)
        dispatcher = runs.dispatcher
        if dispatcher is None or not isinstance(item, Page):
            return await super().process_item_async(item)
        page = item
        try:
            item = await self._process_page(page)
            runs.items["kept"] += 1
            return item
        except Exception as error:
            page.dropped = True
            runs.items["dropped" if isinstance(error, DropItem) else "raised"] += 1
            if not isinstance(error, DropItem):
                kind = type(error).__name__
                dispatcher.run.notice(f"An item pipeline raised {kind}. The log names the pages.")
            raise
        finally:
            dispatcher.completion.take_back(page)

    async def _process_page(self, page: Page) -> Any:
        """Return the last pipeline's item. Ours get the page even if its item was replaced."""
        item: Any = page
        try:
            for pipeline, manager in self._stages:
                if item is not page and isinstance(pipeline, PagePipeline):
                    item = await pipeline.process(page, item)
                else:
                    item = await manager.process_item_async(item)
        except DropItem:
            self._keep_findings(page, item)
            raise
        self._keep_findings(page, item)
        return item

    def _keep_findings(self, page: Page, item: Any) -> None:
        """Add to the page's audit the findings that the user's pipelines gave its item."""
        if self._fingerprint and page.audit:
            entries = ItemAdapter(item if is_item(item) else page).get("findings")
            added = read_added(entries, page.audit, all_rules())
            page.audit = with_added(page.audit, added, self._fingerprint)


def _source_of(pipeline: type) -> str:
    """Return its name and its module's code, so that what an edit reveals is no regression."""
    with suppress(OSError, TypeError):
        return pipeline.__qualname__ + inspect.getsource(inspect.getmodule(pipeline) or pipeline)
    return pipeline.__qualname__


@contextmanager
def _blaming_pipeline(when: str) -> Iterator[None]:
    """Turn an exception into a Fault that names the user's pipeline.

    Ours do no work before a run is open, so the fault is in one that the user added.
    """
    try:
        yield
    except TiercrawlError:
        raise
    except Exception as error:
        place = extract_tb(error.__traceback__)[-1]
        raise Fault(
            f"An item pipeline raised {error!r} {when} ({place.filename}, line {place.lineno}). "
            "Mend it, or take it out of ITEM_PIPELINES.",
            code="pipeline_error",
        ) from error
