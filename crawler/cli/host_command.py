"""The add-on under one of Scrapy's own commands, which know nothing of our errors or exit codes."""

import atexit
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

from scrapy.crawler import Crawler

from crawler.cli.scrapyd_env import announce_end
from crawler.compat.running_command import running_command
from crawler.errors import BadInput, Exit, TiercrawlError

logger = logging.getLogger(__name__)

_DEBUGGING_COMMANDS = ("bench", "check", "fetch", "parse", "shell", "view")
_exit_codes: dict[Crawler, Exit] = {}  # a project's own command may run several crawls


def is_debugging_command() -> bool:
    """Return True under a command such as `fetch` or `shell`, which must not start a run."""
    return type(running_command()).__module__.rpartition(".")[2] in _DEBUGGING_COMMANDS


def is_monitored_command() -> bool:
    """Return True if the command pings the heartbeat. An `audit` would hide a failed crawl."""
    package, _, name = type(running_command()).__module__.rpartition(".")
    return name == "crawl" if package == "crawler.commands" else not is_debugging_command()


def require_crawl() -> None:
    """Refuse a spider of ours under `fetch`, `shell` or `view`, which give it no project."""
    with plain_failures():
        if is_debugging_command():
            raise BadInput(
                "That spider works only in a crawl. Leave out --spider, or run: "
                "tiercrawl parse URL --spider NAME -a project=NAME"
            )


def set_exit_code(crawler: Crawler, code: Exit) -> None:
    """Make the running command exit with the first code of its crawls that is not 0."""
    command = running_command()
    if command is None or type(command).__module__.startswith("crawler."):
        return
    if not _exit_codes:
        atexit.register(lambda: announce_end(Exit(command.exitcode)))
    _exit_codes[crawler] = code
    command.exitcode = next(filter(None, _exit_codes.values()), Exit.OK)


@contextmanager
def plain_failures() -> Iterator[None]:
    """Under a command of Scrapy's, log an error from before the crawl and exit with its code.

    A script, or a command of ours, gets the exception instead.
    """
    try:
        yield
    except TiercrawlError as error:
        if not type(running_command()).__module__.startswith("scrapy."):
            raise
        logger.error("%s", error)
        announce_end(error.exit_code)
        logging.shutdown()
        # Scrapy would answer any exception, SystemExit too, with a traceback and exit code 1.
        os._exit(error.exit_code)
