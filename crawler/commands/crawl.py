import argparse

from scrapy.commands import BaseRunSpiderCommand

from crawler.command import CrawlingCommand
from crawler.errors import Exit
from crawler.hosting import announce_end, announce_start
from crawler.workspace.spider_table import CRAWLED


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
        parser.add_argument("spider", help=", ".join(CRAWLED))

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        announce_start()
        super().run(args, opts)
        announce_end(Exit(self.exitcode))

    def perform(self, opts: argparse.Namespace) -> Exit:
        return self.crawl(opts.spider, opts.spargs)
