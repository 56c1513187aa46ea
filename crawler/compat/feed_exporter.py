"""Scrapy's feed exporter, which alone would log a failed write and end as if all were well."""

from contextlib import suppress
from typing import Any

from scrapy import Spider
from scrapy.extensions.feedexport import FeedExporter, FeedSlot

WRITE_ERROR = "tiercrawl/feed_error"  # in the stats


class CheckedFeedExporter(FeedExporter):
    def item_scraped(self, item: Any, spider: Spider) -> None:
        try:
            super().item_scraped(item, spider)
        except OSError as error:
            self._note(error)

    async def _close_slot(self, slot: FeedSlot, spider: Spider) -> None:
        try:
            if slot.file:
                slot.file.flush()
            await super()._close_slot(slot, spider)
        except OSError as error:
            self._note(error)
            if slot.file:
                with suppress(OSError):
                    slot.file.close()

    def _note(self, error: OSError) -> None:
        self.crawler.stats.set_value(WRITE_ERROR, error.strerror or str(error))
