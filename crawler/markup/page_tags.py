"""The few tags that every crawl reads: links, JSON-LD, and what a page asks of search engines.

A tree is the largest cost of a page, and most pages need none. A scan finds the same tags in a
third of the time or less. A page that has a tree anyway is read from that.
"""

import re
from collections import Counter
from typing import NamedTuple, cast

import frostwork
from lxml import etree

from crawler.markup.byte_search import contains, count
from crawler.markup.tree import Element, without_nul

# A scan's time grows with the depth of a page times its stray end tags.
_MOST_TAGS_SCANNED = 20_000
# Inside a script, it would take this for a comment that is still open, and miss the script's end.
_ABRUPT_COMMENT = re.compile(
    rb"<!---?>(?<![\w)]\]><!-->)"
)  # but for the end of `<!--[if !IE]><!-->`
_COLUMNS = ("base::attr(href)", "a::attr(href), area::attr(href)", "link[hreflang]::attr(href)")
_GROUPS = (
    ("script[type*=json i]", {"type": "::attr(type)", "text": "::text"}),
    ("meta[name]", {"name": "::attr(name)", "content": "::attr(content)"}),
    ("link[rel]", {"rel": "::attr(rel)", "href": "::attr(href)"}),
    ("body link[rel]", {"rel": "::attr(rel)", "href": "::attr(href)"}),
)
_HREFS = etree.XPath("descendant::a/@href", smart_strings=False)
_HREFS_WITH_AREAS = etree.XPath("descendant::*[self::a or self::area]/@href", smart_strings=False)
_TRANSLATIONS = etree.XPath("descendant::link[@hreflang]/@href", smart_strings=False)


class PageTags(NamedTuple):
    bases: list[str]
    hrefs: list[str]  # in page order, as are the other lists
    json_ld: list[str]
    metas: list[tuple[str, str]]  # name and content
    head_links: set[tuple[str, str]]  # rel and href
    translations: list[str]  # the hrefs of links with `hreflang`


def scan(utf8: bytes) -> PageTags | None:
    """None for a page that only a tree reads rightly and in linear time."""
    abrupt = contains(utf8, b"<!-->", b"<!--->") and _ABRUPT_COMMENT.search(utf8)
    if abrupt or count(utf8, b"<") > _MOST_TAGS_SCANNED:
        return None
    (bases, hrefs, translations), groups = frostwork.extract_grouped(
        without_nul(utf8), _COLUMNS, _GROUPS, encoding="utf-8"
    )
    scripts, metas, links, in_body = (
        [("".join(a), "".join(b)) for a, b in rows] for rows in groups
    )
    json_ld = [text for kind, text in scripts if _is_json_ld(kind)]
    in_head = Counter(links) - Counter(in_body) if in_body else links
    return PageTags(bases, hrefs, json_ld, metas, set(in_head), translations)


def read(root: Element) -> PageTags:
    select = _HREFS if next(root.iter("area"), None) is None else _HREFS_WITH_AREAS
    links = (link for link in root.iter("link") if next(link.iterancestors("body"), None) is None)
    return PageTags(
        [base.get("href", "") for base in root.iter("base") if "href" in base.attrib],
        cast("list[str]", select(root)),
        [script.text or "" for script in json_ld_scripts(root)],
        [_pair(meta, "name", "content") for meta in root.iter("meta") if "name" in meta.attrib],
        {_pair(link, "rel", "href") for link in links if "rel" in link.attrib},
        cast("list[str]", _TRANSLATIONS(root)),
    )


def json_ld_scripts(root: Element) -> list[Element]:
    return [script for script in root.iter("script") if _is_json_ld(script.get("type", ""))]


def _is_json_ld(script_type: str) -> bool:
    return script_type.partition(";")[0].strip().lower() == "application/ld+json"


def _pair(element: Element, first: str, second: str) -> tuple[str, str]:
    return element.get(first, ""), element.get(second, "")
