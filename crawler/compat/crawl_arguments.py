"""The arguments of a crawl, which Scrapy hands to the spider and does not keep."""

import inspect
from typing import Any

from scrapy.crawler import Crawler


def crawl_arguments(crawler: Crawler) -> dict[str, Any]:
    """Call while `Crawler.crawl` or `crawl_async` applies the settings, as it does for add-ons."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_name.startswith("crawl") and frame.f_locals.get("self") is crawler:
            return dict(frame.f_locals["kwargs"])
    return {}
