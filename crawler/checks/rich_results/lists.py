"""Rich results made from lists.

Most lists are not meant as carousels, so one is held to a carousel's rules only when some item
carries more than a name and a link.
"""

from crawler.checks.rich_results.definitions import Feature, Needs
from crawler.checks.rich_results.repairs import count_from_one
from crawler.checks.rich_results.value_limits import (
    CRUMB,
    ONE_TYPE,
    absolute,
    at_least,
    distinct,
    each,
    length,
    link,
    node,
    single,
    whole,
)

_ITEM = "itemListElement.item"
_LIST = "!@BreadcrumbList|HowToSection|HowToStep|OfferCatalog"
_FROM_ONE = each("position", "zero", "0".__ne__, "counted from 1", repair=count_from_one)
_POSITION = Needs(
    "position", at="itemListElement", checks=(whole("position"), _FROM_ONE, *single("position"))
)
_OWN_URLS = "a list in which no URL repeats"
_ONE_STEP = "Begin the breadcrumb trail with the home page, as the first item in itemListElement."
_SUMMARY = f"itemListElement@ListItem+itemListElement.url+!{_ITEM}"
_MOVIE = Needs("name image", "aggregateRating dateCreated director review", when="@Movie")
_COURSE = Needs("name description", "provider", when="@Course")

LISTS = (
    Feature(
        "breadcrumb",
        "Breadcrumb",
        "BreadcrumbList",
        via="breadcrumb",
        rules=(
            Needs(
                "itemListElement",
                checks=(
                    at_least("itemListElement", 2, _ONE_STEP),
                    node("itemListElement", "Thing", error=True),
                ),
            ),
            _POSITION,
            Needs("name/item.name", at="itemListElement", checks=(CRUMB,)),
            Needs("item", at="itemListElement", checks=(link("item"),), but_last=True),
        ),
    ),
    Feature(
        "carousel",
        "Carousel",
        "ItemList",
        when=f"{_LIST} {_SUMMARY}/{_ITEM}@Course|Movie|Recipe|Restaurant/!itemListElement",
        certain=f"!{_ITEM}/{_ITEM}.image/{_ITEM}.description",
        rules=(
            Needs(
                "itemListElement",
                checks=(
                    at_least("itemListElement", 2),
                    distinct("itemListElement", "url", _OWN_URLS),
                    ONE_TYPE,
                ),
            ),
            _POSITION,
            Needs("url", at="itemListElement", when="!item", checks=absolute("url")),
            Needs("name url/^item.url", at=_ITEM),
            Needs("image", at=_ITEM, when="@Movie|Recipe|Restaurant"),
        ),
    ),
    Feature(
        "carousels-beta",
        "Carousel (beta)",
        "ItemList",
        when=f"{_LIST} {_ITEM}@LocalBusiness|Product|Event",
        beta=True,
        rules=(
            Needs(
                checks=(
                    at_least("itemListElement", 3),
                    distinct("itemListElement", "item.url", _OWN_URLS),
                )
            ),
            _POSITION,
            Needs("item", at="itemListElement"),
            Needs("name image url/^item.url", "aggregateRating", at=_ITEM),
            Needs(at=_ITEM, checks=(length("priceRange", 1, 12, kind="carousel-length"),)),
            Needs(recommended="offers", at=_ITEM, when="@Product|Event"),
        ),
    ),
    Feature(
        "course",
        "Course list",
        "Course ItemList",
        when=f"@Course/{_ITEM}@Course",
        certain=f"@Course/{_ITEM}.description",
        rules=(
            _COURSE,
            _COURSE._replace(at=_ITEM),
            _POSITION,
            Needs("url/item.url", at="itemListElement"),
            Needs(checks=(at_least("itemListElement", 3),)),
        ),
    ),
    Feature(
        "movie",
        "Movie",
        "Movie ItemList",
        when=f"@Movie/{_ITEM}@Movie",
        certain=f"@Movie/{_ITEM}.image",
        rules=(_MOVIE, _MOVIE._replace(at=_ITEM)),
    ),
)
