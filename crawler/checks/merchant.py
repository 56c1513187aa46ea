"""What the merchant checks share: a page's products, offers and prices, and the form of a rule."""

from collections.abc import Collection

from crawler.checks.model import Commerce, Severity
from crawler.checks.rich_results.definitions import DOCS
from crawler.checks.rich_results.query import word
from crawler.checks.rule import Rule
from crawler.checks.vocabulary.hierarchy import is_a
from crawler.markup.graph import Entity, Graph, Literal

LEVELS = {
    "M1": "high",
    "M2": "medium",
    "M3": "medium",
    "M4": "opportunity",
    "M5": "opportunity",
    "M6": "medium",
    "M7": "high",
}
# Each with its property on the organisation and on an offer.
POLICIES = {
    Commerce.SHIPPING: ("hasShippingService", "shippingDetails"),
    Commerce.RETURNS: ("hasMerchantReturnPolicy", "hasMerchantReturnPolicy"),
}
OUT_OF_STOCK = {"OutOfStock", "SoldOut", "Discontinued"}
# A price of these kinds is there to be compared with, and is not what the buyer pays.
_REFERENCE_PRICES = {"ListPrice", "StrikethroughPrice", "MSRP", "SRP", "MinimumAdvertisedPrice"}


def merchant_rule(name: str, check: str, problem: str, fix: str, cost: str = "") -> Rule:
    return Rule(
        f"merchant.{name}",
        f"merchant_{check.lower()}",
        Severity.INFO if LEVELS[check] == "opportunity" else Severity.WARNING,
        problem[0].upper() + problem[1:],
        fix,
        f"{DOCS}structured-data/merchant-listing",
        row_work=f"merchant {check}/{LEVELS[check]}: {problem}",
        cost=cost,
        revision=3,
    )


def is_subject(entity: Entity, *roles: str) -> bool:
    return entity.top_level or any(name in ("mainEntity", *roles) for _, name in entity.holders)


def products_of(graph: Graph, tiles: Collection[Entity] = ()) -> list[Entity]:
    """Return the products on sale here and their variants, but no related or reviewed ones."""
    products = [
        entity
        for entity in graph.entities
        if is_a(entity.types, "Product")
        and entity not in tiles
        and (is_subject(entity) or any(map(is_subject, _offering(entity))))
    ]
    variants = [variant for product in products for variant in product.entities("hasVariant")]
    return list(dict.fromkeys(products + variants))


def _offering(product: Entity) -> list[Entity]:
    return [holder for holder, name in product.holders if name == "itemOffered"]


def offers_of(product: Entity) -> list[Entity]:
    given = product.entities("offers") + product.entities("offers.offers") + _offering(product)
    return [offer for offer in given if not offer.dangling and "Demand" not in offer.types]


def is_aggregate(offer: Entity) -> bool:
    return "AggregateOffer" in offer.types


def filled(entity: Entity, name: str) -> list[Entity | Literal]:
    return [v for v in entity.values(name) if not isinstance(v, str) or v.strip()]


def is_reference(specification: Entity) -> bool:
    return not _REFERENCE_PRICES.isdisjoint(map(word, specification.values("priceType")))


def price_holders(offer: Entity) -> list[Entity]:
    """Return the nodes that may hold the price that anyone pays, member or not."""
    return [offer] + [
        specification
        for specification in offer.entities("priceSpecification")
        if not (is_reference(specification) or specification.values("validForMemberTier"))
    ]


def prices_of(offer: Entity) -> list[tuple[Entity, str, Entity | Literal]]:
    """Return each price with its holder and property.

    Google reads a specification only where the offer has no price of its own.
    """
    names = ("price", "lowPrice", "highPrice") if is_aggregate(offer) else ("price",)
    holders = [offer] if filled(offer, "price") else price_holders(offer)
    return [
        (holder, name, value)
        for holder in holders
        for name in names
        for value in filled(holder, name)
    ]
