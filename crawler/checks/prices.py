"""The amounts that a reader sees on a page, in whichever local format they are written."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import repeat

from crawler.checks.vocabulary.values import is_currency

_HALF_CENT = Decimal("0.005")
_EDGE = "|"  # stands where a tag parts two pieces of text
_MARKS = {"\u2019": "'", "\u02bc": "'", "\u066b": ",", "\u066c": "'", "\u060c": ",", "\xb7": "."}
_MARKS |= dict.fromkeys("\xad\u200b\u200e\u200f\u2060\ufeff", "")
_RAISED_DIGITS = "\u2070\xb9\xb2\xb3\u2074-\u2079"
_RAISED = re.compile(f"[{_RAISED_DIGITS}]+")
_FROM_A_DIGIT = re.compile(rf"[\d{_RAISED_DIGITS}][^a-zA-Z]*+")  # a letter ends any amount
_TAG_AT_SEPARATOR = re.compile(r"(?<=\d)\|*([.,'])\|*(?=\d)")
# Taken whole, so that 234 is found neither in 1,234.56 nor in 1 234,56.
_NUMBER = r"(?:\d{1,3}(?> \d{3}(?!\d))++|\d++)(?>[.,']\d++)*+"
_NUMBERS = re.compile(_NUMBER)
# Cents in an element of their own, or after the currency's sign: 19<sup>99</sup>, 19€99.
_CENTS = r"(?:[ |]*+[.,€$£][ |]*+| ?\|[ |]*+)(\d\d)(?![.,']?\d)"
_CENTS_APART = re.compile(rf"({_NUMBER})(?:(?={_CENTS})|)")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,' ])(?:\d{2,3}\1)*\d{3}")
_CURRENCY = r"(?:[$€£¥₹₽₩₺₪฿]|\b(?:USD|EUR|GBP|CHF|SEK|NOK|DKK|PLN|CZK|kr|zł|Kč|Rs|руб)\b)"
_MONEY = re.compile(
    rf"{_CURRENCY}\.? ?[0.,]{{0,4}}[1-9]|[1-9][\d.,-]{{0,9}} ?{_CURRENCY}"
    r"|[1-9]0*[.,]\d\d(?![.,]?\d)"
)
# The currencies that each sign may stand for.
_SIGNS = {
    "$": "ARS AUD BBD BMD BND BRL BSD BZD CAD CLP COP CUP CVE DOP FJD GYD HKD JMD KYD LRD MOP MXN "
    "NAD NIO NZD SBD SGD SRD TOP TTD TWD USD UYU WST XCD ZWG ZWL",
    "£": "GBP EGP FKP GIP LBP SHP SSP SYP",
    "¥": "JPY CNY",
    "kr": "SEK NOK DKK ISK",
    "€": "EUR",
    "₹": "INR",
    "₽": "RUB",
    "₩": "KRW",
    "₺": "TRY",
    "₪": "ILS",
    "฿": "THB",
    "zł": "PLN",
    "Kč": "CZK",
}
_SIGN = rf"(?<![A-Za-z])[A-Z]{{3}}(?![A-Za-z])|{'|'.join(map(re.escape, _SIGNS))}"
_WITH_SIGNS = re.compile(rf"(?:({_SIGN}) ?)?({_NUMBER})(?= ?({_SIGN})(?![a-z])|)")
_TOMAN = "تومان"  # ten rials. It has no ISO code, so shops show tomans and mark up rials.
_MULTIPLES = {
    word: 10**power
    for power, words in {
        3: "هزار ribu rb nghìn",
        4: "万 萬 만",
        5: "lakh lac",
        6: "میلیون million juta jt triệu млн",
        7: "crore cr",
        8: "億 亿 억",
    }.items()
    for word in words.split()
}
# As in 2.5 lakh, and in 2万4500, where the rest follows.
_MULTIPLE = re.compile(
    rf"(\d(?<![\d.,]\d)[\d.,]{{0,12}}+)[\s|]*+({'|'.join(_MULTIPLES)})s?(?![a-z])"
    r"[ |]?(\d[\d,]{0,4})?"
)
# Prose is long and slow to search. This runs from the end of a word to the last two words before a
# digit, which leaves each number its currency and its multiple. A range is quicker than `\D`.
_PROSE = re.compile(r"\s(?<=[a-zA-Z]\s)[\0-/:-\xb1\xc0-\u065f]*\s(?=[^\s\d]++\s++\S)")
_LONGEST = 40  # characters; anything longer is no price


def amounts_among(texts: Iterable[str]) -> set[Decimal]:
    """Return every amount in these pieces of text, which tags separate on the page."""
    whole_text = _EDGE.join(texts)
    amounts = amounts_in(text := _PROSE.sub(" ", whole_text))
    for number, word, rest in _MULTIPLE.findall(text.lower()):
        wholes = {amount * _MULTIPLES[word] for amount in amounts_in(number)}
        amounts |= {whole + part for whole in wholes for part in (0, *amounts_in(rest))}
    return amounts | {amount * 10 for amount in amounts} if _TOMAN in whole_text else amounts


def shows_money(texts: Iterable[str]) -> bool:
    """Return True if an amount above zero stands beside a currency, or has cents."""
    return _MONEY.search(_around_digits(texts)) is not None


def money_among(texts: Iterable[str]) -> Iterator[tuple[set[Decimal], set[str]]]:
    """Yield the readings of each number that stands beside a currency, and what that may be."""
    text = _around_digits(texts)
    for before, number, after in dict.fromkeys(m.groups() for m in _WITH_SIGNS.finditer(text)):
        one, other = currencies_of(before or ""), currencies_of(after or "")
        if one or other:
            # In `$5 CAD` both belong to it. Signs that differ are its own and a neighbour's.
            yield set(readings(number)), one & other or one | other


def _around_digits(texts: Iterable[str]) -> str:
    return " ".join(_PROSE.sub(" ", " ".join(texts)).split())


def currencies_of(sign: str) -> set[str]:
    return {sign} if is_currency(sign) else set(_SIGNS.get(sign, "").split())


def amounts_in(text: str) -> set[Decimal]:
    """Return every amount that `text` can be read as. `1.234` is both 1234 and 1.234."""
    text = "x".join(dict.fromkeys(_FROM_A_DIGIT.findall(text)))
    text = unicodedata.normalize("NFKC", _RAISED.sub(rf"{_EDGE}\g<0>", text))
    for mark, plain in _MARKS.items():  # several times as fast as `translate`
        text = text.replace(mark, plain)
    text = _TAG_AT_SEPARATOR.sub(r"\1", " ".join(text.split()))
    found = set(_CENTS_APART.findall(text))
    # A tag may also stand for the space between thousands.
    spaced = " ".join(text.replace(_EDGE, " ").split())
    amounts: set[Decimal] = set()
    for number, cents in found.union(zip(_NUMBERS.findall(spaced), repeat(""))):
        for amount in readings(number):
            amounts.add(amount)
            if cents and amount.as_tuple().exponent == 0:
                amounts.add(Decimal(f"{amount}.{cents}"))
    return amounts


def any_among(prices: Iterable[Decimal], amounts: set[Decimal]) -> bool:
    """Return True if a price is within half a cent of an amount, since pages show it rounded."""
    ordered = sorted(amounts)
    for price in prices:
        at = bisect_left(ordered, price)
        if any(abs(price - near) <= _HALF_CENT for near in ordered[max(at - 1, 0) : at + 1]):
            return True
    return False


def readings(number: str) -> Iterator[Decimal]:
    if len(number) > _LONGEST:
        return
    if number.isdecimal():
        yield Decimal(number)
        return
    number = re.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), number)
    if digits := _whole(number):
        yield Decimal(digits)
    for mark in ".,'":
        whole, _, fraction = number.rpartition(mark)
        if fraction.isdigit() and mark not in whole and (digits := _whole(whole)):
            yield Decimal(f"{digits}.{fraction}")


def _whole(number: str) -> str | None:
    if grouped := _GROUPED.fullmatch(number):
        return number.replace(grouped[1], "")
    return number if number.isdigit() else None
