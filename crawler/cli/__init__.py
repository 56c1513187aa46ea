"""`tiercrawl`: Scrapy's own command line with our settings preselected."""

import ast
import os
import sys
from importlib import import_module
from importlib.resources import files
from pkgutil import iter_modules

from crawler import __version__
from crawler.cli.console import set_up_streams
from crawler.cli.gc_tuning import collect_less_often, gc_paused
from crawler.cli.signals import on_interruption, raise_interrupt
from crawler.errors import Exit
from crawler.wording import did_you_mean

OURS = "crawler.commands"
SCRAPYS = "scrapy.commands"


def _answer_without_command(arguments: list[str]) -> Exit | None:
    """Print the overview, version or error, and return the exit code.

    Return None if the arguments name a known command, which Scrapy then runs. Its own overview
    mixes its commands with ours, and tells the reader to type `scrapy`.
    """
    name = next((word for word in arguments if not word.startswith("-")), None)
    ours = _names(OURS)
    if name and name != "help":
        if name in ours or name in _names(SCRAPYS):
            return None
        message = f"There is no command {name!r}.{did_you_mean(name, ours)}"
        print(f"Error: {message} For the list, run: tiercrawl", file=sys.stderr)
        return Exit.BAD_INPUT
    if "--version" in arguments:
        print("tiercrawl", __version__)
        return Exit.OK
    print("Usage: tiercrawl COMMAND [options]\n")
    for command in ours:
        print(f"  {command:<16}{summary(command)}")
    print("\nStart with `tiercrawl demo`. For examples, run: tiercrawl COMMAND --help")
    print("Scrapy's own commands work too, such as list, settings and fetch.")
    return Exit.OK


def summary(command: str) -> str:
    """Read the first line of a command's help from its source, since importing Scrapy is slow."""
    module = ast.parse(files(OURS).joinpath(f"{command}.py").read_bytes())
    classes = {node.name: node for node in module.body if isinstance(node, ast.ClassDef)}
    return (ast.get_docstring(classes["Command"]) or "").splitlines()[0].rstrip(".")


def _names(package: str) -> list[str]:
    return sorted(module.name for module in iter_modules(import_module(package).__path__))


def main() -> None:
    os.environ["SCRAPY_SETTINGS_MODULE"] = "crawler.settings"
    set_up_streams()
    collect_less_often()
    if (code := _answer_without_command(sys.argv[1:])) is not None:
        sys.exit(code)
    try:
        on_interruption(raise_interrupt)
        with gc_paused():
            if {"-h", "--help", "version"}.isdisjoint(sys.argv):
                # First, because it calls inspect.stack(), which costs frames times loaded modules.
                import_module("scrapy.core.downloader.contextfactory")
            from scrapy.cmdline import execute

        execute()
    except KeyboardInterrupt:
        sys.exit(Exit.INTERRUPTED)
