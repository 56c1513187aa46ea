"""`tiercrawl`: Scrapy's own command line with our settings preselected."""

import os


def main() -> None:
    os.environ["SCRAPY_SETTINGS_MODULE"] = "crawler.settings"
    from scrapy.cmdline import execute

    execute()


if __name__ == "__main__":
    main()
