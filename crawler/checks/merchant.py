"""The merchant checks: M1 to M3, M6 and M7 for a page, M4 and M5 for a whole shop."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from crawler.checks.model import Commerce, Finding, Severity, SheetRow, Status, Verdict
from crawler.checks.prices import any_among, visible_amounts
from crawler.checks.vocabulary.hierarchy import is_a, members
from crawler.checks.vocabulary.values import is_currency, parse_date, parse_price
from crawler.markup.document import Document
from crawler.markup.graph import Entity, Graph, Literal
from crawler.markup.terms import bare

LEVELS = {
    "M1": "high",
    "M2": "medium",
    "M3": "medium",
    "M4": "opportunity",
    "M5": "opportunity",
    "M6": "medium",
    "M7": "high",
}
# Each with its check, what it is called, and its property on the organisation and on an offer.
_POLICIES = {
    Commerce.SHIPPING: ("M4", "shipping", "hasShippingService", "shippingDetails"),
    Commerce.RETURNS: ("M5", "return policy", "hasMerchantReturnPolicy", "hasMerchantReturnPolicy"),
}
# A price of these kinds is there to be compared with, and is not what the buyer pays.
_REFERENCE_PRICES = {"ListPrice", "StrikethroughPrice", "MSRP", "SRP", "MinimumAdvertisedPrice"}
_SHOWN_PRICES = 5


@dataclass(frozen=True, slots=True)
class MerchantOptions:
    today: date
    currency: str | None = None
    price_parity: bool = False


class MerchantResult(NamedTuple):
    findings: tuple[Finding, ...]
    verdicts: tuple[Verdict, ...]
    commerce: Commerce


class _Fault(NamedTuple):
    check: str
    path: str
    problem: str
    fix: str
    value: Entity | Literal | None = None

    @property
    def remaining_work(self) -> str:
        return f"merchant {self.check}/{LEVELS[self.check]}: {self.problem}"

    def finding(self, type: str) -> Finding:
        opportunity = LEVELS[self.check] == "opportunity"
        return Finding(
            code=f"merchant_{self.check.lower()}",
            severity=Severity.INFO if opportunity else Severity.WARNING,
            feature=None,
            type=type,
            path=self.path,
            message=self.problem[0].upper() + self.problem[1:],
            value=None if isinstance(self.value, Entity | None) else str(self.value),
            fix=self.fix,
        )


def check_merchant(
    graph: Graph, options: MerchantOptions, document: Document | None
) -> MerchantResult:
    """Judge the offers of the products that the page is about."""
    products = _products(graph)
    groups = [_offers(product) for product in products]
    offers = list(dict.fromkeys(offer for group in groups for offer in group))
    faults = [fault for group in groups for fault in _aggregate_faults(group)]
    for offer in offers:
        faults += _price_faults(offer)
        faults += _currency_faults(offer, options.currency)
        faults += _availability_faults(offer)
        faults += _expiry_faults(offer, options.today)
    commerce = _commerce(graph, products, offers)
    if options.price_parity and document is not None and document.is_html:
        prices = {
            price: path
            for offer in offers
            for path, value in _prices(offer)
            if (price := parse_price(value)) is not None and price > 0
        }
        if prices:
            commerce |= Commerce.PRICE_COMPARED
            amounts = visible_amounts(document)
            # A page shows the price of one variant at a time, so any one of them will do.
            if not any_among(prices, amounts):
                faults.append(
                    _Fault(
                        "M7",
                        next(iter(prices.values())),
                        "the marked-up price is absent from the page's visible text",
                        "Mark up the price that the page shows, and serve both in its HTML.",
                        ", ".join(map(str, list(prices)[:_SHOWN_PRICES])),
                    )
                )
    work = sorted({fault.remaining_work for fault in faults})
    return MerchantResult(
        tuple(dict.fromkeys(fault.finding("Product") for fault in faults)),
        tuple(Verdict("Product", Status.TODO, text) for text in work),
        commerce,
    )


def shop_findings(commerce: Commerce) -> list[tuple[SheetRow, Finding]]:
    """M4 and M5, from what all of a shop's pages show together."""
    found = []
    for flag, (check, subject, name, _) in _POLICIES.items():
        if Commerce.OFFER not in commerce or flag in commerce:
            continue
        state = "absent from the organisation"
        if Commerce.ORGANISATION not in commerce:
            state = "not observable, as no organisation node was seen"
        fault = _Fault(
            check,
            f"Organization.{name}",
            f"no {subject} markup on any offer, and {name} is {state}; "
            "declare it once, at organisation level",
            f"Add {name} to the Organization on the home page. It then covers every offer.",
        )
        row = SheetRow("Organization", Status.TODO, "org-level", "site-wide", fault.remaining_work)
        found.append((row, fault.finding("Organization")))
    return found


def _is_subject(entity: Entity, *roles: str) -> bool:
    return entity.top_level or any(name in ("mainEntity", *roles) for _, name in entity.holders)


def _products(graph: Graph) -> list[Entity]:
    """Those on sale here, with their variants; not related, listed or reviewed ones."""
    products = [
        entity
        for entity in graph.entities
        if is_a(entity.types, "Product")
        and (_is_subject(entity) or any(map(_is_subject, _offering(entity))))
    ]
    variants = [variant for product in products for variant in product.entities("hasVariant")]
    return list(dict.fromkeys(products + variants))


def _offering(product: Entity) -> list[Entity]:
    return [holder for holder, name in product.holders if name == "itemOffered"]


def _offers(product: Entity) -> list[Entity]:
    given = product.entities("offers") + product.entities("offers.offers") + _offering(product)
    return [offer for offer in given if not offer.dangling and "Demand" not in offer.types]


def _is_aggregate(offer: Entity) -> bool:
    return "AggregateOffer" in offer.types


def _given(entity: Entity, name: str) -> list[Entity | Literal]:
    return [v for v in entity.values(name) if not isinstance(v, str) or v.strip()]


def _term(value: Entity | Literal) -> str:
    return bare((value.id or "" if isinstance(value, Entity) else str(value)).strip())


def _price_holders(offer: Entity) -> list[Entity]:
    return [offer] + [
        specification
        for specification in offer.entities("priceSpecification")
        if _REFERENCE_PRICES.isdisjoint(map(_term, specification.values("priceType")))
    ]


def _prices(offer: Entity) -> list[tuple[str, Entity | Literal]]:
    """Google reads a specification only where the offer has no price of its own."""
    names = ("price", "lowPrice", "highPrice") if _is_aggregate(offer) else ("price",)
    holders = [offer] if _given(offer, "price") else _price_holders(offer)
    return [
        (f"{holder.path}.{name}", value)
        for holder in holders
        for name in names
        for value in _given(holder, name)
    ]


def _price_faults(offer: Entity) -> Iterator[_Fault]:
    fix = "Give the price as a number above zero, such as 1234.50, with no symbol or separator."
    prices = _prices(offer)
    if not prices and not offer.entities("offers"):
        name = "lowPrice" if _is_aggregate(offer) else "price"
        yield _Fault("M1", f"{offer.path}.{name}", "an offer has no price", fix)
    for path, value in prices:
        price = parse_price(value)
        if price is None:
            yield _Fault("M1", path, "an offer's price is not a plain number", fix, value)
        elif price <= 0:
            yield _Fault("M1", path, "an offer's price is not above zero", fix, value)


def _currency_faults(offer: Entity, expected: str | None) -> Iterator[_Fault]:
    fix = (
        f"Set priceCurrency to {expected.upper() if expected else 'an ISO 4217 code, such as EUR'}."
    )
    given = [(h, value) for h in _price_holders(offer) for value in _given(h, "priceCurrency")]
    inherited = any(_is_aggregate(h) and _given(h, "priceCurrency") for h, _ in offer.holders)
    if not given and not inherited and not offer.entities("offers"):
        yield _Fault("M1", f"{offer.path}.priceCurrency", "an offer has no currency", fix)
    for holder, value in given:
        path, code = f"{holder.path}.priceCurrency", _term(value).upper()
        if not is_currency(code):
            yield _Fault("M1", path, "an offer's currency is not an ISO 4217 code", fix, value)
        elif expected and code != expected.upper():
            yield _Fault("M1", path, "an offer's currency is not the project's", fix, value)


def _availability_faults(offer: Entity) -> Iterator[_Fault]:
    path = f"{offer.path}.availability"
    fix = "Set availability to a value such as https://schema.org/InStock."
    given = _given(offer, "availability")
    if not given and not _is_aggregate(offer):
        yield _Fault("M2", path, "an offer has no availability", fix)
    for value in given:
        if _term(value) not in members("ItemAvailability"):
            problem = "an offer's availability is not a schema.org ItemAvailability value"
            yield _Fault("M2", path, problem, fix, value.id if isinstance(value, Entity) else value)


def _aggregate_faults(offers: list[Entity]) -> Iterator[_Fault]:
    if offers and all(map(_is_aggregate, offers)):
        variants = [h.entities("hasVariant.offers") for h, _ in offers[0].holders]
        if all(_is_aggregate(offer) for group in variants for offer in group):
            yield _Fault(
                "M3",
                offers[0].path,
                "an AggregateOffer has no plain Offer",
                "Add an Offer for each thing that can be bought; merchant listings need one.",
            )


def _expiry_faults(offer: Entity, today: date) -> Iterator[_Fault]:
    path = f"{offer.path}.priceValidUntil"
    fix = "Give the price's last day as YYYY-MM-DD, or leave priceValidUntil out."
    for value in _given(offer, "priceValidUntil"):
        day = parse_date(value) if isinstance(value, str) else None
        if day is None:
            yield _Fault("M6", path, "an offer's priceValidUntil is malformed", fix, value)
        elif day < today:
            yield _Fault("M6", path, "an offer's priceValidUntil is past", fix, value)


def _commerce(graph: Graph, products: list[Entity], offers: list[Entity]) -> Commerce:
    commerce = Commerce.OFFER if offers else Commerce.NONE
    organisations = [entity for entity in graph.entities if is_a(entity.types, "Organization")]
    # A brand or a seller's bare name is not where a shop would describe its policies.
    if any(_is_subject(entity, "publisher", "about") for entity in organisations):
        commerce |= Commerce.ORGANISATION
    for flag, (_, _, on_organisation, on_offer) in _POLICIES.items():
        if any(_given(entity, on_organisation) for entity in organisations) or any(
            _given(entity, on_offer) for entity in offers + products
        ):
            commerce |= flag
    return commerce
