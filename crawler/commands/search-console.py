# ruff: noqa: N999 (Scrapy names a command after its file)
import argparse
import logging
import os

from crawler.cli.command import CrawlingCommand
from crawler.errors import Exit

logger = logging.getLogger(__name__)

# An import is no gate, costs nothing, and needs neither an approval nor a closed workbook.
_ONLY_REPORTS = {"approval": "report-only", "fail_on": "off", "cross_validate_dfs": "no"}


class Command(CrawlingCommand):
    """Rank issues by their pages' clicks, from Search Console.

    FILE is the Performance export, in any language: the ZIP, the .xlsx, or the pages table alone.
    Without it, the last 28 days come from the API, with the key in GOOGLE_APPLICATION_CREDENTIALS.
    They replace the earlier traffic, and the reports are written again from the inbox.

    Examples:
      tiercrawl search-console shop shop.example-Performance-on-Search-2026-03-01.zip
      tiercrawl search-console shop --inspect
    """

    usage = "PROJECT [FILE] [--inspect]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("file", nargs="?")
        parser.add_argument(
            "--inspect", action="store_true", help="also ask for Google's verdict on a few pages"
        )

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.config.project import load_project
        from crawler.formats.performance_export import MOST_PAGES, read_export
        from crawler.operations.search_console import inspect_pages, pull_traffic
        from crawler.operations.traffic import store_traffic
        from crawler.run.auditing.inbox_history import audited_manifests
        from crawler.services.search_console import SearchConsole
        from crawler.spiders.replay import ReplaySpider

        project, pulled = load_project(opts.project), Exit.OK
        api = None
        if opts.file is None or opts.inspect:  # first, so that a refused key changes nothing
            api = SearchConsole(project.config.search_console, project.config.domain, os.environ)
        if opts.file is not None:
            totals = store_traffic(project, read_export(project.folder.find(opts.file)))
            logger.info("%s", totals.summary)
            logger.info(
                "An export stops at %s pages, so the others' clicks are unknown.", f"{MOST_PAGES:,}"
            )
        elif api:
            pulled = pull_traffic(project, api)
        if api and opts.inspect:
            inspect_pages(project, api)
        if not audited_manifests(project.folder):
            logger.info("The first crawl will use them: tiercrawl crawl site %s", project.slug)
            return pulled
        code = self.crawl(ReplaySpider, {"project": project.slug, **_ONLY_REPORTS})
        return pulled if code is Exit.OK else code
