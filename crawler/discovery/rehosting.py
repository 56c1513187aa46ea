"""Rewriting one site's URLs as another's, as a staging copy must rewrite production's."""

import re
from contextlib import suppress
from functools import lru_cache
from urllib.parse import quote, urlsplit

import idna

from crawler.discovery.urls import fetchable
from crawler.errors import BadInput

# As HTML, JSON and a query write them.
_SLASH = r"(?:/|\\/|\\u002f|&#x2f;|&#47;|%2f)"
_COLON = r"(?::|&#x3a;|&#58;|%3a)"


class Rehosting:
    """Rewrites the URLs of `sites` to the host of `to`. With no `sites`, it changes nothing.

    A site is its host, with or without `www.`, over http or https, but not its subdomains.
    """

    def __init__(self, to: str, *sites: str) -> None:
        self._scheme, self._authority = urlsplit(fetchable(to) or to)[:2]
        hosts = "|".join(map(_authority, sites))
        self._sites = sites and re.compile(
            rf"(?:(?P<scheme>https?)(?P<colon>{_COLON}))?(?P<slashes>{_SLASH}{{2}})"
            rf"(?:www\.)?(?:{hosts})(?![\w@-]|\.[\w:-]|{_COLON}\d)",
            re.IGNORECASE,
        )

    def __call__(self, text: str) -> str:
        """Rewrite a URL, or any text that has URLs in it."""
        return self._sites.sub(self._moved, text) if self._sites else text

    def __bool__(self) -> bool:
        return bool(self._sites)

    def covers(self, url: str) -> bool:
        return bool(self._sites and self._sites.match(fetchable(url) or url))

    def _moved(self, found: re.Match[str]) -> str:
        scheme = self._scheme + found["colon"] if found["scheme"] else ""
        in_query = found["slashes"].startswith("%")
        return scheme + found["slashes"] + (quote(self._authority) if in_query else self._authority)


@lru_cache(maxsize=16)  # a staging crawl asks for each page
def to_staging(domain: str, staging_of: str | None) -> Rehosting:
    """Return the rehosting from production to staging, which is empty without `staging_of`."""
    rehosting = Rehosting(domain, *filter(None, [staging_of]))
    if rehosting.covers(domain):
        raise BadInput(
            f"staging_of ({staging_of}) and domain ({domain}) are the same site. Make domain the "
            "staging copy's address and staging_of production's, on another host or port."
        )
    return rehosting


def path_of(url: str) -> str:
    """Return all that follows the origin."""
    return urlsplit(url)._replace(scheme="", netloc="").geturl()


def on_origin_of(other: str, url: str) -> str:
    return other.removesuffix(path_of(other)) + path_of(url)


def _authority(site: str) -> str:
    parts = urlsplit(fetchable(site) or site)
    host = (parts.hostname or "").removeprefix("www.").rstrip(".")
    spellings = {f"[{host}]" if ":" in host else host}
    with suppress(ValueError):
        spellings.add(idna.decode(host))
    usual = parts.port in (None, 80, 443)
    port = f"(?:{_COLON}(?:80|443))?" if usual else f"{_COLON}{parts.port}"
    return rf"(?:{'|'.join(map(re.escape, sorted(spellings)))})(?:\.(?=[/:]))?{port}"
