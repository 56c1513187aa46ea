import argparse
import re

from crawler.cli.command import ProjectCommand
from crawler.errors import BadInput, Exit


class Command(ProjectCommand):
    """Close regressions that were intended, and take those pages as they are now.

    The sheet and the reports follow at the next crawl or audit.

    Examples:
      tiercrawl accept shop
      tiercrawl accept shop --match /outlet/
    """

    usage = "PROJECT [--match REGEX]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--match", metavar="REGEX", help="only pages whose URL matches")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.operations.accept import accept

        try:
            match = re.compile(opts.match or "")
        except (re.error, OverflowError, RecursionError) as error:
            raise BadInput(f"--match is not a regular expression: {error}.") from None
        print(accept(self.project(opts), match))
        return Exit.OK
