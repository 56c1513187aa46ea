"""Signals that the run extension sends, to connect to as to Scrapy's own."""

# A run has begun or resumed. Arguments: `run`, `publisher`, `dispatcher`.
run_opened = object()
