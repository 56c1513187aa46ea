import argparse
import os
import sys

from crawler.cli.command import PlainCommand
from crawler.errors import Exit


class Command(PlainCommand):
    """E-mail the alerts and records requests that are due, each once.

    Until TIERCRAWL_SMTP_HOST and TIERCRAWL_SMTP_FROM are set, it only prints them.

    Example:
      tiercrawl notify shop
    """

    usage = "PROJECT"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("project")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.config.project import load_project
        from crawler.operations.notify import notify
        from crawler.services.smtp import Mailer

        def say(text: str) -> None:
            sys.stdout.buffer.write(f"{text}\n".encode(errors="replace"))
            sys.stdout.flush()

        return notify(load_project(opts.project), Mailer.from_environment(os.environ), say)
