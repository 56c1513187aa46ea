"""Pages that are gone, other than by being retired in the ordinary way.

A retired page answers 404 or 410, or redirects to its category or successor, and leaves the
sitemaps. Pagination and tag pages come and go with what they list. One of the most clicked
pages may be retired only to its own section, or to a page like it.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from more_itertools import flatten

from crawler.checks.model import Finding
from crawler.checks.observation import READ, Observation, PageStatus
from crawler.checks.regressions import loss_rule
from crawler.checks.regressions.hreflang import is_hreflang
from crawler.checks.rule import Rule
from crawler.checks.site import Site, SiteCheck, SiteFinding, template_on
from crawler.checks.turnover import turned_over
from crawler.discovery.patterns import is_listing, url_pattern
from crawler.discovery.scope import host_of
from crawler.discovery.urls import normalise

_REMEDY = "Restore the page or redirect it to its successor"
_COST = "Google drops such a page, and the links to it no longer count."
LISTED = loss_rule(
    "gone-listed",
    "page_lost",
    "The page is gone, though a sitemap still lists it",
    "Restore the page or take it out of the sitemap",
    cost=_COST,
)
SECTION = loss_rule(
    "gone-section", "page_lost", "The page is gone, with most of its section", _REMEDY, cost=_COST
)
HOME = loss_rule(
    "gone-home", "page_lost", "The page now redirects to the home page", _REMEDY, cost=_COST
)
CLICKED = loss_rule(
    "gone-clicked",
    "page_lost",
    "The page is gone, though it is among the most clicked",
    _REMEDY,
    cost=_COST,
)
UNRELATED = loss_rule(
    "gone-unrelated",
    "page_lost",
    "The page now redirects to an unrelated one, though it is among the most clicked",
    _REMEDY,
    cost=_COST,
)

_STEM = re.compile(r"\b[^\W\d_]{3,4}")
# Thai, Lao, Japanese, Chinese and Korean, which run words together.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7a3]+")
_HOME = re.compile(r"[^/]*//[^/?]*(?:/([\w-]+?))??(?:/(?:index|home|default)(?:\.\w+)?)?/?", re.I)
SEVERAL = 3  # pages that redirect to one page have not moved there
FEWEST_OF_A_SECTION = 5  # unless they are several and all of it


class _Departure(NamedTuple):
    """A page that has just gone or begun to redirect, with the template and title that it had."""

    template: str
    title: str | None
    page: Observation


def _run(site: Site) -> Iterator[SiteFinding]:
    left = {
        now.url: _Departure(template_on(before), _title(before), now)
        for before, now in site.changes.pages()
        if before and site.is_indexable(before) and _has_left(now) and not is_listing(now.url)
        if not _is_retired_to_a_lost_page(now, site)
    }
    targets = Counter(each.page.note for each in left.values())
    # Those of the targets that were pages already. One with another title is no new address.
    existing = site.still_indexable() if targets.total() - targets[None] >= SEVERAL else ()
    titles = {page.url: _title(page) for page in existing if page.url in targets}
    merged = {  # into a page that was there already
        url: template
        for url, (template, title, page) in left.items()
        if title and titles.get(page.note or "") not in (None, title)
    }
    lost = {
        url: template
        for url, (template, _, page) in left.items()
        if page.status is PageStatus.GONE
        or targets[page.note] >= SEVERAL
        or _leads_home(page, site)
    }
    not_moved = lost | merged
    departures = Counter(each.template for each in left.values())
    ended = Counter(not_moved[url] for url in _ended(left, site) if url in not_moved)
    sections = _lost_sections(Counter(not_moved.values()) - ended, departures, site)
    clicked = {page.url: (page, rule) for page, rule in _most_clicked_lost(site)}
    for url, template in not_moved.items():
        page = left[url].page
        if _leads_home(page, site):
            yield SiteFinding(url, HOME.finding(None, "redirects", value=page.note))
        elif template in sections or url_pattern(f"{url}/1") in sections:  # or its front page
            yield SiteFinding(url, SECTION.finding(None, "status", value=page.note))
        elif url in lost and url in site.in_sitemaps and url not in clicked:
            yield SiteFinding(url, LISTED.finding(None, "sitemap", value=page.note))
        else:
            continue
        clicked.pop(url, None)
    for url, (page, rule) in clicked.items():
        yield SiteFinding(url, rule.finding(None, "status", value=page.note))


def _ended(left: dict[str, _Departure], site: Site) -> Iterator[str]:
    """Yield the pages that have left the sitemaps too, and given way to new jobs or events."""
    changed, is_page = site.changes.pages if left else tuple, site.is_indexable
    had = (before for before, now in changed() if before and now.url in left)
    arrived = (now for before, now in changed() if is_page(now) and not is_page(before))
    yield from (url for url in turned_over(had, arrived) if url not in site.in_sitemaps)


def _most_clicked_lost(site: Site) -> Iterator[tuple[Observation, Rule]]:
    """Yield the most clicked pages that have just gone, or been sent to a page unlike them."""
    redirected = []
    for before, now in site.changes.pages() if site.most_clicked else ():
        if before and now.url in site.most_clicked and site.is_indexable(before):
            if now.status is PageStatus.GONE:
                yield now, CLICKED
            elif _has_left(now) and not now.url.startswith(f"{now.note}/"):  # its own section
                redirected.append((before, now))
    # A target that is new is the page's new address.
    words = {page.url: _words(page) for page in site.still_indexable()} if redirected else {}
    counts = Counter(flatten(words.values()))
    brand = {word for word, pages in counts.items() if pages >= SEVERAL and pages * 2 > len(words)}
    for before, now in redirected:
        own = _words(before) - brand
        if own and own.isdisjoint(words.get(now.note or "", own)):
            yield now, UNRELATED


def _words(page: Observation) -> set[str]:
    """Return how the words of its title and of its URL's last segment begin.

    Where words have no spaces between them, each pair of characters stands for one.
    """
    slug = unquote(urlsplit(page.url).path.rpartition("/")[2]).replace("_", " ")
    text = f"{_title(page) or ''} {slug}".casefold()
    pairs = (a + b for run in _UNSPACED.findall(text) for a, b in pairwise(run))
    return {*_STEM.findall(_UNSPACED.sub(" ", text)), *pairs}


def _lost_sections(lost: Counter[str], left: Counter[str], site: Site) -> set[str]:
    """Return the templates that have lost most of the pages that they had."""
    if max(lost.values(), default=0) < SEVERAL:
        return set()
    kept = (page for page in site.still_indexable() if not is_listing(page.url))
    had = left + Counter(map(template_on, kept))
    return {
        template
        for template, pages in lost.items()
        if pages * 2 > had[template]
        and pages >= (SEVERAL if pages == had[template] else FEWEST_OF_A_SECTION)
    }


def _lasts(finding: Finding, page: Observation, site: Site) -> bool:
    """Return False once the page is back, has a successor, or has been retired after all."""
    if page.status in READ:
        return False
    if _leads_home(page, site):
        return True
    if page.status is PageStatus.REDIRECTED and page.note != finding.value:
        return False
    return finding.rule in (SECTION.id, CLICKED.id, UNRELATED.id) or page.url in site.in_sitemaps


def _title(page: Observation) -> str | None:
    return page.audit.facts.get("title") if page.audit else None


def _has_left(page: Observation) -> bool:
    redirects = page.status is PageStatus.REDIRECTED and not page.behind_sign_in
    return redirects or page.status is PageStatus.GONE


def _is_retired_to_a_lost_page(page: Observation, site: Site) -> bool:
    """Return True if it leads home only by way of another page, whose regression that is."""
    first = normalise(page.redirects[0]) if page.redirects else page.url
    if first in (page.url, page.note) or not _leads_home(page, site):
        return False
    return first in site.unindexable and not _is_home(first)


def _leads_home(page: Observation, site: Site) -> bool:
    """Return True if it redirects to a home page of this site, and was not one itself."""
    if page.status is not PageStatus.REDIRECTED or not page.note or _is_home(page.url):
        return False
    same_site = host_of(page.note) == host_of(page.url)
    return page.note == site.home or (same_site and _is_home(page.note))


def is_sent_home(url: str, target: str) -> bool:
    """Return True if the target is its site's home page, and the URL is no form of that."""
    is_other_page = not _is_home(url.partition("?")[0])
    return is_other_page and _is_home(target) and host_of(target) == host_of(url)


def _is_home(url: str) -> bool:
    """Return True for the home page of a site or of one of its languages, however it is spelt."""
    found = _HOME.fullmatch(url)
    return found is not None and (not found[1] or is_hreflang(found[1].replace("_", "-")))


CHECK = SiteCheck(_run, [LISTED, SECTION, HOME, CLICKED, UNRELATED], lasts=_lasts)
