"""Pages that still exist, and that left the sitemaps in numbers or because a sitemap vanished."""

from collections import Counter
from collections.abc import Iterator

from crawler.checks.model import Finding
from crawler.checks.observation import Observation, PageStatus
from crawler.checks.regressions import loss_rule
from crawler.checks.site import Site, SiteCheck, SiteFinding
from crawler.discovery.patterns import is_listing, url_pattern

UNLISTED = loss_rule(
    "unlisted",
    "left_sitemap",
    "The page still exists, but no sitemap lists it any more",
    "Restore the sitemap or its entries",
    row_type="(sitemap)",
    cost="Google finds changes to such a page later, and may lose one that nothing links to.",
)
FEWEST_PAGES = 5
SHARE = 0.25  # of those that were listed, on the whole site or under one URL pattern
MANY_ON_ANY_SITE = 200


def _run(site: Site) -> Iterator[SiteFinding]:
    before = site.changes.were_in_sitemaps
    if not (before and (left := before - site.in_sitemaps)):
        return
    now = site.in_sitemaps.difference(site.unindexable)  # a dead entry makes up for no other
    before = {url for url in before if url in left or url in now}
    dropped = [page.url for page in site.pages() if page.url in left and _exists(page, site)]
    counted = Counter(url_pattern(url) for url in dropped if not is_listing(url))
    had, has = Counter(map(url_pattern, before)), Counter(map(url_pattern, now))
    if (
        not site.in_sitemaps
        or _are_many(counted.total(), len(before), len(now))
        or any(_are_many(n, had[pattern], has[pattern]) for pattern, n in counted.items())
    ):
        yield from (SiteFinding(url, UNLISTED.finding(None, "sitemap")) for url in dropped)


def _are_many(dropped: int, had: int, has: int) -> bool:
    """Return True if many were dropped. A sitemap of the latest posts adds as many as it drops."""
    return min(dropped, had - has) >= max(FEWEST_PAGES, min(had * SHARE, MANY_ON_ANY_SITE))


def _exists(page: Observation, site: Site) -> bool:
    is_orphan = page.status is PageStatus.ORPHANED and page.http_status == 200
    return is_orphan or site.is_indexable(page)


def _lasts(finding: Finding, page: Observation, site: Site) -> bool:
    retired = page.url in site.unindexable or page.status is PageStatus.FOLDED
    return not (retired or page.url in site.in_sitemaps)


CHECK = SiteCheck(_run, [UNLISTED], lasts=_lasts)
