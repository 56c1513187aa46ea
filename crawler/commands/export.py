import argparse
import sys

from crawler.cli.command import ProjectCommand
from crawler.cli.console import discard_output
from crawler.errors import Exit


class Command(ProjectCommand):
    """Export staging, findings, records or their changes as a table, or the inbox as WARC.

    The format follows the file's ending. With no file, it writes to standard output.

    Examples:
      tiercrawl export shop findings -o findings.xlsx
      tiercrawl export shop records --source product --format jsonl
      tiercrawl export shop changes --since 2026-01-31 -o changes.parquet
      tiercrawl export shop inbox -o shop.warc.gz
    """

    usage = "PROJECT staging|findings|records|changes|inbox [options]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("what", choices=["staging", "findings", "records", "changes", "inbox"])
        parser.add_argument(
            "--format",
            choices=["csv", "jsonl", "xlsx", "parquet", "warc"],
            help="default: the file's ending, or csv",
        )
        parser.add_argument("--source", metavar="NAME", help="only this source or concept")
        parser.add_argument(
            "--since", metavar="TIME", help="only what is new since this ISO date or time"
        )
        parser.add_argument("-o", "--output", metavar="FILE", default="-", help="write this file")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.formats.folder import output_file
        from crawler.operations.export import export

        path = None if opts.output == "-" else output_file(opts.output)
        try:
            export(self.project(opts), opts.what, opts.format, opts.source, path, opts.since)
            sys.stdout.flush()
        except BrokenPipeError:
            discard_output()
        if path:
            print(f"Wrote {path}.")
        return Exit.OK
