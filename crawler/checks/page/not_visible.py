"""Ratings that the page does not show, and stock that it plainly contradicts."""

import re
from collections.abc import Iterator
from decimal import Decimal

from crawler.checks.merchant import is_subject, offers_of, products_of, term
from crawler.checks.model import Finding, Severity
from crawler.checks.page import Page, PageCheck
from crawler.checks.prices import amounts_among
from crawler.checks.rich_results.definitions import DOCS
from crawler.checks.rich_results.query import word
from crawler.checks.rule import Rule
from crawler.checks.vocabulary.values import parse_price
from crawler.markup.graph import Entity
from crawler.markup.tree import Element


def _rule(name: str, message: str, fix: str) -> Rule:
    source = f"{DOCS}structured-data/sd-policies"
    return Rule(
        f"visible.{name}", "not_visible", Severity.WARNING, message, fix, source, baseline_row=False
    )


RATING = _rule(
    "rating",
    "{type} is marked up with a rating that the page does not show",
    "Show the rating and its count on the page, or remove aggregateRating.",
)
COUNT = _rule(
    "rating-count",
    "{type} is marked up with a {subject} that the page does not show",
    "Show the number of reviews beside the rating, and mark up the same number.",
)
BUYABLE = _rule(
    "marked-out-of-stock",
    "The product is marked up as out of stock, but the page offers it for sale",
    "Write availability from the same stock figure that the page uses.",
)
SOLD_OUT = _rule(
    "marked-in-stock",
    "The product is marked up as in stock, but the page says that it is sold out",
    BUYABLE.fix,
)

_IN_STOCK = {"InStock", "LimitedAvailability", "OnlineOnly"}
_OUT_OF_STOCK = {"OutOfStock", "SoldOut", "Discontinued"}
# The same languages in each, so that a button is never believed beside words that are not known.
_BUY = re.compile(
    r"add to (?:shopping )?(?:cart|basket|bag|trolley)|buy (?:it )?now|in den warenkorb"
    r"|ajouter au panier|añadir (?:a la cesta|al carrito)"
    r"|aggiungi al carrello|in winkelwagen",
    re.I,
)
_HERE = re.compile(r"\W*(?:\d+ )?(?:in stock|auf lager|en stock|op voorraad)\W*", re.I)
_SOLD = (
    r"out[ -]of[ -]stock|sold out|ausverkauft|nicht (?:auf lager|vorrätig)|rupture de stock|épuisé"
    r"|agotado|esaurito|uitverkocht|niet op voorraad"
)
_SOLD_OUT = re.compile(rf"\W*(?:currently |en )?(?:{_SOLD})\W*", re.I)
_DOUBT = re.compile(
    rf"{_SOLD}|unavailable|not available|no longer|not in stock|back ?order|back in stock"
    r"|pre-?order|notify me|discontinued|nicht (?:verfügbar|lieferbar)|indisponible|no disponible"
    r"|non disponibile|niet leverbaar",
    re.I,
)
_STARS = re.compile("[★☆⭐✭✮]")
_STAR_BOX = re.compile(r"rating|(?<![a-z])stars?(?![a-z])", re.I)
_WIDGET = re.compile(rf"{_STAR_BOX.pattern}|review|jdgm|yotpo|loox|\bbv[-_]", re.I)
_WIDGET_CODE = re.compile(
    r"yotpo|judge\.me|bazaarvoice|trustpilot|trustedshops|okendo|stamped\.io|loox|reviews\.(?:io|co)"
    r"|powerreviews|feefo|turnto|rating_?(?:value|count|av[eg])|(?:average|avg)_?rating|\.rating\b",
    re.I,
)
_LABELS = ("alt", "aria-label", "title")
_NAMES = ("class", "id", "src", "href")
_LONG = 200  # characters of an attribute that holds a component's data


def _applies(page: Page) -> object:
    return page.options.merchant and page.document and page.document.is_html


def _run(page: Page) -> Iterator[Finding]:
    for entity in page.graph.entities:
        if "aggregateRating" in entity.properties and is_subject(entity):
            yield from _unshown_rating(page, entity)
            break  # the page's own; a list of products seldom shows every count
    yield from _contradicted_stock(page)


def _unshown_rating(page: Page, rated: Entity) -> Iterator[Finding]:
    assert page.document
    given = {
        name: (f"{rating.path}.{name}", number)
        for rating in rated.entities("aggregateRating")[:1]
        for name in ("ratingValue", "reviewCount", "ratingCount")
        for value in rating.values(name)[:1]
        if (number := parse_price(word(value)))
    }
    if "ratingValue" not in given or any(map(_WIDGET_CODE.search, page.shown.scripts)):
        return
    labels, drawn = _labels_and_widgets(page.document.tree)
    if drawn:
        return
    texts = page.shown.everything + labels
    numbers, kind = amounts_among(texts), "+".join(rated.types)
    path, value = given.pop("ratingValue")
    # Shown rounded, or cut short.
    seen = any(-Decimal("0.05") <= value - number < Decimal("0.1") for number in numbers)
    if not seen and not any(map(_STARS.search, texts)):
        yield RATING.finding(kind, path, value=str(value))
    elif given and not any(count in numbers for _, count in given.values()):
        name, (path, count) = next(iter(given.items()))
        yield COUNT.finding(kind, path, name, str(count))


def _labels_and_widgets(root: Element) -> tuple[list[str], bool]:
    """An empty element that is named for ratings is filled by a script or a style sheet."""
    labels: list[str] = []
    for node in root.iter("*"):
        labels += filter(None, map(node.get, _LABELS))
        if any(len(data) > _LONG and _WIDGET_CODE.search(str(data)) for data in node.values()):
            return labels, True
        empty = len(node) == 0 and not (node.text or "").strip()
        if empty and node.tag not in ("input", "link", "meta", "script", "style", "textarea"):
            named = " ".join([node.tag, *map(str, node.keys()), *(node.get(n, "") for n in _NAMES)])
            parent = node.getparent()
            if _WIDGET.search(named) or (
                parent is not None and node.tag != "a" and _STAR_BOX.search(parent.get("class", ""))
            ):
                return labels, True
    return labels, False


def _contradicted_stock(page: Page) -> Iterator[Finding]:
    offers = [offer for product in products_of(page.graph) for offer in offers_of(product)]
    states = {term(value) for offer in offers for value in offer.values("availability")}
    if not states or not (states <= _OUT_OF_STOCK or states <= _IN_STOCK):
        return
    shown = page.shown
    path = next(f"{offer.path}.availability" for offer in offers if offer.values("availability"))
    sells = any(map(_BUY.search, shown.buttons)) or any(map(_HERE.fullmatch, _short(shown.plain)))
    offered = any(map(_BUY.search, shown.plain))  # as a link, or disabled until a size is chosen
    if states <= _OUT_OF_STOCK:
        if sells and not any(map(_DOUBT.search, shown.everything)):
            yield BUYABLE.finding("Product", path, value=min(states))
    elif not sells and any(map(_SOLD_OUT.fullmatch, _short(shown.plain))) and not offered:
        yield SOLD_OUT.finding("Product", path, value=min(states))


def _short(texts: list[str]) -> Iterator[str]:
    return (short for text in texts if 0 < len(short := text.strip()) < 40)


CHECK = PageCheck(_run, [RATING, COUNT, BUYABLE, SOLD_OUT], _applies, order=45)
