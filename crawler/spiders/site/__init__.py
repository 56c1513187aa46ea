"""`scrapy crawl site`: audit a whole site, and next time only what changed."""

from crawler.config.arguments import Scope
from crawler.spiders.base import AUDITING, FETCHING, SHARING, JobSpider
from crawler.spiders.site.job import SiteJob


class SiteSpider(JobSpider):
    name = SiteJob.spider
    job = SiteJob
    scope = FETCHING + AUDITING + SHARING + Scope(("site",), ("full",))
