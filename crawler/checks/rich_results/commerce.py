"""Rich results for products, shops and ratings."""

from crawler.checks.rich_results import repairs
from crawler.checks.rich_results.definitions import Feature, Needs
from crawler.checks.rich_results.value_limits import (
    ABOVE_ZERO,
    CURRENCY,
    GROUP_ID,
    NOTES,
    RATING,
    SHIPPING_CURRENCY,
    absolute,
    agents,
    among,
    at_most,
    count,
    country_code,
    each,
    gtin,
    length,
    like,
    link,
    never,
    node,
    one_of,
    ordered,
    price,
    single,
    whole,
)
from crawler.checks.rule import GTIN

_PRICE = "price/priceSpecification.price"
_CURRENCY = "priceCurrency/priceSpecification.priceCurrency"
# A group is judged through its variants, and a variant that is only a URL links to another page.
_ONE_PRODUCT = "!@ProductGroup !^hasVariant/!url/offers/sku/image"
_VARIANTS = "hasVariant"
# Markup cannot show that a page sells its product, but a mere reviewer has no use for these.
_SOLD_HERE = (
    f"sku/mpn/{GTIN}/hasCertification/subjectOf/offers.itemCondition/offers.shippingDetails"
    "/offers.hasMerchantReturnPolicy/offers.seller/offers.url/offers.priceSpecification"
)
_FINITE = "returnPolicyCategory=MerchantReturnFiniteReturnWindow"
_RETURNS = "offers.hasMerchantReturnPolicy hasMerchantReturnPolicy"
_SHIPPING = "offers.shippingDetails"
# Review apps write a count of 0 on a product that nobody has rated yet.
_COUNTS = [
    check
    for name in ("ratingCount", "reviewCount")
    for check in (
        each(name, "zero", "0".__ne__, "above zero", repair=repairs.remove_unrated)._replace(
            disqualifies=True
        ),
        at_most(name),
    )
]
_RATING = (
    RATING,
    at_most("ratingValue"),
    each(
        "ratingValue",
        "comma",
        lambda text: "," not in text,
        "written with a dot for decimals",
        repair=repairs.plain_rating,
    ),
)
_GTINS = tuple(
    check
    for name in GTIN.split("/")
    if name != "isbn"
    for check in (like(name, r"\d+", "digits only"), gtin(name))
)
_VALIDITY = (ordered("validFrom", "validThrough"), ordered("validFrom", "priceValidUntil"))
_RANGE = ordered("minValue", "maxValue")
_OFFERS = node("offers", "Offer Demand", error=True)
_CONDITIONS = "shippingConditions"
_AVAILABILITY = among(
    "availability",
    "BackOrder Discontinued InStock InStoreOnly LimitedAvailability OnlineOnly OutOfStock "
    "PreOrder PreSale SoldOut",
)
_PRODUCT_LIMITS = (
    each("sku", "form", lambda text: len(text.split()) == 1, "free of spaces"),
    *_GTINS,
    *single("sku size inProductGroupWithID brand"),
    length("name", 1, 150, kind="listing-length"),
    length("description", 1, 5000, kind="listing-length"),
    length("category", 1, 749),
    node("brand", "Brand Organization"),
    link("image"),
    *absolute("image"),
    at_most("hasCertification", 10),
)
_OFFER_LIMITS = (
    among("itemCondition", "NewCondition RefurbishedCondition UsedCondition"),
    *single("availability itemCondition url price priceCurrency"),
    *absolute("url"),
    *_GTINS,
    *_VALIDITY,
    node("shippingDetails", "OfferShippingDetails"),
    node("hasMerchantReturnPolicy", "MerchantReturnPolicy"),
    SHIPPING_CURRENCY,
)
_REGION = (
    country_code("addressCountry"),
    like("addressRegion", r"\w{1,3}", "an ISO 3166-2 code without its country, such as NY"),
    never("postalCode", "addressRegion", "absent where addressRegion is given"),
)
_DAYS = (
    one_of("unitCode", "DAY d", "days"),
    *(whole(name, error=False) for name in ("value", "minValue", "maxValue")),
    _RANGE,
)
_ONE_RATE = (never("maxValue", "value", "absent where value is given"),)
_RETURN_LIMITS = (
    among(
        "returnPolicyCategory",
        "MerchantReturnFiniteReturnWindow MerchantReturnNotPermitted MerchantReturnUnlimitedWindow",
    ),
    *(
        among(name, "FreeReturn ReturnFeesCustomerResponsibility ReturnShippingFees")
        for name in ("returnFees", "customerRemorseReturnFees", "itemDefectReturnFees")
    ),
    among("returnMethod", "ReturnAtKiosk ReturnByMail ReturnInStore"),
    never(
        "returnShippingFeesAmount",
        "returnFees !returnFees=ReturnShippingFees",
        "absent unless returnFees is ReturnShippingFees",
    ),
    whole("merchantReturnDays", error=False),
    *(country_code(name) for name in ("applicableCountry", "returnPolicyCountry")),
    *(at_most(name, 50) for name in ("applicableCountry", "returnPolicyCountry")),
)
_APP_KINDS = (
    "Game SocialNetworking Travel Shopping Sports Lifestyle Business Design Developer Driver "
    "Educational Health Finance Security Browser Communication DesktopEnhancement Entertainment "
    "Multimedia Home Utilities Reference"
)
_APP_CATEGORY = one_of(
    "applicationCategory", " ".join(f"{kind}Application" for kind in _APP_KINDS.split())
)

COMMERCE = (
    Feature(
        "product-snippet",
        "Product snippet",
        "Product",
        when=_ONE_PRODUCT,
        via=_VARIANTS,
        rules=(
            Needs("name offers/review/aggregateRating", "aggregateRating offers review"),
            Needs(when="!review !aggregateRating", checks=(_OFFERS,)),
            Needs(when="!offers !review", checks=(node("aggregateRating", "Rating", error=True),)),
            Needs(when="!offers !aggregateRating", checks=(node("review", "Review", error=True),)),
            Needs(checks=(node("aggregateRating", "AggregateRating"), node("review", "Review"))),
            Needs(when="!offers/offers@AggregateOffer", checks=_GTINS),  # no merchant listing
            Needs(
                _PRICE,
                f"availability {_CURRENCY} priceValidUntil",
                at="offers",
                when="!@AggregateOffer",
                checks=(price("price"), _AVAILABILITY),
            ),
            Needs(
                "lowPrice priceCurrency",
                "highPrice offerCount",
                at="offers",
                when="@AggregateOffer",
                checks=(price("lowPrice"), CURRENCY, ordered("lowPrice", "highPrice")),
            ),
            Needs(at="offers.priceSpecification", checks=(price("price"),)),
            Needs(at="review", checks=NOTES),
            Needs(
                "itemListElement",
                at="review.positiveNotes review.negativeNotes",
                when="@ItemList",
                extra="pros and cons",
            ),
            Needs(
                "name",
                "position",
                at="review.positiveNotes.itemListElement review.negativeNotes.itemListElement",
                extra="pros and cons",
            ),
        ),
    ),
    Feature(
        "merchant-listing",
        "Merchant listing",
        "Product",
        when=f"{_ONE_PRODUCT} offers !offers@AggregateOffer",
        via=_VARIANTS,
        certain=_SOLD_HERE,
        rules=(
            Needs(
                "name image offers",
                f"brand description {GTIN}/mpn sku",
                checks=(_OFFERS, *_PRODUCT_LIMITS),
            ),
            Needs(recommended="name", at="brand", checks=(at_most("name"),)),
            Needs(
                f"{_PRICE} {_CURRENCY}",
                "availability itemCondition url",
                at="offers",
                checks=(price("price"), ABOVE_ZERO, CURRENCY, *_OFFER_LIMITS),
            ),
            Needs(
                "price priceCurrency",
                at="offers.priceSpecification",
                when="@UnitPriceSpecification !membershipPointsEarned "
                "!^priceSpecification.price/priceType/validForMemberTier "
                "!^priceSpecification.priceCurrency",
            ),
            Needs(
                at="offers.priceSpecification",
                when="!^priceSpecification.price !priceType !validForMemberTier",
                checks=(price("price"), ABOVE_ZERO),
            ),
            Needs(
                at="offers.priceSpecification",
                when="!^priceSpecification.priceCurrency !priceType !validForMemberTier",
                checks=(CURRENCY,),
            ),
            Needs(
                at="offers.priceSpecification",
                checks=(among("priceType", "StrikethroughPrice ListPrice"), *_VALIDITY),
            ),
            Needs(at="size", checks=(at_most("sizeGroup", 2),)),
            Needs(
                at="audience",
                checks=(
                    like("suggestedGender", "(?i)male|female|unisex", "male, female or unisex"),
                    ordered("suggestedMinAge", "suggestedMaxAge"),
                ),
            ),
            Needs(
                at="hasCertification.issuedBy",
                checks=(one_of("name", "EC European_Commission ADEME BMWK", "certifier"),),
            ),
            Needs(
                "unitCode value",
                at="offers.priceSpecification.referenceQuantity",
                extra="unit price",
            ),
            Needs("encoding.contentUrl", at="subjectOf", when="@3DModel", extra="3D model"),
            Needs(
                at="subjectOf.encoding",
                when="^encoding@3DModel",
                checks=(like("contentUrl", r"(?i).*\.gl(tf|b)([?#].*)?", "a .gltf or .glb file"),),
            ),
            Needs("issuedBy name", at="hasCertification", extra="certification"),
            Needs("ratingValue", at="hasCertification.certificationRating", extra="certification"),
            Needs(
                "deliveryTime shippingDestination shippingRate",
                at=_SHIPPING,
                when="!hasShippingService !doesNotShip=true",
                checks=(at_most("deliveryTime"), at_most("shippingRate")),
                extra="shipping details",
            ),
            Needs(
                "currency value/maxValue",
                at=f"{_SHIPPING}.shippingRate",
                when="!@ShippingRateSettings",
                extra="shipping details",
            ),
            Needs(
                "addressCountry",
                at=f"{_SHIPPING}.shippingDestination",
                checks=_REGION,
                extra="shipping details",
            ),
            Needs(recommended="handlingTime transitTime", at=f"{_SHIPPING}.deliveryTime"),
            Needs(
                "minValue maxValue unitCode",
                at=f"{_SHIPPING}.deliveryTime.handlingTime {_SHIPPING}.deliveryTime.transitTime",
                when="!@ServicePeriod",
                checks=_DAYS,
                extra="shipping details",
            ),
            Needs(
                "applicableCountry returnPolicyCategory",
                at=_RETURNS,
                when="!^hasMerchantReturnPolicy@Organization",
                checks=_RETURN_LIMITS,
                extra="return policy",
            ),
            Needs(
                "merchantReturnDays",
                "returnFees returnMethod",
                at=_RETURNS,
                when=_FINITE,
                extra="return policy",
            ),
            Needs(
                "returnShippingFeesAmount",
                at=_RETURNS,
                when="returnFees=ReturnShippingFees",
                extra="return policy",
            ),
        ),
    ),
    Feature(
        "product-variants",
        "Product variants",
        "ProductGroup",
        via="isVariantOf",
        # A variant's `isVariantOf` may only name a group that another page describes.
        when="!^isVariantOf/variesBy/hasVariant",
        rules=(
            Needs(
                "name productGroupID/hasVariant.inProductGroupWithID/"
                "^isVariantOf.inProductGroupWithID",
                "brand description variesBy",
                checks=(
                    one_of("variesBy", "color size suggestedAge suggestedGender material pattern"),
                    GROUP_ID,
                ),
            ),
            Needs(
                f"sku/{GTIN}/mpn/productID", at="hasVariant ^isVariantOf", when="name/offers/image"
            ),
        ),
    ),
    Feature(
        "review-snippet",
        "Review snippet",
        "Review AggregateRating",
        via="review aggregateRating hasVariant.review hasVariant.aggregateRating "
        "itemReviewed.aggregateRating",
        when="!@ClaimReview|EmployerAggregateRating "
        "!^review+!^aggregateRating/^review@Thing/^aggregateRating@Thing "
        "reviewRating/!positiveNotes+!negativeNotes",
        # Google lets a dated review go without a rating in one passage, and not in another.
        certain="@AggregateRating/reviewRating/reviewRating@Rating/!datePublished/!author",
        rules=(
            Needs(
                "itemReviewed",
                when="!^review !^aggregateRating",
                checks=(node("itemReviewed", "Thing", error=True),),
            ),
            Needs("name", at="itemReviewed"),
            Needs(
                "name",
                at="^review ^aggregateRating",
                when="!^hasVariant !isVariantOf !review.itemReviewed.name "
                "!aggregateRating.itemReviewed.name",
            ),
            Needs(
                "author reviewRating",
                "datePublished",
                when="@Review",
                checks=(
                    *agents("author"),
                    node("reviewRating", "Rating", error=True),
                    *single("reviewRating itemReviewed"),
                ),
            ),
            Needs(when="!reviewCount", checks=(count("ratingCount"),)),
            Needs(when="!ratingCount", checks=(count("reviewCount"),)),
            Needs(at="^aggregateRating", checks=single("aggregateRating")),
            Needs(at="author", checks=(length("name", 1, 100),)),
            Needs("ratingValue", at="reviewRating", checks=_RATING),
            Needs(
                "ratingValue ratingCount/reviewCount",
                when="@AggregateRating",
                checks=(*_RATING, *_COUNTS),
            ),
        ),
    ),
    Feature(
        "employer-rating",
        "Employer rating",
        "EmployerAggregateRating",
        rules=(
            Needs(
                "itemReviewed ratingValue ratingCount/reviewCount",
                "bestRating worstRating",
                checks=(*_RATING, *_COUNTS, node("itemReviewed", "Organization", error=True)),
            ),
        ),
    ),
    Feature(
        "loyalty-program",
        "Loyalty program",
        "MemberProgram",
        when="^hasMemberProgram",
        via="hasMemberProgram",
        rules=(
            Needs("name description hasTiers", "url", checks=single("url")),
            Needs(
                "name hasTierBenefit",
                "hasTierRequirement url",
                at="hasTiers",
                checks=(
                    one_of("hasTierBenefit", "TierBenefitLoyaltyPoints TierBenefitLoyaltyPrice"),
                ),
            ),
        ),
    ),
    Feature(
        "return-policy",
        "Return policy",
        "MerchantReturnPolicy",
        when="^hasMerchantReturnPolicy@Organization",
        via="hasMerchantReturnPolicy",
        rules=(
            Needs("applicableCountry returnPolicyCategory", when="!merchantReturnLink"),
            Needs(checks=_RETURN_LIMITS),
            Needs("merchantReturnDays", "returnFees returnMethod refundType", when=_FINITE),
            Needs("returnShippingFeesAmount", when="returnFees=ReturnShippingFees"),
            Needs("returnPolicyCategory", "startDate endDate", at="returnPolicySeasonalOverride"),
            Needs("merchantReturnDays", at="returnPolicySeasonalOverride", when=_FINITE),
        ),
    ),
    Feature(
        "shipping-policy",
        "Shipping policy",
        "ShippingService",
        when="^hasShippingService@Organization",
        via="hasShippingService",
        rules=(
            Needs(_CONDITIONS, "name description fulfillmentType handlingTime"),
            Needs(
                recommended="shippingDestination shippingRate transitTime",
                at=_CONDITIONS,
                when="!doesNotShip=true",
            ),
            Needs(
                recommended="unitCode value/maxValue",
                at=f"handlingTime.duration {_CONDITIONS}.transitTime.duration",
                checks=_DAYS,
            ),
            Needs(
                at=f"{_CONDITIONS}.weight", checks=(one_of("unitCode", "LBR KGM", "weight"), _RANGE)
            ),
            Needs(
                at=f"{_CONDITIONS}.numItems", checks=(one_of("unitCode", "H87", "count"), _RANGE)
            ),
            Needs("currency minValue/maxValue", at=f"{_CONDITIONS}.orderValue", checks=(_RANGE,)),
            Needs(recommended="validFrom/validThrough", at=f"{_CONDITIONS}.seasonalOverride"),
            Needs(
                recommended="orderPercentage/weightPercentage",
                at=f"{_CONDITIONS}.shippingRate",
                when="@ShippingRateSettings",
            ),
            Needs(
                at=_CONDITIONS,
                checks=tuple(
                    never(name, "doesNotShip=true", "absent where doesNotShip is true")
                    for name in ("shippingRate", "transitTime")
                ),
            ),
            Needs(
                "currency value/maxValue",
                at=f"{_CONDITIONS}.shippingRate",
                when="@MonetaryAmount",
                checks=_ONE_RATE,
            ),
            Needs(
                "addressCountry",
                at=f"{_CONDITIONS}.shippingDestination {_CONDITIONS}.shippingOrigin",
                checks=_REGION,
            ),
        ),
    ),
    Feature(
        "software-app",
        "Software app",
        "SoftwareApplication",
        when="!@VideoGame/@MobileApplication|WebApplication",
        rules=(
            Needs(
                "name offers aggregateRating/review",
                "applicationCategory operatingSystem",
                checks=(_APP_CATEGORY, _OFFERS),
            ),
            Needs(_PRICE, at="offers", when="!@AggregateOffer", checks=(price("price"),)),
            Needs(recommended=_CURRENCY, at="offers", when="!price=0|0.0|0.00"),
        ),
    ),
)
