import argparse

from crawler.cli.command import ProjectCommand
from crawler.errors import Exit


class Command(ProjectCommand):
    """Print a Mermaid diagram of a project's pipeline and concepts.

    Example:
      tiercrawl graph shop > shop.mmd
    """

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.operations.diagram import diagram

        assert self.settings is not None
        print(diagram(self.project(opts).config, self.settings))
        return Exit.OK
