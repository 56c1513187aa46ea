"""M7: whether a reader sees the price that the markup gives."""

from collections.abc import Iterator

from crawler.checks.merchant import merchant_rule, offers_of, prices_of, products_of
from crawler.checks.model import Commerce
from crawler.checks.page import Observation, Page, PageCheck
from crawler.checks.prices import any_among, visible_amounts
from crawler.checks.vocabulary.values import parse_price

_SHOWN_PRICES = 5
NOT_VISIBLE = merchant_rule(
    "price-not-visible",
    "M7",
    "the marked-up price is absent from the page's visible text",
    "Mark up the price that the page shows, and serve both in its HTML.",
)


def _applies(page: Page) -> object:
    wanted = page.options.merchant and page.options.merchant.price_parity
    return wanted and page.document and page.document.is_html


def _run(page: Page) -> Iterator[Observation]:
    offers = (offer for product in products_of(page.graph) for offer in offers_of(product))
    prices = {
        price: path
        for offer in dict.fromkeys(offers)
        for path, value in prices_of(offer)
        if (price := parse_price(value)) is not None and price > 0
    }
    if prices and page.document:
        yield Commerce.PRICE_COMPARED
        # A page shows the price of one variant at a time, so any one of them will do.
        if not any_among(prices, visible_amounts(page.document)):
            shown = ", ".join(map(str, list(prices)[:_SHOWN_PRICES]))
            yield NOT_VISIBLE.finding("Product", next(iter(prices.values())), value=shown)


CHECK = PageCheck(_run, [NOT_VISIBLE], _applies, order=40)
