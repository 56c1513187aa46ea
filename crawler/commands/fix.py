import argparse

from crawler.cli.console import print_safely
from crawler.cli.page_command import PageCommand
from crawler.errors import Exit
from crawler.masking import masked


class Command(PageCommand):
    """Show one page's corrected markup.

    It takes a URL, an HTML file or a JSON-LD file. A correction is shown only if an audit of the
    corrected page bears it out. What it cannot mend is listed, and does not change its exit code.

    Examples:
      tiercrawl fix https://shop.example/p/kettle
      tiercrawl fix page.html -o corrected.html
    """

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "-o", "--output", metavar="FILE", help="write the page with its JSON-LD corrected"
        )

    def perform(self, opts: argparse.Namespace) -> Exit:
        from crawler.checks.model import AuditOptions
        from crawler.formats.files import write_atomically
        from crawler.formats.folder import output_file
        from crawler.operations import fixing

        path = output_file(opts.output) if opts.output else None
        source = self.read_page(opts)
        page = source.corrected(AuditOptions())
        if path:
            write_atomically(path, page.body)
        show = fixing.as_json if opts.json else fixing.as_text
        print_safely(show(masked(source.document.url), page, opts.output))
        return Exit.OK
