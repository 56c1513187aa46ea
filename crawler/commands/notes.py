import argparse

from crawler.cli.command import PlainCommand
from crawler.errors import Exit


class Command(PlainCommand):
    """List the notes that have left the sheet, with their rows.

    Example:
      tiercrawl notes shop
    """

    usage = "PROJECT"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("project")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.config.project import load_project
        from crawler.operations.notes import describe, notes_off_sheet

        notes = notes_off_sheet(load_project(opts.project))
        print("\n\n".join(map(describe, notes)) or "No note has left the sheet.")
        return Exit.OK
