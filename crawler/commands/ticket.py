import argparse

from crawler.cli.command import ProjectCommand
from crawler.cli.console import print_safely
from crawler.errors import Exit


class Command(ProjectCommand):
    """Write one issue or incident as Markdown for a tracker.

    The ticket has the cause, the evidence, the corrected markup, the URLs and the command that
    verifies it. The audit reports give the ids, of which the first four characters are enough.

    Examples:
      tiercrawl ticket shop 3f9a1c07be
      tiercrawl ticket shop 3f9a > ticket.md
    """

    usage = "PROJECT ISSUE"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("issue", help="the id of an issue or an incident")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.operations.ticket import ticket_for

        print_safely(ticket_for(self.project(opts), opts.issue))
        return Exit.OK
