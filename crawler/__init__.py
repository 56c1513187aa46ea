"""tiercrawl: fetch each page by the cheapest means that works, keep it, audit it."""

__version__ = "0.3.0"
