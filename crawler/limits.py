"""Limits on the work that a site can cause, each set above what real sites need."""

MIB = 1024 * 1024

PAGE_BYTES = 20 * MIB
ROBOTS_BYTES = 512 * 1024  # RFC 9309 §2.5 asks for at least 500 KiB
REDIRECTS = 20
RETRY_AFTER_SECONDS = 30
PAUSE_SECONDS = 365 * 24 * 3600  # the longest Retry-After that is reported as it was given
STALL_SECONDS = 600  # without progress, beyond one request's timeout
JSON_DEPTH = 64
MICRODATA_STEPS = 1_000_000  # elements visited; `itemref` can make a small page endless
RDFA_ELEMENTS = 50_000  # on a page with RDFa, whose parser is slow over every one
RDFA_STEPS = 1_000_000  # elements and runs of text, counted again for each property around them
NODE_TYPES = 50
REFERENCE_STEPS = 1_000_000  # values that the rules look up, beyond 200 for each on the page
PAGES_PER_BROWSER = 300  # then it is replaced, which returns whatever it leaked
RENDER_WAIT_SECONDS = 60
CRAWL_DELAY_SECONDS = 300  # a robots.txt that asks for more is read as a refusal
SITEMAP_BYTES = 50 * MIB  # unpacked; this and the next are the sitemap protocol's own limits
SITEMAP_URLS = 50_000
URL_CHARACTERS = 2048  # of a link or a sitemap's entry
EXPORT_BYTES = 50 * MIB  # of a Search Console export, unpacked; a real one has under 1 MiB
FEED_ITEMS = 1_000_000  # of a product feed
FEED_BYTES = 4096 * MIB  # unpacked
FEED_ITEM_BYTES = MIB
FEED_DOWNLOAD_BYTES = 100 * MIB  # a response is held in memory, where a file is streamed
