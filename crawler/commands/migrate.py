import argparse

from crawler.cli.command import PlainCommand
from crawler.errors import Exit


class Command(PlainCommand):
    """Move a project's SQLite state into the PostgreSQL of TIERCRAWL_DATABASE_URL.

    The SQLite file is kept, as _state/state.moved.sqlite3.

    Example:
      TIERCRAWL_DATABASE_URL=postgresql://tiercrawl@db/crawls tiercrawl migrate shop
    """

    usage = "PROJECT"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("project")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.config.project import load_project
        from crawler.operations.migrate import move_to_postgres

        print(move_to_postgres(load_project(opts.project)))
        return Exit.OK
