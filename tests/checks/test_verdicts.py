"""Markup from public bug reports, and other forms of each fault, with Google's verdict."""

import json

import pytest

from crawler.checks.auditor import AuditOptions, Auditor
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from crawler.reports.faults import faults as grouped
from tests.support.inputs import CASES
from tests.support.verdicts import rows

URL = "https://shop.example/p"
IMAGE = "https://shop.example/a.jpg"
OFFER = {"@type": "Offer", "price": "5.00", "priceCurrency": "EUR"}
STOOL = {"@type": "Product", "name": "Stool", "sku": "1", "image": IMAGE, "offers": OFFER}
STARS = {"@type": "AggregateRating", "ratingValue": 4, "ratingCount": 9}
ANN = {"@type": "Person", "name": "Ann"}
REVIEW = {"@type": "Review", "author": ANN, "reviewRating": {"ratingValue": 4}}
DENTIST = {"@type": "Dentist", "name": "Smile", "address": "1 A St", "aggregateRating": STARS}
HALL = {"@type": "Place", "address": "1 A St"}
EVENT = {"@type": "Event", "name": "Fair", "startDate": "2027-03-01", "location": HALL}
STRUCK = {"priceType": "StrikethroughPrice", "price": 9, "priceCurrency": "EUR"}
MEMBERS = {"validForMemberTier": {"name": "Gold"}, "price": 4, "priceCurrency": "EUR"}
SNIPPETS = "product-snippet merchant-listing"
USUAL = {"google.recommended", "google.retired", "table.recommended", "table.required"}


def audit(source, url=URL, auditor=None):
    if isinstance(source, str):
        page = (CASES / "verdicts" / f"{source}.html").read_bytes()
    else:
        block = json.dumps({"@context": "https://schema.org", "@graph": source})
        page = f'<script type="application/ld+json">{block}</script>'.encode()
    auditor = auditor or Auditor(AuditOptions())
    return auditor.audit(extract_markup(Document(url, page, "text/html")), url)


def faults(found):
    return {f"{f.severity} {f.code} {f.path}" for f in found.findings if f.rule not in USUAL}


def sold(**offer):
    return [STOOL | {"offers": OFFER | offer}]


def specified(*specifications):
    return [STOOL | {"offers": {"@type": "Offer", "priceSpecification": list(specifications)}}]


def trail(*items):
    crumbs = [{"position": n, "name": "A", "item": item} for n, item in enumerate(items, 1)]
    return [{"@type": "BreadcrumbList", "itemListElement": crumbs}]


# The markup, each fault that it has, and the features that it aims at in vain.
VERDICTS = [
    ("brand-typed-thing", "warning invalid_value Product.brand", ""),
    ("car-not-product", "warning invalid_value Car.@type", SNIPPETS),
    ("comments-are-no-event", "warning superseded_term UserComments", ""),
    ("inverse-main-entity", "warning missing_recommended ProfilePage.mainEntity", "profile-page"),
    (
        "one-fault-once",
        "error missing_required Product.name, error invalid_value Product.offers.price",
        SNIPPETS,
    ),
    ("only-struck-price", "error missing_required Product.offers.price", "merchant-listing"),
    ("rating-on-article", "error invalid_value Article.aggregateRating", "review-snippet"),
    ("reviews-without-aggregate", "warning missing_recommended Product.aggregateRating", ""),
    (
        "self-serving-review",
        "warning self_serving_review Dentist.aggregateRating",
        "review-snippet",
    ),
    ("upload-date-no-zone", "warning invalid_value VideoObject.uploadDate", ""),
    ("wrong-case-nested-type", "warning unknown_type Recipe.nutrition", ""),
    # Types.
    ([STOOL | {"brand": "Acme"}], "warning invalid_value Product.brand", ""),
    (sold(seller={"@type": "Place"}), "warning invalid_value Product.offers.seller", ""),
    ([STOOL | {"offers": "5.00"}], "error invalid_value Product.offers", SNIPPETS),
    ([STOOL | {"@type": ["Car", "Product"]}], "", ""),
    ([STOOL | {"@type": "product"}], "warning unknown_type product", ""),
    (
        [STOOL | {"offers": {"@type": "aggregateOffer", "lowPrice": 1, "priceCurrency": "EUR"}}],
        "warning unknown_type Product.offers",
        "",
    ),
    ([{"@type": "ProfilePage"}], "error missing_required ProfilePage.mainEntity", "profile-page"),
    (
        [{"@type": "ProfilePage", "url": URL}, ANN | {"mainEntityOfPage": URL}],
        "warning missing_recommended ProfilePage.mainEntity",
        "profile-page",
    ),
    # Stars.
    (
        [{"@type": "Service", "review": REVIEW}],
        "error invalid_value Service.review",
        "review-snippet",
    ),
    (
        [REVIEW | {"itemReviewed": {"@type": "Thing", "name": "A"}}],
        "error invalid_value Review.itemReviewed",
        "review-snippet",
    ),
    ([{"@type": "WebPage", "review": REVIEW | {"itemReviewed": STOOL}}], "", ""),
    ([STOOL | {"review": REVIEW}], "", ""),
    ([STOOL | {"review": [REVIEW, REVIEW], "aggregateRating": STARS}], "", ""),
    (
        [STOOL | {"aggregateRating": [STARS, STARS | {"ratingValue": 3}]}],
        "warning invalid_value Product.aggregateRating",
        "",
    ),
    (
        [STOOL | {"aggregateRating": STARS | {"ratingCount": "(9 reviews)"}}],
        "error invalid_value Product.aggregateRating.ratingCount",
        "review-snippet",
    ),
    # Values.
    (sold(price=["5.00", "6.00"]), "warning invalid_value Product.offers.price", ""),
    (sold(price=-5), "warning invalid_value Product.offers.price", "merchant-listing"),
    (sold(url="/p"), "warning invalid_value Product.offers.url", ""),
    (specified(MEMBERS), "error missing_required Product.offers.price", "merchant-listing"),
    (
        specified({"price": 5}, STRUCK),
        "error missing_required Product.offers.priceCurrency",
        "merchant-listing",
    ),
    (specified({"price": 5, "priceCurrency": "EUR"}, STRUCK), "", ""),
    ([STOOL | {"gtin13": "5012345678900", "gtin": "96385074"}], "", ""),
    ([STOOL | {"gtin13": "5012345678901"}], "warning invalid_value Product.gtin13", ""),
    ([STOOL | {"gtin": "123456784"}], "warning invalid_value Product.gtin", ""),
    ([STOOL | {"name": "A" * 151}], "warning invalid_value Product.name", ""),
    ([STOOL | {"image": "no image"}], "error invalid_value Product.image", "merchant-listing"),
    ([STOOL | {"image": "//cdn.example/a.jpg"}], "", ""),
    ([EVENT], "", ""),
    ([EVENT | {"startDate": "2027-03-01T10:00"}], "warning invalid_value Event.startDate", ""),
    ([EVENT | {"endDate": "2027-02-28"}], "warning invalid_value Event.endDate", ""),
    (trail("/", URL), "warning invalid_value BreadcrumbList.itemListElement[0].item", ""),
    (trail(URL), "warning invalid_value BreadcrumbList.itemListElement", "breadcrumb"),
]


@pytest.mark.parametrize(("source", "expected", "lost"), VERDICTS)
def test_markup_has_just_its_faults_and_loses_just_their_features(source, expected, lost):
    found = audit(source)
    assert faults(found) == set(filter(None, expected.split(", ")))
    assert {feature for feature, eligible in found.features if not eligible} == set(lost.split())


@pytest.mark.parametrize(
    ("more", "url", "own"),
    [
        ({"url": "https://www.shop.example"}, URL, True),
        ({"@id": "https://shop.example/#org"}, "https://blog.shop.example/a", True),
        ({}, "https://shop.example/", True),
        ({"url": "https://shop.example/"}, "file:///saved.html", True),
        ({"url": "https://smile.example/"}, URL, False),
        ({"url": URL}, URL, False),
        ({}, URL, False),
    ],
)
def test_a_rating_is_self_serving_only_on_the_business_s_own_site(more, url, own):
    found = audit([DENTIST | more], url)
    assert any(f.code == "self_serving_review" for f in found.findings) == own
    assert dict(found.features)["review-snippet"] != own


def test_one_block_is_judged_by_the_site_that_it_stands_on():
    auditor, block = Auditor(AuditOptions()), [DENTIST | {"url": "https://shop.example/"}]
    assert faults(audit(block, URL, auditor))
    assert not faults(audit(block, "https://guide.example/p", auditor))


def test_a_home_page_s_trail_of_one_is_no_fault():
    found = audit(trail("https://shop.example/"), "https://shop.example/")
    assert (found.findings, found.features) == ((), ())


@pytest.mark.parametrize(
    "source",
    [
        "comments-are-no-event",
        "wrong-case-nested-type",
        [{"@type": ["Person", "Organization"], "name": "Ann"}],
        [{"@type": "BroadcastEvent", "name": "Live"}],
    ],
)
def test_a_row_is_not_todo_for_what_its_type_has_no_use_for(source):
    assert "TODO" not in [status for _, status, _ in rows(audit(source))]


@pytest.mark.parametrize(
    ("node", "work"),
    [
        ({"@type": "Organization", "name": "A", "url": URL}, "Add recommended: logo, sameAs"),
        (ANN | {"birthDate": "May"}, "Check: birthDate is not an ISO 8601 date"),
        (ANN | {"worksFor": {"@type": "store"}}, "Check: store is not a schema.org type"),
        (ANN | {"name": "A &amp;amp; B"}, "Check: "),
    ],
)
def test_a_row_is_done_only_once_its_warnings_are_gone(node, work):
    found = audit([node])
    assert [(status, text[: len(work)]) for _, status, text in rows(found)] == [("EXISTS", work)]
    assert [status for _, status, _ in rows(found.without(lambda _: True))] == ["DONE"]


def test_messages_use_plain_words():
    messages = [finding.message for finding in audit([STOOL, {"@type": "Article"}]).findings]
    assert "Product lacks the recommended identifier, a GTIN or MPN" in messages
    assert "Article lacks publisher, which is usual for its type" in messages


def test_a_bad_price_names_each_feature_that_it_costs():
    offer = {"@type": "Offer", "price": "call us", "priceCurrency": "EUR"}
    found = audit([{"@type": "Product", "name": "Stool", "image": URL, "offers": offer}])
    assert [fault.costs for fault in grouped(found.findings) if fault.costs] == [
        {*SNIPPETS.split()}
    ]


@pytest.mark.parametrize(
    "more",
    [
        {"image": "Oak Stool.jpg"},
        {"aggregateRating": STARS | {"ratingValue": "9,2", "bestRating": "10,0"}},
    ],
)
def test_a_value_that_google_can_read_is_no_error(more):
    assert not [f for f in audit([STOOL | more]).findings if f.severity == "error"]


def test_every_feature_that_a_missing_property_rules_out_is_named_by_its_one_fault():
    def about(name, node):
        every = grouped(audit([node]).findings)
        (fault,) = (f for f in every if any(each.path.endswith(name) for each in f.findings))
        return fault

    mug = {"@type": "Product", "name": "Mug", "image": IMAGE, "offers": OFFER}
    assert about("name", mug | {"name": ""}).costs == {*SNIPPETS.split()}
    bare = mug | {"offers": {"@type": "Offer", "price": "5.00"}}
    assert "merchant-listing" in about("priceCurrency", bare).weakens


@pytest.mark.parametrize(
    ("source", "feature"),
    [
        ("inverse-main-entity", "profile-page"),
        ("car-not-product", "product-snippet"),
        ([DENTIST | {"url": "https://shop.example/"}], "review-snippet"),
        (sold(price="0"), "merchant-listing"),
        (trail(URL), "breadcrumb"),
    ],
)
def test_a_warning_that_rules_a_feature_out_is_said_to_cost_it(source, feature):
    found = audit(source)
    assert (feature, False) in found.features
    (fault,) = (fault for fault in grouped(found.findings) if feature in fault.costs)
    assert fault.finding.severity == "warning"
    assert feature not in fault.weakens
