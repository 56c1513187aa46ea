"""What the process that forks our test commands has imported already."""

from importlib import import_module

for name in (
    "alembic.command",
    "alembic.config",
    "crawler.command",
    "crawler.ladder.middleware",
    "crawler.spiders.scrapling",
    "jinja2",
    "pytest",
    "scrapy.cmdline",
    "scrapy.extensions.feedexport",
    "tests.support.cli",
    "twisted.internet.asyncioreactor",
    "twisted.web.client",
):
    import_module(name)
