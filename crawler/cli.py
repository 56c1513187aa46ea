"""`tiercrawl`: Scrapy's own command line with our settings preselected."""

import os

from crawler.collector import collect_less_often


def main() -> None:
    os.environ["SCRAPY_SETTINGS_MODULE"] = "crawler.settings"
    collect_less_often()
    from scrapy.cmdline import execute

    execute()


if __name__ == "__main__":
    main()
