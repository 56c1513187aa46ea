import argparse

from crawler.cli.command import ProjectCommand
from crawler.cli.console import print_safely
from crawler.errors import Exit


class Command(ProjectCommand):
    """Send the alerts and records requests that are due, each once.

    Mail needs TIERCRAWL_SMTP_HOST and TIERCRAWL_SMTP_FROM, and is only printed without them.
    Alerts also go to each chat service or webhook in TIERCRAWL_NOTIFY_URLS.

    Examples:
      tiercrawl notify shop
      tiercrawl notify shop --test
    """

    usage = "PROJECT [--test]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--test", action="store_true", help="send only a test to all who get alerts"
        )

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.operations.notify import notify

        return notify(self.project(opts), print_safely, testing=opts.test)
