"""Pages whose hreflang in the sitemaps has gained a code that Google does not know."""

from collections.abc import Iterator
from dataclasses import replace

from crawler.checks.model import Finding
from crawler.checks.observation import Observation
from crawler.checks.regressions.hreflang import INVALID, gained_codes, invalid_codes
from crawler.checks.site import Site, SiteCheck, SiteFinding
from crawler.checks.sitemap_hreflang import links_of

IN_SITEMAP = replace(INVALID, id=f"{INVALID.id}-in-sitemap")


def _run(site: Site) -> Iterator[SiteFinding]:
    for url, had, _ in site.retranslated() if site.changes.had_hreflang else ():
        for finding in gained_codes(invalid_codes(had), _listed_codes(url, site), IN_SITEMAP):
            yield SiteFinding(url, finding)


def _listed_codes(url: str, site: Site) -> set[str]:
    return invalid_codes(links_of(site.in_sitemap_hreflang, url))


def _lasts(finding: Finding, page: Observation, site: Site) -> bool:
    return not _listed_codes(page.url, site).isdisjoint((finding.value or "").split(", "))


CHECK = SiteCheck(_run, [IN_SITEMAP], lasts=_lasts)
