import argparse
from collections.abc import AsyncIterator

from scrapy import Request, Spider
from scrapy.commands import parse
from scrapy.utils.spider import spidercls_for_request

from crawler.cli.command import DocumentedCommand
from crawler.errors import BadInput, Exit
from crawler.wording import did_you_mean


class Command(DocumentedCommand, parse.Command):
    """Show the item and the links that one URL gives, without starting a run.

    A project adds its pace, tiers, credentials and audit rules. Our spiders' callbacks need a run,
    so each of them gives the same answer. A spider of your own is parsed as Scrapy does it.

    Examples:
      tiercrawl parse https://shop.example/p/kettle
      tiercrawl parse https://shop.example/p/kettle --spider site -a project=shop
    """

    usage = "URL [options]"

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        with self.failing_plainly():
            super().run(args, opts)
        if not self.first_response:
            self.exitcode = self.exitcode or Exit.HALTED

    def set_spidercls(self, url: str, opts: argparse.Namespace) -> None:
        from crawler.operations.preview import Preview
        from crawler.spiders.base import SourceSpider

        assert self.crawler_process
        assert self.settings is not None
        loader, name = self.crawler_process.spider_loader, opts.spider
        if name and name not in loader.list():
            raise BadInput(f"There is no spider {name!r}.{did_you_mean(name, loader.list())}")
        chosen = loader.load(name) if name else spidercls_for_request(loader, Request(url))
        if chosen and not issubclass(chosen, SourceSpider):
            return super().set_spidercls(url, opts)
        if opts.callback not in (None, "parse") or opts.rules:
            raise BadInput("--callback and --rules are for a spider of your own. Leave them out.")

        async def start(spider: Spider) -> AsyncIterator[Request]:
            yield self.prepare_request(spider, Request(url), opts)

        arguments, opts.spargs = opts.spargs, {}
        options = Preview.configure(self.settings, url, arguments, getattr(chosen, "scope", None))
        self.spidercls = type("Preview", (Preview,), {"start": start, "options": options})
        return None
