"""What `crawl merchant` last found. No page's audit holds it, so no other crawl replaces it."""

from crawler.checks.product_feed.rules import RULES
from crawler.checks.site import SiteCheck, nothing

CHECK = SiteCheck(lambda site: site.feed_findings, [*RULES.values()], reads=nothing)
