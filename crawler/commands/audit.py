import argparse

from scrapy.commands import BaseRunSpiderCommand

from crawler.command import CrawlingCommand
from crawler.errors import Exit


class Command(CrawlingCommand, BaseRunSpiderCommand):
    """Audit again from the inbox, with no network.

    -a NAME=VALUE overrides the configuration key of that name.

    Examples:
      tiercrawl audit shop
      tiercrawl audit shop -a rules=baseline -a approval=report-only
    """

    usage = "PROJECT [options]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("project")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.spiders.replay import ReplaySpider

        return self.crawl(ReplaySpider, opts.spargs | {"project": opts.project})
