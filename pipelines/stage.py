"""What the pipelines share: they serve the job in progress, and one bad page stops only itself."""

import logging
from abc import ABC, abstractmethod
from typing import Self, cast

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem, NotConfigured

from crawler.extensions.dispatcher import Dispatcher
from crawler.extensions.run import RunExtension
from crawler.items import Page
from crawler.run.job import Job

logger = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self._lifecycle = cast(RunExtension, crawler.spider.lifecycle)  # type: ignore[union-attr]

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not hasattr(crawler.spider, "lifecycle"):
            raise NotConfigured("not one of tiercrawl's spiders")
        return cls(crawler)

    @property
    def feeder(self) -> Dispatcher:
        feeder = self._lifecycle.feeder
        if feeder is None or feeder.stopped:
            raise DropItem("the run has stopped")
        return feeder


class Derivation(Pipeline, ABC):
    """Derives something from a page that is already safe in the inbox."""

    def process_item(self, page: Page) -> Page:
        job = self.feeder.job
        try:
            self.derive(page, job)
        except Exception as error:
            logger.debug("%s failed on %s", type(self).__name__, page.task.url, exc_info=True)
            page.problem = page.problem or f"{type(error).__name__}: {error}"[:300]
        return page

    @abstractmethod
    def derive(self, page: Page, job: Job) -> None: ...
