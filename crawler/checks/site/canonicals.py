"""Canonicals that name a page which Google cannot index."""

from collections.abc import Iterator
from dataclasses import replace

from crawler.checks.observation import Observation, PageStatus
from crawler.checks.page.canonicals import SEVERAL
from crawler.checks.rule import Rule
from crawler.checks.site import Site, SiteCheck, SiteFinding, under_google_rules
from crawler.discovery.scope import host_of
from crawler.discovery.urls import normalise


def _rule(name: str, target: str, fix: str) -> Rule:
    message, work = f"The canonical names {target}", f"Correct the canonical, which names {target}"
    return replace(SEVERAL, id=f"canonical.{name}", message=message, fix=fix, row_work=work)


DEAD = _rule("dead", "a page that is gone", "Name the page itself, or restore the other page.")
NOINDEX = _rule(
    "noindex", "a noindex page", "Name the page itself, or remove noindex from the other page."
)
REDIRECTED = _rule(
    "redirected", "a URL that redirects", "Name a URL that answers by itself, with no redirect."
)
OTHER_HOST = _rule(
    "other-host",
    "another host",
    "Name the page on this site. If the other host should be indexed in its place, "
    "mute this with audit.ignore.",
)


def _run(site: Site) -> Iterator[SiteFinding]:
    hosts, abroad = set(), []
    for page in site.pages():
        if page.indexable is not None:
            hosts.add(host_of(page.url))
        if not page.canonical or (page.indexable is False and not site.staging):
            continue
        if (named := normalise(page.canonical)) == page.url:
            continue
        if target := site.unindexable.get(named):
            yield SiteFinding(
                page.url, _fault(target).finding(None, "canonical", value=page.canonical)
            )
        elif not site.staging and host_of(named) != host_of(page.url):
            abroad.append((page.url, page.canonical))
    for url, canonical in abroad:
        if host_of(canonical) not in hosts:  # one project may span several
            yield SiteFinding(url, OTHER_HOST.finding(None, "canonical", value=canonical))


def _fault(target: Observation) -> Rule:
    if target.redirects_endlessly or target.status is PageStatus.REDIRECTED:
        return REDIRECTED
    return DEAD if target.status is PageStatus.GONE else NOINDEX


CHECK = SiteCheck(_run, [DEAD, NOINDEX, REDIRECTED, OTHER_HOST], under_google_rules)
