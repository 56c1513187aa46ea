"""`scrapy crawl sweep`: mirror a searchable roster into a guarded snapshot."""
