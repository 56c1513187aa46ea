import argparse

from crawler.cli.command import ProjectCommand
from crawler.errors import Exit


class Command(ProjectCommand):
    """Publish a run that waits for approval, or finish one that could not write the workbook.

    Example:
      tiercrawl approve shop
    """

    usage = "PROJECT [RUN_ID]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("run_id", nargs="?", help="needed if several runs are waiting")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.run.approval import approve
        from crawler.spiders.registry import publisher_of

        return approve(self.project(opts), opts.run_id, publisher_of)
