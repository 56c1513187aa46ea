"""A Merchant Center product feed, held against its pages."""
