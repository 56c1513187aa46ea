import argparse
from inspect import getdoc
from typing import Any

from scrapy.commands import shell


class Command(shell.Command):
    """Open Scrapy's shell on a page, with its structured data and findings.

    Beside `response`, it has `nodes` and `findings`, which `fetch(url)` renews.

    Examples:
      tiercrawl shell https://shop.example/p/kettle
      tiercrawl shell https://shop.example/p/kettle -c 'nodes[0]["offers"]'
    """

    def syntax(self) -> str:
        return "[URL] [options]"

    def short_desc(self) -> str:
        return self.long_desc().splitlines()[0].rstrip(".")

    def long_desc(self) -> str:
        return getdoc(self) or ""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """It has only Scrapy's."""

    def update_vars(self, vars: dict[str, Any]) -> None:
        from crawler.checks.auditor import AuditOptions
        from crawler.operations.preview import item_for

        response = vars["response"]
        item = item_for(response, AuditOptions()) if response else {}
        vars.update(nodes=item.get("structured_data", []), findings=item.get("findings", []))
