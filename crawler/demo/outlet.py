"""The demo shop's outlet, with one fault of each kind that no single node shows."""

import json
from typing import Any

from crawler.demo.server import Reply, Route

_ABOUT = "<p>Seconds and showroom pieces, sold as seen, with the marks of a useful life.</p>" * 3
_RATING = {"@type": "AggregateRating", "ratingValue": 4.9, "reviewCount": 312}


def outlet_config(origin: str) -> dict[str, Any]:
    return {
        "site": {"start_urls": [f"{origin}/outlet/"], "sitemaps": [f"{origin}/outlet/sitemap.xml"]},
        "audit": {"check_images": True},
    }


def outlet_routes(origin: str) -> dict[str, Route]:
    def product(name: str, price: int = 80, **more: object) -> str:
        offer = {"@type": "Offer", "price": price, "priceCurrency": "EUR"}
        node = {"@context": "https://schema.org", "@type": "Product", "name": name, "sku": name}
        node |= {"image": f"{origin}/images/logo.svg"}
        whole = node | {"offers": offer | {"availability": "https://schema.org/InStock"}} | more
        return f'<script type="application/ld+json">{json.dumps(whole)}</script>'

    def page(name: str, head: str, body: str = "<p>€80</p>") -> str:
        return f"<!doctype html><title>{name}</title>{head}<h1>{name}</h1>{body}{_ABOUT}"

    def moved(path: str) -> Reply:
        return Reply(status=301, headers={"Location": f"/outlet/{path}"})

    dead_canonical = f'<link rel="canonical" href="{origin}/outlet/sold">'
    pages: dict[str, Route] = {
        "bench": page("Bench", product("Bench") + product("Bench", 60)),
        "stool": page("Stool", product("Stool"), "<p><del>€80</del> €55</p>"),
        "chair": page("Chair", product("Chair", aggregateRating=_RATING)),
        "desk": page("Desk", product("Desk", image=f"{origin}/outlet/desk.jpg")),
        "shelf": page("Shelf", product("Shelf") + dead_canonical),
        "private/chest": page("Chest", product("Chest")),
        "lamp": page("Page not found", "", ""),
        "seat": moved("seats"),
    }
    links = "".join(f'<p><a href="/outlet/{path}">{path}</a>' for path in (*pages, "sold"))
    listed = "".join(f"<url><loc>{origin}/outlet/{path}</loc></url>" for path in ("bench", "sold"))
    pages |= {
        "": page("Outlet", "", links),
        "seats": moved("seating"),
        "seating": moved("stool"),
        "sitemap.xml": Reply(f"<urlset>{listed}</urlset>", content_type="application/xml"),
    }
    robots = Reply("User-agent: Googlebot\nDisallow: /outlet/private/\n", content_type="text/plain")
    return {f"/outlet/{path}": route for path, route in pages.items()} | {"/robots.txt": robots}
