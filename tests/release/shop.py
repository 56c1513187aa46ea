"""The shop that the frozen workspaces crawled, and the dates on which they did.

The frozen files hold hashes of these pages and of their addresses, so neither may change. The
address is never listened on: commands reach the shop through `http_proxy`, on any free port.
"""

import json
from datetime import UTC, datetime

from crawler.demo.server import Reply, Site
from tests.support.shelter import Pet, Shelter

ORIGIN = "http://127.13.0.1:8013"
FIRST_DAY = datetime(2026, 3, 2, 9, tzinfo=UTC)
LAST_EVENING = datetime(2026, 3, 4, 20, tzinfo=UTC)  # when the runs were paused
UPGRADE = datetime(2026, 3, 5, 8, tzinfo=UTC)  # on another date, yet within 24 hours

# No page links to these, and no sitemap lists them.
WAITING = ["/p/bench", "/p/shelf"]
PAUSED = ["/p/bowl", "/p/plate", "/p/fork", "/p/spoon"]
WITHOUT_LASTMOD, ETAG = "/about", '"about-1"'
LOWER_CASE_ESCAPES = "/p/caf%c3%a9"
TRAILING_COMMA = '{"@context": "https://schema.org", "@type": "WebPage", "name": "Care",}'
PETS = {"a101": Pet("Biscuit"), "a102": Pet("Juniper", "cat", 2), "a107": Pet("Zoë", "dog", 11)}


def page(title, *nodes, head="", body=""):
    blocks = (
        node
        if isinstance(node, str)
        else json.dumps({"@context": "https://schema.org"} | node, ensure_ascii=False)
        for node in nodes
    )
    scripts = "".join(f'<script type="application/ld+json">{block}</script>' for block in blocks)
    return (
        f'<!doctype html><html lang="en"><head><title>{title}</title>{head}{scripts}</head>'
        f"<body><h1>{title}</h1>{body}<p>We make plain things for the home in a small workshop, "
        "and send them out within two working days.</p></body></html>"
    )


def product(name, *, without=(), offer=None, head="", **more):
    node = {
        "@type": "Product",
        "name": name,
        "image": f"{ORIGIN}/shelter/photo?id=a101",
        "description": f"{name}, made by hand.",
        "offers": {
            "@type": "Offer",
            "price": "19.90",
            "priceCurrency": "EUR",
            "availability": "https://schema.org/InStock",
            "priceValidUntil": "2026-06-30",
        }
        | (offer or {}),
    } | more
    kept = {key: value for key, value in node.items() if key not in without}
    return page(name, kept, head=head, body='<p class="price">19.90 €</p>')


def lamp(**changes):
    """Its recommended work is unlike any other page's, so it has a row of its own."""
    return product("Lamp", sku="L1", brand={"@type": "Brand", "name": "Lumen"}, **changes)


class Shop(Site):
    """As it was on the first day. `second_day` and `third_day` bring it up to date."""

    def __init__(self):
        self.shelter = Shelter(PETS | {"a104": Pet("Olive", "cat", 9)})
        self.lastmods = {}
        super().__init__(self.shelter.routes())
        canonical = f'<link rel="canonical" href="{ORIGIN}/p/kettle">'
        listed = {
            "/": self._home,
            "/p/kettle": product("Kettle"),
            "/p/mug": product("Mug"),
            "/p/teapot": product("Teapot"),
            "/p/creme": Reply(product("Crème “brûlée” dish").encode("cp1252"), 200, "text/html"),
            "/p/stool": product("Stool", without=["offers"]),
            "/p/lamp": lamp(),
            "/p/rug": product("Rug", offer={"price": "19,90 €", "availability": "plenty"}),
            "/p/vase": product("Vase", without=["name"]),
            "/p/clock": product("Clock"),
            "/blog/care": page("Care", TRAILING_COMMA),
            "/blog/news": page("News", {"@type": "WebPage", "name": "News", "autor": "Us"}),
            "/old-jug": Reply(status=301, headers={"Location": f"{ORIGIN}/p/jug"}),
            "/print/kettle": product("Kettle", head=canonical),
            "/thanks": product("Gift", head='<meta name="robots" content="noindex">'),
        }
        for path, route in listed.items():
            self.change(path, route, "2026-03-01")
        self.routes |= {path: product(path[3:].title()) for path in ["/p/jug", *WAITING, *PAUSED]}
        self.routes |= {
            "/p/shelf": product("Shelf", without=["name"]),
            "/p/plate": product("Plate", without=["offers"]),
            "/robots.txt": Reply(f"Sitemap: {ORIGIN}/sitemap.xml\n", content_type="text/plain"),
            "/sitemap.xml": self._sitemap,
            WITHOUT_LASTMOD: self._about,
        }

    def change(self, path, route, day):
        self.routes[path] = route
        self.lastmods[path] = f"{day}T06:00:00Z"

    def second_day(self):
        self.change("/p/vase", product("Vase"), "2026-03-03")
        del self.shelter.pets["a104"]

    def third_day(self):
        del self.routes["/p/clock"], self.lastmods["/p/clock"]
        self.change("/p/lamp", lamp(without=["name"]), "2026-03-04")

    @property
    def environment(self):
        return {"http_proxy": self.origin, "no_proxy": "", "NO_PROXY": ""}

    def pages_sent(self):
        """The paths of the pages asked for, apart from those asked for only if they had changed."""
        return sorted(
            visit.path
            for visit in self.visits
            if visit.path not in ("/robots.txt", "/sitemap.xml", "/shelter/photo")
            and visit.headers["If-None-Match"] != ETAG
        )

    def _home(self, _visit):
        links = "".join(f'<a href="{path}">More</a>' for path in ("/p/kettle", WITHOUT_LASTMOD))
        return page("Home", {"@type": "Organization", "name": "Home", "url": ORIGIN}, body=links)

    def _about(self, visit):
        if visit.headers["If-None-Match"] == ETAG:
            return Reply(status=304, headers={"ETag": ETAG})
        return Reply(page("About us"), headers={"ETag": ETAG})

    def _sitemap(self, _visit):
        entries = "".join(
            f"<url><loc>{ORIGIN}{path}</loc><lastmod>{lastmod}</lastmod></url>"
            for path, lastmod in self.lastmods.items()
        )
        xml = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
        return Reply(xml, content_type="application/xml")


def noindex(name):
    return product(name, head='<meta name="robots" content="noindex">')


def two_products(*, faulty_first=False):
    """Return a page with two top-level products, of which only the saucer lacks an offer."""
    offer = {"@type": "Offer", "price": "19.90", "priceCurrency": "EUR"}
    cup = {"@type": "Product", "name": "Cup", "image": f"{ORIGIN}/cup.jpg", "offers": offer}
    saucer = {"@type": "Product", "name": "Saucer", "image": f"{ORIGIN}/saucer.jpg"}
    nodes = (saucer, cup) if faulty_first else (cup, saucer)
    return page("Cup and saucer", *nodes, body='<p class="price">19.90 €</p>')


class MonitoredShop(Shop):
    """The shop that version 0.2 crawled. It has more pages, and two bad deploys."""

    def __init__(self):
        super().__init__()
        names = ("chair", "table", "desk", "sofa", "bed", "tray", "hook")
        listed = {f"/p/{name}": product(name.title()) for name in names} | {
            "/p/old-basket": product("Basket", without=["image"]),
            "/p/seconds": product("Seconds", without=["name"]),  # its error is ignored
            "/p/pair": two_products(),
            LOWER_CASE_ESCAPES: product("Café chair", without=["name", "image"]),
        }
        for path, route in listed.items():
            self.change(path, route, "2026-03-01")
        self.routes["/p/caf%C3%A9"] = self.routes[LOWER_CASE_ESCAPES]

    def second_day(self):
        super().second_day()
        broken_block = f'<script type="application/ld+json">{TRAILING_COMMA}</script>'
        for path, route in {
            "/p/chair": page("Chair"),
            "/p/table": noindex("Table"),
            "/p/hook": product("Hook", head=broken_block),
            "/p/sofa": page("Sofa"),  # accepted
            "/p/bed": noindex("Bed"),  # accepted
            "/p/tray": page("Tray"),  # restored on the third day
            "/p/basket": self.routes["/p/old-basket"],
        }.items():
            self.change(path, route, "2026-03-03")
        self.routes["/p/old-basket"] = Reply(status=301, headers={"Location": "/p/basket"})
        del self.lastmods["/p/old-basket"]

    def third_day(self):
        super().third_day()
        canonical = f'<link rel="canonical" href="{ORIGIN}/">'
        self.change("/p/desk", product("Desk", head=canonical), "2026-03-04")
        self.change("/p/tray", product("Tray"), "2026-03-04")
