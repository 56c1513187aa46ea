import argparse
from typing import Any

from scrapy.commands import shell
from scrapy.utils.url import guess_scheme

from crawler.cli.command import DocumentedCommand
from crawler.cli.host_command import require_crawl
from crawler.config.spider_table import CRAWLED
from crawler.errors import BadInput


class Command(DocumentedCommand, shell.Command):
    """Open Scrapy's shell on a page, with its structured data and findings.

    Beside `response`, it has `nodes` and `findings`, which `fetch(url)` renews.

    Examples:
      tiercrawl shell https://shop.example/p/kettle
      tiercrawl shell https://shop.example/p/kettle -c 'nodes[0]["offers"]'
    """

    usage = "[URL] [options]"

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        with self.failing_plainly():
            if opts.spider in CRAWLED:
                require_crawl()  # Scrapy would build the spider on another thread
            if args and guess_scheme(args[0]).startswith("file:"):
                raise BadInput(
                    f"The shell opens URLs. For a file, run: tiercrawl inspect {args[0]}"
                )
            super().run(args, opts)

    def update_vars(self, vars: dict[str, Any]) -> None:
        from crawler.checks.auditor import AuditOptions
        from crawler.operations.preview import item_for

        response = vars["response"]
        item = item_for(response, AuditOptions()) if response else {}
        vars.update(nodes=item.get("structured_data", []), findings=item.get("findings", []))
