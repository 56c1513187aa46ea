import argparse

from crawler.cli.command import ProjectCommand
from crawler.errors import Exit


class Command(ProjectCommand):
    """Discard a run that waits for approval.

    Example:
      tiercrawl reject shop
    """

    usage = "PROJECT [RUN_ID]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("run_id", nargs="?", help="needed if several runs are waiting")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.run.approval import reject

        return reject(self.project(opts), opts.run_id)
