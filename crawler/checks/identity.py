"""A node's identifiers and facts, normalised so that two nodes can be compared."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from unicodedata import normalize

from crawler.checks.merchant import is_aggregate, offers_of, prices_of
from crawler.checks.prices import any_among
from crawler.checks.rich_results.query import word
from crawler.checks.vocabulary.hierarchy import is_a
from crawler.checks.vocabulary.values import is_currency, parse_date, parse_price
from crawler.markup.graph import Entity
from crawler.markup.model import Block

GTINS = ("gtin", "gtin13", "gtin12", "gtin14", "gtin8", "isbn")
_NOT_WORDS = re.compile(r"[\W_]+")
_NO_SKU = {"", "0", "na", "none", "null", "undefined", "default"}
_SAME_STOCK = {
    "limitedavailability": "instock",
    "onlineonly": "instock",
    "soldout": "outofstock",
    "discontinued": "outofstock",
    "presale": "preorder",
}


def gtin_key(text: str) -> str | None:
    """Return the GTIN padded to 14 digits, or None for a placeholder such as `0` or `N/A`."""
    digits = re.sub(r"[\s-]", "", text)
    sound = digits.isascii() and digits.isdigit() and len(set(digits)) > 1
    return digits.zfill(14) if sound and 8 <= len(digits) <= 14 else None


def isbn_as_gtin(text: str) -> str:
    """Return a ten-digit ISBN in its form of 13 digits, and any other text as it is."""
    isbn = re.sub(r"[\s-]", "", text).upper()
    if not re.fullmatch(r"[0-9]{9}[0-9X]", isbn):
        return text
    if sum("0123456789X".index(digit) * n for n, digit in enumerate(isbn, 1)) % 11:
        return text
    first = f"978{isbn[:9]}"
    return f"{first}{-sum(map(int, first + 2 * first[1::2])) % 10}"


def name_key(text: str) -> str:
    return _NOT_WORDS.sub("", text.casefold())


def names_agree(one: str, other: str) -> bool:
    """Return True if one name contains the other, ignoring case, accents and punctuation.

    So "Acme" agrees with "ACME Ltd." and with "Acme - Home".
    """
    one, other = (name_key(normalize("NFKD", name.replace("&", "and"))) for name in (one, other))
    return one in other or other in one


def _months(text: str) -> set[str]:
    """Return the months of this day and the next, which it may be in another time zone."""
    day = parse_date(text)
    days = (day, day + timedelta(day < date.max)) if day else ()
    return {one.isoformat()[:7] for one in days}


def is_publisher(types: tuple[str, ...]) -> bool:
    """Return True for an organisation that may own a site, unlike one of its many branches."""
    return is_a(types, "Organization") and not is_a(types, "Place")


@dataclass(eq=False)
class Claim:
    """One top-level node's description of a thing."""

    kind: str
    entity: Entity
    block: Block
    position: int  # of that node, among the page's
    emitter: str | None  # what wrote that node

    def texts(self, *paths: str) -> set[str]:
        return {text for p in paths for v in self.entity.values(p)[:50] if (text := word(v))}

    @cached_property
    def offers(self) -> list[Entity]:
        products = [self.entity, *self.entity.entities("hasVariant")]
        return [offer for product in products for offer in offers_of(product)]

    @cached_property
    def facts(self) -> dict[str, set[str]]:
        """Return the values of each fact. Two claims disagree if both have some and share none."""

        def of_offers(*paths: str) -> set[str]:
            return {word(v) for o in self.offers for p in paths for v in o.values(p)} - {""}

        # An ISBN of ten digits is no GTIN, and differs from the same book's of thirteen.
        old_isbns = {isbn for isbn in self.texts("isbn") if len(name_key(isbn)) == 10}
        currencies = of_offers("priceCurrency", "priceSpecification.priceCurrency")
        return {
            "priceCurrency": {currency.upper() for currency in currencies if is_currency(currency)},
            "availability": {
                _SAME_STOCK.get(state := name_key(given), state)
                for given in of_offers("availability")
            },
            "gtin": set(filter(None, map(gtin_key, self.texts(*GTINS) - old_isbns))),
            "datePublished": {
                month for day in self.texts("datePublished") for month in _months(day)
            },
        }

    @cached_property
    def prices(self) -> set[Decimal]:
        given = (parse_price(value) for offer in self.offers for _, _, value in prices_of(offer))
        return {price for price in given if price is not None}

    @cached_property
    def skus(self) -> set[str]:
        return {sku for sku in self.texts("sku") if name_key(sku) not in _NO_SKU}

    def admits(self, prices: set[Decimal]) -> bool:
        """Return True if one of the prices is among its own, or within its range."""
        low, high = min(self.prices), max(self.prices)
        if any(map(is_aggregate, self.offers)) and any(low <= price <= high for price in prices):
            return True
        return any_among(prices, self.prices)

    def number(self, name: str) -> Decimal | None:
        return next(filter(None, map(parse_price, self.texts(f"aggregateRating.{name}"))), None)
