"""What a response would give in a run, for Scrapy's `shell` and `parse`."""

from collections.abc import Iterator, Mapping
from typing import Any

from scrapy import Request, Spider
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from scrapy.settings import BaseSettings

from crawler import clock
from crawler.checks.auditor import AuditOptions
from crawler.config.arguments import Scope, project_named
from crawler.config.project import load_project
from crawler.ladder.addon import Ladder
from crawler.ladder.outcome import FETCHED
from crawler.operations.given_page import GivenPage
from crawler.operations.inspection import inspect
from crawler.run.auditing.run_audit import options_on
from crawler.run.scrapy_settings import apply_project
from crawler.spiders.auditing import AuditSpider


def item_for(response: Response, options: AuditOptions) -> dict[str, Any]:
    seen = inspect(GivenPage.of(response), options)
    return {
        "final_url": response.url,
        "http_status": response.status,
        "tier_used": response.meta[FETCHED].tier.value,
        "structured_data": seen.markup.nodes,
        "findings": seen.findings_json(),
    }


class Preview(Spider):
    name = "preview"
    custom_settings = {"ITEM_PIPELINES": {}, "TIERCRAWL_STATELESS": True}
    options: AuditOptions

    @staticmethod
    def configure(
        settings: BaseSettings,
        url: str,
        arguments: Mapping[str, str],
        scope: Scope | None,
    ) -> AuditOptions:
        """Apply the project's settings and return its audit options.

        Bad settings raise BadInput here, because later Scrapy would show a traceback.
        """
        options = AuditOptions()
        if arguments:
            project = load_project(project_named(arguments), arguments, scope or AuditSpider.scope)
            apply_project(settings, project, [project.config.domain, url])
            options = options_on(clock.now().date(), project.config)
        Ladder().update_settings(settings.copy())
        return options

    def parse(self, response: Response) -> Iterator[dict[str, Any] | Request]:
        yield item_for(response, self.options)
        if isinstance(response, HtmlResponse):
            yield from response.follow_all(LinkExtractor().extract_links(response))
