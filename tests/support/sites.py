"""A generated site with a sitemap, whose pages a test can edit."""

from crawler.demo.server import NOT_FOUND, Reply
from tests.support.pages import links, page, product


def sitemap(entries, tag="urlset", item="url"):
    """`entries` maps each URL to its lastmod, or to None."""
    items = "".join(
        f"<{item}><loc>{url}</loc>{f'<lastmod>{day}</lastmod>' if day else ''}</{item}>"
        for url, day in entries.items()
    )
    xml = f'<{tag} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{items}</{tag}>'
    return Reply(xml, content_type="application/xml")


class Catalogue:
    def __init__(self, serve, size):
        self.lastmods = dict.fromkeys(["/", *(f"/p/{n}" for n in range(1, size))], "2026-01-01")
        self.edited = set()
        self.site = serve({"/sitemap.xml": self._sitemap, "*": self._page})

    def edit(self, *paths):
        """Their products lose the image."""
        self.edited.update(paths)
        self.lastmods |= dict.fromkeys(paths, "2026-02-01")

    def fetched(self):
        """The pages asked for since the last call."""
        visits, self.site.visits = self.site.visits, []
        return sorted(v.target for v in visits if v.path not in ("/robots.txt", "/sitemap.xml"))

    def _sitemap(self, _visit):
        return sitemap({self.site.url(path): day for path, day in self.lastmods.items()})

    def _page(self, visit):
        if visit.path not in self.lastmods:
            return NOT_FOUND
        lacks = ["image"] if visit.path in self.edited else []
        return page(product(visit.path, without=lacks), body=links("/", "/p/1"))
