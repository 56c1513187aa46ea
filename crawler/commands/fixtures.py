import argparse

from crawler.cli.command import ProjectCommand
from crawler.errors import BadInput, Exit
from crawler.wording import counted, printable


class Command(ProjectCommand):
    """Try a project's concepts and parsers on its saved pages.

    Example:
      tiercrawl fixtures shop --update
    """

    usage = "PROJECT [--update]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--update", action="store_true", help="expect what each page now gives")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.config.parsers import load_reader, try_fixture

        project = self.project(opts)
        reader, _ = load_reader(project)
        folder = project.folder.parsers / "fixtures"
        pages = sorted(folder.glob("*/*.html"))
        if not pages:
            raise BadInput(f"{folder} holds no pages. Save one there as CONCEPT/NAME.html.")
        failed = 0
        for page in pages:
            differences = try_fixture(page, reader, project.config.domain, update=opts.update)
            failed += bool(differences)
            for difference in differences:
                print(printable(f"{page.parent.name}/{page.name}: {difference}"))
        print(f"{counted(len(pages), 'saved page')}, {failed} failed.")
        return Exit.FINDINGS if failed else Exit.OK
