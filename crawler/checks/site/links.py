"""Links that lead to no page, or only through several redirects."""

from collections.abc import Iterator
from functools import lru_cache

from crawler.checks.model import Finding, Severity
from crawler.checks.observation import Observation, PageStatus
from crawler.checks.rule import Rule
from crawler.checks.site import Site, SiteCheck, SiteFinding, under_google_rules
from crawler.discovery.urls import normalise

_SOURCE = "https://developers.google.com/search/docs/crawling-indexing/http-network-errors"
BROKEN = Rule(
    "link.broken",
    "broken_link",
    Severity.WARNING,
    "The page links to a page that is gone",
    "Correct or remove the link, or redirect its target to the page that replaced it.",
    _SOURCE,
    row_type="(links)",
    row_work="Correct or remove the links to pages that are gone",
)
CHAIN = Rule(
    "redirect.chain",
    "redirect_chain",
    Severity.WARNING,
    "A URL reaches its page only through several redirects",
    "Link to the last URL of the chain, and redirect the first one straight to it.",
    _SOURCE,
    row_type="(redirects)",
    row_work="Shorten the chain of redirects",
)
LOOP = Rule(
    "redirect.loop",
    "redirect_chain",
    Severity.WARNING,
    "A URL redirects without ever reaching a page",
    "Remove the redirect that leads back or onward without end, or correct the link.",
    _SOURCE,
    row_type="(redirects)",
    row_work="Break the loop of redirects",
)


def _run(site: Site) -> Iterator[SiteFinding]:
    """Yield each fault on the page that links, or on a chain's first URL if no page does."""
    gone = {url for url, page in site.unindexable.items() if page.status is PageStatus.GONE}
    chains = {url: found for url, page in site.unindexable.items() if (found := _chain(page))}
    unlinked = dict(chains)
    key = lru_cache(maxsize=20_000)(normalise)  # most links are on every page
    for page in site.pages() if gone or chains else ():
        for link in page.links if page.status is not PageStatus.FOLDED else ():
            target = key(link)
            if target in chains:
                unlinked.pop(target, None)
                yield SiteFinding(page.url, chains[target])
            elif target in gone and link != page.canonical:  # which has a finding of its own
                yield SiteFinding(page.url, BROKEN.finding(None, "link", value=link))
    yield from map(SiteFinding._make, unlinked.items())


def _chain(page: Observation) -> Finding | None:
    hops = [page.page_url or page.url, *(page.redirects or ())]
    if page.redirects_endlessly:
        closed = next((n for n, hop in enumerate(hops) if hop in hops[:n]), len(hops))
        return LOOP.finding(None, "redirects", value=" → ".join(hops[: closed + 1]))
    if page.status is PageStatus.REDIRECTED and len(hops) > 2:
        return CHAIN.finding(None, "redirects", value=" → ".join(hops))
    return None


CHECK = SiteCheck(_run, [BROKEN, CHAIN, LOOP], under_google_rules)
