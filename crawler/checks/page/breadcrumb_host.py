"""Breadcrumbs that all lead to another host, as when a site's origin server writes its own name."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from crawler.checks.model import Found, Severity
from crawler.checks.page import PageCheck, PageInput, Part
from crawler.checks.rich_results.query import word
from crawler.checks.rule import Rule
from crawler.discovery.directives import canonicals
from crawler.markup.graph import Entity

OTHER_HOST = Rule(
    "breadcrumb.other-host",
    "invalid_value",
    Severity.WARNING,
    "The breadcrumbs name another host than the page's",
    "Build each item from the site's public address.",
    "tiercrawl",
    row_work="Point the breadcrumbs at this site",
)


def _run(page: PageInput) -> Iterator[Found]:
    assert page.document
    own = _host(page.url)
    if "." not in own or not own[-1].isalpha():  # a local copy rightly names the live site
        return
    for part in page.parts:
        for trail, hosts in part.once(_trails):
            # A blog's or a staging copy's trail may lead to the domain above it.
            if any(f".{own}".endswith(f".{host}") for host in hosts):
                continue
            if hosts.isdisjoint(map(_host, canonicals(page.document, page.headers))):
                path = f"{trail.path}.itemListElement"
                finding = OTHER_HOST.finding("BreadcrumbList", path, value=min(hosts))
                yield from part.on_page([Found(finding, trail)])


def _trails(part: Part) -> list[tuple[Entity, set[str]]]:
    """Return each trail that names a host, with its hosts."""
    trails = (entity for entity in part.graph.entities if "BreadcrumbList" in entity.types)
    named = ((t, {_host(word(item)) for item in t.values("itemListElement.item")}) for t in trails)
    return [(trail, hosts - {""}) for trail, hosts in named if any(hosts)]


def _host(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").removeprefix("www.").encode("idna").decode()
    except ValueError:
        return ""


CHECK = PageCheck(_run, [OTHER_HOST], lambda page: page.options.rules == "google" and page.is_html)
