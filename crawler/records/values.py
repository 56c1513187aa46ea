"""The field types, in `TYPES`. Each reader gives None for text that is not of its type."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

_LARGEST = 2**53 - 1  # what canonical JSON holds exactly
_DIGITS = re.compile(r"((?<!\w)[-−])?([.,]?\d(?:\d|[.,'’]\d|\s\d{3}(?!\d))*)")
_NUMBER = {
    mark: re.compile(rf"(?:[1-9]\d{{0,2}}(?:[{group}'’\s]\d{{3}})+|\d*)(?:[{mark}]\d+)?")
    for mark, group in (".,", ",.")
}
_ONE_NUMBER = re.compile(r"\D*\d(?:\d|[.,'’\s]\d)*\D*")
_ISO_DATE = re.compile(r"(?<!\d)(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<month>[a-z]{3,9})\.?"
_WORDED_DATES = [
    re.compile(rf"\b{first} {second},? (?P<year>\d{{4}})\b", re.I)
    for first, second in ((_DAY, _MONTH), (_MONTH, _DAY))
]


def composed(text: str) -> str:
    """NFC, and free of the half characters that JSON escapes can hold."""
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())


def tidy(text: str) -> str:
    return composed(" ".join(text.split()))


def number(text: str, decimal: str | None = None) -> int | float | None:
    """The first number. `1,5` is refused, and not read as 15, unless `decimal` is a comma."""
    mark, found = decimal or ".", _DIGITS.search(text)
    if not found or not _NUMBER[mark].fullmatch(found[2]):
        return None
    amount = Decimal(re.sub(rf"[^\d{mark}]", "", found[2]).replace(",", "."))
    return _exact(-amount if found[1] else amount)


def price(text: str, decimal: str | None = None) -> int | float | None:
    from price_parser import Price

    amount = Price.fromstring(text, decimal_separator=decimal).amount
    return None if amount is None else _exact(amount)


def _exact(amount: Decimal) -> int | float | None:
    if abs(amount) > _LARGEST:
        return None
    return int(amount) if amount == int(amount) else float(amount)


def date(text: str, layout: str | None = None) -> str | None:
    """As YYYY-MM-DD. `01/02/2026` could be either of two days, so it needs a `layout`."""
    attempts = [(text, layout)] if layout else []
    if not layout:
        attempts += [("-".join(found), "%Y-%m-%d") for found in _ISO_DATE.findall(text)]
        attempts += [
            (found.expand(r"\g<day> \g<month> \g<year>"), f"%d {month} %Y")
            for pattern in _WORDED_DATES
            for found in pattern.finditer(text)
            for month in ("%B", "%b")
        ]
    for written, expected in attempts:
        with suppress(ValueError):
            return datetime.strptime(written, expected).date().isoformat()  # noqa: DTZ007
    return None


def url(text: str, base: str) -> str | None:
    with suppress(ValueError):
        whole = urljoin(base, text)
        if urlsplit(whole).scheme in ("http", "https"):
            return whole
    return None


class Notation(NamedTuple):
    """How a field's values are written, and where."""

    decimal: str | None = None
    date_format: str | None = None
    base_url: str = ""
    structured: bool = False  # in structured data


class FieldType(NamedTuple):
    read: Callable[[str, Notation], object]
    wanted: str  # ends "must be ...", for someone who typed something else
    # A page's value may stand among others, but a typed-in answer must be one alone.
    alone: Callable[[str], object] = bool
    many: bool = False


def _written_price(text: str, how: Notation) -> int | float | None:
    # schema.org fixes the point as the decimal mark, so there 1.299 is not 1299.
    plain = how.structured and re.fullmatch(r"\d+\.\d+", text)
    return price(text, how.decimal or ("." if plain else None))


TYPES = {
    "text": FieldType(lambda text, _: text, "text"),
    "number": FieldType(
        lambda text, how: number(text, how.decimal),
        'one number, such as 1234.5 (for a decimal comma, set "decimal")',
        alone=_ONE_NUMBER.fullmatch,
    ),
    "price": FieldType(_written_price, "one price, such as 12.50", alone=_ONE_NUMBER.fullmatch),
    "date": FieldType(
        lambda text, how: date(tidy(text), how.date_format),
        'a date such as 2026-01-31 (for another order, set "date_format")',
    ),
    "url": FieldType(
        lambda text, how: url(text, how.base_url),
        "an address that begins with https://",
        alone=lambda text: len(text.split()) == 1,
    ),
    "list": FieldType(lambda text, _: text, "a list of text", many=True),
}
