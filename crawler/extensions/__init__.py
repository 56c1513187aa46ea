"""The Scrapy components that carry out a run."""
