"""Crawl a project's site from a script: python crawl_from_python.py PROJECT"""

import sys

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings

from crawler.crawling import crawl
from crawler.errors import TiercrawlError

settings = Settings()
settings.setmodule("crawler.settings", priority="project")
settings.set("LOG_LEVEL", "WARNING")

try:
    code = crawl(AsyncCrawlerProcess(settings), "site", {"project": sys.argv[1], "max_pages": 500})
except TiercrawlError as error:  # the run could not begin: bad input, or another run's lock
    print(error, file=sys.stderr)
    code = error.exit_code

print(f"The crawl ended with {code.name}.")
sys.exit(code)
