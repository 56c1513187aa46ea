import argparse
from pathlib import Path

from crawler.cli.command import CrawlingCommand
from crawler.errors import Exit


class Command(CrawlingCommand):
    """Audit a site, with no project, and write one HTML report.

    It samples each URL pattern, in at most 300 requests. A smaller site is read whole.

    Examples:
      tiercrawl scan shop.example
      tiercrawl scan https://shop.example --all -o report.html
    """

    usage = "URL [options]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("target", metavar="URL", help="the site, or any page of it")
        add("--all", action="store_true", help="read every page")
        add("-o", "--output", metavar="REPORT", type=Path, help="default: HOST-scan.html")
        add("--json", action="store_true", help="print JSON")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.operations import scan

        url = scan.site_url(opts.target)
        report = opts.output or scan.report_name(url)
        done = scan.scan_site(self.crawl, scan.temporary_project(url), report, whole=opts.all)
        scan.show(done, as_json=opts.json)
        return done.exit_code
