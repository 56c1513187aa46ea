import argparse
import logging

from crawler.cli.command import CrawlingCommand
from crawler.errors import Exit

logger = logging.getLogger(__name__)


class Command(CrawlingCommand):
    """Audit a small shop that runs on this machine.

    The results go to projects/demo in the workspace, replacing those of the last demo.

    Example:
      tiercrawl demo
    """

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--feed", action="store_true", help="check the shop's product feed against its pages"
        )

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.demo.project import demo_project

        with demo_project() as (slug, origin):
            if opts.feed:
                logger.info("The demo shop is at %s, and its feed at /feed.xml.", origin)
                return self.crawl("merchant", {"project": slug})
            logger.info("The demo shop is at %s. One of its pages blocks every tier.", origin)
            return self.crawl("scrapling", {"project": slug})
