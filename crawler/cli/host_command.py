"""The add-on under one of Scrapy's own commands, which know nothing of our errors or exit codes."""

import inspect
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

from scrapy.commands import ScrapyCommand

from crawler.errors import BadInput, Exit, TiercrawlError

logger = logging.getLogger(__name__)

_LOOKING = ("bench", "check", "fetch", "parse", "shell", "view")


def only_looks() -> bool:
    """Whether the command tries something out, which must not count as a run."""
    return type(_running_command()).__module__.rpartition(".")[2] in _LOOKING


def require_crawl() -> None:
    """For a spider of ours, which `fetch`, `shell` and `view` can give no project."""
    with plain_failures():
        if only_looks():
            raise BadInput(
                "That spider works only in a crawl. Leave out --spider, or run: "
                "tiercrawl parse URL --spider NAME -a project=NAME"
            )


def set_exit_code(code: Exit) -> None:
    if command := _scrapys_command():
        command.exitcode = command.exitcode or code


@contextmanager
def plain_failures() -> Iterator[None]:
    """For a crawl that has not begun. A script, or a command of ours, gets the exception."""
    try:
        yield
    except TiercrawlError as error:
        if _scrapys_command() is None:
            raise
        logger.error("%s", error)
        logging.shutdown()
        # Scrapy would answer any exception, SystemExit too, with a traceback and exit code 1.
        os._exit(error.exit_code)


def _scrapys_command() -> ScrapyCommand | None:
    command = _running_command()
    return command if type(command).__module__.startswith("scrapy.") else None


def _running_command() -> ScrapyCommand | None:
    """Scrapy gives a component no other way to the command that runs it."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        command = frame.f_locals.get("self") if frame.f_code.co_name == "run" else None
        if isinstance(command, ScrapyCommand):
            return command
    return None
