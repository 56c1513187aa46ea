"""Amounts on a page that are not its product's: other products' prices, and shipping thresholds."""

import re
from copy import deepcopy

from crawler.checks.shown import Shown, shown_in
from crawler.discovery.links import resolve
from crawler.discovery.patterns import url_pattern
from crawler.discovery.scope import host_of
from crawler.markup.byte_search import count, rfind
from crawler.markup.document import Document
from crawler.markup.passages import is_within
from crawler.markup.tree import Element, with_ancestors

_LISTS = ("related", "upsell", "up-sell", "cross-sell", "crosssell", "recommendation", "similar")
_LIST = re.compile("|".join(_LISTS), re.I)
_SHIPPING = r"shipping|delivery|versand|livraison|envío|spedizione|verzending"
_MINIMUM = r"over|above|ab|dès|à partir de|a partir de|sopra|oltre|vanaf|boven"
_THRESHOLD = re.compile(
    rf"(?:{_SHIPPING})[^\d|,.]{{0,30}} (?:{_MINIMUM})\b[^\d]{{1,8}}[\d.,]+", re.I
)
_SHIPS = re.compile(_SHIPPING.encode())
_LEAD_IN = 120  # bytes before a text


def may_be_aside(document: Document, text: slice) -> bool:
    """Return False if the bytes before a text show that it is in no aside, which spares a tree."""
    page = document.lowered
    if is_within(page, text.start, b"<a ", b"</a>"):
        return True
    if _SHIPS.search(page, max(text.start - _LEAD_IN, 0), text.stop):
        return True
    heading = rfind(page, b"<h1", text.start)
    return heading >= 0 and any(count(page, name.encode(), heading, text.start) for name in _LISTS)


def shown_without_asides(document: Document) -> Shown:
    root = deepcopy(document.tree)
    links = [link for link in root.iter("a") if _leads_to_another_product(link, document)]
    tiles = [link for link in links if link.find(".//img") is not None]
    boxes = with_ancestors(links) - with_ancestors(root.iter("h1", "body"))
    lists = [box for box in boxes if _LIST.search(f"{box.get('class')} {box.get('id')}")]
    for aside in tiles + lists:
        aside.clear(keep_tail=True)  # type: ignore[call-arg]
    shown = shown_in(root)
    for pieces in (shown.plain, shown.everything):
        pieces[:] = _THRESHOLD.sub("", "|".join(pieces)).split("|")
    return shown


def _leads_to_another_product(link: Element, document: Document) -> bool:
    """Return True for a URL like the page's own. One that extends it is a variant's."""
    own = document.url.partition("?")[0].rstrip("/")
    url = (resolve(link.get("href", ""), document.base_url) or own).partition("?")[0].rstrip("/")
    is_alike = host_of(url) == host_of(own) and url_pattern(url) == url_pattern(own)
    return is_alike and not (url.startswith(own) or own.startswith(url))
