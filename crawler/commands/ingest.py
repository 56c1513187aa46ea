import argparse
import logging
import sys
from pathlib import Path

from crawler.cli.command import ProjectCommand
from crawler.errors import Exit

logger = logging.getLogger(__name__)


class Command(ProjectCommand):
    """Add or update one typed-in record, from a GitHub issue form or JSON.

    It is read from FILE, or from standard input. No sweep ever removes it.

    Examples:
      tiercrawl ingest shelter pets record.json
      tiercrawl ingest shelter pets < issue.md
    """

    usage = "PROJECT SOURCE [FILE]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("source")
        parser.add_argument("file", nargs="?", default="-")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.formats.text_files import decode_lines, read_text
        from crawler.operations.ingest import form_of, ingest

        project = self.project(opts)
        form = form_of(project.config, opts.source)
        if opts.file == "-":
            with open(sys.stdin.fileno(), "rb", closefd=False) as piped:
                text = "".join(decode_lines(piped, Path("Standard input")))
        else:
            text = read_text(project.folder.find(opts.file))
        logger.info("%s", ingest(project, opts.source, form, text))
        return Exit.OK
