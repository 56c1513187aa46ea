"""M7: whether a reader sees the price and the currency that the markup gives."""

import re
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from itertools import islice

from crawler.checks.asides import may_be_aside, shown_without_asides
from crawler.checks.merchant import filled, merchant_rule, price_holders, prices_of
from crawler.checks.model import Commerce, Found
from crawler.checks.page import Output, PageCheck, PageInput
from crawler.checks.prices import amounts_among, any_among, money_among, shows_money
from crawler.checks.rich_results.query import word
from crawler.checks.shown import Shown, shown_in
from crawler.checks.vocabulary.values import is_currency, parse_price
from crawler.markup.document import Document
from crawler.markup.graph import Entity
from crawler.markup.passages import passage_around, texts_with

_SHOWN_PRICES = 5
_IN_CODE = re.compile(r"[pP]rice[\w\\\"' :=-]{1,20}?(\d+(?:\.\d+)?)")
# Frameworks repeat a page's markup in their data, and such a copy draws nothing.
_MARKUP_IN_CODE = re.compile(r"""@type[\\"' :]+\w*(?:Offer|PriceSpecification)[^{}]*""")
_MOST_PASSAGES = 12  # more would cost as much as the whole page
_COST = "Google may show the wrong price, and Merchant Center may disapprove such a product."
NOT_VISIBLE = merchant_rule(
    "price-not-visible",
    "M7",
    "the marked-up price is absent from the page's visible text",
    "Mark up the price that the page shows, and serve both in its HTML.",
    _COST,
)
STRUCK_OUT = merchant_rule(
    "price-struck-out",
    "M7",
    "the marked-up price is visible only struck out",
    "Mark up the price that the buyer pays. The old one belongs in a priceSpecification "
    "whose priceType is StrikethroughPrice.",
    _COST,
)
OTHER_CURRENCY = merchant_rule(
    "currency-not-visible",
    "M7",
    "the page shows the marked-up price in another currency",
    "Set priceCurrency to the currency that the page shows.",
    _COST,
)


def _applies(page: PageInput) -> object:
    options = page.options
    wanted = options.price_parity and (options.merchant or options.rules == "google")
    return wanted and page.is_html


def _run(page: PageInput) -> Iterator[Output]:
    prices = {
        price: (holder, name)
        for offer in page.offers
        for holder, name, value in prices_of(offer)
        if (price := parse_price(value)) is not None and price > 0
    }
    if not prices:
        return
    yield Commerce.PRICE_COMPARED
    assert page.document
    currencies = _currencies_of(page.offers)
    first, (holder, name) = next(iter(prices.items()))
    places = _places_of(page.document, first)
    # One of several prices, or the end of a range, may well stand only in a variant's link.
    is_sole = len(prices) == 1 and name == "price"
    aside = is_sole and places and all(may_be_aside(page.document, at) for at in places)
    if not aside and (agreed := _agreed_in_passages(page.document, places, first, currencies)):
        yield agreed
        return
    own = shown_without_asides(page, first) if aside else None
    shown = own if own and shows_money(own.plain) else page.shown
    # A page shows the price of one variant at a time, so any one of them will do.
    if any_among(prices, amounts_among(shown.plain)):
        yield Commerce.PRICE_SHOWN
        yield from _of_currency(shown, prices, currencies)
        return
    path, value = f"{holder.path}.{name}", ", ".join(map(str, list(prices)[:_SHOWN_PRICES]))
    if any_among(prices, amounts_among(shown.struck)):
        yield Found(STRUCK_OUT.finding("Product", path, value=value), holder)
        return
    # Only a shop must show a price. Any other page just must not show a different one.
    due = page.options.merchant or shows_money(shown.plain)
    if hundredth := _shown_hundredth(prices, shown):
        value = f"{value} (the page shows {hundredth})"
    absent = (hundredth or due) and not any_among(prices, amounts_among(shown.everything))
    if absent and (hundredth or not may_be_drawn(prices, shown)):
        yield Found(NOT_VISIBLE.finding("Product", path, value=value), holder)


def _places_of(document: Document, price: Decimal) -> list[slice]:
    """Return the texts that hold the price's digits, or none if they are too many."""
    whole, cents = f"{price:.2f}".split(".")
    spellings = [f"{whole[-3:]}{mark}{cents}" for mark in ".,"]
    found = (at for s in spellings for at in texts_with(document, s.encode()))
    places = list(islice(found, _MOST_PASSAGES + 1))
    if not places and cents == "00":
        places = list(islice(texts_with(document, whole[-3:].encode()), _MOST_PASSAGES + 1))
    return places if len(places) <= _MOST_PASSAGES else []


def _agreed_in_passages(
    document: Document, places: list[slice], price: Decimal, currencies: Collection[str]
) -> Commerce | None:
    """Return what the passages around the price's digits bear out, which spares most pages a tree.

    Return None unless they show it, and nowhere struck out or beside another currency.
    """
    roots = (passage_around(document, at) for at in places)
    passages = [shown_in(root) for root in roots if root is not None]
    if any(any_among([price], amounts_among(each.struck)) for each in passages if each.struck):
        return None
    if not any(any_among([price], amounts_among(each.plain)) for each in passages):
        return None
    beside = [codes for each in passages for codes in _beside(each, [price])] if currencies else []
    if any(codes.isdisjoint(currencies) for codes in beside):
        return None
    return Commerce.PRICE_SHOWN | (Commerce.CURRENCY_SHOWN if beside else Commerce.NONE)


def _beside(shown: Shown, prices: Collection[Decimal]) -> list[set[str]]:
    """Return the currencies that each sign beside one of these prices may stand for."""
    return [codes for amounts, codes in money_among(shown.plain) if any_among(prices, amounts)]


def _currencies_of(offers: list[Entity]) -> dict[str, Entity]:
    return {
        code: holder
        for offer in offers
        for holder in price_holders(offer)
        for value in filled(holder, "priceCurrency")
        if is_currency(code := word(value).upper())
    }


def _of_currency(
    shown: Shown, prices: Collection[Decimal], marked: dict[str, Entity]
) -> Iterator[Output]:
    beside = set[str]().union(*_beside(shown, prices) if marked else ())
    if not beside.isdisjoint(marked):
        yield Commerce.CURRENCY_SHOWN
    elif beside:
        code, holder = next(iter(marked.items()))
        path = f"{holder.path}.priceCurrency"
        yield Found(OTHER_CURRENCY.finding("Product", path, value=code), holder)


def _shown_hundredth(prices: Collection[Decimal], shown: Shown) -> Decimal | None:
    """Return the 12.99 that the page shows for a marked-up 1299, which its code may well have."""
    if all(price != price.to_integral_value() for price in prices):
        return None
    amounts = (amount for readings, _ in money_among(shown.plain) for amount in readings)
    return next((a for a in amounts if a.as_tuple().exponent == -2 and a * 100 in prices), None)


def may_be_drawn(prices: Iterable[Decimal], shown: Shown) -> bool:
    """Return True if a script may add the price: the page shows none, or its code has this one."""
    if shown.scripts and not shows_money(shown.plain):
        return True
    scripts = (_MARKUP_IN_CODE.sub("", code) for code in shown.scripts)
    coded = {Decimal(text) for code in scripts for text in _IN_CODE.findall(code)}
    return any(price in coded or price * 100 in coded for price in prices)


CHECK = PageCheck(
    _run,
    [NOT_VISIBLE, STRUCK_OUT, OTHER_CURRENCY],
    _applies,
    order=40,
    settings=lambda options: [options.price_parity, bool(options.merchant)],
)
