"""Amounts on a page that are not its product's: other products' prices, and shipping thresholds."""

import re
from copy import deepcopy
from decimal import Decimal

from crawler.checks.page import PageInput
from crawler.checks.prices import any_among, money_among
from crawler.checks.shown import Shown, shown_in
from crawler.discovery.links import resolve
from crawler.discovery.patterns import is_utility, url_pattern
from crawler.discovery.scope import host_of
from crawler.markup.byte_search import count, rfind
from crawler.markup.document import Document
from crawler.markup.passages import is_within
from crawler.markup.tree import Element, text_of, with_ancestors

_LISTS = ("related", "upsell", "up-sell", "cross-sell", "crosssell", "recommendation", "similar")
_LIST = re.compile("|".join(_LISTS), re.I)
_SHIPPING = r"shipping|delivery|versand|livraison|envío|spedizione|verzending"
_MINIMUM = r"over|above|ab|dès|à partir de|a partir de|sopra|oltre|vanaf|boven"
_FREE = r"free|frei|gratis|gratuit|kostenlos|offert"
_WORDS = r"[^\d|,.]{0,30}"  # within one clause and one element
_THRESHOLD = re.compile(
    rf"(?:(?:{_FREE}){_WORDS}(?:{_SHIPPING})|(?:{_SHIPPING}){_WORDS}(?:{_FREE})){_WORDS}"
    rf" (?:{_MINIMUM})(?:\W|chf|eur|gbp|usd){{1,8}}[\d.,]+",
    re.I,
)
_SHIPS = re.compile(_SHIPPING.encode())
_LEAD_IN = 120  # bytes before a text


def may_be_aside(document: Document, text: slice) -> bool:
    """Return False if the raw bytes show that the text is in no tile, list or shipping line."""
    page = document.lowered
    if is_within(page, text.start, b"<a ", b"</a>"):
        return True
    if _SHIPS.search(page, max(text.start - _LEAD_IN, 0), text.stop):
        return True
    heading = rfind(page, b"<h1", text.start)
    return heading >= 0 and any(count(page, name.encode(), heading, text.start) for name in _LISTS)


def shown_without_asides(page: PageInput, price: Decimal) -> Shown:
    """Return what the page shows, without shipping thresholds and other products' prices.

    The first amount under the heading is the product's own, in whatever box or link it stands.
    """
    assert page.document
    below_heading = page.shown.plain[min(page.shown.headings, default=0) :]
    first, _ = next(money_among(_without_thresholds(below_heading)), (set[Decimal](), None))
    if any_among([price], first):
        return page.shown
    root = deepcopy(page.document.tree)
    links = [link for link in root.iter("a") if _leads_to_another_product(link, page.document)]
    tiles = [link for link in links if link.find(".//img") is not None]
    boxes = with_ancestors(links) - with_ancestors(root.iter("h1", "body"))
    lists = [box for box in boxes if _LIST.search(f"{box.get('class')} {box.get('id')}")]
    names = [n.lower() for p in page.products for n in p.values("name") if n and isinstance(n, str)]
    for aside in tiles + lists:
        if not any(name in text_of(aside).lower() for name in names):
            aside.clear(keep_tail=True)  # type: ignore[call-arg]
    shown = shown_in(root)
    shown.plain, shown.everything = map(_without_thresholds, (shown.plain, shown.everything))
    return shown


def _without_thresholds(pieces: list[str]) -> list[str]:
    return _THRESHOLD.sub("", "|".join(pieces)).split("|")


def _leads_to_another_product(link: Element, document: Document) -> bool:
    """Return True for a URL like the page's own, but not for a cart's or a variant's."""
    own = document.url.partition("?")[0].rstrip("/")
    url = (resolve(link.get("href", ""), document.base_url) or own).partition("?")[0].rstrip("/")
    is_alike = host_of(url) == host_of(own) and url_pattern(url) == url_pattern(own)
    return is_alike and not (is_utility(url) or url.startswith(own) or own.startswith(url))
