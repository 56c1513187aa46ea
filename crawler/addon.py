"""All of tiercrawl for any spider: `ADDONS = {"crawler.addon.Tiercrawl": 0}`."""

import logging
from inspect import signature
from typing import Any, Self

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from crawler.cli.host_command import only_looks, plain_failures
from crawler.compat.crawl_arguments import crawl_arguments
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
        given = crawl_arguments(self._crawler)
        slug = given.get("project_slug") or given.get("project") or settings["TIERCRAWL_PROJECT"]
        if not slug:
            logger.warning(
                "No project is named, so this crawl gets the ladder but is not kept or audited. "
                "Add -a project=NAME, or the setting TIERCRAWL_PROJECT."
            )
            return None
        targets = RecordedSpider.scope.targets()
        ours = {name: value for name, value in given.items() if name in targets}
        for name in sorted(name for name in ours if _declares(type(spider), name)):
            logger.info("The spider declares %s itself, so tiercrawl leaves it alone.", name)
            del ours[name]
        if "user_agent" in ours:  # Scrapy would send a preset's name as it stands
            vars(spider).pop("user_agent", None)
        project = load_project(slug, ours, RecordedSpider.scope)
        apply_project(settings, project, [project.config.domain], hosted=True)
        return RecordedSpider(project, spider.name, given)


def _declares(spider_class: type[Spider], name: str) -> bool:
    """As a class attribute, or as a parameter of a constructor."""
    constructors = filter(None, (vars(each).get("__init__") for each in spider_class.__mro__))
    return hasattr(spider_class, name) or any(name in signature(c).parameters for c in constructors)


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
