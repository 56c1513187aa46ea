"""A built site's folder, read as a static host serves it."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from mimetypes import MimeTypes
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from crawler.discovery.directives import canonicals
from crawler.discovery.sitemaps import NotASitemap, parse_sitemap, sitemaps_in_robots
from crawler.discovery.urls import fetchable
from crawler.errors import BadInput
from crawler.markup.document import Document

UNNAMED = "https://site.invalid/"  # the address of a folder that names none
_PAGES_ASKED = 200  # for the site's address
_INDEXES = ("index.html", "index.htm")
# What a host serves in place of a page. 200.html is a single-page app's fallback.
_ERROR_PAGE = re.compile(r"(?:^|/)(?:404|50\d|_not-found)(?:/index)?\.html?$|^200\.html$")
_UNPUBLISHED = re.compile(r"\.|node_modules$")
_SITEMAP = re.compile(r"[^/]*sitemap[^/]*\.(?:xml|txt)(?:\.gz)?")
# Rules with a condition, such as Country=de, do not match.
_RULE = re.compile(r"^[ \t]*(/\S*)[ \t]+([/h]\S*)(?:[ \t]+(\d{3})(!)?)?[ \t]*(?:#.*)?\r?$", re.M)
_HEADER = re.compile(r"(! *)?(x-robots-tag|link) *(?:: *(.*))?", re.I)
_PLACEHOLDER = re.compile(r":[a-z]\w*", re.I)
_WILDCARD = re.compile(r"(\*|(?<!\w):[a-z]\w*)", re.I)
_UNESCAPED = "/@,=+!$&'()*;"  # in a path
_TYPES = MimeTypes()  # without the machine's own, which differ


class Answer(NamedTuple):
    status: int
    file: str | None = None  # whose content is the body
    location: str | None = None


class Redirect:
    """A rule of `_redirects`."""

    def __init__(self, source: str, target: str, status: str, forced: str) -> None:
        self.pattern, self.target = _pattern(source), target
        self.status, self.forced = int(status or 301), bool(forced)
        self._names = [name.replace("*", ":splat") for name in _WILDCARD.findall(unquote(source))]

    def target_for(self, path: str) -> str | None:
        """Return where the rule sends an unescaped path, or None if it does not match."""
        if not (found := self.pattern.fullmatch(path) or self.pattern.fullmatch(f"{path}/")):
            return None
        escaped = (quote(value, _UNESCAPED, errors="surrogateescape") for value in found.groups())
        values = dict(zip(self._names, escaped, strict=True))
        return _PLACEHOLDER.sub(lambda name: values.get(name[0], name[0]), self.target)


class StaticSite:
    """The files are listed once, and a path is only ever looked up in that list.

    So no spelling of a path leaves the folder or opens a device, and case counts on every disk.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        root = folder.resolve()
        self.files = dict(_files_in(root, root, "", ()))
        html = (name for name in self.files if name.lower().endswith((".html", ".htm")))
        self.pages = sorted(name for name in html if not _ERROR_PAGE.search(name))
        self.sitemaps = sorted(filter(_SITEMAP.fullmatch, self.files))
        rules = _RULE.findall(self.read("_redirects").decode("utf-8-sig", "replace"))
        self._rules = [Redirect(*rule) for rule in rules]
        self._headers = [*_header_rules(self.read("_headers").decode("utf-8-sig", "replace"))]
        self._host_redirects: dict[str, str] = {}  # paths, by the name that was asked for
        self._host_files: dict[str | None, str] = {}  # by the name that the host redirects to

    def redirect_like(self, redirects: Mapping[str, str], base: str) -> None:
        """Adopt those of the live host's redirects that lead to another path of the same file.

        Hosts differ in whether they serve a page at `/a`, `/a/` or `/a.html`.
        """
        for path, to in redirects.items():
            name, file = _name(path, base), self._file_near(path, base)
            answer = self.answer(to, base)
            served = answer.status == 200 or answer.location == f"{to}/"
            if name and file and served and file == self._file_near(to, base) and path != to:
                self._host_redirects[name] = to
                self._host_files[_name(to, base)] = file

    def read(self, name: str | None) -> bytes:
        return self.files[name].read_bytes() if name in self.files else b""

    def answer(self, path: str, base: str = "/") -> Answer:
        """Answer a request for a URL's path, where the folder is served at the path `base`."""
        if f"{path}/" == base:
            return Answer(301, location=base)
        name = _name(path, base)
        if name is None:
            return Answer(404)
        file = self.file_at(name) or self._host_files.get(name)
        is_folder = not file and self.file_at(f"{name}/")
        moved = self._host_redirects.get(name, f"{path}/" if is_folder else None)
        unescaped = unquote(path, errors="surrogateescape")
        for rule in self._rules:
            if (rule.forced or not (file or moved)) and (to := rule.target_for(unescaped)):
                if 300 <= rule.status < 400:
                    return Answer(rule.status, location=to)
                return Answer(rule.status, self.file_at(_name(to, base) or ""))
        if moved:
            return Answer(301, location=moved)
        return Answer(200, file) if file else Answer(404, self.file_at("404"))

    def proxied(self, base: str) -> Iterator[str]:
        """Yield the pattern of each path that `_redirects` leaves wholly to another server."""
        for rule in self._rules:
            is_proxy = rule.status == 200 and rule.target.startswith("http")
            own = (unquote(base + path) for page in self.pages for path in paths_of(page))
            if is_proxy and not any(map(rule.target_for, own)):
                paths = rule.pattern.pattern.replace("/(.*)", "(?:/.*)?")  # /a/* also takes /a
                yield rf"^{paths}(?:\?|$)"

    def headers(self, url: str) -> dict[str, list[str]]:
        """Return the headers that `_headers` gives a URL, of those that tell Google something."""
        found: dict[str, list[str]] = {}
        url, path = unquote(url.partition("?")[0]), unquote(urlsplit(url).path)
        for pattern, name, value in self._headers:
            if pattern.fullmatch(path) or pattern.fullmatch(url):
                found[name] = [] if value is None else [*found.get(name, ()), value]
        return {name: values for name, values in found.items() if values}

    def file_at(self, name: str) -> str | None:
        is_folder = not name or name.endswith("/")
        endings = _INDEXES if is_folder else ("", ".html")
        return next((name + end for end in endings if name + end in self.files), None)

    def file_of(self, url: str, home: str) -> Path | None:
        """Return the file of a page, where the folder is served at the URL `home`."""
        return self.files.get(self._file_near(urlsplit(url).path, urlsplit(home).path) or "")

    def address(self) -> str | None:
        """Return the folder's URL, with its base path, as most canonicals and sitemaps imply it."""
        homes = Counter(home for home in self._homes() if not home.startswith(UNNAMED))
        return homes.most_common(1)[0][0] if homes else None

    def _homes(self) -> Iterator[str]:
        robots = self.read("robots.txt").decode(errors="replace")
        named = sitemaps_in_robots(robots, UNNAMED)
        for name in self.sitemaps:
            with suppress(NotASitemap):
                sitemap = parse_sitemap(self.read(name), UNNAMED)
                named += [*sitemap.children, *(url for url, _ in sitemap.pages)][:_PAGES_ASKED]
        # Each URL, with the files that it may stand for.
        urls: list[tuple[str, Container[str]]] = [(url, self.files) for url in named]
        for name in self.pages[:: len(self.pages) // _PAGES_ASKED + 1]:
            document = Document(UNNAMED, self.read(name), "text/html")
            urls += ((url, [name]) for url in canonicals(document, {}))
        return filter(None, (self.home_of(url, files) for url, files in urls))

    def home_of(self, url: str, files: Container[str]) -> str | None:
        """Return the shortest start of the URL after which the path of one of the files follows."""
        whole = f"{(fetchable(url) or UNNAMED).partition('?')[0].rstrip('/')}/"
        for slash in list(re.finditer("/", whole))[2:]:
            if (self._file_near(whole[slash.start() :], "/") or "") in files:
                return whole[: slash.end()]
        return None

    def unnamed_address(self) -> str:
        """Return a stand-in for its URL, with the base path that most of its home's links imply."""
        hrefs = Document(UNNAMED, self.read(self.file_at("")), "text/html").tags.hrefs
        urls = (UNNAMED + href[1:] for href in hrefs if re.match("/(?!/)", href))
        inner = self.files.keys() - _INDEXES  # any dead link may pass for the home page
        homes = Counter([UNNAMED, *filter(None, (self.home_of(url, inner) for url in urls))])
        return homes.most_common(1)[0][0]

    def _file_near(self, path: str, base: str) -> str | None:
        """Return the file that the path gives, with or without a closing slash."""
        name = _name(f"{path.rstrip('/')}/", base)
        return None if name is None else self.file_at(name.rstrip("/")) or self.file_at(name)


def paths_of(page: str) -> list[str]:
    """Return the relative URLs that serve a page's file, the usual one first."""
    path = quote(os.fsencode(page), safe=_UNESCAPED)
    folder, slash, name = path.rpartition("/")
    return [folder + slash, path] if name in _INDEXES else [path, path.removesuffix(".html")]


def content_type(file: str) -> str:
    kind, packing = _TYPES.guess_type(f"/{file}")
    return (not packing and kind) or "application/octet-stream"


def _name(path: str, base: str) -> str | None:
    """Return the path below `base` as files are listed, or None if it lies outside."""
    path, base = (_composed(unquote(each, errors="surrogateescape")) for each in (path, base))
    return path.removeprefix(base) if path.startswith(base) else None


def _composed(name: str) -> str:
    """Return the name in one Unicode form, since a Mac's disk may hold é as two characters."""
    return unicodedata.normalize("NFC", name)


def _files_in(
    folder: Path, root: Path, prefix: str, above: tuple[Path, ...]
) -> Iterator[tuple[str, Path]]:
    """Yield each file by its path. Hidden names, packages and links out of `root` are left out."""
    try:
        entries = [entry for entry in folder.iterdir() if not _UNPUBLISHED.match(entry.name)]
    except OSError as error:
        raise BadInput(f"The folder {folder} cannot be read: {error.strerror}.") from None
    for entry in entries:
        real, name = Path(os.path.realpath(entry)), prefix + _composed(entry.name)
        if not real.is_relative_to(root) or real in (*above, folder):
            continue
        if real.is_dir():
            yield from _files_in(real, root, f"{name}/", (*above, folder))
        elif real.is_file():
            yield name, real


def _header_rules(text: str) -> Iterator[tuple[re.Pattern[str], str, str | None]]:
    """Yield each header of `_headers` with its URLs' pattern. `! Name` takes one away, as None."""
    pattern = None
    for line in map(str.strip, text.splitlines()):
        if line.startswith(("/", "https://", "http://")):
            pattern = _pattern(line)
        elif pattern and (header := _HEADER.fullmatch(line)):
            yield pattern, header[2].title(), None if header[1] else header[3]


def _pattern(source: str) -> re.Pattern[str]:
    """Return the pattern of a rule's unescaped URLs, with a group for each wildcard."""
    parts = _WILDCARD.split(unquote(source).rstrip("/"))
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = ("(.*)" if wildcard == "*" else "([^/]+)" for wildcard in parts[1::2])
    return re.compile(f"{''.join(parts)}/?")
