"""`scrapy crawl socrata`: mirror open-data feeds into guarded snapshots."""
