import argparse
import logging
import os

from crawler.cli.command import CrawlingCommand
from crawler.errors import Exit
from crawler.wording import shown

logger = logging.getLogger(__name__)


class Command(CrawlingCommand):
    """Audit a small shop that runs on this machine.

    The results go to projects/demo in the workspace, replacing those of the last demo.
    Its clicks come from a made-up Search Console export.
    The shop then gets a bad deploy, whose report is outputs/bad-deploy.html in that folder.

    Example:
      tiercrawl demo
    """

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_mutually_exclusive_group().add_argument
        add("--feed", action="store_true", help="check the shop's product feed against its pages")
        add("--site", action="store_true", help="show the checks on links, images and conflicts")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.demo.project import (
            SLUG,
            audit_bad_deploy,
            corrected_markup,
            demo_project,
            import_traffic,
        )

        with demo_project(outlet=opts.site) as site:
            if opts.site:
                logger.info("The demo shop's outlet is at %s/outlet/.", site.origin)
                return self.crawl("site", {"project": SLUG})
            if opts.feed:
                logger.info("The demo shop is at %s, and its feed at /feed.xml.", site.origin)
                return self.crawl("merchant", {"project": SLUG})
            logger.info("The demo shop is at %s. One of its pages blocks every tier.", site.origin)
            logger.info("Its clicks are made up, and come from %s.", shown(import_traffic()))
            code = self.crawl("scrapling", {"project": SLUG})
            if code == Exit.OK:
                logger.info(
                    "The report shows corrected markup. For example, %s", corrected_markup(site)
                )
            # A project in PostgreSQL cannot be copied with its folder.
            if code == Exit.OK and not os.environ.get("TIERCRAWL_DATABASE_URL"):
                regressed, report = audit_bad_deploy(site)
                message = "Then came a bad deploy, and a second audit found %d pages worse: %s"
                logger.info(message, regressed, shown(report))
            return code
