import argparse
import logging

from crawler.cli.command import PlainCommand
from crawler.errors import BadInput, Exit
from crawler.wording import printable, shown

logger = logging.getLogger(__name__)


class Command(PlainCommand):
    """Write a period's report for a client, or one page that shows every project.

    Dates are in UTC, and both belong to the period. It ends today unless --to says otherwise, and
    without --from it is one month long. With --all, each project's report is written too, and the
    page links to them.

    Examples:
      tiercrawl report shop --from 2026-03-01 --to 2026-03-31
      tiercrawl report --all
    """

    usage = "PROJECT|--all [--from DATE] [--to DATE] [-o FILE]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("project", nargs="?")
        parser.add_argument("--all", action="store_true", help="every project, worst first")
        parser.add_argument("--from", dest="first", metavar="DATE", help="the first day")
        parser.add_argument("--to", dest="last", metavar="DATE", help="the last day")
        parser.add_argument("-o", "--output", metavar="FILE", help="the HTML file to write")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.config.project import is_example, load_project
        from crawler.formats.folder import find_workspace, output_file, project_slugs
        from crawler.operations.report import Dates, write_all, write_report

        if opts.all == (opts.project is not None):
            raise BadInput("Name one project, or give --all for every project.")
        dates, workspace = Dates.parse(opts.first, opts.last), find_workspace()
        slugs = [slug for slug in project_slugs(workspace) if not is_example(slug)]
        path = output_file(opts.output) if opts.output else None
        if path and path.suffix.lower() not in (".html", ".htm"):
            raise BadInput(f"The report is HTML, so -o needs a name that ends in .html: {path}")
        if not opts.all:
            entries = [write_report(load_project(opts.project), dates, path)]
            path = entries[0].path
        elif slugs:
            path = path or workspace / "projects" / "index.html"
            entries = write_all(slugs, dates, path, workspace)
        else:
            raise BadInput(f"There are no projects in {workspace}. Set TIERCRAWL_WORKSPACE.")
        for entry in entries:
            if entry.report:
                print(printable(f"{entry.slug}: {entry.report.summary[0]}."))
            else:
                logger.error("%s could not be read. %s", entry.slug, entry.problem)
        print(f"Wrote {shown(path or workspace)}")
        return next((entry.problem.exit_code for entry in entries if entry.problem), Exit.OK)
