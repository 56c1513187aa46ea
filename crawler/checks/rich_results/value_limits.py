"""Limits that Google puts on values, beyond what the vocabulary does."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from crawler.checks.repair import Repair
from crawler.checks.rich_results import repairs
from crawler.checks.rich_results.definitions import Limit
from crawler.checks.rich_results.query import Value, compile_test, has_content, is_any, word
from crawler.checks.vocabulary.hierarchy import ancestors, table
from crawler.checks.vocabulary.repairs import currency_code, plain_price
from crawler.checks.vocabulary.values import (
    has_check_digit,
    is_country_code,
    is_currency,
    is_url,
    parse_date,
    parse_instant,
    parse_price,
)
from crawler.markup.graph import Entity

_NUMBER = r"-?\d{1,12}(?:\.\d+)?"
_SCALED = re.compile(rf"{_NUMBER}\s*(?:%|/\s*{_NUMBER})")
_LOCAL_TIME = re.compile(r"[\d-]{8,10}[T ][\d:.,]+", re.IGNORECASE)
_ABSOLUTE = re.compile(r"(?:https?:)?//", re.IGNORECASE)
_REFERENCE = re.compile(r"(?:https?:|[/#])\S*")
_NO_COUNTRY = re.compile(
    r".*\b(?:anywhere|remote|worldwide|global|international|hybrid|various|multiple|unavailable)\b.*"
    r"|europe(?:an union)?|asia|africa|(?:north|south|latin) america|emea|apac|latam"
    r"|n/a|none|null|undefined|unknown|[\W\d]+",
    re.IGNORECASE,
)
_BETWEEN_NAMES = re.compile(r"[,;&]| (?:and|und|et) ")
_PIXELS = re.compile(r"([1-9]\d{0,5})(?: ?px)?")
LOGO_SIDE = 112


def each(
    name: str,
    kind: str,
    accepts: Callable[[str], object],
    expected: str,
    error: bool = False,
    bounds: object = None,
    repair: Repair | None = None,
) -> Limit:
    """Limit each plain value. Empty ones are skipped, since they are reported as missing."""

    def offenders(entity: Entity) -> list[object]:
        return [
            value
            for value in entity.properties[name]
            if not isinstance(value, Entity) and not accepts(word(value)) and has_content(value)
        ]

    return Limit(name, offenders, kind, expected, error, bounds=bounds, repair=repair)


def one_of(name: str, words: str, kind: str = "listed") -> Limit:
    allowed = words.split()
    expected = f"one of {', '.join(allowed)}"
    accepts, repair = frozenset(allowed).__contains__, repairs.listed_word(allowed)
    return each(name, kind, accepts, expected, bounds=words, repair=repair)


def action(words: str, kind: str) -> Limit:
    """Limit `interactionType`, which is written as a type's name or as a node of that type."""
    limit, allowed = one_of("interactionType", words, kind), tuple(words.split())

    def offenders(counter: Entity) -> list[object]:
        typed = (node.types for node in counter.entities(limit.name) if node.types)
        others = ("+".join(types) for types in typed if not is_any(types, allowed))
        return [*limit.offenders(counter), *others]

    return limit._replace(offenders=offenders)


def among(name: str, words: str, kind: str = "listed") -> Limit:
    """Limit an enumeration to the members that Google takes. The vocabulary reports other text."""
    allowed = words.split()
    return each(
        name,
        kind,
        lambda text: text in allowed or text not in table().members,
        f"one of {', '.join(allowed)}",
        bounds=words,
    )


def like(name: str, pattern: str, expected: str) -> Limit:
    return each(name, "form", re.compile(pattern, re.DOTALL).fullmatch, expected, bounds=pattern)


def at_most(name: str, count: int = 1) -> Limit:
    """Limit the number of distinct values, since Microdata often repeats one."""

    def offenders(entity: Entity) -> list[object]:
        values = entity.properties[name]
        if len(values) <= count:
            return []
        found = len({v if isinstance(v, Entity) else word(v) for v in values if has_content(v)})
        return [found] if found > count else []

    expected = f"at most {count} values" if count > 1 else "a single value"
    return Limit(name, offenders, "too-many", expected, bounds=count)


def never(name: str, when: str, expected: str) -> Limit:
    """Forbid the property, whatever its value, where `when` holds for its node."""
    test = compile_test(f"{name} {when}")

    def offenders(entity: Entity) -> list[str]:
        return [word(entity.properties[name][0])] if test(entity) else []

    return Limit(name, offenders, "excluded", expected, bounds=when)


def distinct(name: str, inner: str, expected: str) -> Limit:
    """Require the nodes under `name` to differ in their property `inner`."""

    def offenders(entity: Entity) -> list[str]:
        seen = Counter(
            text for node in entity.entities(name) for text in set(map(word, node.values(inner)))
        )
        return [text for text, times in seen.items() if text and times > 1][:1]

    return Limit(name, offenders, "repeated", expected, bounds=inner)


def at_least(name: str, count: int, fix: str | None = None) -> Limit:
    def offenders(entity: Entity) -> list[object]:
        found = len(entity.properties[name])
        return [found] if 0 < found < count else []

    items = "images" if name == "image" else "items"
    message = f"{{type}} has too few {items} for Google to show it: it needs {count} or more"
    kind, expected = f"at-least-{count}", f"a list of {count} or more"
    return Limit(name, offenders, kind, expected, disqualifies=True, message=message, fix=fix)


def length(name: str, least: int, most: int, error: bool = False, kind: str = "length") -> Limit:
    expected = f"{least} to {most} characters long"
    return each(name, kind, lambda text: least <= len(text) <= most, expected, error, (least, most))


def date(name: str) -> Limit:
    return each(name, "date", parse_date, "an ISO 8601 date", error=True, repair=repairs.write_date)


def zoned(names: str) -> tuple[Limit, ...]:
    """Require a time zone on each time. A bare date passes, as in Google's examples."""
    expected = "given with a time zone, as in 2025-03-31T09:30:00+01:00"
    return tuple(
        each(name, "zone", lambda text: not _LOCAL_TIME.fullmatch(text), expected)
        for name in names.split()
    )


def absolute(names: str) -> tuple[Limit, ...]:
    """Forbid relative URLs. The vocabulary reports what is no URL at all."""

    def check(name: str) -> Limit:
        def offenders(entity: Entity) -> list[str]:
            return [t for t in _texts(entity, name) if not _ABSOLUTE.match(t) and is_url(t)]

        expected = "a full URL, starting with https://"
        return Limit(name, offenders, "relative", expected, repair=repairs.absolute_url)

    return tuple(map(check, names.split()))


def link(name: str) -> Limit:
    """Require at least one of the values to be a URL."""

    def offenders(entity: Entity) -> list[str]:
        wrong = [text for text in _texts(entity, name) if not is_url(text)]
        return wrong[:1] if len(wrong) == len(entity.properties[name]) else []

    return Limit(name, offenders, "url", "a URL", error=True)


def node(name: str, types: str, error: bool = False) -> Limit:
    """Require a node of one of the types, rather than text or another node.

    As an error, it spares what Google may still use: a text that could be an `@id`, and any value
    that stands beside a fitting one.
    """
    wanted = tuple(types.split())

    def misfits(value: Value) -> bool:
        if not isinstance(value, Entity):
            return has_content(value) and not (error and _REFERENCE.fullmatch(word(value)))
        known = value.types and all(map(ancestors, value.types))
        return bool(known) and not is_any(value.types, (*wanted, "Role"))

    def offenders(entity: Entity) -> list[object]:
        values = entity.properties[name]
        wrong = ["+".join(v.types) if isinstance(v, Entity) else v for v in values if misfits(v)]
        return [] if error and len(wrong) < len(values) else [*wrong[:1]]

    kind = "-".join(["needs" if error else "takes", *wanted])
    expected = f"a node of type {' or '.join(wanted)}"
    return Limit(name, offenders, kind, expected, error, repair=repairs.as_node)


def agents(names: str) -> tuple[Limit, ...]:
    return tuple(node(name, "Person Organization") for name in names.split())


def single(names: str) -> tuple[Limit, ...]:
    return tuple(map(at_most, names.split()))


def ordered(first: str, last: str) -> Limit:
    """Require `first` not to exceed `last`. Dates compare by day, unless both have a time."""

    def offenders(entity: Entity) -> list[str]:
        low, high = (next(iter(_texts(entity, name)), "") for name in (first, last))
        if (least := parse_price(low)) is not None and (most := parse_price(high)) is not None:
            return [high] if least > most else []
        since, until = parse_instant(low), parse_instant(high)
        if since and until and bool(since.tzinfo) == bool(until.tzinfo):
            return [high] if since > until else []
        start, end = parse_date(low), parse_date(high)
        return [high] if start and end and start > end else []

    return Limit(
        last, offenders, f"before-{first}", f"equal to {first} or beyond it", bounds="time"
    )


def country_code(name: str) -> Limit:
    return each(name, "form", is_country_code, "a two-letter ISO 3166-1 code", bounds="ISO 3166-1")


def gtin(name: str) -> Limit:
    lengths = (int(name[4:]),) if name[4:] else (8, 12, 13, 14)

    def accepts(text: str) -> bool:
        if not text.isdecimal():  # another limit reports that
            return True
        return len(text) in lengths and has_check_digit(text)

    digits = name[4:] or "8, 12, 13 or 14"
    return each(name, "check-digit", accepts, f"{digits} digits that end in the right check digit")


def _texts(entity: Entity, name: str) -> list[str]:
    plain = (value for value in entity.properties.get(name, ()) if not isinstance(value, Entity))
    return [text for value in plain if (text := str(value).strip())]


def price(name: str) -> Limit:
    expected = "a number with a dot for decimals and no symbol"
    return each(
        name,
        "number",
        lambda text: parse_price(text) is not None,
        expected,
        error=True,
        repair=plain_price,
    )


def whole(name: str, error: bool = True) -> Limit:
    return each(
        name,
        "whole",
        re.compile(r"\d+(?:\.0+)?").fullmatch,
        "a whole number",
        error,
        repair=repairs.plain_count,
    )


def count(name: str) -> Limit:
    """Require a number alone. Separators pass, since Google may well read `1,200`."""
    return each(
        name,
        "number",
        re.compile(r"\d[\d., ]*").fullmatch,
        "a number alone",
        error=True,
        repair=repairs.plain_count,
    )


def _number(entity: Entity, name: str, default: float) -> float:
    text = next(map(word, entity.properties.get(name, ())), "").replace(",", ".")
    return float(text) if re.fullmatch(_NUMBER, text) else default


def _off_scale(rating: Entity) -> Iterator[object]:
    worst, best = _number(rating, "worstRating", 1), _number(rating, "bestRating", 5)
    for text in filter(None, map(word, rating.properties["ratingValue"])):
        if re.fullmatch(_NUMBER, number := text.replace(",", ".")):
            if not worst <= float(number) <= best:
                yield text
        elif not _SCALED.fullmatch(text):
            yield text


def _is_free(text: str) -> bool:
    amount = parse_price(text)
    return amount is not None and amount <= 0


def _other_currency(offer: Entity) -> list[str]:
    own = {word(value).upper() for value in offer.values("priceCurrency")} - {""}
    rates = map(word, offer.values("shippingDetails.shippingRate.currency"))
    return [code for code in rates if own and code and code.upper() not in own][:1]


def _mixed_types(entity: Entity) -> list[str]:
    items = entity.entities("itemListElement.item")
    kinds = [k for k in CAROUSEL_TYPES if any(is_any(item.types, (k,)) for item in items)]
    return [", ".join(kinds)] if len(kinds) > 1 else []


def _same_as_title(job: Entity) -> list[object]:
    titles = set(map(word, job.values("title"))) - {""}
    return [text for text in map(word, job.properties["description"]) if text in titles]


def _lone_note(name: str) -> Limit:
    def offenders(review: Entity) -> list[object]:
        notes = [note for side in _NOTES for note in review.values(f"{side}.itemListElement")]
        return [1] if len(notes) == 1 and review.values(f"{name}.itemListElement") else []

    return Limit(name, offenders, "alone", "part of 2 or more statements, pros and cons together")


def _other_group_id(group: Entity) -> list[str]:
    own = set(map(word, group.properties["productGroupID"])) - {""}
    named = map(word, group.values("hasVariant.inProductGroupWithID"))
    return [text for text in named if own and text and text not in own][:1]


def _may_be_a_country(text: str) -> bool:
    """Return True for a code or a name. Job boards write names in every language."""
    if len(text) == 2 and text.isascii():
        return is_country_code(text) or text.upper() == "UK"
    return not _NO_COUNTRY.fullmatch(text)


def _is_one_name(text: str) -> bool:
    """Return False for several full names. `Ann Lee, PhD` and `Lee, Ann` are one."""
    parts = (part.split() for part in _BETWEEN_NAMES.split(text))
    names = [words for words in parts if len(words) > 1 and not words[-1].isupper()]
    return sum(words[0][0].isupper() and words[-1][0].isupper() for words in names) < 2


def _small_logos(organisation: Entity) -> list[str]:
    """Return the declared size of a logo, if none is large enough. An SVG file has any size."""
    sizes = []
    for logo in organisation.properties["logo"]:
        if not isinstance(logo, Entity):
            return []
        given = (
            v for n in ("width", "width.value", "height", "height.value") for v in logo.values(n)
        )
        sides = [int(found[1]) for v in given if (found := _PIXELS.fullmatch(word(v)))]
        files = _texts(logo, "url") + _texts(logo, "contentUrl")
        if min(sides, default=LOGO_SIDE) >= LOGO_SIDE or any(".svg" in file for file in files):
            return []
        sizes.append(" by ".join(map(str, sides)))
    return sizes[:1]


def _relative_crumbs(crumb: Entity) -> list[str]:
    """Return each relative address, read as it is written, since the graph resolves an `@id`."""
    items = (source.node.get("item") for source in crumb.sources)
    ids = [item.get("@id") for item in items if isinstance(item, dict) and "url" not in item]
    paths = [text for text in ids if isinstance(text, str) and re.match(r"\.{0,2}/(?!/)", text)]
    return [*map(str, _ITEM.offenders(crumb)), *paths]


(_ITEM,) = absolute("item")
CRUMB = _ITEM._replace(offenders=_relative_crumbs, bounds="@id")
JOB_COUNTRY = each("addressCountry", "country", _may_be_a_country, "a country, such as US")
SALARY = each(
    "value", "salary", lambda _: False, "a QuantitativeValue with a unitText, such as YEAR"
)
ONE_AUTHOR = each(
    "name",
    "one-author",
    _is_one_name,
    "one person's name alone, with each author listed separately",
)
LOGO = Limit("logo", _small_logos, "small", f"at least {LOGO_SIDE} by {LOGO_SIDE} pixels")
MODIFIED = ordered("datePublished", "dateModified")._replace(source="tiercrawl")
CAROUSEL_TYPES = ("Course", "Movie", "Recipe", "Restaurant")
ONE_TYPE = Limit("itemListElement", _mixed_types, "mixed", "a list of one type", disqualifies=True)
SHIPPING_CURRENCY = Limit("shippingDetails", _other_currency, "currency", "in the offer's currency")
_NOTES = ("positiveNotes", "negativeNotes")
NOTES = tuple(map(_lone_note, _NOTES))
NOT_THE_TITLE = Limit("description", _same_as_title, "same-as-title", "different from the title")
GROUP_ID = Limit(
    "productGroupID", _other_group_id, "mismatch", "the same as each inProductGroupWithID"
)
RATING = Limit(
    "ratingValue",
    _off_scale,
    "scale",
    "a number from worstRating to bestRating (1 to 5 by default)",
    True,
    repair=repairs.plain_rating,
)
CURRENCY = each(
    "priceCurrency", "code", is_currency, "an ISO 4217 code", True, repair=currency_code
)
ABOVE_ZERO = each("price", "zero", lambda text: not _is_free(text), "above zero")._replace(
    disqualifies=True
)
