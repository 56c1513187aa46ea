from scrapy.settings import Settings
from scrapy.spiderloader import SpiderLoader

from crawler.config.spider_table import CRAWLED, SPIDER_TABLE
from crawler.spiders.registry import SPIDERS


def test_the_table_lists_every_spider_under_its_own_name():
    loader = SpiderLoader(Settings({"SPIDER_MODULES": ["crawler.spiders"]}))
    assert {name: loader.load(name) for name in loader.list()} == {n: SPIDERS[n] for n in CRAWLED}
    for name, row in SPIDER_TABLE.items():
        assert row.block == getattr(SPIDERS[name], "block", None)
        assert row.block or SPIDERS[name].source_names(None) == [name]
