"""All of tiercrawl for any spider: `ADDONS = {"crawler.addon.Tiercrawl": 0}`."""

import logging
from typing import Any, Self

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from crawler.cli.host_command import only_looks, plain_failures
from crawler.config.project import load_project
from crawler.errors import BadInput
from crawler.ladder.addon import Ladder
from crawler.limits import STALL_SECONDS
from crawler.run.scrapy_settings import apply_project
from crawler.settings import ITEM_PIPELINES
from crawler.spiders.base import SourceSpider
from crawler.spiders.recorded import RecordedSpider

logger = logging.getLogger(__name__)

_RUN = {"EXTENSIONS": {"crawler.extensions.run.RunExtension": 0}}
# Our spiders take their requests from the frontier, and their items are pages.
_OURS = _RUN | {
    # Next to the spider, so that every other middleware sees only requests and items.
    "SPIDER_MIDDLEWARES": {"crawler.extensions.frontier_middleware.FrontierMiddleware": 1000},
    "ITEM_PIPELINES": ITEM_PIPELINES,
}
# Any other spider keeps its scheduler, items and pipelines, and its responses are recorded.
_OTHERS = _RUN | {
    # Next to the engine, where a response is final and no callback has seen it.
    "DOWNLOADER_MIDDLEWARES": {"crawler.extensions.inbox_middleware.InboxMiddleware": 1},
}


class Tiercrawl:
    """Components are added at add-on priority, so a project may move or remove any of them."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self.sources: list[SourceSpider] = []  # each gets a run

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: BaseSettings) -> None:
        spider = self._crawler.spider
        with plain_failures():
            if isinstance(spider, SourceSpider):
                _require_components(settings)
                self.sources = spider.sources
                settings.set(
                    "ITEM_PROCESSOR", "crawler.extensions.processor.PageProcessor", "addon"
                )
                _add(settings, _OURS)
            elif spider and not only_looks() and (recorded := self._recorded(spider, settings)):
                self.sources = [recorded]
                _add(settings, _OTHERS)
            settings.set("TIERCRAWL_STALL_SECONDS", STALL_SECONDS, "addon")
            Ladder().update_settings(settings)

    def _recorded(self, spider: Spider, settings: BaseSettings) -> RecordedSpider | None:
        given = {name: value for name, value in vars(spider).items() if isinstance(value, str)}
        slug = given.get("project_slug") or given.get("project") or settings["TIERCRAWL_PROJECT"]
        if not slug:
            logger.warning(
                "No project is named, so this crawl gets the ladder but is not kept or audited. "
                "Add -a project=NAME, or the setting TIERCRAWL_PROJECT."
            )
            return None
        # The spider's other arguments are its own.
        ours = {name: given[name] for name in given.keys() & RecordedSpider.scope.targets()}
        if "user_agent" in ours:  # Scrapy would send a preset's name as it stands
            delattr(spider, "user_agent")
        project = load_project(slug, ours, RecordedSpider.scope)
        apply_project(settings, project, [project.config.domain], hosted=True)
        return RecordedSpider(project, spider)


def _require_components(settings: BaseSettings) -> None:
    for name in ("ITEM_PIPELINES", "SPIDER_MIDDLEWARES", "DOWNLOADER_MIDDLEWARES", "EXTENSIONS"):
        for path, order in settings.getdict(name).items():
            try:
                if order is not None:
                    load_object(path)
            except Exception as error:
                raise BadInput(
                    f"{name} lists {path}, which cannot be loaded ({error}). "
                    "Check its spelling, and that its folder is on PYTHONPATH."
                ) from None


def _add(settings: BaseSettings, components: dict[str, dict[str, Any]]) -> None:
    for name, added in components.items():
        settings[name].update(added, "addon")
