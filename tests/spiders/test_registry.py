from scrapy.settings import Settings
from scrapy.spiderloader import SpiderLoader

from crawler.config.spider_table import CRAWLED, SPIDER_TABLE
from crawler.spiders.base import JobSpider
from crawler.spiders.registry import spider_named


def test_the_table_lists_every_spider_under_its_own_name():
    found = SpiderLoader(Settings({"SPIDER_MODULES": ["crawler.spiders"]})).list()
    assert sorted(found) == list(CRAWLED)
    ours = [each for each in JobSpider.__subclasses__() if each.__module__.startswith("crawler.")]
    assert {name: spider_named(name) for name in SPIDER_TABLE} == {s.job.spider: s for s in ours}
