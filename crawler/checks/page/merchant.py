"""M1 to M3 and M6: the offers of the products that a page is about."""

from collections.abc import Iterator
from datetime import date

from crawler.checks.merchant import (
    POLICIES,
    filled,
    is_aggregate,
    is_subject,
    merchant_rule,
    offers_of,
    price_holders,
    prices_of,
)
from crawler.checks.model import Commerce, Found
from crawler.checks.page import Output, PageCheck, PageInput
from crawler.checks.rich_results.query import word
from crawler.checks.vocabulary.hierarchy import is_a, members
from crawler.checks.vocabulary.values import is_currency, parse_date, parse_price
from crawler.markup.graph import Entity, Graph, Literal

_PRICE = "Give the price as a number above zero, such as 1234.50, with no symbol or separator."
_CURRENCY = "Set priceCurrency to {currency}."
_STOCK = "Set availability to a value such as https://schema.org/InStock."
_OFFER = "Add an Offer for each thing that can be bought; merchant listings need one."
_EXPIRY = "Give the price's last day as YYYY-MM-DD, or leave priceValidUntil out."
_RULES = {
    name: merchant_rule(name, *rest)
    for name, *rest in (
        ("no-price", "M1", "an offer has no price", _PRICE),
        ("bad-price", "M1", "an offer's price is not a plain number", _PRICE),
        ("zero-price", "M1", "an offer's price is not above zero", _PRICE),
        ("no-currency", "M1", "an offer has no currency", _CURRENCY),
        ("bad-currency", "M1", "an offer's currency is not an ISO 4217 code", _CURRENCY),
        ("other-currency", "M1", "an offer's currency is not the project's", _CURRENCY),
        ("no-availability", "M2", "an offer has no availability", _STOCK),
        (
            "bad-availability",
            "M2",
            "an offer's availability is not a schema.org ItemAvailability value",
            _STOCK,
        ),
        ("only-aggregate", "M3", "an AggregateOffer has no plain Offer", _OFFER),
        ("bad-expiry", "M6", "an offer's priceValidUntil is malformed", _EXPIRY),
        ("expired", "M6", "an offer's priceValidUntil is past", _EXPIRY),
    )
}


def _run(page: PageInput) -> Iterator[Output]:
    options = page.options.merchant
    assert options
    for product in page.products:
        yield from _aggregate_faults(offers_of(product))
    for offer in page.offers:
        yield from _price_faults(offer)
        yield from _currency_faults(offer, options.currency)
        yield from _availability_faults(offer)
        yield from _expiry_faults(offer, options.today)
    yield _commerce(page.graph, page.products, page.offers)


def _fault(
    rule: str,
    node: Entity,
    name: str = "",
    value: Entity | Literal | None = None,
    currency: str = "",
) -> Found:
    path = f"{node.path}.{name}" if name else node.path
    shown = None if isinstance(value, Entity | None) else str(value)
    return Found(_RULES[rule].finding("Product", path, "", shown, currency=currency), node)


def _price_faults(offer: Entity) -> Iterator[Found]:
    prices = prices_of(offer)
    if not prices and not offer.entities("offers"):
        name = "lowPrice" if is_aggregate(offer) else "price"
        yield _fault("no-price", offer, name)
    for holder, name, value in prices:
        price = parse_price(value)
        if price is None:
            yield _fault("bad-price", holder, name, value)
        elif price <= 0:
            yield _fault("zero-price", holder, name, value)


def _currency_faults(offer: Entity, expected: str | None) -> Iterator[Found]:
    wanted = expected.upper() if expected else "an ISO 4217 code, such as EUR"
    given = [(h, value) for h in price_holders(offer) for value in filled(h, "priceCurrency")]
    inherited = any(is_aggregate(h) and filled(h, "priceCurrency") for h, _ in offer.holders)
    if not given and not inherited and not offer.entities("offers"):
        yield _fault("no-currency", offer, "priceCurrency", currency=wanted)
    for holder, value in given:
        code = word(value).upper()
        if not is_currency(code):
            yield _fault("bad-currency", holder, "priceCurrency", value, wanted)
        elif expected and code != expected.upper():
            yield _fault("other-currency", holder, "priceCurrency", value, wanted)


def _availability_faults(offer: Entity) -> Iterator[Found]:
    given = filled(offer, "availability")
    if not given and not is_aggregate(offer):
        yield _fault("no-availability", offer, "availability")
    for value in given:
        if word(value) not in members("ItemAvailability"):
            shown = value.id if isinstance(value, Entity) else value
            yield _fault("bad-availability", offer, "availability", shown)


def _aggregate_faults(offers: list[Entity]) -> Iterator[Found]:
    if offers and all(map(is_aggregate, offers)):
        variants = [h.entities("hasVariant.offers") for h, _ in offers[0].holders]
        if all(is_aggregate(offer) for group in variants for offer in group):
            yield _fault("only-aggregate", offers[0])


def _expiry_faults(offer: Entity, today: date) -> Iterator[Found]:
    for value in filled(offer, "priceValidUntil"):
        day = parse_date(value) if isinstance(value, str) else None
        if day is None:
            yield _fault("bad-expiry", offer, "priceValidUntil", value)
        elif day < today:
            yield _fault("expired", offer, "priceValidUntil", value)


def _commerce(graph: Graph, products: list[Entity], offers: list[Entity]) -> Commerce:
    commerce = Commerce.OFFER if offers else Commerce.NONE
    organisations = [entity for entity in graph.entities if is_a(entity.types, "Organization")]
    # A brand or a seller's bare name is not where a shop would describe its policies.
    if any(is_subject(entity, "publisher", "about") for entity in organisations):
        commerce |= Commerce.ORGANISATION
    for flag, (on_organisation, on_offer) in POLICIES.items():
        if any(filled(entity, on_organisation) for entity in organisations) or any(
            filled(entity, on_offer) for entity in offers + products
        ):
            commerce |= flag
    return commerce


CHECK = PageCheck(
    _run,
    [*_RULES.values()],
    applies=lambda page: page.options.merchant,
    order=30,
    settings=lambda options: options.merchant and [options.merchant.currency],
)
