import argparse

from crawler.cli.command import ProjectCommand
from crawler.errors import Exit


class Command(ProjectCommand):
    """Move a project's SQLite state into the PostgreSQL of TIERCRAWL_DATABASE_URL.

    The SQLite file is kept, as _state/state.moved.sqlite3.
    A project refuses any database but its own. --adopt makes it use another, and copies nothing.

    Example:
      TIERCRAWL_DATABASE_URL=postgresql://tiercrawl@db/crawls tiercrawl migrate shop
    """

    usage = "PROJECT [--adopt]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--adopt",
            action="store_true",
            help="use the variable's database as it is, or SQLite if it is not set",
        )

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.operations.migrate import adopt_database, move_to_postgres

        change = adopt_database if opts.adopt else move_to_postgres
        print(change(self.project(opts)))
        return Exit.OK
