import argparse

from crawler.cli.command import PlainCommand
from crawler.errors import Exit


class Command(PlainCommand):
    """Print a Mermaid diagram of a project's pipeline and concepts.

    Example:
      tiercrawl graph shop > shop.mmd
    """

    usage = "PROJECT"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("project")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.config.project import load_project
        from crawler.operations.diagram import diagram

        assert self.settings is not None
        print(diagram(load_project(opts.project).config, self.settings))
        return Exit.OK
