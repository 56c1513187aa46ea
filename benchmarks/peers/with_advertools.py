"""advertools' own crawl. It reads JSON-LD itself, and of microdata only the types, by XPath."""

import os
import sys
from pathlib import Path

import advertools

TOP_LEVEL_ITEMS = "//*[@itemscope][not(@itemprop) or not(ancestor::*[@itemscope])]"

# It starts whichever `scrapy` is on the path, and appends to its file.
os.environ["PATH"] = str(Path(sys.executable).parent)
Path("items.jsonl").unlink(missing_ok=True)
advertools.crawl(
    f"{sys.argv[1]}/",
    "items.jsonl",
    follow_links=True,
    allowed_domains=["127.0.0.1"],
    xpath_selectors={"microdata": f"{TOP_LEVEL_ITEMS}/@itemtype"},
    keep_columns=["^url$", "^jsonld_", "^microdata$"],
    custom_settings={
        "CONCURRENT_REQUESTS": 32,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
        "CLOSESPIDER_ITEMCOUNT": int(sys.argv[2]),
        "DOWNLOAD_DELAY": 0,
        "LOG_LEVEL": "WARNING",
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    },
)
