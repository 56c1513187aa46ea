"""Reading a page's links. This runs for every link of every page, so the results are cached."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from urllib.parse import urljoin

from crawler import limits
from crawler.discovery.urls import fetchable, hash_route, is_tracking
from crawler.markup.byte_search import contains, offsets
from crawler.markup.document import Document, Link

_MAX_CACHED = 20_000  # hrefs in all
_BASE = re.compile(r"(?P<folder>(?P<origin>https?://[^/]*)[^?]*/)[^/?]*(?:\?.*)?")
_ABSOLUTE = ("https://", "http://")
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_PARAMETER = re.compile(r';\s*([a-z]+)\s*=\s*(?:"([^"]*)"|([^\s;,]*))', re.I)
_NAMES_A_PATH = re.compile(r"[\w.][\w.%~-]*(?:[/?#]|\Z)")
# With these attributes a script makes a command of a link: in Rails, Turbo, Magento, htmx and more.
_COMMAND = re.compile(
    r"data-(?:turbo-|ajax-)?method=(?:post|put|patch|delete)|data-(?:turbo-)?confirm=.*"
    r"|data-post=\{.*|(?:data-)?hx-(?:post|put|patch|delete)=.*|onclick=.*\bconfirm\(.*",
    re.I | re.S,
)
_SIGNS_OF_COMMANDS = (b"-method", b"-confirm", b"confirm(", b"data-post=", b"hx-p", b"hx-delete")
_HTTP_EQUIV = re.compile(rb"""http-equiv\s*=\s*["']?refresh""")
# The HTML standard's "shared declarative refresh steps".
_REFRESH = re.compile(
    r"""\s*(?P<delay>\d+)[\d.]*(?:\Z|[\s;,]+(?:url\s*=\s*)?"""
    r"""(?:(['"])(?P<quoted>.*?)(?:\2|\Z)|(?P<url>.*)))""",
    re.A | re.I | re.S,
)
_ANCHOR = re.compile(rb"<a\s")
_ROUTE_ON_PAGE = re.compile(r"(?:https?://[^/#]*)?(?:[^#]*/(?:index\.html?)?)?#")


def resolve(href: str, base: str) -> str | None:
    """Return the URL to request for `href` on a page at `base`."""
    href = href.strip()
    if not href.startswith(_ABSOLUTE):
        path, mark, query = href.partition("?")
        try:
            # To a browser, a backslash before the query is a slash.
            href = urljoin(base, path.replace("\\", "/") + mark + query)
        except ValueError:
            return None
    return fetchable(href)


def header_links(header: str) -> Iterator[Link]:
    """Yield each entry of a `Link` header. Of a repeated parameter, the first counts."""
    for href, parameters in _LINK.findall(header):
        found = reversed(_PARAMETER.findall(parameters))
        given = {name.lower(): quoted or bare for name, quoted, bare in found} | {"href": href}
        yield Link(*(given.get(name, "") for name in Link._fields))


def declared_links(document: Document, link_header: str) -> Iterator[tuple[Link, str]]:
    """Yield each link of the head and of the header, with the URL that it is relative to.

    A link in the body may be a visitor's, and search engines ignore it.
    """
    yield from ((link, document.base_url) for link in document.tags.head_links)
    yield from ((link, document.url) for link in header_links(link_header))


def refresh_of(
    document: Document, header: str, ignored: Iterable[str] = ()
) -> tuple[float, str | None] | None:
    """Return the delay and URL of the Refresh header, or of a meta outside the `ignored` tags."""
    contents, page = [header], document.lowered
    if any(_HTTP_EQUIV.match(page, at) for at in offsets(page, b"http-equiv")):
        contents += (
            meta.get("content", "")
            for meta in document.tree.iter("meta")
            if meta.get("http-equiv", "").strip().lower() == "refresh"
            and {"template", *ignored}.isdisjoint(each.tag for each in meta.iterancestors())
        )
    if not (found := next(filter(None, map(_REFRESH.match, contents)), None)):
        return None
    href = found["quoted"] or found["url"]
    return float(found["delay"]), resolve(href, document.base_url) if href else None


def command_hrefs(document: Document) -> list[str]:
    """Return the href of each anchor whose attributes say that a click on it changes something."""
    page = document.lowered
    # Few pages have one, and the others are spared a tree.
    signs = (at for sign in _SIGNS_OF_COMMANDS for at in offsets(page, sign))
    if not any(_ANCHOR.match(page, page.rfind(b"<", max(at - 4096, 0), at)) for at in signs):
        return []
    return [
        href
        for anchor in document.tree.iter("a")
        if (href := anchor.get("href"))
        and any(_COMMAND.fullmatch(f"{name!s}={value!s}") for name, value in anchor.items())
    ]


def hash_routes(document: Document) -> list[str]:
    """Return the URLs, with their fragments, of the links by which an app routes itself."""
    if not contains(document.utf8, b"#/", b"#!"):
        return []
    hrefs = (h for h in document.tags.hrefs if hash_route(h) and _ROUTE_ON_PAGE.match(h))
    return [url + hash_route(h) for h in hrefs if (url := resolve(h, document.base_url))]


def _related(document: Document, link_header: str) -> Iterator[str]:
    """Yield translations and next pages, to which no anchor may lead."""
    yield from (link.href for link in document.tags.body_links if link.hreflang)
    for link, base in declared_links(document, link_header):
        if link.hreflang or link.has_rel("next"):
            yield resolve(link.href, base) or ""


class LinkReader:
    def __init__(self, admits: Callable[[str], bool]) -> None:
        self._admits = admits
        # By the part of the base that the href depends on, then by href. "" is a refusal.
        self._caches: dict[str, dict[str, str]] = {}
        self._cached = 0

    def links(self, document: Document, link_header: str = "") -> list[str]:
        """Return the admitted links, each once and in page order, without fragments or tracking.

        A command's href counts only if a plain anchor has it too, as Show beside Delete does.
        """
        hrefs: Iterable[str] = document.tags.hrefs
        if commands := command_hrefs(document):
            hrefs = Counter(hrefs) - Counter(commands)
        return self.admitted(document, chain(hrefs, _related(document, link_header)))

    def admitted(self, document: Document, hrefs: Iterable[str]) -> list[str]:
        """Return the admitted URLs that these hrefs on the page lead to."""
        if self._cached > _MAX_CACHED:
            self._caches.clear()
            self._cached = 0
        base = fetchable(document.base_url) or fetchable(document.url) or ""
        parts = _BASE.fullmatch(base)
        origin, folder = (parts["origin"], parts["folder"]) if parts else ("", "")
        on_site = self._caches.setdefault(origin, {})
        found = dict.fromkeys(
            url
            if (url := on_site.get(href)) is not None
            else self._link(href, base, origin, folder)
            for href in hrefs
        )
        found.pop("", None)
        if not on_site:  # an empty cache takes room too
            self._cached += 1
        return list(found)

    def _link(self, href: str, base: str, origin: str, folder: str) -> str:
        if len(href) > limits.URL_CHARACTERS:
            return ""
        if href.startswith("/") and href[1:2].isalnum():
            cache, url = self._caches[origin], fetchable(origin + href)
        elif href.startswith(("mailto:", "tel:", "javascript:")):
            return ""
        elif href.startswith("#"):
            return self._admitted(base)
        elif href == "/" or href.startswith(_ABSOLUTE):
            cache, url = self._caches[origin], resolve(href, base)
        elif folder and _NAMES_A_PATH.match(href):
            cache = self._caches.setdefault(folder, {})
            if href in cache:
                return cache[href]
            url = fetchable(folder + href)
        else:
            return self._admitted(resolve(href, base))
        self._cached += 1
        link = cache[href] = self._admitted(url)
        return link

    def _admitted(self, url: str | None) -> str:
        if url and "?" in url:
            page, _, query = url.partition("?")
            query = "&".join(pair for pair in query.split("&") if not is_tracking(pair))
            url = f"{page}?{query}" if query else page
        return url if url and self._admits(url) else ""
