import argparse

from crawler.cli.command import ProjectCommand
from crawler.cli.console import print_safely
from crawler.errors import Exit
from crawler.masking import masked


class Command(ProjectCommand):
    """Show what changed between two audits, or between production and its staging copy.

    By default it compares the last two crawls, each with the rechecks that followed it. A date,
    such as 2026-03-31, stands for the last audit on or before that day in UTC. With --with, --from
    names an audit of PROJECT and --to one of STAGING. It exits with 4 if it finds a regression, or
    if the later side's last crawl did not finish.

    Examples:
      tiercrawl compare shop
      tiercrawl compare shop --from 2026-03-31 --json
      tiercrawl compare shop --with shop-staging --junit compare.xml
    """

    usage = "PROJECT [--from RUN|DATE] [--to RUN|DATE] [--with STAGING] [--json] [--junit FILE]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--from", dest="earlier", metavar="RUN|DATE", help="the earlier audit")
        parser.add_argument("--to", dest="later", metavar="RUN|DATE", help="the later audit")
        parser.add_argument("--with", dest="staging", metavar="STAGING", help="a staging project")
        parser.add_argument("--json", action="store_true", help="print JSON, with every page")
        parser.add_argument("--junit", metavar="FILE", help="also write JUnit XML")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.config.project import load_project
        from crawler.formats.folder import output_file
        from crawler.operations.compare import compare_audits, compare_with_staging
        from crawler.reports.comparison import as_cases, as_json, as_text
        from crawler.reports.junit import write_junit

        project = self.project(opts)
        staging = None if opts.staging is None else load_project(opts.staging)
        junit = None if opts.junit is None else output_file(opts.junit)
        if staging:
            report = compare_with_staging(project, staging, opts.earlier, opts.later)
        else:
            report = compare_audits(project, opts.earlier, opts.later)
        if junit:
            write_junit(junit, f"tiercrawl compare {project.slug}", as_cases(report))
        text = as_json(report) if opts.json else as_text(report)
        print_safely(masked(text))
        return Exit.FINDINGS if report.fails else Exit.OK
