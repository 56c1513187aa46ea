"""What our commands share: plain messages, exit codes and an example in their help.

Scrapy imports every command to run one, so each imports its work only when it is chosen.
"""

import argparse
import logging
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from inspect import getdoc
from typing import TYPE_CHECKING, Any

from scrapy import Spider
from scrapy.commands import ScrapyCommand, ScrapyHelpFormatter
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.exceptions import UsageError
from scrapy.settings import SETTINGS_PRIORITIES
from scrapy.utils.log import configure_logging

from crawler.cli import console
from crawler.cli.gc_tuning import gc_paused
from crawler.cli.scrapyd_env import announce_end, announce_start, under_scrapyd
from crawler.cli.signals import clean_up, ignore_interruptions, on_interruption, raise_interrupt
from crawler.errors import BadInput, Exit, plain
from crawler.masking import mask_logs

if TYPE_CHECKING:
    from crawler.config.project import Project

logger = logging.getLogger(__name__)


class DocumentedCommand(ScrapyCommand):
    """A command whose docstring is its help: a summary line, then details and an example."""

    usage = ""

    def syntax(self) -> str:
        return self.usage

    def short_desc(self) -> str:
        return self.long_desc().splitlines()[0].rstrip(".")

    def long_desc(self) -> str:
        return getdoc(self) or ""

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        console.set_up_streams()  # before the help, which parsing may print
        parser.formatter_class = _RawHelpFormatter
        parser.usage = str(parser.usage).replace("scrapy", "tiercrawl", 1)
        self.add_arguments(parser)
        super().add_options(parser)

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Add the command's own arguments."""

    @contextmanager
    def failing_plainly(self) -> Iterator[None]:
        """Log any exception as one message, and set the exit code from it."""
        try:
            yield
        except KeyboardInterrupt:
            self.exitcode = Exit.INTERRUPTED
        except UsageError:
            raise
        except Exception as error:
            failure = plain(error)
            logger.error("%s", failure)
            self.exitcode = failure.exit_code


class PlainCommand(DocumentedCommand):
    """A command that has our console log, and exits with the code that `perform` returns."""

    requires_crawler_process = False

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)
        settings = self.settings
        assert settings is not None
        mask_logs()
        # `-L` asks for Scrapy's own log.
        self.plain_log = (settings.getpriority("LOG_LEVEL") or 0) < SETTINGS_PRIORITIES["cmdline"]
        if not settings.getbool("LOG_ENABLED"):
            logging.root.addHandler(logging.NullHandler())
        elif self.plain_log:
            settings.set("LOG_INSTALL_ROOT_HANDLER", False, priority="cmdline")
            console.install(settings["LOG_FILE"])
        elif not self.requires_crawler_process:
            configure_logging(settings)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if args:
            message = f"unrecognised arguments: {' '.join(args)}"
            if hasattr(opts, "spargs") and all("=" in word and word[0] != "-" for word in args):
                message += f". Put -a before each: -a {' -a '.join(args)}"
            raise UsageError(message)
        with self.failing_plainly():
            try:
                on_interruption(raise_interrupt)
                self.exitcode = self.perform(opts)
            finally:
                ignore_interruptions()

    @abstractmethod
    def perform(self, opts: argparse.Namespace) -> Exit: ...


class ProjectCommand(PlainCommand):
    """A command whose first argument names a project."""

    usage = "PROJECT"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("project")
        super().add_options(parser)

    def project(self, opts: argparse.Namespace) -> "Project":
        from crawler.config.project import load_project

        return load_project(opts.project)


class CrawlingCommand(PlainCommand):
    """A command that may run a spider."""

    requires_crawler_process = True

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        announce_start()
        super().run(args, opts)
        clean_up()
        announce_end(Exit(self.exitcode))

    def crawl(
        self,
        spider: str | type[Spider],
        arguments: Mapping[str, Any],
        then: Callable[[Exit], Mapping[str, Any] | None] | None = None,
    ) -> Exit:
        with gc_paused():
            from crawler.crawling import crawl
            from crawler.extensions.worker_pool import MAY_START_WORKERS
            from crawler.ladder.addon import require_asyncio

        assert self.settings is not None
        require_asyncio(self.settings)
        if not isinstance(self.crawler_process, AsyncCrawlerProcess):
            raise BadInput("tiercrawl cannot run with FORCE_CRAWLER_PROCESS. Remove the setting.")
        if self.plain_log:
            console.quieten()
        if under_scrapyd():
            console.show_stats()
        elif self.plain_log:
            # Only Scrapy's own log shows them.
            self.crawler_process.settings.set("DOWNLOADER_STATS", False, priority="default")
        self.crawler_process.settings.set(MAY_START_WORKERS, not under_scrapyd())
        return crawl(self.crawler_process, spider, arguments, then)


class _RawHelpFormatter(ScrapyHelpFormatter, argparse.RawDescriptionHelpFormatter):
    pass
