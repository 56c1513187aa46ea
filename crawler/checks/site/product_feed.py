"""The product feed's findings, which `run/auditing/feed_findings.py` works out for each audit."""

from crawler.checks.product_feed.rules import RULES
from crawler.checks.site import SiteCheck

CHECK = SiteCheck(
    lambda site: site.feed_findings or (),
    [*RULES.values()],
    lambda site: site.feed_findings is not None,
)
