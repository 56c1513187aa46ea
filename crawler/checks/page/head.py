"""A page's title, translations and unused canonical. They are only watched for loss."""

from collections.abc import Iterator
from enum import StrEnum, auto

from crawler.checks.model import Fact
from crawler.checks.page import PageCheck, PageInput
from crawler.discovery.directives import canonicals, directives, is_canonical, is_qualified
from crawler.discovery.links import declared_links, resolve

_TITLE_CHARACTERS = 300
_MOST_TRANSLATIONS = 500


class NoCanonical(StrEnum):
    """Why a page has no canonical that Google uses, where that is not for want of a tag."""

    SEVERAL = auto()
    QUALIFIED = auto()
    IN_BODY = auto()
    NOINDEX = auto()  # by a tag, and the plugins that write it then leave the canonical out


def _run(page: PageInput) -> Iterator[Fact]:
    """Yield `title`, which is empty if there is none, and `hreflang`, as sorted [code, URL]."""
    assert page.document
    title = next(filter(None, (" ".join(text.split()) for text in page.document.tags.titles)), "")
    yield Fact("title", title[:_TITLE_CHARACTERS])
    translations = {
        (link.hreflang.strip(), url)
        for link, base in declared_links(page.document, page.headers.get("link", ""))
        if link.hreflang and link.has_rel("alternate") and link.href.strip()
        if (url := resolve(link.href, base))
    }
    yield Fact("hreflang", [list(pair) for pair in sorted(translations)[:_MOST_TRANSLATIONS]])
    if why := _why_no_canonical(page):
        yield Fact("no_canonical", why.value)


def _why_no_canonical(page: PageInput) -> NoCanonical | None:
    document = page.document
    assert document
    if named := canonicals(document, page.headers):
        return NoCanonical.SEVERAL if len(named) > 1 else None
    links = (link for link, _ in declared_links(document, page.headers.get("link", "")))
    if any(is_canonical(link) and is_qualified(link) for link in links):
        return NoCanonical.QUALIFIED
    if any(map(is_canonical, document.tags.body_links)):
        return NoCanonical.IN_BODY
    return NoCanonical.NOINDEX if directives(document, {}).noindex else None


CHECK = PageCheck(_run, [], applies=lambda page: page.is_html)
