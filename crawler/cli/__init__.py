"""`tiercrawl`: Scrapy's own command line with our settings preselected."""

import os
import sys

from crawler.cli.gc_tuning import collect_less_often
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
        from scrapy.cmdline import execute

        execute()
    except KeyboardInterrupt:
        sys.exit(Exit.INTERRUPTED)
