"""Limits that Google puts on values, beyond what the vocabulary does."""

import re
from collections.abc import Callable, Iterator

from crawler.audit.rich_results.query import has_content, word
from crawler.audit.rich_results.rules import Check
from crawler.audit.vocabulary.values import is_currency, parse_date, parse_price
from crawler.markup.graph import Entity

_NUMBER = r"-?\d{1,12}(?:\.\d+)?"
_SCALED = re.compile(rf"{_NUMBER}\s*(?:%|/\s*{_NUMBER})")


def each(name: str, accepts: Callable[[str], object], expected: str, error: bool = False) -> Check:
    """A limit on each plain value. An empty one is missing, which is reported as such."""

    def offenders(entity: Entity) -> list[object]:
        return [
            value
            for value in entity.properties[name]
            if not isinstance(value, Entity) and has_content(value) and not accepts(word(value))
        ]

    return Check(name, offenders, expected, error)


def one_of(name: str, words: str) -> Check:
    allowed = words.split()
    return each(name, frozenset(allowed).__contains__, f"one of {', '.join(allowed)}")


def at_least(name: str, count: int) -> Check:
    def offenders(entity: Entity) -> list[object]:
        found = len(entity.properties[name])
        return [found] if 0 < found < count else []

    return Check(name, offenders, f"a list of {count} or more", disqualifies=True)


def length(name: str, least: int, most: int, error: bool = False) -> Check:
    expected = f"{least} to {most} characters long"
    return each(name, lambda text: least <= len(text) <= most, expected, error)


def date(name: str) -> Check:
    return each(name, lambda text: parse_date(text) is not None, "an ISO 8601 date", error=True)


def price(name: str) -> Check:
    expected = "a number with a dot for decimals and no symbol"
    return each(name, lambda text: parse_price(text) is not None, expected, error=True)


def whole(name: str) -> Check:
    return each(name, re.compile(r"\d+(?:\.0+)?").fullmatch, "a whole number", error=True)


def _number(entity: Entity, name: str, default: float) -> float:
    text = next(map(word, entity.properties.get(name, ())), "")
    return float(text) if re.fullmatch(_NUMBER, text) else default


def _off_scale(rating: Entity) -> Iterator[object]:
    worst, best = _number(rating, "worstRating", 1), _number(rating, "bestRating", 5)
    for text in filter(None, map(word, rating.properties["ratingValue"])):
        if re.fullmatch(_NUMBER, number := text.replace(",", ".")):
            if not worst <= float(number) <= best:
                yield text
        elif not _SCALED.fullmatch(text):
            yield text


RATING = Check(
    "ratingValue", _off_scale, "a number from worstRating to bestRating (1 to 5 by default)", True
)
CURRENCY = each("priceCurrency", is_currency, "an ISO 4217 code", True)
ABOVE_ZERO = each("price", lambda text: parse_price(text) != 0, "above zero")._replace(
    disqualifies=True
)
