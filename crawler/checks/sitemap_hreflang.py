"""The hreflang that sitemaps declare. It stays compressed, since it may outweigh all the pages."""

from collections.abc import Callable, Container, Iterable, Mapping

import msgspec
import zstandard

from crawler.discovery.urls import normalise

Links = list[tuple[str, str]]  # each a code and a normalised URL
ByPage = Mapping[str, bytes]  # packed links, by normalised URL
# A file's packed entries, by its URL. They are empty if it failed, and absent if it has none.
Files = Mapping[str, bytes]

_compress = zstandard.ZstdCompressor(level=1).compress
_decompress = zstandard.ZstdDecompressor().decompress
_encode, _decode = msgspec.msgpack.encode, msgspec.msgpack.Decoder(Links).decode


def pack_file(entries: Iterable[str]) -> bytes:
    """Compress a sitemap's entries. Each is a URL, then a code and a URL for each link."""
    return _compress("\n".join(sorted(entries)).encode())


def by_page(files: Iterable[bytes], rehosting: Callable[[str], str] = str) -> dict[str, bytes]:
    """Return what the files together say of each page."""
    pages: dict[str, bytes] = {}
    for file in filter(None, files):
        for entry in _decompress(file).splitlines():
            address, *words = rehosting(entry.decode()).split()
            url = normalise(address)
            links = {*zip(words[::2], map(normalise, words[1::2]), strict=True)}
            packed = _compress(_encode(sorted(links.union(links_of(pages, url)))))
            pages[url] = bytes(memoryview(packed))  # a copy, without the compressor's spare room
    return pages


def links_of(pages: ByPage, url: str) -> Links:
    return _decode(_decompress(packed)) if (packed := pages.get(url)) else []


def changed_hreflang(before: ByPage, now: ByPage, listed: Iterable[str]) -> ByPage:
    """Return the earlier links of the listed pages where they differ.

    A page that has left the sitemaps has not lost its hreflang, but its entry.
    """
    return {url: before.get(url, b"") for url in listed if before.get(url) != now.get(url)}


def to_compare(stored: Files, read: Files, tried: Container[str]) -> Files | None:
    """Return the files that today's are compared with, or None if a failure may hide links.

    `tried` has every sitemap that was asked for, which a failed index's children were not.
    What comes to light once a sitemap stops failing was there all along.
    """
    had = {url: file for url, file in stored.items() if file}
    failed = {url for url, file in read.items() if not file}
    if failed and any(url in failed or url not in tried for url in had):
        return None
    return {**read, **had} if stored.keys() - had.keys() - failed else had
