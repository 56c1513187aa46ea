"""Ratings that the page does not show."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice, pairwise
from typing import NamedTuple

from crawler.checks.identity import name_key
from crawler.checks.merchant import is_subject
from crawler.checks.model import Found, Severity
from crawler.checks.page import PageCheck, PageInput
from crawler.checks.prices import amounts_among, amounts_in
from crawler.checks.rich_results.definitions import DOCS
from crawler.checks.rich_results.query import word
from crawler.checks.rule import Rule
from crawler.checks.shown import Shown
from crawler.checks.vocabulary.values import parse_price
from crawler.markup.byte_search import contains, lower, offsets
from crawler.markup.graph import Entity
from crawler.markup.tree import Element

_STARS = re.compile("[★☆⭐✭✮]")
_STAR_BOX = re.compile(r"rating|(?<![a-z])stars?(?![a-z])", re.I)
_WIDGET = re.compile(rf"{_STAR_BOX.pattern}|review|jdgm|yotpo|loox|\bbv[-_]", re.I)
_WIDGET_CODE = (
    b"yotpo judge.me bazaarvoice trustpilot trustedshops okendo stamped.io loox reviews.io "
    b"reviews.co powerreviews feefo turnto".split()
)
_RATING_IN_CODE = re.compile(
    rb"rating_?(?:value|count|av[eg])|(?<=\.)rating\b"
    rb"|(?:(?<=average)|(?<=average_)|(?<=avg)|(?<=avg_))rating"
)
_LABELS = ("alt", "aria-label", "title")
_NAMES = ("class", "id", "src", "href")
_LONG = 200  # characters of an attribute that holds a component's data
# As in "4.2 (17 reviews)" and "Rated 4.20 out of 5 based on 17 customer ratings".
_STATED = re.compile(
    r"(?<![\d.,/$€£])(?<![$€£/] )(?<!of )(?<!von )(?<!sur )([1-5](?:[.,]\d\d?)?)(?![\d.,])"
    r"(?: ?(?:/|out of|von|sur) ?5)?(?: stars?)?[ (|·★☆]+(?:(?:from|based on|aus) )?"
    r"[1-9][\d.,]{0,8} (?:customer )?(?:reviews?|ratings?|votes?|bewertung(?:en)?|avis)\b",
    re.I,
)
_OF_THE_SHOP = re.compile(
    r"trust|google|feefo|reviews\.(?:io|co)|\b(?:seller|store|shop|us)\b", re.I
)
_ROUGHLY = re.compile(r"(?<![\d.,])(\d{1,3}(?:[.,]\d{1,3})?) ?(k\b|\+)", re.I)
_HEADINGS = 200  # that are looked at
_NEAR = 250  # characters from the start of a heading, and pieces of text


class Marked(NamedTuple):
    name: str
    rating: Entity
    number: Decimal


def unshown_in_rating(rated: Entity, shown: Shown, root: Element) -> Marked | None:
    """Return the value or count of its aggregateRating that the page plainly does not show."""
    given = {
        name: Marked(name, rating, number)
        for rating in rated.entities("aggregateRating")[:1]
        for name in ("ratingValue", "bestRating", "reviewCount", "ratingCount")
        for value in rating.values(name)[:1]
        if (number := parse_price(word(value)))
    }
    value, scale = given.pop("ratingValue", None), given.pop("bestRating", None)
    if value is None:
        return None
    best = scale.number if scale and scale.number >= 1 else 5
    stars = value.number * 5 / best
    # A rating that stands there in words is the page's own, whatever a widget may add.
    stated = set(_stated(rated, shown))
    if not stated and _draws_ratings(" ".join(shown.scripts)):
        return None

    def missing_from(texts: list[str]) -> Marked | None:
        numbers = amounts_among(texts)
        if stated:
            seen = any(_rounds_to(stars, n) or round(stars * 2) == n * 2 for n in stated)
        else:
            seen = (
                any(_rounds_to(value.number, n) or _rounds_to(stars, n) for n in numbers)
                or (round(stars * 2) % 2 == 1 and Decimal(round(stars * 2)) / 2 in numbers)
                or any(f"{round(stars * 20)}%" in text for text in texts)
                or any(map(_STARS.search, texts))
            )
        if not seen:
            return value
        counted = any(_is_counted(count.number, numbers, texts) for count in given.values())
        return None if counted else next(iter(given.values()), None)

    if not missing_from(shown.everything):
        return None
    labels, drawn = _labels_and_widgets(root)
    return None if drawn and not stated else missing_from(shown.everything + labels)


def _draws_ratings(code: str) -> bool:
    lowered = lower(code.encode(errors="ignore"))
    return contains(lowered, *_WIDGET_CODE) or any(
        _RATING_IN_CODE.match(lowered, offset) for offset in offsets(lowered, b"rating")
    )


def _rounds_to(value: Decimal, number: Decimal) -> bool:
    """Return True if the value, rounded or truncated to one decimal, may be the number."""
    return -Decimal("0.05") <= value - number < Decimal("0.1")


def _is_counted(count: Decimal, numbers: set[Decimal], texts: list[str]) -> bool:
    """Return True if the page shows the count, even as "1.2K" or "1,200+".

    A count of one always passes, since it is seldom written in digits.
    """
    return (
        count == 1
        or count in numbers
        or any(
            count / 2 <= amount * (1 if mark == "+" else 1000) <= count * Decimal("1.5")
            for text in texts
            for digits, mark in _ROUGHLY.findall(text)
            for amount in amounts_in(digits)
        )
    )


def _stated(rated: Entity, shown: Shown) -> Iterator[Decimal]:
    """Yield the first rating, out of five, written under each heading with the node's name."""
    names = tuple(filter(None, (name_key(word(name)) for name in rated.values("name")[:5])))
    for start, end in islice(pairwise([*shown.headings, len(shown.plain)]), _HEADINGS):
        text = " ".join(" ".join(shown.plain[start : min(end, start + _NEAR)]).split())[:_NEAR]
        found = name_key(text).startswith(names) and _STATED.search(text)
        if found and not _OF_THE_SHOP.search(text):
            yield Decimal(found[1].replace(",", "."))


def _labels_and_widgets(root: Element) -> tuple[list[str], bool]:
    """Return the page's labels, and whether it has a widget that may draw a rating.

    An empty element that is named for ratings is filled by a script or a style sheet.
    """
    labels: list[str] = []
    for node in root.iter("*"):
        labels += filter(None, map(node.get, _LABELS))
        if any(len(data) > _LONG and _draws_ratings(str(data)) for data in node.values()):
            return labels, True
        if node.tag == "svg" and len(list(islice(node.itersiblings("svg"), 5))) == 4:
            return labels, True  # five icons in a row
        empty = len(node) == 0 and not (node.text or "").strip()
        if empty and node.tag not in ("input", "link", "meta", "script", "style", "textarea"):
            named = " ".join([node.tag, *map(str, node.keys()), *(node.get(n, "") for n in _NAMES)])
            parent = node.getparent()
            if _WIDGET.search(named) or (
                parent is not None and node.tag != "a" and _STAR_BOX.search(parent.get("class", ""))
            ):
                return labels, True
    return labels, False


def visibility_rule(name: str, message: str, fix: str, cost: str = "") -> Rule:
    source = f"{DOCS}structured-data/sd-policies"
    return Rule(
        f"visible.{name}",
        "not_visible",
        Severity.WARNING,
        message,
        fix,
        source,
        cost=cost,
        revision=2,
    )


RATING = visibility_rule(
    "rating",
    "{type} is marked up with a rating that the page does not show",
    "Show the rating and its count on the page, or remove aggregateRating.",
)
COUNT = visibility_rule(
    "rating-count",
    "{type} is marked up with a {subject} that the page does not show",
    "Show the number of reviews beside the rating, and mark up the same number.",
)


def _run(page: PageInput) -> Iterator[Found]:
    assert page.document
    for entity in page.graph.entities:
        if "aggregateRating" in entity.properties and is_subject(entity):
            if unshown := unshown_in_rating(entity, page.shown, page.document.tree):
                kind, (name, rating, number) = "+".join(entity.types), unshown
                rule, subject = (RATING, "") if name == "ratingValue" else (COUNT, name)
                yield Found(
                    rule.finding(kind, f"{rating.path}.{name}", subject, str(number)), rating
                )
            break  # the page's own; a list of products seldom shows every count


CHECK = PageCheck(
    _run, [RATING, COUNT], lambda page: page.options.merchant and page.is_html, order=45
)
