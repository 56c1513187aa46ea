import argparse
from typing import Any

from crawler.cli.command import CrawlingCommand
from crawler.cli.console import print_safely
from crawler.errors import BadInput, Exit
from crawler.masking import masked
from crawler.wording import printable, shown


class Command(CrawlingCommand):
    """Audit a site or a built folder, with no project, and write one HTML report.

    It samples each URL pattern, in at most 300 requests. A smaller site or a folder is read whole.
    With --against it is a deploy gate: it exits with 4 if the site has a regression against the
    other, or could not be compared with it. For a preview of your own whose robots.txt closes it,
    add -s ROBOTSTXT_OBEY=0.

    Examples:
      tiercrawl scan shop.example
      tiercrawl scan https://shop.example --all -o report.html
      tiercrawl scan public --against https://blog.example --junit scan.xml
    """

    usage = "URL|FOLDER [--against URL|FOLDER] [options]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add, either = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
        add("target", metavar="URL|FOLDER", help="the site, any page of it, or its build")
        add("--against", metavar="URL|FOLDER", help="what is live, to compare with")
        add("--all", action="store_true", help="read every page")
        levels = ("error", "warning", "regression")
        add("--fail-on", choices=levels, help="exit with 4 on such a finding")
        add("-o", "--output", metavar="REPORT", help="default: HOST-scan.html")
        add("--junit", metavar="FILE", help="also write JUnit XML")
        either("--json", action="store_true", help="print JSON")
        either("--github", action="store_true", help="write a job summary and annotations")

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.formats.folder import output_file
        from crawler.operations import scan
        from crawler.operations.gate import Verdict
        from crawler.operations.scan_sides import (
            assumes_https,
            report_name,
            second_crawl,
            sides_of,
            source_of,
        )
        from crawler.reports.comparison import as_json, as_text

        if opts.fail_on == "regression" and opts.against is None:
            raise BadInput("A scan keeps no state, so --fail-on regression needs --against.")
        source = source_of(opts.target)
        against = None if opts.against is None else source_of(opts.against)
        sides = sides_of(source, against, whole=opts.all, level=opts.fail_on)
        first = sides[0]
        first.may_lack_https = not against and assumes_https(opts.target, source)
        sides[-1].report = report = output_file(opts.output or report_name(sides[-1].address))
        junit = output_file(opts.junit) if opts.junit else None

        def then(code: Exit) -> dict[str, Any] | None:
            return {"side": side} if (side := second_crawl(sides, code)) else None

        code = self.crawl(scan.ScanSpider, {"side": first}, then)
        last = sides[-1]
        if code in (Exit.FAULT, Exit.INTERRUPTED):
            if not against:
                scan.show(last, as_json=opts.json)
            return code
        ended = last if first.summary else sides[0]  # the side that was crawled last
        ended.exit_code = code
        verdict = Verdict(sides, opts.fail_on)
        if compared := verdict.report:
            print_safely(masked(as_json(compared) if opts.json else as_text(compared, runs=False)))
        elif not against:
            scan.show(last, as_json=opts.json)
        if not opts.json:
            written = [f"Report: {shown(report)}"] if compared else []
            for line in (*verdict.failures(), *written):
                print(printable(line))
        if junit:
            verdict.write_junit(junit)
        if opts.github:
            verdict.tell_github()
        return verdict.exit_code
