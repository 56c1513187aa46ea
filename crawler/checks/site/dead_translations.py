"""Pages whose hreflang has come to name a page that is gone."""

from collections.abc import Iterator

from crawler.checks.model import Finding
from crawler.checks.observation import Observation, PageStatus
from crawler.checks.regressions.hreflang import hreflang_rule
from crawler.checks.site import Site, SiteCheck, SiteFinding, gone_pages
from crawler.discovery.urls import normalise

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
        (now.url, url)
        for before, now in site.edited()
        if (had := _named(before)) is not None
        for url in dead.intersection(_named(now) or ()) - had
    }
    # Where the translation's loss is a regression itself, that is the incident.
    if died and (died := died - {url for url, _ in gone_pages.CHECK.run(site)}):
        # An old copy may name what the page no longer does.
        for page in filter(site.is_fresh, site.still_indexable()):
            broken.update((page.url, url) for url in died.intersection(_named(page) or ()))
    for page_url, url in sorted(broken):
        yield SiteFinding(page_url, DEAD.finding(None, "hreflang", value=url))


def _named(page: Observation) -> set[str] | None:
    """Return the URLs of its translations, or None if they are unknown."""
    links = page.audit.facts.get("hreflang") if page.audit else None
    return None if links is None else {normalise(url) for _, url in links}


def _is_dead(url: str, site: Site) -> bool:
    return url in site.unindexable and site.unindexable[url].status is PageStatus.GONE


def _lasts(finding: Finding, page: Observation, site: Site) -> bool:
    named, url = _named(page), finding.value or ""
    return _is_dead(url, site) and (page.linked if named is None else url in named)


CHECK = SiteCheck(_run, [DEAD], lasts=_lasts)
