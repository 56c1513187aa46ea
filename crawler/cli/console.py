"""The console log, which shows our own messages and only the warnings of libraries."""

import logging
import os
import sys
from functools import cache
from io import TextIOWrapper
from typing import TYPE_CHECKING

from crawler.masking import without_commands
from crawler.wording import printable

if TYPE_CHECKING:
    from rich.console import Console

_OURS = ("crawler", "pipelines")
_STATS = "scrapy.statscollectors"
_STYLES = {logging.WARNING: "yellow", logging.ERROR: "bold red"}


@cache
def terminal() -> "Console":
    from rich.console import Console

    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def set_up_streams() -> None:
    """Let the standard streams take any text, since a code page cannot hold every site's.

    A pipe or file gets UTF-8 with Unix line ends. A terminal keeps the encoding that it can show.
    """
    if (original := sys.__stdout__) and sys.stdout is original and not original.isatty():
        sys.stdout = _Pipe(original.buffer, encoding="utf-8")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            if not stream.isatty():
                stream.reconfigure(encoding="utf-8", newline="\n")
            stream.reconfigure(errors="backslashreplace", line_buffering=True)


def discard_output() -> None:
    """Send standard output nowhere, once its reader has gone, as with `| head`."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_safely(text: str) -> None:
    """Print text or JSON that quotes a site, so that a build server finds no command in it."""
    print(without_commands(text))


def is_live() -> bool:
    """Return True if `install` sent the log to a terminal, which a live display can share."""
    return any(isinstance(handler, _TerminalHandler) for handler in logging.root.handlers)


def install(log_file: str | None = None) -> None:
    handler: logging.Handler
    if log_file:
        handler = logging.FileHandler(log_file, encoding="utf-8")
    else:
        handler = _TerminalHandler() if sys.stderr.isatty() else logging.StreamHandler()
    shown = (*_OURS, _STATS)  # the last is silent until `show_stats`
    stamp = "%(asctime)s " if log_file else ""
    handler.setFormatter(_PlainFormatter(stamp + "%(label)s%(message)s", "%Y-%m-%d %H:%M:%S"))
    handler.addFilter(lambda log: log.levelno >= logging.WARNING or log.name.startswith(shown))
    handler.addFilter(lambda log: not _is_interruption(log))
    logging.root.addHandler(handler)
    quieten()


def quieten() -> None:
    """Raise the log levels, since Scrapy sets DEBUG and even an unshown record costs time."""
    for name in ("", "scrapy"):
        logging.getLogger(name).setLevel(logging.WARNING)
    # It warns of a lost connection in its own terms, just before we say so in ours.
    logging.getLogger("psycopg").setLevel(logging.ERROR)
    for name in _OURS:
        logging.getLogger(name).setLevel(logging.INFO)


def show_stats() -> None:
    """Log Scrapy's closing stats, which dashboards for Scrapyd read from a job's log."""
    logging.getLogger(_STATS).setLevel(logging.INFO)


def _is_interruption(record: logging.LogRecord) -> bool:
    """Return True for a logged Ctrl-C. SQLAlchemy's pool logs one before it re-raises it."""
    return isinstance(record.exc_info and record.exc_info[1], KeyboardInterrupt)


class _Pipe(TextIOWrapper):
    """Lets a command finish when its reader has gone, so that it exits with its own verdict."""

    def write(self, text: str) -> int:
        try:
            return super().write(text)
        except BrokenPipeError:
            discard_output()
            return len(text)


class _PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        loud = record.levelno >= logging.WARNING
        record.label = f"{record.levelname.capitalize()}: " if loud else ""
        return printable(super().format(record))


class _TerminalHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        terminal().print(self.format(record), style=_STYLES.get(record.levelno))
