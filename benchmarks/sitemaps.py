"""The sitemaps and robots.txt of every benchmark site."""

from collections.abc import Iterable
from pathlib import Path

from more_itertools import chunked

MOST_URLS = 50_000  # in one file, by the protocol
_NAMESPACE = 'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'


def write_sitemaps(folder: Path, origin: str, urls: Iterable[str]) -> None:
    index = ""
    for number, part in enumerate(chunked(urls, MOST_URLS)):
        name = f"sitemap-{number}.xml"
        entries = "".join(f"<url><loc>{u}</loc><lastmod>2026-01-01</lastmod></url>" for u in part)
        (folder / name).write_text(f"<urlset {_NAMESPACE}>{entries}</urlset>")
        index += f"<sitemap><loc>{origin}/{name}</loc></sitemap>"
    (folder / "sitemap.xml").write_text(f"<sitemapindex {_NAMESPACE}>{index}</sitemapindex>")
    (folder / "robots.txt").write_text("User-agent: *\nDisallow: /cart\n")
