"""What the process that forks our test commands has loaded already."""

import gc
from importlib import import_module
from importlib.resources import files

from scrapy.utils.misc import walk_modules_iter

from crawler.checks.vocabulary import hierarchy
from crawler.config.schema import config_schema
from crawler.reports import templating

for name in (
    "alembic.command",
    "crawler.cli.command",
    "crawler.compat.http11",
    "crawler.crawling",
    "crawler.ladder.compression",
    "crawler.ladder.cookies",
    "crawler.ladder.credentials",
    "crawler.ladder.failures",
    "crawler.ladder.handler",
    "crawler.ladder.middleware",
    "crawler.markup.microdata",
    "crawler.spiders.registry",
    "psycopg",
    "itemadapter",
    "openpyxl",
    "pytest",
    "scrapy.cmdline",
    "scrapy.core.downloader.handlers.http11",
    "scrapy.dupefilters",
    "scrapy.extensions.closespider",
    "scrapy.extensions.feedexport",
    "scrapy.extensions.logcount",
    "scrapy.extensions.logstats",
    "scrapy.extensions.memdebug",
    "scrapy.extensions.memusage",
    "scrapy.extensions.spiderstate",
    "scrapy.extensions.throttle",
    "scrapy.logformatter",
    "scrapy.pqueues",
    "scrapy.squeues",
    "scrapy.statscollectors",
    "tests.support.cli",
    "time_machine",
    "twisted.internet.asyncioreactor",
    "twisted.web.client",
):
    import_module(name)

for package in (
    "crawler.checks.page",
    "crawler.checks.regressions",
    "crawler.checks.site",
    "crawler.commands",
    "crawler.extensions",
    "crawler.operations",
    "pipelines",
    "scrapy.commands",
    "scrapy.downloadermiddlewares",
    "scrapy.spidermiddlewares",
):
    list(walk_modules_iter(package))

for file in (files("templates") / "reports").iterdir():
    if file.name.endswith(".j2"):
        templating._environment(file.name.endswith(".md.j2")).get_template(f"reports/{file.name}")

config_schema()
hierarchy.table()
gc.freeze()  # so that a forked command's collections copy none of these pages
