"""What can be wrong with a feed's item, or between the item and its page."""

from crawler.checks.model import Severity
from crawler.checks.rule import Rule

_HELP = "https://support.google.com/merchants/answer/"
_SOURCES = {"mismatch": "6386198", "unpaired": "7331077", "invalid": "7052112"}
_TOGETHER = "Correct whichever is out of date, and build the feed and the page from the same data."
_FORMAT = "as a number and a currency's code, such as 15.00 USD."
RULES: dict[str, Rule] = {}  # by id


def _rule(kind: str, name: str, message: str, fix: str) -> Rule:
    source = _HELP + _SOURCES[kind]
    rule = Rule(f"feed.{name}", f"feed_{kind}", Severity.WARNING, message, fix, source, revision=3)
    return RULES.setdefault(rule.id, rule)


def _differs(name: str, words: str, fix: str = _TOGETHER) -> Rule:
    return _rule("mismatch", name, f"The feed and the markup give different {words}", fix)


PRICE = _differs("price", "prices")
SALE_PRICE = _differs(
    "sale-price",
    "sale prices",
    "While a sale runs, give its price as the feed's sale_price and as the offer's price. "
    "Keep sale_price_effective_date in step with the shop.",
)
REGULAR_PRICE = _differs("regular-price", "prices from before the sale")
TAX = _differs(
    "price-ratio",
    "prices, by a ratio that many items share, which is likely tax",
    "Include tax in both or in neither, as the target country requires. If the ratio is a "
    "discount instead, give the lower price as the feed's sale_price.",
)
CURRENCY = _differs(
    "currency",
    "currencies",
    "Link to an address that shows the feed's currency to every visitor, wherever they are.",
)
AVAILABILITY = _differs("availability", "availability")
CONDITION = _differs("condition", "conditions")
GTIN = _differs("gtin", "GTINs", "Give the number under the product's barcode in both.")
NOT_SHOWN = _rule(
    "mismatch",
    "price-not-shown",
    "The page does not show the feed's price as the one to pay",
    "Send the price that a buyer sees at this link. Link a variant to an address that selects it.",
)

NO_OFFER = _rule(
    "unpaired",
    "no-offer",
    "A feed item cannot be paired: its page has no offer in its markup",
    "Add a Product with an Offer to the page, or link the item to its product's own page.",
)
NO_MATCH = _rule(
    "unpaired",
    "no-match",
    "A feed item cannot be paired: none of the page's offers has its id or its GTIN",
    "Give each offer a sku that equals the feed's id, or the feed's gtin.",
)
DEAD_LINK = _rule(
    "unpaired",
    "dead-link",
    "A feed item cannot be paired: its link is dead",
    "Correct the item's link, or take the item out of the feed.",
)
NOT_READ = _rule(
    "unpaired",
    "not-read",
    "A feed item cannot be paired: its page could not be read",
    "See the run report for the reason, and check that the link opens for a crawler.",
)
NOT_SERVED = _rule(
    "unpaired",
    "not-served",
    "A feed item cannot be paired: its page has no offer until scripts run",
    "Put the product's markup in the HTML that the server sends.",
)

UNREADABLE = _rule(
    "invalid",
    "unreadable",
    "A feed item cannot be read",
    "In a table, give each row one cell a column, and quote a cell that holds the delimiter. "
    "In XML, close every tag, and put HTML inside CDATA.",
)
MISSING = _rule(
    "invalid", "missing", "A feed item has no {subject}", "Give every item its {subject}."
)
INVALID = _rule("invalid", "invalid", "A feed item's {subject} is not valid", "Write it {form}")
REPEATED = _rule(
    "invalid",
    "repeated-id",
    "A feed item has the id of an earlier one",
    "Give each item, and each variant, an id of its own.",
)
BARE_AMPERSAND = _rule(
    "invalid",
    "bare-ampersand",
    "A feed item is not well-formed XML: an & starts no reference that XML knows",
    "Write & as &amp;, also in links. Write an HTML entity such as &eacute; as its character, "
    "or put the text inside CDATA.",
)
RESTRICTED_GTIN = _rule(
    "invalid",
    "restricted-gtin",
    "A feed item's gtin is in a range for in-store numbers or coupons",
    "Give the manufacturer's GTIN, or leave gtin out if the product has none.",
)
NO_DATE = _rule(
    "invalid",
    "no-availability-date",
    "A feed item on preorder or backorder has no availability_date",
    "Give the day on which it ships as availability_date, such as 2030-01-31T09:00+0100.",
)
ZERO_PRICE = _rule(
    "invalid",
    "zero-price",
    "A feed item's price is zero",
    "Give the price to pay, or take the item out of the feed. Only a device that has an "
    "installment or a subscription_cost may cost nothing.",
)
NO_REDUCTION = _rule(
    "invalid",
    "no-reduction",
    "A feed item's sale_price is not below its price",
    "Give the regular price as price. Leave sale_price out unless it is lower.",
)
FORMS = {
    "id": "in 50 characters or fewer.",
    "link": "as a whole address that begins with https:// or http://.",
    "price": _FORMAT,
    "sale_price": _FORMAT,
    "sale_price_effective_date": "as two ISO 8601 times, the earlier first, parted by a slash.",
    "availability": "as in_stock, out_of_stock, preorder or backorder.",
    "condition": "as new, refurbished or used.",
    "gtin": "as 8, 12, 13 or 14 digits that end in the right check digit. In a spreadsheet, "
    "format the column as text, or it loses digits.",
}
