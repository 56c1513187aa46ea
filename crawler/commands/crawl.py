import argparse
import logging
import sys

from scrapy.commands import BaseRunSpiderCommand

from crawler.command import CrawlingCommand
from crawler.errors import Exit
from crawler.hosting import overridden_egg, under_scrapyd

logger = logging.getLogger(__name__)


class Command(CrawlingCommand, BaseRunSpiderCommand):
    """Run a spider.

    Any other -a NAME=VALUE overrides the configuration key of that name.

    Examples:
      tiercrawl crawl site -a project=shop
      tiercrawl crawl scrapling -a project=shop -a urls_file=urls.csv
      tiercrawl crawl scrapling -a project=shop -a max_tier=get -O items.jsonl
      tiercrawl crawl socrata -a project=city -a source=calls
    """

    usage = "SPIDER -a project=NAME [options]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("spider", help="scrapling, site, sweep or socrata")

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if under_scrapyd() and (egg := overridden_egg()):
            logger.warning(
                "This job does not run the deployed %s, because another copy of tiercrawl comes "
                "first. Run `%s -m pip uninstall tiercrawl`, and start Scrapyd outside a checkout.",
                egg,
                sys.executable,
            )
        super().run(args, opts)
        if under_scrapyd():  # whose job list shows no exit code
            meaning = Exit(self.exitcode).name.lower().replace("_", " ")
            logger.info("Exit code %d (%s).", self.exitcode, meaning)

    def perform(self, opts: argparse.Namespace) -> Exit:
        return self.crawl(opts.spider, opts.spargs)
