"""Rich results for products, shops and ratings."""

from crawler.checks.rich_results.definitions import Feature, Needs
from crawler.checks.rich_results.value_limits import (
    ABOVE_ZERO,
    CURRENCY,
    GROUP_ID,
    NOTES,
    RATING,
    among,
    at_most,
    each,
    length,
    like,
    never,
    one_of,
    price,
    whole,
)

_GTIN = "gtin/gtin8/gtin12/gtin13/gtin14/isbn"
_PRICE = "price/priceSpecification.price"
_CURRENCY = "priceCurrency/priceSpecification.priceCurrency"
# A group is judged through its variants, and a variant that is only a URL links to another page.
_ONE_PRODUCT = "!@ProductGroup !^hasVariant/!url/offers/sku/image"
_VARIANTS = "hasVariant"
# Markup cannot show that a page sells its product, but a mere reviewer has no use for these.
_SOLD_HERE = (
    f"sku/mpn/{_GTIN}/hasCertification/subjectOf/offers.itemCondition/offers.shippingDetails"
    "/offers.hasMerchantReturnPolicy/offers.seller/offers.url/offers.priceSpecification"
)
_FINITE = "returnPolicyCategory=MerchantReturnFiniteReturnWindow"
_RETURNS = "offers.hasMerchantReturnPolicy"
_SHIPPING = "offers.shippingDetails"
_REVIEWED = (
    "Book|Course|CreativeWorkSeason|CreativeWorkSeries|Episode|Event|Game|HowTo|MediaObject|Movie"
    "|MusicPlaylist|MusicRecording|Organization|Product|Recipe|SoftwareApplication"
)
# Review apps write a count of 0 on a product that nobody has rated yet.
_COUNTS = [each(name, "zero", "0".__ne__, "above zero") for name in ("ratingCount", "reviewCount")]
_CONDITIONS = "shippingConditions"
_AVAILABILITY = among(
    "availability",
    "BackOrder Discontinued InStock InStoreOnly LimitedAvailability OnlineOnly OutOfStock "
    "PreOrder PreSale SoldOut",
)
_PRODUCT_LIMITS = (
    each("sku", "form", lambda text: len(text.split()) == 1, "free of spaces"),
    *(like(name, r"\d+", "digits only") for name in _GTIN.split("/") if name != "isbn"),
    *map(at_most, ("sku", "size", "inProductGroupWithID")),
    at_most("hasCertification", 10),
)
_OFFER_LIMITS = (
    among("itemCondition", "NewCondition RefurbishedCondition UsedCondition"),
    *map(at_most, ("availability", "itemCondition", "url")),
)
_COUNTRY = "[A-Za-z]{2}", "a two-letter ISO 3166-1 code"
_REGION = (
    like("addressCountry", *_COUNTRY),
    never("postalCode", "addressRegion", "absent where addressRegion is given"),
)
_DAYS = (
    one_of("unitCode", "DAY d", "days"),
    *(whole(name, error=False) for name in ("value", "minValue", "maxValue")),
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
    *(like(name, *_COUNTRY) for name in ("applicableCountry", "returnPolicyCountry")),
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
                checks=(price("lowPrice"), CURRENCY),
            ),
            Needs(at="offers.priceSpecification", checks=(price("price"),)),
            Needs(at="review", checks=NOTES),
            Needs(
                "itemListElement",
                at="review.positiveNotes review.negativeNotes",
                when="@ItemList",
                extra=True,
            ),
            Needs(
                "name",
                "position",
                at="review.positiveNotes.itemListElement review.negativeNotes.itemListElement",
                extra=True,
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
                f"brand description {_GTIN}/mpn sku",
                checks=_PRODUCT_LIMITS,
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
            Needs("unitCode value", at="offers.priceSpecification.referenceQuantity", extra=True),
            Needs("encoding.contentUrl", at="subjectOf", when="@3DModel", extra=True),
            Needs(
                at="subjectOf.encoding",
                when="^encoding@3DModel",
                checks=(like("contentUrl", r"(?i).*\.gl(tf|b)([?#].*)?", "a .gltf or .glb file"),),
            ),
            Needs("issuedBy name", at="hasCertification", extra=True),
            Needs("ratingValue", at="hasCertification.certificationRating", extra=True),
            Needs(
                "deliveryTime shippingDestination shippingRate",
                at=_SHIPPING,
                when="!hasShippingService !doesNotShip=true",
                checks=(at_most("deliveryTime"), at_most("shippingRate")),
                extra=True,
            ),
            Needs(
                "currency value/maxValue",
                at=f"{_SHIPPING}.shippingRate",
                when="!@ShippingRateSettings",
                extra=True,
            ),
            Needs(
                "addressCountry", at=f"{_SHIPPING}.shippingDestination", checks=_REGION, extra=True
            ),
            Needs(recommended="handlingTime transitTime", at=f"{_SHIPPING}.deliveryTime"),
            Needs(
                "minValue maxValue unitCode",
                at=f"{_SHIPPING}.deliveryTime.handlingTime {_SHIPPING}.deliveryTime.transitTime",
                when="!@ServicePeriod",
                checks=_DAYS,
                extra=True,
            ),
            Needs(
                "applicableCountry returnPolicyCategory",
                at=_RETURNS,
                when="!^hasMerchantReturnPolicy@Organization",
                checks=_RETURN_LIMITS,
                extra=True,
            ),
            Needs(
                "merchantReturnDays",
                "returnFees returnMethod",
                at=_RETURNS,
                when=_FINITE,
                extra=True,
            ),
            Needs(
                "returnShippingFeesAmount",
                at=_RETURNS,
                when="returnFees=ReturnShippingFees",
                extra=True,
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
                f"sku/{_GTIN}/mpn/productID", at="hasVariant ^isVariantOf", when="name/offers/image"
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
        f"!^review+!^aggregateRating/^review@{_REVIEWED}/^aggregateRating@{_REVIEWED} "
        "reviewRating/!positiveNotes+!negativeNotes",
        # Google lets a dated review go without a rating in one passage, and not in another.
        certain="@AggregateRating/reviewRating/reviewRating@Rating/!datePublished/!author",
        rules=(
            Needs("itemReviewed", when="!^review !^aggregateRating"),
            Needs("name", at="itemReviewed"),
            Needs("name", at="^review ^aggregateRating", when="!^hasVariant !isVariantOf"),
            Needs("author reviewRating", "datePublished", when="@Review"),
            Needs(at="author", checks=(length("name", 1, 100),)),
            Needs("ratingValue", at="reviewRating", checks=(RATING,)),
            Needs(
                "ratingValue ratingCount/reviewCount",
                when="@AggregateRating",
                checks=(RATING, *_COUNTS),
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
                checks=(RATING,),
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
            Needs("name description hasTiers", "url"),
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
            Needs(at=f"{_CONDITIONS}.weight", checks=(one_of("unitCode", "LBR KGM", "weight"),)),
            Needs(at=f"{_CONDITIONS}.numItems", checks=(one_of("unitCode", "H87", "count"),)),
            Needs("currency minValue/maxValue", at=f"{_CONDITIONS}.orderValue"),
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
                checks=(_APP_CATEGORY,),
            ),
            Needs(_PRICE, at="offers", when="!@AggregateOffer", checks=(price("price"),)),
            Needs(recommended=_CURRENCY, at="offers", when="!price=0|0.0|0.00"),
        ),
    ),
)
