"""What the process that forks our test commands has imported already."""

from importlib import import_module

for name in (
    "crawler.command",
    "crawler.ladder.cookies",
    "crawler.ladder.middleware",
    "crawler.markup.microdata",
    "crawler.spiders.registry",
    "fastjsonschema",
    "jinja2",
    "pytest",
    "scrapy.cmdline",
    "scrapy.core.downloader.handlers.http11",
    "scrapy.extensions.feedexport",
    "tests.support.cli",
    "twisted.internet.asyncioreactor",
    "twisted.web.client",
):
    import_module(name)
