"""The generated shop: pages of about 85 KB and 1,500 elements, no two alike."""

import json
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.sitemaps import write_sitemaps

MENU_LINKS, OWN_LINKS = 100, 20
SCHEMA = "https://schema.org"
_SYLLABLES = ["ka", "lo", "mer", "tin", "sho", "ra", "vel", "un", "dé", "pa", "oak", "is", "the"]


def path_of(number: int) -> str:
    return f"/products/item-{number}" if number else "/"


def generate(folder: Path, origin: str, pages: int, *, shell_every: int = 0) -> None:
    """With `shell_every`, one page in that many is empty until its script has run."""
    random = Random(1)
    words = ["".join(random.choices(_SYLLABLES, k=random.randint(1, 3))) for _ in range(3000)]
    phrases = [" ".join(random.choices(words, k=random.randint(4, 11))) for _ in range(20_000)]
    (folder / "products").mkdir(parents=True)
    for number in range(pages):
        head, body = _page(Random(number), phrases, origin, number, pages)
        if shell_every and number % shell_every == shell_every - 1:
            drawn = json.dumps(body).replace("</", "<\\/")
            body = f'<div id="root"></div><script>root.innerHTML = {drawn}</script>'
        file = folder / (path_of(number).lstrip("/") or "index.html")
        file.write_text(
            f'<!doctype html><html lang="en"><head>{head}</head><body>{body}</body></html>', "utf-8"
        )
    write_sitemaps(folder, origin, (origin + path_of(number) for number in range(pages)))


def _page(
    random: Random, phrases: list[str], origin: str, number: int, pages: int
) -> tuple[str, str]:
    name, url = random.choice(phrases), origin + path_of(number)

    def link(target: int) -> str:
        path = path_of(target % pages)
        relative = path.removeprefix("/products/") if number else path
        return f'<li><a href="{(path, origin + path, relative)[target % 3]}">Item {target}</a></li>'

    menu = "".join(map(link, range(MENU_LINKS)))
    related = "".join(link(number * OWN_LINKS + n) for n in range(1, OWN_LINKS + 1))
    rows = "".join(
        f'<div class="row r{n % 9}"><h3>{random.choice(phrases)}</h3><p>{random.choice(phrases)} '
        f'<span class="note">{random.choice(phrases)}</span> {random.choice(phrases)}</p></div>'
        for n in range(312)
    )
    reviewer = (
        f'<div itemscope itemtype="{SCHEMA}/Person"><span itemprop="name">{random.choice(phrases)}'
        '</span><span itemprop="jobTitle">Joiner</span></div>'
    )
    blocks = "".join(
        f'<script type="application/ld+json">{json.dumps({"@context": SCHEMA} | node)}</script>'
        for node in _nodes(random, name, url, origin)
    )
    head = f'<meta charset="utf-8"><title>{name}</title><link rel="canonical" href="{url}">'
    main = f"<h1>{name}</h1>{rows}{reviewer * (number % 5 == 0)}<ul>{related}</ul>"
    return head, f"<nav><ul>{menu}</ul></nav><main>{main}</main>{blocks}"


def _nodes(random: Random, name: str, url: str, origin: str) -> list[dict[str, Any]]:
    offer = {
        "@type": "Offer",
        "url": url,
        "price": f"{random.uniform(5, 900):.2f}",
        "priceCurrency": "EUR",
        "availability": f"{SCHEMA}/{random.choice(['InStock', 'OutOfStock'])}",
    }
    rating = {"@type": "AggregateRating", "ratingValue": 4.2, "reviewCount": random.randint(1, 99)}
    optional = {"image": f"{url}.jpg", "aggregateRating": rating, "description": name}
    product = {
        "@type": "Product",
        "name": name,
        "sku": f"S{random.getrandbits(24)}",
        "offers": offer,
    }
    product |= {key: value for key, value in optional.items() if random.random() < 0.85}
    crumbs = [
        {"@type": "ListItem", "position": position, "name": label, "item": item}
        for position, (label, item) in enumerate([("Home", f"{origin}/"), (name, url)], 1)
    ]
    shop = {"@type": "Organization", "name": "Oak & Ash", "url": origin, "logo": f"{origin}/l.png"}
    nodes = [product, {"@type": "BreadcrumbList", "itemListElement": crumbs}, shop]
    return nodes[: random.randint(2, 3)]
