# ruff: noqa: N999 (Scrapy names a command after its file)
import argparse
import logging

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
        from crawler.operations.search_console import update_project
        from crawler.run.auditing.inbox_history import audited_manifests
        from crawler.spiders.replay import ReplaySpider

        project = load_project(opts.project)
        pulled = update_project(project, opts.file, inspect=opts.inspect)
        if not audited_manifests(project.folder):
            logger.info("The first crawl will use them: tiercrawl crawl site %s", project.slug)
            return pulled
        code = self.crawl(ReplaySpider, {"project": project.slug, **_ONLY_REPORTS})
        return pulled if code is Exit.OK else code
