"""`scrapy crawl site`: audit a whole site, and next time only what changed."""
