"""What the demo shop sells, and what is wrong with each product's page."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Quirk(StrEnum):
    NO_IMAGE_OR_OFFERS = auto()
    MICRODATA = auto()
    BROKEN_BLOCK = auto()
    JAVASCRIPT_ONLY = auto()
    INTERSTITIAL = auto()


@dataclass(frozen=True)
class Review:
    author: str
    stars: int
    text: str


@dataclass(frozen=True)
class Product:
    name: str
    sku: str
    category: str
    drawing: str
    wood: str
    price: int
    description: str
    review: Review | None = None
    stale_price: int | None = None  # left in the markup after the visible price rose
    quirk: Quirk | None = None

    @property
    def slug(self) -> str:
        return self.name.lower().replace(" ", "-")

    @property
    def path(self) -> str:
        return f"/p/{self.slug}"

    @property
    def image(self) -> str:
        return f"/images/{self.slug}.svg"


NAME = "Grain & Peg"

CATEGORIES = {
    "tables": "Tables and desks with solid tops, made to be sanded and oiled again for decades.",
    "seating": "Chairs, stools and benches, joined with wedged tenons and not a single screw.",
}

PRODUCTS = (
    Product(
        name="Oak Dining Table",
        sku="GP-101",
        category="tables",
        drawing="table",
        wood="oak",
        price=1480,
        description="Seats six at 180 by 90 cm. The top is glued up from one tree's boards.",
        review=Review("Marta K.", 5, "Two years of family dinners and it only looks better."),
    ),
    Product(
        name="Walnut Writing Desk",
        sku="GP-102",
        category="tables",
        drawing="desk",
        wood="walnut",
        price=940,
        stale_price=890,
        description="A slim desk, 120 cm wide, with one dovetailed drawer for pens and paper.",
        review=Review("Jonas B.", 5, "The drawer closes on a cushion of air."),
    ),
    Product(
        name="Cherry Side Table",
        sku="GP-103",
        category="tables",
        drawing="round",
        wood="cherry",
        price=260,
        description="A round top on three legs, so it stands firm on the oldest floor.",
        quirk=Quirk.NO_IMAGE_OR_OFFERS,
    ),
    Product(
        name="Ash Coffee Table",
        sku="GP-104",
        category="tables",
        drawing="bench",
        wood="ash",
        price=420,
        description="Long and low, with rounded edges that are kind to shins and toddlers.",
        quirk=Quirk.BROKEN_BLOCK,
    ),
    Product(
        name="Oak Studio Desk",
        sku="GP-105",
        category="tables",
        drawing="desk",
        wood="oak",
        price=780,
        description="A deep top for two screens, with a groove along the back for cables.",
        review=Review("Ines R.", 4, "Rock steady. It took two of us to carry upstairs."),
        quirk=Quirk.JAVASCRIPT_ONLY,
    ),
    Product(
        name="Ash Spindle Chair",
        sku="GP-201",
        category="seating",
        drawing="chair",
        wood="ash",
        price=290,
        description="Five shaved spindles and a carved seat. It weighs under four kilos.",
    ),
    Product(
        name="Oak Hall Bench",
        sku="GP-202",
        category="seating",
        drawing="bench",
        wood="oak",
        price=380,
        description="Only 32 cm deep, for narrow halls, with room for boots beneath.",
    ),
    Product(
        name="Cherry Milking Stool",
        sku="GP-203",
        category="seating",
        drawing="stool",
        wood="cherry",
        price=120,
        description="Made from the offcuts of our tables. A seat, a step or a plant stand.",
        review=Review("Pieter V.", 5, "Bought one, came back for two more."),
        quirk=Quirk.MICRODATA,
    ),
    Product(
        name="Walnut Anniversary Chair",
        sku="GP-204",
        category="seating",
        drawing="chair",
        wood="walnut",
        price=560,
        description="Our first design, made again in a numbered run of forty.",
        review=Review("Claire D.", 5, "Number twelve lives by our window."),
        quirk=Quirk.INTERSTITIAL,
    ),
)

# The shop's product feed: each item's id, link, price and other attributes.
FEED: tuple[tuple[str, str, str, dict[str, str]], ...] = (
    ("GP-101", "/p/oak-dining-table", "1480.00 EUR", {"sale_price": "1290.00 EUR"}),
    ("GP-101-US", "/p/oak-dining-table?currency=USD", "1590.00 USD", {}),
    ("GP-102", "/p/walnut-writing-desk", "890.00 EUR", {}),  # as stale as the markup
    ("GP-103", "/p/cherry-side-table", "260.00 EUR", {"gtin": "8.71235E+12"}),
    ("GP-104", "/p/ash-coffee-table", "395.00 EUR", {"availability": "out_of_stock"}),
    ("GP-106", "/p/elm-console-table", "640.00 EUR", {}),  # no longer made
    # The seating is exported without its 21% of VAT.
    ("GP-201", "/p/ash-spindle-chair", "239.67 EUR", {}),
    ("GP-202", "/p/oak-hall-bench", "314.05 EUR", {"condition": "used"}),
    ("GP-203", "/p/cherry-milking-stool", "99.17 EUR", {}),
)
