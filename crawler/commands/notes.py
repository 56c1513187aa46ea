import argparse

from crawler.cli.command import ProjectCommand
from crawler.errors import Exit


class Command(ProjectCommand):
    """List the notes that have left the sheet, with their rows.

    Example:
      tiercrawl notes shop
    """

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.operations.notes import describe, notes_off_sheet

        notes = notes_off_sheet(self.project(opts))
        print("\n\n".join(map(describe, notes)) or "No note has left the sheet.")
        return Exit.OK
