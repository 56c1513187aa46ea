"""A guess at the template that made a page, from its address and its markup."""

from collections.abc import Iterable
from functools import lru_cache
from posixpath import commonpath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from more_itertools import map_reduce

from crawler.discovery.patterns import url_pattern
from crawler.wording import listed

ANY_SECTION = "/**"
_NO_MARKUP = "no markup"
# These say nothing of what kind of page it is.
ON_ANY_PAGE = {
    "BreadcrumbList",
    "ImageObject",
    "Organization",
    "Person",
    "SiteNavigationElement",
    "WebPage",
    "WebSite",
}


def template_of(url: str, types: Iterable[str]) -> str:
    """Return a name such as `/product/*`, or `/* (Product+WebPage)` for a URL with no section.

    `types` are those of the page's top-level nodes.
    """
    pattern = url_pattern(url)
    flat = "*" in pattern and not pattern.strip("/*?")
    return f"{pattern} ({'+'.join(sorted(set(types))) or _NO_MARKUP})" if flat else pattern


def shared_section(urls: Iterable[str]) -> str:
    """Return a name such as `/guides/*` for pages of several templates, from what they share."""
    section = commonpath([urlsplit(url).path or "/" for url in urls]).rstrip("/")
    return f"{section}/*" if section else ANY_SECTION


def section_name(template: str, among: frozenset[str] = frozenset()) -> str:
    """Return a template's name in words, such as `Pages under /p/` or `Article pages`.

    No other of the templates that it is `among` gets the same name.
    """
    words = "home page" if template == "/" else _described("pages", template, among)
    return words[0].upper() + words[1:]


def pages_under(count: int, template: str, among: frozenset[str] = frozenset()) -> str:
    """Return a template's pages in words, as in `412 pages under /p/` or `3 Product pages`."""
    if template == "/" and count == 1:
        return "the home page"
    return f"{count:,} {_described('page' if count == 1 else 'pages', template, among)}"


def _described(noun: str, template: str, among: frozenset[str]) -> str:
    if template == ANY_SECTION:
        return f"{noun} across the site"
    pattern, kinds, _ = _parts(template)
    path, has_query, _ = pattern.partition("?")
    section, depth = path.partition("*")[0], path.count("*")
    words = f"{listed(kinds)} {noun}".strip()
    if not depth or section != "/":
        readable = unquote(section)
        words += f" {'under' if depth else 'at'} {readable if readable.isprintable() else section}"
    elif not kinds:
        words += " outside any section"
    if depth > 1:
        words += f", {depth} levels down"
    marks = filter(None, [has_query and "with a query", _marks(among).get(template)])
    return ("," if depth > 1 else "").join([words, *(f" {mark}" for mark in marks)])


class _Parts(NamedTuple):
    pattern: str
    kinds: tuple[str, ...]  # the types that say what kind of page it is
    other_types: set[str]


def _parts(template: str) -> _Parts:
    pattern, _, types = template.removesuffix(")").partition(" (")
    names = set(types.split("+")) - {"", _NO_MARKUP}
    return _Parts(pattern, tuple(sorted(names - ON_ANY_PAGE)), names & ON_ANY_PAGE)


@lru_cache(maxsize=8)  # each of a report's templates asks
def _marks(templates: frozenset[str]) -> dict[str, str]:
    """Return the words that tell apart the templates which share a pattern and a kind of page."""
    marks = {}
    parts = {template: _parts(template) for template in templates}
    for alike in map_reduce(parts, lambda each: (parts[each].pattern, parts[each].kinds)).values():
        typed = {t: parts[t].other_types for t in alike if parts[t].kinds or parts[t].other_types}
        for template in alike if len(alike) > 1 else ():
            if template not in typed:
                marks[template] = "without markup" if " (" in template else "with unread markup"
            elif own := typed[template] - set.intersection(*typed.values()):
                marks[template] = f"with {listed(sorted(own))} markup"
    return marks
