"""Limits that Google puts on values, beyond what the vocabulary does."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from crawler.checks.rich_results.definitions import Check
from crawler.checks.rich_results.query import compile_test, has_content, word
from crawler.checks.vocabulary.hierarchy import table
from crawler.checks.vocabulary.values import is_currency, parse_date, parse_price
from crawler.markup.graph import Entity

_NUMBER = r"-?\d{1,12}(?:\.\d+)?"
_SCALED = re.compile(rf"{_NUMBER}\s*(?:%|/\s*{_NUMBER})")


def each(
    name: str,
    kind: str,
    accepts: Callable[[str], object],
    expected: str,
    error: bool = False,
    bounds: object = None,
) -> Check:
    """A limit on each plain value. An empty one is missing, which is reported as such."""

    def offenders(entity: Entity) -> list[object]:
        return [
            value
            for value in entity.properties[name]
            if not isinstance(value, Entity) and not accepts(word(value)) and has_content(value)
        ]

    return Check(name, offenders, kind, expected, error, bounds=bounds)


def one_of(name: str, words: str, kind: str = "listed") -> Check:
    allowed = words.split()
    expected = f"one of {', '.join(allowed)}"
    return each(name, kind, frozenset(allowed).__contains__, expected, bounds=words)


def among(name: str, words: str, kind: str = "listed") -> Check:
    """The members of an enumeration that Google takes. The vocabulary reports any other text."""
    allowed = words.split()
    return each(
        name,
        kind,
        lambda text: text in allowed or text not in table().members,
        f"one of {', '.join(allowed)}",
        bounds=words,
    )


def like(name: str, pattern: str, expected: str) -> Check:
    return each(name, "form", re.compile(pattern, re.DOTALL).fullmatch, expected, bounds=pattern)


def at_most(name: str, count: int = 1) -> Check:
    """Microdata often repeats a value, which counts once."""

    def offenders(entity: Entity) -> list[object]:
        values = entity.properties[name]
        if len(values) <= count:
            return []
        found = len({v if isinstance(v, Entity) else word(v) for v in values if has_content(v)})
        return [found] if found > count else []

    expected = f"at most {count} values" if count > 1 else "a single value"
    return Check(name, offenders, "too-many", expected, bounds=count)


def never(name: str, when: str, expected: str) -> Check:
    """A property that is wrong, whatever its value, where `when` holds for its node."""
    test = compile_test(f"{name} {when}")

    def offenders(entity: Entity) -> list[str]:
        return [word(entity.properties[name][0])] if test(entity) else []

    return Check(name, offenders, "excluded", expected, bounds=when)


def distinct(name: str, inner: str, expected: str) -> Check:
    """No two of the nodes under `name` share the value of their property `inner`."""

    def offenders(entity: Entity) -> list[str]:
        seen = Counter(
            text for node in entity.entities(name) for text in set(map(word, node.values(inner)))
        )
        return [text for text, times in seen.items() if text and times > 1][:1]

    return Check(name, offenders, "repeated", expected, bounds=inner)


def at_least(name: str, count: int) -> Check:
    def offenders(entity: Entity) -> list[object]:
        found = len(entity.properties[name])
        return [found] if 0 < found < count else []

    return Check(
        name, offenders, f"at-least-{count}", f"a list of {count} or more", disqualifies=True
    )


def length(name: str, least: int, most: int, error: bool = False) -> Check:
    expected = f"{least} to {most} characters long"
    return each(
        name, "length", lambda text: least <= len(text) <= most, expected, error, (least, most)
    )


def date(name: str) -> Check:
    return each(name, "date", parse_date, "an ISO 8601 date", error=True)


def price(name: str) -> Check:
    expected = "a number with a dot for decimals and no symbol"
    return each(name, "number", lambda text: parse_price(text) is not None, expected, error=True)


def whole(name: str, error: bool = True) -> Check:
    return each(name, "whole", re.compile(r"\d+(?:\.0+)?").fullmatch, "a whole number", error)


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


def _same_as_title(job: Entity) -> list[object]:
    titles = set(map(word, job.values("title"))) - {""}
    return [text for text in map(word, job.properties["description"]) if text in titles]


def _lone_note(name: str) -> Check:
    def offenders(review: Entity) -> list[object]:
        notes = [note for side in _NOTES for note in review.values(f"{side}.itemListElement")]
        return [1] if len(notes) == 1 and review.values(f"{name}.itemListElement") else []

    return Check(name, offenders, "alone", "part of 2 or more statements, pros and cons together")


def _other_group_id(group: Entity) -> list[str]:
    own = set(map(word, group.properties["productGroupID"])) - {""}
    named = map(word, group.values("hasVariant.inProductGroupWithID"))
    return [text for text in named if own and text and text not in own][:1]


_NOTES = ("positiveNotes", "negativeNotes")
NOTES = tuple(map(_lone_note, _NOTES))
NOT_THE_TITLE = Check("description", _same_as_title, "same-as-title", "different from the title")
GROUP_ID = Check(
    "productGroupID", _other_group_id, "mismatch", "the same as each inProductGroupWithID"
)
RATING = Check(
    "ratingValue",
    _off_scale,
    "scale",
    "a number from worstRating to bestRating (1 to 5 by default)",
    True,
)
CURRENCY = each("priceCurrency", "code", is_currency, "an ISO 4217 code", True)
ABOVE_ZERO = each("price", "zero", lambda text: parse_price(text) != 0, "above zero")._replace(
    disqualifies=True
)
