"""`tiercrawl audit --sf`: a Screaming Frog export as the source of an audit."""

from crawler.config.arguments import Scope
from crawler.spiders.base import AUDITING, FETCHING, JobSpider
from crawler.spiders.screaming_frog.job import ExportJob


class ExportSpider(JobSpider):
    """It has no `name`, so that it is a command and not one of `scrapy list`."""

    job = ExportJob
    scope = FETCHING + AUDITING + Scope(("max_urls",), ("sf", "sf_live", "fetch"))
