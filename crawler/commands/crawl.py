import argparse
from collections.abc import Mapping
from contextlib import suppress

from scrapy.commands import BaseRunSpiderCommand

from crawler.cli.command import CrawlingCommand
from crawler.cli.scrapyd_env import under_scrapyd
from crawler.config.spider_table import CRAWLED
from crawler.errors import BadInput, Exit, TiercrawlError


class Command(CrawlingCommand, BaseRunSpiderCommand):
    """Run a spider.

    `site` audits a whole site, `scrapling` a list of URLs and `merchant` a product feed.
    `sweep` mirrors a searchable roster, and `socrata` an open-data feed.
    The project may also be given as -a project=NAME or -a project_slug=NAME.
    Any other -a NAME=VALUE overrides the configuration key of that name.

    Examples:
      tiercrawl crawl site shop
      tiercrawl crawl scrapling -a project=shop -a urls_file=urls.csv
      tiercrawl crawl scrapling -a project=shop -a max_tier=get -O items.jsonl
      tiercrawl crawl merchant -a project=shop -a product_feed=feed.xml
      tiercrawl crawl socrata -a project=city -a source=calls
    """

    usage = "SPIDER PROJECT [options]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("spider", help=", ".join(CRAWLED))
        parser.add_argument("project", nargs="?")

    def perform(self, opts: argparse.Namespace) -> Exit:
        if opts.project and "=" in opts.project:
            raise BadInput(f"Put -a before each: -a {opts.project}")
        named = opts.spargs.get("project_slug") or opts.spargs.get("project")
        if opts.project and named not in (None, opts.project):
            raise BadInput(f"Name one project, not both {opts.project} and {named}.")
        if opts.project:
            opts.spargs["project"] = opts.project
        try:
            return self.crawl(opts.spider, opts.spargs)
        except BadInput as error:
            if under_scrapyd() and opts.spider in CRAWLED and "join" not in opts.spargs:
                _show_in_status(opts.spider, opts.spargs, error)
            raise


def _show_in_status(spider: str, arguments: Mapping[str, str], error: BadInput) -> None:
    """Record bad input as a failed run, since Scrapyd lists the job as finished like any other."""
    from crawler.config.arguments import project_named
    from crawler.config.project import load_project
    from crawler.run.start import record_refusal
    from crawler.spiders.registry import SPIDERS

    with suppress(TiercrawlError, OSError):  # `status` itself reports a project that is broken
        project, spider_class = load_project(project_named(arguments)), SPIDERS[spider]
        for source in spider_class.source_names(project):
            if arguments.get("source", source) == source:
                record_refusal(spider_class(project, source), error)
