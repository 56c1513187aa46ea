"""`tiercrawl`: Scrapy's own command line with our settings preselected."""

import os
import sys

from crawler.collector import collect_less_often
from crawler.errors import Exit
from crawler.interruption import on_interruption, unwind
from crawler.overview import answer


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


if __name__ == "__main__":
    main()
