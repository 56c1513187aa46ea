"""Finding a feed item's offer on its page, and comparing the two."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from math import ceil, floor
from typing import NamedTuple, Self
from urllib.parse import parse_qsl

from crawler.checks.identity import GTINS, gtin_key, isbn_as_gtin
from crawler.checks.merchant import is_aggregate, is_reference, offers_of, prices_of, products_of
from crawler.checks.model import Finding
from crawler.checks.page.price_parity import may_be_drawn
from crawler.checks.prices import amounts_among, any_among, shows_money
from crawler.checks.product_feed import rules
from crawler.checks.product_feed.items import (
    AVAILABILITY,
    CONDITION,
    FeedItem,
    Money,
    keyword,
    read_money,
)
from crawler.checks.rich_results.query import word
from crawler.checks.shown import Shown, shown_in
from crawler.checks.vocabulary.values import parse_price
from crawler.markup.document import Document
from crawler.markup.graph import Entity, Graph
from crawler.markup.model import Markup

_OFFERS = "Product.offers"
_LISTED = 5
# What the feeds of WooCommerce and Shopify put before the shop's own id of a product or variant.
_ID_PREFIX = re.compile(r"\A(?:gla|woocommerce_gpf|shopify_[a-z]{2}_\d+)_")
_PREVENTING = {rules.NO_OFFER.id, rules.NO_MATCH.id, rules.CURRENCY.id}
# What counts as a tax rate.
_LOWEST, _HIGHEST = 20, 280  # tenths of a percent; Hungary's VAT is 27%
_FEWEST_PRICES = 3
_SMALLEST_SHARE = 0.2  # among many stale prices, a few share any ratio by chance


class Verdict(NamedTuple):
    finding: Finding
    prices: tuple[float, float] | None = None  # the feed's and the markup's, where they differ


class Offer(NamedTuple):
    """An offer's values, with those that it inherits from its product."""

    skus: set[str]
    gtins: set[str]
    parameters: set[tuple[str, str]]  # of its `url`, which select it among the page's variants
    prices: set[Decimal]
    former_prices: set[Decimal]
    currencies: set[str]
    availability: set[str]
    condition: set[str]


@dataclass
class LandingPage:
    graph: Graph
    shown: Shown

    @classmethod
    def of(cls, document: Document, markup: Markup) -> Self:
        shown = shown_in(document.tree) if document.is_html else Shown()
        return cls(Graph(markup.nodes, document.url), shown)

    def compare(self, item: FeedItem, now: datetime) -> Iterator[Verdict]:
        on_sale = item.on_sale(now)
        written = item.sale_price if on_sale else item.price
        current, paired = read_money(written), self._pair(item)
        if not self.offers:
            yield Verdict(item.finding(rules.NO_OFFER, _OFFERS))
        elif not paired:
            skus = _listed(sku for offer in self.offers for sku in offer.skus)
            detail = f"the page's SKUs are {skus}" if skus else "the page has no SKUs"
            yield Verdict(item.finding(rules.NO_MATCH, _OFFERS, detail))
        else:
            paired = [o for o in paired if current and current.currency in o.currencies] or paired
            offer = Offer._make(set().union(*values) for values in zip(*paired, strict=True))
            yield from map(Verdict, _compare_facts(item, offer))
            currency = current.currency if current else None
            if currency and offer.currencies and currency not in offer.currencies:
                detail = _both(currency, offer.currencies)
                yield Verdict(item.finding(rules.CURRENCY, f"{_OFFERS}.priceCurrency", detail))
                return  # amounts in two currencies say nothing of each other
            if current and (verdict := _compare_prices(item, offer, current, on_sale)):
                yield verdict
                if any_among(offer.prices, self._amounts):
                    return  # the page sides with its markup, so this is the one fault
        if current and self._hides(current):
            yield Verdict(item.finding(rules.NOT_SHOWN, f"{_OFFERS}.price", f"feed {written}"))

    def _pair(self, item: FeedItem) -> list[Offer]:
        """Return the item's offers: several if the page has two syntaxes or two currencies."""
        offers, name, gtins = self.offers, item.id.casefold(), item.gtins
        by_sku = self._with_sku(name) or self._with_sku(_ID_PREFIX.sub("", name))
        by_gtin = [offer for offer in by_sku or offers if gtins & offer.gtins]
        return by_gtin or by_sku or (offers if self._one_offer else self._selected_by(item.link))

    def _with_sku(self, sku: str) -> list[Offer]:
        return [offer for offer in self.offers if sku in map(str.casefold, offer.skus)]

    def _selected_by(self, link: str) -> list[Offer]:
        """Return the offers whose own URL selects the link's variant, as `?variant=456` does."""
        given = _parameters(link)
        selected = [o for o in self.offers if o.parameters and o.parameters <= given]
        return selected if _are_one(selected) else []

    def _hides(self, current: Money) -> bool:
        """Return True if the page shows prices but not this one, and no script may add it."""
        shown = self.shown
        if any_among(current.amounts, self._amounts) or not shows_money(shown.plain):
            return False
        chosen_by_script = shown.scripts and self.offers and not self._one_offer
        waiting = any_among(current.amounts, amounts_among(shown.hidden))
        struck = any_among(current.amounts, amounts_among(shown.struck))
        return not chosen_by_script and (
            struck or not (waiting or may_be_drawn(current.amounts, shown))
        )

    @cached_property
    def _amounts(self) -> set[Decimal]:
        return amounts_among(self.shown.plain)

    @cached_property
    def _one_offer(self) -> bool:
        return _are_one(self.offers)

    @cached_property
    def offers(self) -> list[Offer]:
        return [
            _read_offer(offer, product)
            for product in products_of(self.graph)
            for offer in offers_of(product)
            # One that only sums up others is none of its own.
            if not (
                is_aggregate(offer) and (offer.values("offers") or product.values("hasVariant"))
            )
        ]


def updated(earlier: list[Finding], now: list[Finding]) -> list[Finding]:
    """Return what becomes of a page's findings, given what an old feed and the new page yield.

    No other mismatch is added, since the feed may have changed along with the page. A mismatch
    stands while something prevents the comparison.
    """
    paths = {finding.path for finding in earlier}
    preventing = [f for f in now if f.rule in _PREVENTING and f.path not in paths]
    if preventing:
        unknown = [
            f for f in earlier if f.code == rules.PRICE.code or f.rule == rules.NOT_SERVED.id
        ]
        return unknown or preventing
    return [finding for finding in now if finding.path in paths]


def _read_offer(offer: Entity, product: Entity) -> Offer:
    def values_at(*paths: str) -> set[str]:
        own, inherited = ({word(v) for p in paths for v in e.values(p)} for e in (offer, product))
        return own - {""} or inherited - {""}

    # Google reads a range as its lowest price.
    prices = (value for _, name, value in prices_of(offer) if name != "highPrice")
    former = filter(is_reference, offer.entities("priceSpecification"))
    books = values_at("isbn")
    gtins = (isbn_as_gtin(text) if text in books else text for text in values_at(*GTINS))
    currencies = values_at("priceCurrency") or values_at("priceSpecification.priceCurrency")
    urls = offer.values("url") or product.values("url")
    addresses = (url for url in urls if isinstance(url, str))
    return Offer(
        values_at("sku"),
        set(filter(None, map(gtin_key, gtins))),
        set().union(*map(_parameters, addresses)),
        _numbers(prices),
        _numbers(value for holder in former for value in holder.values("price")),
        set(map(str.upper, currencies)),
        values_at("availability"),
        values_at("itemCondition"),
    )


def _are_one(offers: list[Offer]) -> bool:
    """Return True if no two of the offers differ in SKU, GTIN or price."""
    facts = ((offer.skus, offer.gtins, offer.prices) for offer in offers)
    return all(len({frozenset(v) for v in each if v}) <= 1 for each in zip(*facts, strict=True))


def _parameters(url: str) -> set[tuple[str, str]]:
    return set(parse_qsl(url.partition("#")[0].partition("?")[2]))


def _numbers(values: Iterable[object]) -> set[Decimal]:
    return {price for price in map(parse_price, values) if price is not None}


def _compare_facts(item: FeedItem, offer: Offer) -> Iterator[Finding]:
    """Yield mismatches of availability, condition and GTIN.

    A value that either side lacks, or that means nothing to Google, is no mismatch.
    """
    for rule, name, meanings, written, given in (
        (rules.AVAILABILITY, "availability", AVAILABILITY, item.availability, offer.availability),
        (rules.CONDITION, "itemCondition", CONDITION, item.condition, offer.condition),
    ):
        marked = {meant for meant, terms in meanings.items() if terms & {*map(keyword, given)}}
        if marked and keyword(written) in meanings.keys() - marked:
            yield item.finding(rule, f"{_OFFERS}.{name}", _both(written, given))
    if item.gtins and offer.gtins and item.gtins.isdisjoint(offer.gtins):
        shown = (gtin.removeprefix("0") for gtin in offer.gtins)
        yield item.finding(rules.GTIN, "Product.gtin", _both(item.gtin, shown))


def _compare_prices(item: FeedItem, offer: Offer, current: Money, on_sale: bool) -> Verdict | None:
    path, regular = f"{_OFFERS}.price", read_money(item.price)
    if offer.prices and not any_among(current.amounts, offer.prices):
        detail = _both(item.sale_price if on_sale else item.price, offer.prices)
        inactive = regular if on_sale else read_money(item.sale_price)
        # One side has begun or ended a sale without the other.
        if (inactive and any_among(inactive.amounts, offer.prices)) or (
            not on_sale and any_among(current.amounts, offer.former_prices)
        ):
            return Verdict(item.finding(rules.SALE_PRICE, path, detail))
        finding = item.finding(rules.SALE_PRICE if on_sale else rules.PRICE, path, detail)
        return Verdict(finding, (float(max(current.amounts)), float(min(offer.prices))))
    former = offer.former_prices
    if on_sale and regular and former and not any_among(regular.amounts, former):
        path = f"{_OFFERS}.priceSpecification.price"
        return Verdict(item.finding(rules.REGULAR_PRICE, path, _both(item.price, former)))
    return None


def _both(written: str, given: Iterable[object]) -> str:
    return f"feed {written[:100]}, markup {_listed(given)}"


def _listed(values: Iterable[object]) -> str:
    texts = sorted({str(value)[:100] for value in values})
    more = ", …" if len(texts) > _LISTED else ""
    return ", ".join(texts[:_LISTED]) + more


class TaxRates:
    """Tells prices that differ by a tax from prices that merely differ."""

    def __init__(self, differing: Iterable[tuple[float, float]]) -> None:
        """Count the rates among pairs of feed and markup prices. Equal pairs count once."""
        pairs = set(differing)
        self._votes = Counter(rate for pair in pairs for rate in _rates(*pair))
        self._needed = max(_FEWEST_PRICES, len(pairs) * _SMALLEST_SHARE)

    def named(self, verdict: Verdict) -> Finding:
        """Return the verdict's finding, or a tax finding if many items share its price ratio."""
        found = verdict.finding
        rates = _rates(*verdict.prices) if verdict.prices else []
        rate = max(rates, key=lambda r: (self._votes[r], r % 10 == 0, r % 5 == 0), default=0)
        if self._votes[rate] < self._needed:
            return found
        value = f"{found.value}; the {'feed' if rate > 0 else 'markup'} adds {abs(rate) / 10:g}%"
        return rules.TAX.finding(found.type, found.path, value=value)


def _rates(feed: float, markup: float) -> list[int]:
    """Return each tax rate, in tenths of a percent, that may explain the two rounded prices.

    A rate is negative where the markup has the higher price.
    """
    net, gross = sorted((feed, markup))
    if not 0 < net < gross < 2 * net:
        return []
    rate, slack = (gross / net - 1) * 1000, min(10 / net, _HIGHEST) + 0.5
    rates = range(max(ceil(rate - slack), _LOWEST), min(floor(rate + slack), _HIGHEST) + 1)
    return [each if feed > markup else -each for each in rates]
