"""A shop of very many small pages, each with one product and five links."""

import json
from pathlib import Path

from benchmarks.site import SCHEMA, path_of
from benchmarks.sitemaps import write_sitemaps

LINKS = 5


def generate(folder: Path, origin: str, pages: int, *, listed: int = 0) -> None:
    """With `listed`, the sitemaps go on to that many URLs, of pages that have no file."""
    (folder / "products").mkdir(parents=True)
    for number in range(pages):
        file = folder / (path_of(number).lstrip("/") or "index.html")
        file.write_text(_page(origin, number, pages))
    write_sitemaps(folder, origin, (origin + path_of(n) for n in range(max(pages, listed))))


def _page(origin: str, number: int, pages: int) -> str:
    name, url, price = f"Stool {number}", origin + path_of(number), f"{number % 90 + 5}.00"
    offer = {"@type": "Offer", "price": price, "priceCurrency": "EUR"}
    product = {"@context": SCHEMA, "@type": "Product", "name": name, "sku": f"S{number}"}
    product |= {"image": f"{url}.jpg", "offers": offer}
    onward = ((number * LINKS + step) % pages for step in range(1, LINKS + 1))
    links = "".join(f'<li><a href="{path_of(n)}">Stool {n}</a></li>' for n in onward)
    return (
        f'<!doctype html><html lang="en"><head><title>{name}</title>'
        f'<script type="application/ld+json">{json.dumps(product)}</script></head><body>'
        f"<h1>{name}</h1><p>Turned from birch and oiled by hand, for {price} EUR.</p>"
        f"<ul>{links}</ul></body></html>"
    )
