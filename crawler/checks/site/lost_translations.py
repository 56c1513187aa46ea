"""Pages whose hreflang no longer names a translation that is still there.

Only the whole site can tell that from a translation that was retired.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from crawler.checks.model import Finding
from crawler.checks.observation import Observation
from crawler.checks.regressions.hreflang import hreflang_rule, is_hreflang
from crawler.checks.site import Site, SiteCheck, SiteFinding
from crawler.discovery.patterns import url_pattern
from crawler.discovery.scope import host_of
from crawler.discovery.urls import normalise

LOST = hreflang_rule(
    "hreflang-lost",
    "hreflang_lost",
    "The page's hreflang no longer names a translation",
    "Restore the link",
)
_SEVERAL = 3  # pages


def _run(site: Site) -> Iterator[SiteFinding]:
    if not (dropped := _dropped(site)):
        return
    existing, hosts = set(), set()
    for page in site.pages():
        hosts.add(host_of(page.url))
        if site.is_indexable(page) and (site.is_fresh(page) or page.url in site.in_sitemaps):
            existing.add(page.url)
    foreign = [
        (page, url) for page in dropped for url in dropped[page] if host_of(url) not in hosts
    ]
    existing.update(_dropped_by_template(foreign, site) if foreign else ())
    for page_url, urls in dropped.items():
        if lost := {url for url in urls & existing if not _is_in_sitemaps(page_url, url, site)}:
            yield SiteFinding(page_url, LOST.finding(None, "hreflang", value=min(lost)))


def _is_in_sitemaps(page_url: str, translation: str, site: Site) -> bool:
    """Return True if the sitemaps' hreflang may pair the two, which Google takes just as well."""
    named = site.in_sitemap_hreflang
    on_other_site = (
        host_of(translation) != host_of(page_url) and translation not in site.in_sitemaps
    )
    return page_url in named and (translation in named or on_other_site)


def _dropped_by_template(links: list[tuple[str, str]], site: Site) -> Iterator[str]:
    """Yield the targets on the hosts that a whole template has ceased to name.

    Another site's pages are not fetched, so that alone shows that they were not retired.
    """
    targets = defaultdict(set)
    for page_url, url in links:
        targets[url_pattern(page_url), host_of(url)].add(url)
    for page in filter(site.is_fresh, site.pages()):
        for url in (_translations(page) or {}).values():
            targets.pop((url_pattern(page.url), host_of(url)), None)
    return (url for urls in targets.values() if len(urls) >= _SEVERAL for url in urls)


def _translations(page: Observation) -> dict[str, str] | None:
    """Return the other pages that it names, by code, or None if they are unknown."""
    links = page.audit.facts.get("hreflang") if page.audit else None
    if links is None:
        return None
    return {code.lower(): named for code, url in links if (named := normalise(url)) != page.url}


def _own_codes(page: Observation) -> set[str]:
    links = page.audit.facts["hreflang"] if page.audit else ()
    return {code.lower() for code, url in links if normalise(url) == page.url} - {"x-default"}


def _dropped(site: Site) -> dict[str, set[str]]:
    """Return by page the translations that it no longer names, unless they were replaced.

    A replacement is on the same host, except on a staging copy, and is not that of several pages.
    """
    unnamed = []  # a page, its former translation, and what now has that code
    for before, now in site.edited():
        if (had := _translations(before)) and (has := _translations(now)) is not None:
            unnamed += [
                (now.url, url, has.get(code))
                for code, url in had.items()
                if is_hreflang(code) and code != "x-default" and url not in has.values()
                if _own_codes(before) or _own_codes(now) != {code}  # or its own entry was put right
            ]
    replaces = Counter(new for _, new in {(url, new) for _, url, new in unnamed})
    dropped = defaultdict(set)
    for page_url, url, new in unnamed:
        if not (
            new and replaces[new] < _SEVERAL and (site.staging or host_of(new) == host_of(url))
        ):
            dropped[page_url].add(url)
    return dropped


def _lasts(finding: Finding, page: Observation, site: Site) -> bool:
    has, url = _translations(page), finding.value or ""
    if url in site.unindexable or _is_in_sitemaps(page.url, url, site):
        return False
    return page.linked if has is None else url not in has.values()


CHECK = SiteCheck(_run, [LOST], lasts=_lasts)
