import argparse
import sys

from crawler.command import PlainCommand
from crawler.errors import Exit


class Command(PlainCommand):
    """Show how each source's last run ended, and the runs that are still open.

    With no project, it shows every project in the workspace.

    Examples:
      tiercrawl status
      tiercrawl status shop --json
    """

    usage = "[PROJECT] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("project", nargs="?")
        parser.add_argument("--json", action="store_true", help="print JSON")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.run.status import project_status
        from crawler.run.status_formats import as_json, as_text
        from crawler.workspace.folder import Folder, find_workspace, project_slugs

        workspace = find_workspace()
        named = opts.project is not None
        slugs = [Folder.existing(opts.project).slug] if named else project_slugs(workspace)
        projects = [project_status(slug) for slug in slugs]
        text = (as_json if opts.json else as_text)(projects) or (
            f"There are no projects in {workspace}. "
            "To create one, run: tiercrawl init NAME --domain URL --contact EMAIL"
        )
        sys.stdout.buffer.write(f"{text}\n".encode(errors="replace"))
        sys.stdout.flush()
        return next((each.problem.exit_code for each in projects if each.problem), Exit.OK)
