"""`tiercrawl`: Scrapy's own command line with our settings preselected."""

import os
import sys
from importlib import import_module

from crawler.cli.gc_tuning import collect_less_often, loading
from crawler.cli.overview import answer
from crawler.cli.signals import on_interruption, unwind
from crawler.errors import Exit


def main() -> None:
    os.environ["SCRAPY_SETTINGS_MODULE"] = "crawler.settings"
    collect_less_often()
    if (code := answer(sys.argv[1:])) is not None:
        sys.exit(code)
    try:
        on_interruption(unwind)
        with loading():
            # First, because it calls inspect.stack(), which costs frames times loaded modules.
            import_module("scrapy.core.downloader.contextfactory")
            from scrapy.cmdline import execute

        execute()
    except KeyboardInterrupt:
        sys.exit(Exit.INTERRUPTED)
