"""Rules that block a rich result, other than a missing property or a limit on a value."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from crawler.checks.merchant import filled, price_holders
from crawler.checks.model import Severity
from crawler.checks.rich_results.definitions import DOCS
from crawler.checks.rich_results.query import compile_test, is_any
from crawler.checks.rich_results.repairs import add_product_type
from crawler.checks.rich_results.subjects import is_own_business
from crawler.checks.rule import OnSheet, Rule
from crawler.checks.vocabulary.hierarchy import ancestors
from crawler.checks.vocabulary.repairs import use_subtype
from crawler.markup.graph import Entity

# With their subtypes, these can have stars.
_RATED = (
    *("Book", "Course", "CreativeWorkSeason", "CreativeWorkSeries", "Episode", "Event", "Game"),
    *("HowTo", "MediaObject", "Movie", "MusicPlaylist", "MusicRecording", "Organization"),
    *("Product", "Recipe", "SoftwareApplication"),
)
_STARS = f"{DOCS}structured-data/review-snippet"
_LISTING = f"{DOCS}structured-data/merchant-listing"

_NO_STARS = Rule(
    "google.type-without-stars",
    "invalid_value",
    Severity.ERROR,
    "Google shows no stars for {type}, so its {subject} is invalid",
    "Rate a type that can have stars, such as Product, Recipe or Book, or remove the rating.",
    _STARS,
    OnSheet.FIX,
)
_SELF_SERVING = Rule(
    "google.self-serving-review",
    "self_serving_review",
    Severity.WARNING,
    "{type} is rated on its own site, for which Google shows no stars",
    "Expect no stars from it. Rate the products instead, or remove the rating.",
    _STARS,
    OnSheet.CHECK,
    disqualifies=True,
    revision=2,
)
_NO_AGGREGATE = Rule(
    "google.reviews-without-aggregate",
    "missing_recommended",
    Severity.WARNING,
    "{type} has several reviews and no aggregateRating, which Search Console may reject",
    "Add an aggregateRating with the reviews' average and their count.",
    _STARS,
    OnSheet.RECOMMENDED,
)
_CAR = Rule(
    "google.car-not-product",
    "invalid_value",
    Severity.WARNING,
    "Google does not read a Car as a Product unless it has both types",
    'Add the type Product: write "@type": ["Product", "Car"].',
    _LISTING,
    OnSheet.CHECK,
    disqualifies=True,
    repair=add_product_type,
)
_NO_ACTIVE = Rule(
    "google.no-active-price",
    "missing_required",
    Severity.ERROR,
    "{type} has a {subject} only for a struck-out or members' price",
    "Give the {subject} of what anyone pays now, on the offer or in a priceSpecification that has "
    "no priceType and no validForMemberTier.",
    _LISTING,
    OnSheet.REQUIRED,
    disqualifies=True,
)
NO_GROUP = Rule(
    "google.variants-without-group",
    "invalid_value",
    Severity.ERROR,
    "{type} has variants, which Google reads only on a ProductGroup",
    "Change @type to ProductGroup.",
    f"{DOCS}structured-data/product-variants",
    OnSheet.FIX,
    repair=lambda flaw: use_subtype(flaw.entity),
)
_POLICY_ON_PRODUCT = Rule(
    "google.return-policy-on-product",
    "unexpected_property",
    Severity.WARNING,
    "Google reads {subject} on an Offer or an Organization, and not on a {type}",
    "Move {subject} into the Offer, or to the Organization if it holds for the whole shop.",
    _LISTING,
    OnSheet.CHECK,
)
RULES = (_NO_STARS, _SELF_SERVING, _NO_AGGREGATE, _CAR, _NO_ACTIVE, NO_GROUP, _POLICY_ON_PRODUCT)

_IS_OFFERED_OR_RATED = compile_test("offers/review/aggregateRating")
_HAS_STRAY_POLICY = compile_test("hasMerchantReturnPolicy !offers.hasMerchantReturnPolicy")


class Obstacle(NamedTuple):
    rule: Rule
    node: Entity
    path: str
    subject: str = ""
    final: bool = False  # Google reads no further, so the feature is ruled out at once
    at: Entity | None = None  # where the path starts, if not at `node`


def _car(product: Entity, url: str) -> Iterator[Obstacle]:
    if "Car" in product.types and "Product" not in product.types:
        yield Obstacle(_CAR, product, f"{product.path}.@type", final=True)


def _variants(product: Entity, url: str) -> Iterator[Obstacle]:
    if "hasVariant" in product.properties and product.entities("hasVariant"):
        fatal = not _IS_OFFERED_OR_RATED(product)
        yield Obstacle(NO_GROUP, product, f"{product.path}.@type", final=fatal)


def _return_policy(product: Entity, url: str) -> Iterator[Obstacle]:
    if _HAS_STRAY_POLICY(product):
        name = "hasMerchantReturnPolicy"
        path = f"{product.path}.{name}"
        yield Obstacle(_POLICY_ON_PRODUCT, product, path, name)


def _active_price(product: Entity, url: str) -> Iterator[Obstacle]:
    for offer in product.entities("offers"):
        active = price_holders(offer)
        for name in ("price", "priceCurrency"):
            if filled(offer, f"priceSpecification.{name}") and not any(
                filled(holder, name) or holder.dangling for holder in active
            ):
                yield Obstacle(_NO_ACTIVE, offer, f"{offer.path}.{name}", name)
                break


def _stars(rating: Entity, url: str) -> Iterator[Obstacle]:
    held = [(node, name) for node, name in rating.holders if name in ("review", "aggregateRating")]
    rated = [*held, *((node, "itemReviewed") for node in rating.entities("itemReviewed"))]
    if rated and all(_has_no_stars(node) for node, _ in rated):
        node, name = rated[0]
        if held:
            yield Obstacle(_NO_STARS, node, f"{node.path}.{name}", name, final=True)
        else:
            yield Obstacle(
                _NO_STARS, node, f"{rating.path}.{name}", "rating", final=True, at=rating
            )
    for node, name in rated:
        yield from _car(node, url)
        if is_own_business(node, url):
            at, path = (node, f"{node.path}.{name}") if held else (rating, rating.path)
            yield Obstacle(_SELF_SERVING, node, path, at=at)
        elif name == "review" and len(node.properties[name]) > 1 and not _has_aggregate(node):
            path = f"{node.path}.aggregateRating"
            yield Obstacle(_NO_AGGREGATE, node, path, "aggregateRating")


def _has_no_stars(node: Entity) -> bool:
    """Return True if all of the node's types are known, and none can have stars."""
    return bool(node.types) and all(map(ancestors, node.types)) and not is_any(node.types, _RATED)


def _has_aggregate(node: Entity) -> bool:
    node.allowance.spend(len(node.holders))
    return bool(filled(node, "aggregateRating")) or any(
        name == "itemReviewed" and "AggregateRating" in holder.types
        for holder, name in node.holders
    )


_FINDERS: Mapping[str, tuple[Callable[[Entity, str], Iterator[Obstacle]], ...]] = {
    "product-snippet": (_car, _variants),
    "merchant-listing": (_car, _active_price, _return_policy),
    "review-snippet": (_stars,),
}


def find(feature: str, subject: Entity, url: str) -> list[Obstacle]:
    return [found for finder in _FINDERS.get(feature, ()) for found in finder(subject, url)]
