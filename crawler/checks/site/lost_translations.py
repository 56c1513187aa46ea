"""Pages whose hreflang no longer names a translation that is still there.

Only the whole site can tell that from a translation that was retired.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from crawler.checks.model import Finding
from crawler.checks.observation import Observation
from crawler.checks.regressions.hreflang import hreflang_rule, is_hreflang
from crawler.checks.site import Site, SiteCheck, SiteFinding
from crawler.checks.sitemap_hreflang import Links, links_of
from crawler.discovery.patterns import url_pattern
from crawler.discovery.scope import host_of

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
    # A template that drops its tags has lost what the sitemaps do not take over.
    tags = replace(site, sitemap_hreflang=dict, changes=replace(site.changes, had_hreflang=None))
    for view, lost_in_view in ((site, dropped), (tags, _dropped(tags))):
        links = ((page, url) for page, urls in lost_in_view.items() for url in urls)
        if foreign := [(page, url) for page, url in links if host_of(url) not in hosts]:
            existing.update(_dropped_by_template(foreign, view))
    for page_url, urls in dropped.items():
        if lost := urls & existing:
            yield SiteFinding(page_url, LOST.finding(None, "hreflang", value=min(lost)))


def _dropped_by_template(links: list[tuple[str, str]], site: Site) -> Iterator[str]:
    """Yield the targets on the hosts that a whole template has ceased to name.

    Another site's pages are not fetched, so that alone shows that they were not retired.
    """
    targets = defaultdict(set)
    for page_url, url in links:
        targets[url_pattern(page_url), host_of(url)].add(url)
    for page in site.pages():
        named = site.hreflang_of(page) if site.is_fresh(page) else None
        for _, url in named or links_of(site.in_sitemap_hreflang, page.url):
            targets.pop((url_pattern(page.url), host_of(url)), None)
    return (url for urls in targets.values() if len(urls) >= _SEVERAL for url in urls)


def _translations(page_url: str, links: Links) -> dict[str, str]:
    """Return the other pages that it names, by code."""
    return {code.lower(): url for code, url in links if url != page_url}


def _own_codes(page_url: str, links: Links) -> set[str]:
    return {code.lower() for code, url in links if url == page_url} - {"x-default"}


def _dropped(site: Site) -> dict[str, set[str]]:
    """Return by page the translations that it no longer names, unless they were replaced.

    A replacement is on the same host, except on a staging copy, and is not that of several pages.
    """
    unnamed = []  # a page, its former translation, and what now has that code
    for page, before, now in site.retranslated():
        has, still = _translations(page, now), {url for _, url in now}
        unnamed += [
            (page, url, has.get(code))
            for code, url in _translations(page, before).items()
            if is_hreflang(code) and code != "x-default" and url not in still
            # Or its own entry was put right.
            if _own_codes(page, before) or _own_codes(page, now) != {code}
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
    links, url = site.hreflang_of(page), finding.value or ""
    if url in site.unindexable:
        return False
    return page.linked if links is None else all(url != named for _, named in links)


CHECK = SiteCheck(_run, [LOST], lasts=_lasts)
