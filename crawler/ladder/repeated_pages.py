"""Walls that are known in any language, since many URLs give one and the same bare page."""

from collections.abc import Container, Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from more_itertools import map_reduce

from crawler.checks.likeness import signature_of
from crawler.discovery.directives import directives
from crawler.discovery.links import refresh_of
from crawler.discovery.patterns import is_listing, is_utility, url_pattern, without_locale
from crawler.discovery.rehosting import path_of
from crawler.discovery.urls import normalise
from crawler.ladder import interstitials, signatures
from crawler.ladder.block_detection import SEVERAL, headlines_of
from crawler.markup.document import Document

MANY = 10  # URLs, where several may well be one page's addresses


class BarePage(NamedTuple):
    """An answer that has no menu, no data and no markup of its own."""

    url: str  # that was asked for
    listed: bool  # by a sitemap or the user
    address: str  # its canonical, or where the request ended
    is_tool: bool  # it is noindex or has a field to type into, as a pop-up or a members' page
    parts: Hashable  # what tells it from another page with the same words


def bare_page(
    url: str, page: Document, headers: Mapping[str, str], listed: bool
) -> BarePage | None:
    """Describe the page that `url` gave, or return None if it is not bare or only redirects."""
    if not page.is_html or not interstitials.has_few_links(page.tree):
        return None
    root, said = page.tree, directives(page, headers)
    _, onward = refresh_of(page, headers.get("refresh", "")) or (0, None)
    leads_on = onward and urlsplit(onward).path != urlsplit(page.url).path
    has_more = next(root.iter("nav", *signatures.LIVE_DATA_TAGS), None) is not None
    if leads_on or has_more or interstitials.has_subject(page):
        return None
    # A wall may quote the URL, and put it or a token in the queries of its links and scripts.
    path = urlsplit(url).path
    targets = (e.get("href", e.get("src", "")).partition("?")[0] for e in root.iter("a", "script"))
    parts = (
        signature_of(url, page, ()).content,  # with its numbers, but for times and tokens
        *(text.removesuffix(path) for text in headlines_of(page)),
        *(e.get("src") for e in root.iter(*signatures.MEDIA_TAGS)),
        *(target for target in targets if target not in (path, url.partition("?")[0], "/")),
    )
    is_tool = said.noindex or next(interstitials.text_fields(root), None) is not None
    return BarePage(url, listed, normalise(said.canonical or page.url), is_tool, parts)


def behind_walls(pages: Iterable[BarePage], patterns: Container[str]) -> Iterator[str]:
    """Yield the URLs that a wall answered, among those of pages that have the same words.

    `patterns` are the URL patterns of the site's other pages.
    """
    for alike in map_reduce(pages, lambda page: page.parts).values():
        own = {normalise(page.url) for page in alike}
        # A URL that leads to another of them is only a second address of that page.
        alike = [p for p in alike if p.address == normalise(p.url) or p.address not in own]
        # Carts, searches and the last pages of lists all look alike when they are empty.
        if _is_wall([p for p in alike if not (is_listing(p.url) or is_utility(p.url))], patterns):
            yield from (page.url for page in alike)


def _is_wall(alike: list[BarePage], patterns: Container[str]) -> bool:
    """Return True if enough of these URLs were expected to give pages of their own.

    A site of one page may answer every link with it, and tools are alike by nature.
    """
    is_home = any(path_of(page.url) == "/" for page in alike)
    among_others = len(alike) >= MANY and any(url_pattern(p.url) in patterns for p in alike)
    names = {_name(p.url) for p in alike if p.listed or not (is_home or p.is_tool) or among_others}
    listed = {without_locale(path_of(page.url)) for page in alike if page.listed}
    return len(names - {""}) >= SEVERAL or len(listed) >= MANY


def _name(url: str) -> str:
    """Return the part of its URL that a page keeps in each language, version and category."""
    segments = without_locale(urlsplit(url).path).split("/")
    return next((s for s in reversed(segments) if s.partition(".")[0] not in ("", "index")), "")
