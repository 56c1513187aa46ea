# ruff: noqa: N999 (Scrapy names a command after its file)
import argparse
import logging

from crawler.cli.command import CrawlingCommand
from crawler.errors import Exit

logger = logging.getLogger(__name__)


class Command(CrawlingCommand):
    """Rank issues by their pages' clicks, from Search Console.

    FILE is the Performance export, in any language: the ZIP, the .xlsx, or the pages table alone.
    It replaces the earlier traffic, and the reports are written again from the inbox.

    Example:
      tiercrawl search-console shop shop.example-Performance-on-Search-2026-03-01.zip
    """

    usage = "PROJECT FILE"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("file")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.config.project import load_project
        from crawler.formats.performance_export import MOST_PAGES, read_export
        from crawler.operations.traffic import store_traffic
        from crawler.run.auditing.inbox_history import audited_manifests
        from crawler.spiders.replay import ReplaySpider

        project = load_project(opts.project)
        totals = store_traffic(project, read_export(project.folder.find(opts.file)))
        logger.info("%s", totals.summary)
        logger.info(
            "An export stops at %s pages, so the others' clicks are unknown.", f"{MOST_PAGES:,}"
        )
        if not audited_manifests(project.folder):
            logger.info("The first crawl will use them: tiercrawl crawl site %s", project.slug)
            return Exit.OK
        code = self.crawl(ReplaySpider, {"project": project.slug, "cross_validate_dfs": "no"})
        return Exit.OK if code == Exit.FINDINGS else code  # an import is no gate
