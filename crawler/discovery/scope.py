"""Which URLs belong to a site's crawl, and what to do with each."""

import re
from collections.abc import Callable, Iterable

from crawler.discovery.actions import acts, is_inside_private_area, may_act, private_area
from crawler.discovery.rehosting import Rehosting
from crawler.discovery.urls import fetchable

_PARTS = re.compile(r"https?://(?:[^/?#]*@)?(?:www\.)?([^/?#]*?)\.?(?::80|:443)?([/?#].*)?", re.S)
_ASSET_ENDINGS = """
7z aac apk atom avi avif bmp bz2 css csv deb dmg doc docx eot eps epub exe flac flv gif gz heic ico
ics iso jar jpeg jpg js json m4a m4v mjs mkv mov mp3 mp4 mpeg mpg msi odp ods odt ogg otf pdf png
ppt pptx psd rar rpm rss rtf svg tar tgz tif tiff ttf txt vcf wasm wav webm webmanifest webp whl
wmv woff woff2 xls xlsx xml xz zip
"""
_ASSETS = frozenset(_ASSET_ENDINGS.split())
# /tags/node.js is a page; scripts that pages link to lie in a folder of scripts.
_SCRIPT = re.compile(r"/(?:js|scripts?|static|assets|dist)/|[./](?:min|app|main|bundle)\.js$")
_CARTS = r"(?:cart|basket|checkouts?|shopping[-_]?(?:cart|bag))"
# Whole segments only. Carts are also sold, so one counts only near the root.
_CART_PATH = re.compile(
    rf"(?:/[a-z]{{2}}(?:[-_][a-z]{{2}})?)?(?:/shop|/store)?/{_CARTS}"
    r"(?:\.(?:php|aspx?|jsp|do|html?))?(?:[/;]|$)|/cdn-cgi/"
)
_CART_QUERY = re.compile(
    rf"(?:^|&)(?:action|act|do|task|route|controller)=(?:\w+(?:[./]|%2f))?{_CARTS}(?:[&/%]|$)"
)


class SiteScope:
    """Decides which URLs a crawl requests, follows and keeps.

    `rehosting` is a staging copy's, from production's addresses to its own. `reads_json` says of a
    URL whether a JSON response there gives records.
    """

    def __init__(
        self,
        homes: Iterable[str],
        traverse: Iterable[str] = (),
        target: Iterable[str] = (),
        exclude: Iterable[str] = (),
        rehosting: Rehosting | None = None,
        reads_json: Callable[[str], bool] = lambda url: False,
    ) -> None:
        self.reads_json = reads_json
        self.rehosting = rehosting or Rehosting("")
        homes = [url for url in map(fetchable, homes) if url]
        self._hosts = {_split(url)[0] for url in homes}
        self._areas = set(map(private_area, homes))  # the user has sent the crawl there
        self._traverse = [re.compile(pattern) for pattern in traverse]
        self._target = [re.compile(pattern) for pattern in target]
        self._exclude = [re.compile(pattern) for pattern in exclude]

    def owns(self, url: str) -> bool:
        return _split(url)[0] in self._hosts

    def admits(self, url: str) -> bool:
        """Return True if the URL is worth a request, and the request would change nothing."""
        return self.includes(url) and not acts(url)

    def distrusts(self, url: str) -> bool:
        """Return True if a link to the URL may act, so that it is not to be followed."""
        return may_act(url) or (
            is_inside_private_area(url) and private_area(url) not in self._areas
        )

    def includes(self, url: str) -> bool:
        """Return True if the URL is on the site, fits the user's patterns and may be a page."""
        host, rest = _split(url)
        if host not in self._hosts or self._excludes(url):
            return False
        if ".json" in rest and self.reads_json(url):
            rest = rest.replace(".json", "")
        if _is_no_page(rest):
            return False
        return _selects(self._traverse, url) or _selects(self._target, url)

    def walks(self, url: str) -> bool:
        """Return True if the page's links are to be followed."""
        return _selects(self._traverse, url) and not self._excludes(url)

    def keeps(self, url: str) -> bool:
        """Return True if the page belongs in the results."""
        return _selects(self._target, url) and not self._excludes(url)

    def _excludes(self, url: str) -> bool:
        return bool(self._exclude) and _selects(self._exclude, url)


def host_of(url: str) -> str:
    """Return the host without `www.` or a default port, which is the same for a whole site."""
    return _split(url)[0]


def _split(url: str) -> tuple[str, str]:
    """Return the host without `www.` or a default port, and the path with the query."""
    parts = _PARTS.fullmatch(url)
    return (parts[1], parts[2] or "/") if parts else ("", url)


def _selects(patterns: list[re.Pattern[str]], url: str) -> bool:
    if not patterns:
        return True
    rest = _split(url)[1]
    return any(pattern.search(url) or pattern.search(rest) for pattern in patterns)


def _is_no_page(rest: str) -> bool:
    path, _, query = rest.lower().partition("?")
    ending = path.rpartition(".")[2]
    if ending in _ASSETS and (ending != "js" or path.count("/") == 1 or _SCRIPT.search(path)):
        return True
    return bool(_CART_PATH.match(path) or (query and _CART_QUERY.search(query)))
