"""Pages that were open to Google, and that robots.txt now closes.

It is routine to close a cart or a search, unless a sitemap lists it.
"""

from collections.abc import Iterator

from crawler.checks.model import Finding
from crawler.checks.observation import READ, Observation, PageStatus
from crawler.checks.regressions import loss_rule
from crawler.checks.site import Site, SiteCheck, SiteFinding
from crawler.checks.site.robots import GOOGLEBOT
from crawler.discovery.patterns import is_utility

CLOSED = loss_rule(
    "robots",
    "became_disallowed",
    "robots.txt now closes the page to Google",
    "Remove the Disallow rule that covers it",
    row_type="(robots.txt)",
    cost="Google can no longer read such a page, so it loses its snippet and rich results.",
)


def _run(site: Site) -> Iterator[SiteFinding]:
    if closed := site.changes.closed:
        for page in site.still_indexable():
            if closed(page.served) and (not is_utility(page.url) or page.url in site.in_sitemaps):
                yield SiteFinding(page.url, CLOSED.finding(None, "robots.txt"))


def _lasts(finding: Finding, page: Observation, site: Site) -> object:
    exists = page.status in (*READ, PageStatus.REPLACED)
    return exists and site.closed and site.closed(page.served, GOOGLEBOT)


CHECK = SiteCheck(_run, [CLOSED], lambda site: not site.staging, _lasts)
