"""`scrapy crawl merchant`: a product feed, against its pages."""
