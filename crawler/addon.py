"""All of tiercrawl for any spider: `ADDONS = {"crawler.addon.Tiercrawl": 0}`."""

from typing import Any, Self

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.conf import build_component_list
from scrapy.utils.misc import load_object

from crawler.cli.host_command import is_debugging_command, plain_failures
from crawler.compat.crawl_arguments import crawl_arguments, withhold_arguments
from crawler.errors import PACKAGES, BadInput, name_clash
from crawler.ladder.addon import Ladder
from crawler.limits import STALL_SECONDS
from crawler.run.scrapy_settings import apply_project
from crawler.settings import EXTENSIONS, ITEM_PIPELINES
from crawler.spiders.base import SourceSpider
from crawler.spiders.recorded import RecordedSpider, is_only_ours, project_for

# It hides the errors of writing a feed, so our subclass replaces it unless the project does.
_STOCK_EXPORTER = "scrapy.extensions.feedexport.FeedExporter"
# Our spiders take their requests from the frontier, and their items are pages.
_OURS: dict[str, dict[str, Any]] = {
    "EXTENSIONS": {"crawler.extensions.frontier_run.FrontierRunExtension": 0},
    # Next to the spider, so that every other middleware sees only requests and items.
    "SPIDER_MIDDLEWARES": {"crawler.extensions.frontier_middleware.FrontierMiddleware": 1000},
    "ITEM_PIPELINES": ITEM_PIPELINES,
}
# Any other spider keeps its scheduler, items and pipelines, and its responses are recorded.
_OTHERS = {
    "EXTENSIONS": {"crawler.extensions.recorded_run.RecordedRunExtension": 0},
    # Next to the engine, where a response is final and no callback has seen it.
    "DOWNLOADER_MIDDLEWARES": {"crawler.extensions.inbox_middleware.InboxMiddleware": 1},
}


class Tiercrawl:
    """The full add-on. Its components have add-on priority, so a project may move or remove any."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self.sources: list[SourceSpider] = []  # each gets a run

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        """Keep our arguments from spiders that would refuse them. No other hook is early enough."""
        withhold_arguments(_is_withheld)

    def update_settings(self, settings: BaseSettings) -> None:
        spider = self._crawler.spider
        with plain_failures():
            if clash := name_clash():
                raise BadInput(clash)
            _require_components(settings, all_of_them=isinstance(spider, SourceSpider))
            if isinstance(spider, SourceSpider):
                self.sources = spider.sources
                settings.set(
                    "ITEM_PROCESSOR", "crawler.extensions.processor.PageProcessor", "addon"
                )
                _add(settings, _OURS)
            elif (
                spider
                and not is_debugging_command()
                and (recorded := self._recorded(spider, settings))
            ):
                self.sources = [recorded]
                settings.set(
                    "ITEM_PROCESSOR", "crawler.extensions.processor.CheckedProcessor", "addon"
                )
                _add(settings, _OTHERS)
                if _STOCK_EXPORTER not in settings["EXTENSIONS"]:
                    _add(settings, {"EXTENSIONS": EXTENSIONS})
            settings.set("TIERCRAWL_STALL_SECONDS", STALL_SECONDS, "addon")
            Ladder().update_settings(settings)

    def _recorded(self, spider: Spider, settings: BaseSettings) -> RecordedSpider | None:
        given = crawl_arguments(self._crawler)
        if (project := project_for(type(spider), given, settings)) is None:
            return None
        if "user_agent" in project.arguments:  # Scrapy would send a preset's name as it stands
            vars(spider).pop("user_agent", None)
        apply_project(settings, project, [project.config.domain], hosted=True, users_spider=True)
        return RecordedSpider(project, self._crawler, spider.name, given)


def _is_withheld(crawler: Crawler, name: str) -> bool:
    addons = map(load_object, build_component_list(crawler.settings["ADDONS"]))
    enabled = any(issubclass(addon, Tiercrawl) for addon in addons)
    spider_class = crawler.spidercls
    return (
        enabled and not issubclass(spider_class, SourceSpider) and is_only_ours(spider_class, name)
    )


def _require_components(settings: BaseSettings, *, all_of_them: bool) -> None:
    """Raise BadInput for a component that cannot be loaded.

    Without `all_of_them`, only components in a package named like one of ours are checked.
    """
    for name in ("ITEM_PIPELINES", "SPIDER_MIDDLEWARES", "DOWNLOADER_MIDDLEWARES", "EXTENSIONS"):
        for path, order in settings.getdict(name).items():
            package = str(path).partition(".")[0]
            if order is None or not (all_of_them or package in PACKAGES):
                continue
            try:
                load_object(path)
            except Exception as error:
                remedy = "Check its spelling, and that its folder is on PYTHONPATH."
                if package in PACKAGES:
                    remedy = (
                        f"If it is yours, your module clashes with tiercrawl's package `{package}`"
                        ". Rename yours, or move it into a package of your own."
                    )
                raise BadInput(
                    f"{name} lists {path}, which cannot be loaded ({error}). {remedy}"
                ) from None


def _add(settings: BaseSettings, components: dict[str, dict[str, Any]]) -> None:
    for name, added in components.items():
        settings[name].update(added, "addon")
