"""Pages whose hreflang has come to name a page that is gone."""

from collections.abc import Iterator

from crawler.checks.model import Finding
from crawler.checks.observation import Observation, PageStatus
from crawler.checks.regressions.hreflang import hreflang_rule
from crawler.checks.site import Site, SiteCheck, SiteFinding, gone_pages
from crawler.checks.sitemap_hreflang import Links, links_of

DEAD = hreflang_rule(
    "hreflang-dead",
    "dead_hreflang",
    "The page's hreflang now names a page that is gone",
    "Correct the link or restore the translation",
)


def _run(site: Site) -> Iterator[SiteFinding]:
    if not (dead := {url for url in site.unindexable if _is_dead(url, site)}):
        return
    died = dead & {now.url for before, now in site.changes.pages() if site.is_indexable(before)}
    broken = {
        (page_url, url)
        for page_url, had, has in site.retranslated()
        for url in dead & _named(has) - _named(had)
    }
    # Where the translation's loss is a regression itself, that is the incident.
    if died and (died := died - {url for url, _ in gone_pages.CHECK.run(site)}):
        # An old copy of a page or a sitemap may name what it no longer does.
        read = {} if site.changes.had_hreflang is None else site.in_sitemap_hreflang
        for page in site.still_indexable():
            links = (
                site.hreflang_of(page, read) if site.is_fresh(page) else links_of(read, page.url)
            )
            broken.update((page.url, url) for url in died & _named(links or []))
    for page_url, url in sorted(broken):
        yield SiteFinding(page_url, DEAD.finding(None, "hreflang", value=url))


def _named(links: Links) -> set[str]:
    return {url for _, url in links}


def _is_dead(url: str, site: Site) -> bool:
    return url in site.unindexable and site.unindexable[url].status is PageStatus.GONE


def _lasts(finding: Finding, page: Observation, site: Site) -> bool:
    links, url = site.hreflang_of(page), finding.value or ""
    return _is_dead(url, site) and (page.linked if links is None else url in _named(links))


CHECK = SiteCheck(_run, [DEAD], lasts=_lasts)
