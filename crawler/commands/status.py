import argparse
import sys

from crawler.cli.command import PlainCommand
from crawler.cli.console import print_safely
from crawler.errors import BadInput, Exit
from crawler.masking import masked


class Command(PlainCommand):
    """Show how each source's last run ended, and the runs that are still open.

    With no project, it shows every project in the workspace. With --check, it exits with 4 if a
    regression is open, or if a source is stale, failed its last run or has a killed run.

    Examples:
      tiercrawl status
      tiercrawl status shop --json
      tiercrawl status --check
    """

    usage = "[PROJECT] [--json | --prometheus] [--check]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("project", nargs="?")
        shape = parser.add_mutually_exclusive_group()
        shape.add_argument("--json", action="store_true", help="print JSON")
        shape.add_argument("--prometheus", action="store_true", help="print Prometheus metrics")
        parser.add_argument("--check", action="store_true", help="exit with 4 on any trouble")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.config.project import is_example
        from crawler.formats.folder import Folder, find_workspace, project_slugs
        from crawler.operations.status import project_status
        from crawler.operations.status_formats import as_json, as_prometheus, as_text

        workspace = find_workspace()
        named = opts.project is not None
        slugs = [Folder.existing(opts.project).slug] if named else project_slugs(workspace)
        projects = [project_status(slug) for slug in slugs]
        render = as_json if opts.json else as_prometheus if opts.prometheus else as_text
        text = render(projects) or (
            f"There are no projects in {workspace}. "
            "To create one, run: tiercrawl init NAME --domain URL --contact EMAIL"
        )
        print_safely(masked(text))
        verdict = Exit.OK
        if opts.check:
            # Most likely a monitor that runs in the wrong folder.
            if all(is_example(p.project) for p in projects):
                raise BadInput(f"Nothing to check in {workspace}. Set TIERCRAWL_WORKSPACE.")
            for project in projects:
                if project.regressions:
                    verdict = Exit.FINDINGS
                    print(f"{project.project} has open regressions.", file=sys.stderr)
                for source in (source for source in project.sources if source.troubles):
                    verdict = Exit.FINDINGS
                    troubles = " and ".join(source.troubles)
                    print(f"{project.project}: {source.source_id} {troubles}.", file=sys.stderr)
        return next((each.problem.exit_code for each in projects if each.problem), verdict)
