"""An animal shelter whose roster can only be searched, a few results at a time."""

from dataclasses import dataclass
from html import escape
from io import BytesIO
from typing import Any
from urllib.parse import urlencode

from crawler.demo.server import NOT_FOUND, Reply, Route, Visit

SEARCH_PATH, PET_PATH, PHOTO_PATH = "/shelter/search", "/shelter/pet", "/shelter/photo"


@dataclass(frozen=True)
class Pet:
    name: str
    species: str = "dog"
    age: int = 3
    coat: str = "tan"  # a CSS colour


PETS = {
    "a101": Pet("Biscuit", "dog", 4, "burlywood"),
    "a102": Pet("Juniper", "cat", 2, "slategray"),
    "a103": Pet("Mr Waffles", "rabbit", 1, "wheat"),
    "a104": Pet("Olive", "cat", 9, "black"),
    "a105": Pet("Pepper & Salt", "guinea pig", 2, "silver"),
    "a106": Pet("Quincy", "dog", 6, "sienna"),
    "a107": Pet("Zoë", "dog", 11, "goldenrod"),
}


def shelter_sweep(origin: str) -> dict[str, Any]:
    """Return the `sweeps` block for the roster."""
    return {
        "search_url": origin + SEARCH_PATH + "?q={term}",
        "terms": "a-z",
        "item": {"css": "a.pet"},
        "id": {"css": "::attr(data-id)"},
        "detail_url": {"css": "::attr(href)"},
        "next_page": {"css": "a[rel=next]::attr(href)"},
        "fields": {
            "name": {"css": "h1"},
            "species": {"css": ".species"},
            "age": {"css": ".age", "type": "number"},
        },
        "photo": {"css": "img::attr(src)"},
    }


class Shelter:
    """The shelter's routes. `pets` may change while they are being served."""

    def __init__(self, pets: dict[str, Pet] | None = None, page_size: int = 3) -> None:
        self.pets = dict(PETS if pets is None else pets)
        self._page_size = page_size

    def routes(self) -> dict[str, Route]:
        return {SEARCH_PATH: self.search, PET_PATH: self.pet, PHOTO_PATH: self.photo}

    def search(self, visit: Visit) -> Reply:
        term, page = visit.query.get("q", ""), visit.query.get("page", "1")
        if not page.isdecimal():
            return NOT_FOUND
        found = [(i, pet) for i, pet in self.pets.items() if term.lower() in pet.name.lower()]
        end = int(page) * self._page_size
        items = "".join(
            f'<li><a class="pet" data-id="{escape(i)}" href="{_href(PET_PATH, id=i)}">'
            f"{escape(pet.name)}</a></li>"
            for i, pet in found[end - self._page_size : end]
        )
        body = f"<ul>{items}</ul>" if items else '<p class="none">No animal has such a name.</p>'
        if end < len(found):
            body += (
                f'<a rel="next" href="{_href(SEARCH_PATH, q=term, page=int(page) + 1)}">More</a>'
            )
        return _page("Animals looking for a home", body)

    def pet(self, visit: Visit) -> Reply:
        if (pet := self.pets.get(visit.query.get("id", ""))) is None:
            return NOT_FOUND
        return _page(
            pet.name,
            f'<img src="{_href(PHOTO_PATH, id=visit.query["id"])}" alt="">'
            f'<p>A <span class="species">{escape(pet.species)}</span>, '
            f'aged <span class="age">{pet.age}</span>.</p>',
        )

    def photo(self, visit: Visit) -> Reply:
        """Draw a paw print in the colour of the coat."""
        from PIL import Image, ImageDraw

        if (pet := self.pets.get(visit.query.get("id", ""))) is None:
            return NOT_FOUND
        image = Image.new("RGBA", (120, 120))
        for x, y, radius in ((60, 78, 26), (22, 50, 11), (46, 28, 12), (74, 28, 12), (98, 50, 11)):
            ImageDraw.Draw(image).circle((x, y), radius, pet.coat)
        image.save(png := BytesIO(), "PNG")
        return Reply(png.getvalue(), content_type="image/png")


def _href(path: str, **query: object) -> str:
    return escape(f"{path}?{urlencode(query)}")


def _page(title: str, body: str) -> Reply:
    return Reply(
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>'
        f"<h1>{escape(title)}</h1>{body}</html>"
    )
