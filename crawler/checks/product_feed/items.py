"""A feed's item as it was written, and what its values mean."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from crawler.checks.identity import gtin_key, isbn_as_gtin
from crawler.checks.model import Finding
from crawler.checks.prices import amounts_in
from crawler.checks.product_feed import rules
from crawler.checks.rule import Rule
from crawler.checks.vocabulary.values import has_check_digit, is_currency
from crawler.discovery.urls import fetchable, without_password

# Each with the members of schema.org's enumeration that Google reads as it, in lower case.
AVAILABILITY = {
    "instock": {"instock", "limitedavailability", "onlineonly"},
    "outofstock": {"outofstock", "soldout", "discontinued", "instoreonly"},
    "preorder": {"preorder", "presale"},
    "backorder": {"backorder"},
}
CONDITION = {name: {f"{name}condition"} for name in ("new", "refurbished", "used")}
_REQUIRED = ("id", "link", "price", "availability")
_MONEY = re.compile(r"([^\d.,-]*)(\d(?:[\d.,'’\s]*\d)?)([^\d]*)")
_SHOWN = 100  # characters of a value
_LONGEST_ID = 50
# The prefixes of in-store numbers and coupons, in a GTIN of 14 digits. The last is a GTIN-8's.
_RESTRICTED = re.compile(r"\d(?:2|0[245]|99|98[1-4])|0{6}2")


class Money(NamedTuple):
    amounts: set[Decimal]  # `1.480` has two readings
    currency: str | None


class FeedItem(NamedTuple):
    number: int  # from 1
    place: str  # where a person finds it: `line 7`
    damage: str = ""  # why its values cannot be trusted
    id: str = ""
    link: str = ""
    price: str = ""
    sale_price: str = ""
    sale_price_effective_date: str = ""
    availability: str = ""
    condition: str = ""
    gtin: str = ""
    availability_date: str = ""
    installment: str = ""
    subscription_cost: str = ""
    bare_ampersand: str = ""  # in XML: the first `&` that starts no reference, with what follows

    @property
    def url(self) -> str | None:
        return fetchable(self.link)

    @property
    def gtins(self) -> set[str]:
        keys = (gtin_key(isbn_as_gtin(text)) for text in self.gtin.split(","))
        return set(filter(None, keys))

    def on_sale(self, now: datetime) -> bool:
        period = read_period(self.sale_price_effective_date)
        return bool(read_money(self.sale_price)) and (not period or period[0] <= now <= period[1])

    def finding(self, rule: Rule, path: str, detail: str = "", subject: str = "") -> Finding:
        """Return a finding that names the item by its id, which outlasts its row number."""
        name = f"item {self.id[:_SHOWN]}" if self.id and not self.damage else self.place
        value = without_password(f"{name}: {detail}") if detail else name
        return rule.finding("Product", path, subject, value, form=rules.FORMS.get(subject, ""))


ATTRIBUTES = FeedItem._fields[3:-1]


def read_money(text: str) -> Money | None:
    found = _MONEY.fullmatch(text)
    if not found or not (amounts := amounts_in(found[2])):
        return None
    code = (found[1] + found[3]).strip().upper()
    return Money(amounts, code if is_currency(code) else None)


def read_period(text: str) -> tuple[datetime, datetime] | None:
    """Parse `start/end`. A time without a zone is UTC, and a last day counts whole."""
    try:
        first, last = (part.strip() for part in text.split("/"))
        start, end = (datetime.fromisoformat(part) for part in (first, last))
        end += timedelta(days=len(last) <= len("2030-01-31"))
    except (ValueError, OverflowError):
        return None
    return start.replace(tzinfo=start.tzinfo or UTC), end.replace(tzinfo=end.tzinfo or UTC)


def keyword(text: str) -> str:
    """Normalise a value, so that `in stock`, `in_stock` and `In-Stock` are equal."""
    return re.sub(r"[\s_-]", "", text.lower())


def faults(item: FeedItem) -> Iterator[Finding]:
    if item.damage:
        yield item.finding(rules.UNREADABLE, "feed", item.damage)
        return
    for name in ATTRIBUTES:
        text, path = getattr(item, name), f"feed.{name}"
        if not text and name in _REQUIRED:
            yield item.finding(rules.MISSING, path, subject=name)
        elif text and name in _VALID and not _VALID[name](text):
            yield item.finding(rules.INVALID, path, text[:_SHOWN], name)
    yield from _rejections(item)


def _rejections(item: FeedItem) -> Iterator[Finding]:
    """Yield what Google rejects although each value has the right form."""
    if item.bare_ampersand:
        yield item.finding(rules.BARE_AMPERSAND, "feed", item.bare_ampersand)
    if _are_gtins(item.gtin) and any(map(_RESTRICTED.match, item.gtins)):
        yield item.finding(rules.RESTRICTED_GTIN, "feed.gtin", item.gtin[:_SHOWN])
    if keyword(item.availability) in ("preorder", "backorder") and not item.availability_date:
        yield item.finding(rules.NO_DATE, "feed.availability_date", item.availability[:_SHOWN])
    price, sale = read_money(item.price), read_money(item.sale_price)
    if price and not any(price.amounts):
        if not (item.installment or item.subscription_cost):
            yield item.finding(rules.ZERO_PRICE, "feed.price", item.price[:_SHOWN])
    elif price and sale and min(sale.amounts) >= max(price.amounts):
        detail = f"sale_price {item.sale_price[:_SHOWN]}, price {item.price[:_SHOWN]}"
        yield item.finding(rules.NO_REDUCTION, "feed.sale_price", detail)


def _is_period(text: str) -> bool:
    return bool((period := read_period(text)) and period[0] < period[1])


def _is_price(text: str) -> bool:
    return bool((money := read_money(text)) and money.currency)


def _are_gtins(text: str) -> bool:
    return all(
        len(digits) in (8, 12, 13, 14) and gtin_key(digits) and has_check_digit(digits)
        for digits in keyword(text).split(",")
    )


_VALID: dict[str, Callable[[str], object]] = {
    "id": lambda text: len(text) <= _LONGEST_ID,
    "link": fetchable,
    "price": _is_price,
    "sale_price": _is_price,
    "sale_price_effective_date": _is_period,
    # The last is for vehicles, and schema.org has no value that Google reads as it.
    "availability": lambda text: keyword(text) in (*AVAILABILITY, "buildtoorder"),
    "condition": lambda text: keyword(text) in CONDITION,
    "gtin": _are_gtins,
}
