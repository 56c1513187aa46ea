"""Marked-up stock that the page plainly contradicts."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from html import unescape
from typing import cast

from crawler.checks import stock_words
from crawler.checks.buy_buttons import is_named_to_buy, is_of_the_product, may_buy
from crawler.checks.merchant import OUT_OF_STOCK
from crawler.checks.model import Commerce, Found
from crawler.checks.page import Output, PageCheck, PageInput
from crawler.checks.page.not_visible import visibility_rule
from crawler.checks.rich_results.query import word
from crawler.checks.shown import Shown, label_of
from crawler.markup.document import Document
from crawler.markup.passages import texts_with
from crawler.markup.tree import Element, with_ancestors

_IN_STOCK = {"InStock", "LimitedAvailability", "OnlineOnly"}
# Other products' cards, and the choice of a size.
_ELSEWHERE = "//text()[ancestor::*[self::a or self::aside or self::option or self::label]]"
_UNAVAILABLE_IN_CODE = re.compile(
    r"""\b(?:is_?)?(?:available|in_?stock|sale?able)[\\"' ]*:\s*false""", re.I
)

BUYABLE = visibility_rule(
    "marked-out-of-stock",
    "The product is marked up as out of stock, but the page offers it for sale",
    "Write availability from the same stock figure that the page uses.",
    "Google may show the wrong stock, and Merchant Center may disapprove such a product.",
)
SOLD_OUT = visibility_rule(
    "marked-in-stock",
    "The product is marked up as in stock, but the page says that it is sold out",
    BUYABLE.fix,
    BUYABLE.cost,
)


def _applies(page: PageInput) -> object:
    options = page.options
    wanted = options.stock_parity and (options.merchant or options.rules == "google")
    return wanted and page.is_html


def _run(page: PageInput) -> Iterator[Output]:
    offers = [offer for offer in page.offers if offer.values("availability")]
    if not offers:
        return
    yield Commerce.STOCK_COMPARED
    states = {word(value) for offer in offers for value in offer.values("availability")}
    path = f"{offers[0].path}.availability"
    assert page.document
    if states <= OUT_OF_STOCK and _is_on_sale(page.shown, page.document.tree):
        yield Found(BUYABLE.finding("Product", path, value=min(states)), offers[0])
    elif (
        states <= _IN_STOCK
        and _may_say_sold_out(page.document)
        and _is_sold_out(page.shown, page.document.tree)
    ):
        yield Found(SOLD_OUT.finding("Product", path, value=min(states)), offers[0])


def _is_on_sale(shown: Shown, root: Element) -> bool:
    """Return True if the page offers the product, and nothing on it says otherwise.

    A button's names count only in a language whose words for "sold out" are known, since some shops
    leave the button working beside those words, or have a script disable it.
    """
    language = root.get("lang", "").lower().replace("_", "-").partition("-")[0]
    labels = map(label_of, _own(filter(_buys, shown.buttons), root))
    offered = _says_on_sale(shown) or (
        any(language in stock_words.LANGUAGES or stock_words.CHOOSE.match(each) for each in labels)
        and not any(map(_UNAVAILABLE_IN_CODE.search, shown.scripts))
    )
    return offered and not any(map(stock_words.raises_doubt, set(shown.everything)))


def _says_on_sale(shown: Shown) -> bool:
    return any(map(stock_words.BUY.search, shown.labels)) or any(
        map(stock_words.IN_STOCK.fullmatch, _short(shown.plain))
    )


def _buys(button: Element) -> bool:
    return is_named_to_buy(button) or bool(stock_words.BUY.search(label_of(button)))


def _own(buttons: Iterable[Element], root: Element) -> Iterator[Element]:
    around_title = with_ancestors(root.iter("h1"))
    return (button for button in buttons if is_of_the_product(button, around_title))


def _may_say_sold_out(document: Document) -> bool:
    """Return False if the page's bytes hold no such notice, which spares most pages a tree."""
    places = (at for stem in stock_words.SOLD_OUT_STEMS for at in texts_with(document, stem))
    texts = (unescape(document.utf8[at].decode(errors="replace")) for at in places)
    return any(map(stock_words.SOLD_OUT.fullmatch, _short(texts)))


def _is_sold_out(shown: Shown, root: Element) -> bool:
    """Return True if the page says so, and has no working buy button.

    Themes write the notice on every page, for a style sheet to hide while the button works.
    """
    notices = Counter(filter(stock_words.SOLD_OUT.fullmatch, _short(shown.plain)))
    if not notices or _says_on_sale(shown):
        return False
    named = list(filter(is_named_to_buy, shown.buttons))
    # A labelled one counts wherever it stands, since a buy box may look like a tile.
    buying = [*filter(label_of, named), *_own([*named, *filter(may_buy, shown.buttons)], root)]
    working = any(not stock_words.SOLD_OUT.fullmatch(label_of(button)) for button in buying)
    if working or any(map(stock_words.CHOOSE.match, shown.labels)):
        return False
    # As a link, or disabled until a size is chosen.
    offered = stock_words.BUY.search(" ".join(" ".join(shown.plain).split()))
    elsewhere = cast(list[str], root.xpath(_ELSEWHERE))
    return not offered and bool(notices - Counter(_short(elsewhere)))


def _short(texts: Iterable[str]) -> list[str]:
    return [text for text in filter(None, map(str.strip, texts)) if len(text) < 40]


CHECK = PageCheck(
    _run, [BUYABLE, SOLD_OUT], _applies, order=46, settings=lambda options: options.stock_parity
)
