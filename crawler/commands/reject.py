import argparse

from crawler.cli.command import PlainCommand
from crawler.errors import Exit


class Command(PlainCommand):
    """Discard a run that waits for approval.

    Example:
      tiercrawl reject shop
    """

    usage = "PROJECT [RUN_ID]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("project")
        parser.add_argument("run_id", nargs="?", help="needed if several runs are waiting")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.config.project import load_project
        from crawler.run.approval import reject

        return reject(load_project(opts.project), opts.run_id)
