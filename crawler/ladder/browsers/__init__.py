"""The browser tiers. Importing this package imports no Playwright and starts nothing.

pool ─▶ tier ─▶ session ─▶ visit ─▶ navigation, settling
                ├ driver: scrapy-playwright, with Playwright or patchright
                └ guard, sockets: every request that the browser makes
"""

from crawler.ladder.browsers.pool import Browsers
from crawler.ladder.browsers.results import CLEARANCE, WAIT_FOR, Clearance, TierFailed

__all__ = ["CLEARANCE", "WAIT_FOR", "Browsers", "Clearance", "TierFailed"]
