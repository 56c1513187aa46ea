import json

import pytest

from crawler.checks.auditor import Auditor
from crawler.checks.model import AuditOptions
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup

MICRODATA = """<div itemscope itemtype="https://schema.org/Product"><b itemprop="name">Mug</b>
<p itemprop="offers" itemscope itemtype="https://schema.org/Offer">
<b itemprop="price">12</b></div>"""


def mug(price="18.00", stock="InStock", **more):
    offer = {"@type": "Offer", "price": price, "priceCurrency": "GBP", "availability": stock}
    return {"@type": "Product", "name": "Mug", "offers": offer} | more


def organisation(name, **more):
    return {"@type": "Organization", "name": name} | more


def post(day):
    return {"@type": "Article", "headline": "News", "datePublished": day}


def gig(price, town):
    return mug(price, location={"name": town}) | {"@type": "Event"}


def conflicts(*blocks, path="/p/mug"):
    html = "".join(
        block
        if isinstance(block, str)
        else '<script type="application/ld+json">'
        f"{json.dumps({'@context': 'https://schema.org', '@graph': block})}</script>"
        for block in blocks
    )
    page = Document(f"https://shop.example{path}", html.encode(), "text/html")
    audit = Auditor(AuditOptions()).audit(extract_markup(page), page.url, page)
    return [f for f in audit.findings if f.code == "conflicting_entities"]


RATED = {"aggregateRating": {"ratingValue": 4.5, "reviewCount": 3}}
AN_ID = {"@id": "#product"}


@pytest.mark.parametrize(
    ("one", "other", "about"),
    [
        (mug(sku="a"), mug(12, "SoldOut", sku="a", name="A"), ["price", "availability"]),
        (mug(gtin13="0012345678905"), mug(12, gtin12="012345678905", name="A"), ["price"]),
        (mug(**AN_ID), mug(name="Kettle", **AN_ID), ["name"]),
        (mug(**AN_ID), mug(12, **AN_ID), ["price"]),
        (mug(), mug(12), ["price"]),
        (
            mug(**RATED),
            {"@type": "Product", "aggregateRating": {"ratingValue": 3}},
            ["ratingValue"],
        ),
        (mug(sku="a"), mug(18, "https://schema.org/LimitedAvailability", sku="a"), []),
        (mug(sku="a"), mug(12, sku="b"), []),
        (mug(sku="N/A"), mug(12, sku="N/A", name="Hat"), []),
        (mug(url="/p/red"), mug(12, url="/p/blue"), []),
        (mug(url="/sale/mug/"), mug(12, url="https://shop.example/p/mug"), ["price"]),
        (mug(), mug(17.9999999, "In Stock"), []),
        (mug(), mug(offers={"priceCurrency": "£"}), []),
        (mug(isbn="0-306-40615-2"), mug(gtin13="9780306406157"), []),
        (mug(**RATED), mug(aggregateRating={"ratingValue": 90, "bestRating": 100}), []),
        (mug(**RATED), mug(aggregateRating={"ratingValue": "9" * 1_100_000}), []),
        (post("2024-01-31T20:00-08:00"), post("2024-02-01T04:00Z"), []),
        (post("2024-1-15"), post("20240115"), []),
        (post("2024-01-15"), post("9999-12-31"), ["datePublished"]),
        (gig(18, "Leeds"), gig(12, "York"), []),
        (organisation("Café & Co", **AN_ID), organisation("Cafe and Co", **AN_ID), []),
        (mug(sku="a", size="S"), mug(12, sku="a", size="L"), []),
        (mug(), mug(12, name="Kettle"), []),
        (mug(), mug(offers={"@type": "AggregateOffer", "lowPrice": 9, "highPrice": 30}), []),
        (mug(**AN_ID), {"@type": "Product", **AN_ID, **RATED}, []),
        (mug(name=["Mug", "Tasse"], **AN_ID), organisation("Shop"), []),
    ],
)
def test_nodes_conflict_only_where_they_are_one_thing_and_disagree(one, other, about):
    assert [found.subject for found in conflicts([one], [other])] == about


def test_a_conflict_across_syntaxes_names_both_blocks():
    (found,) = conflicts([mug()], MICRODATA)
    assert found.value == "18.00 in json-ld block 1, but 12 in microdata block 1"


def test_one_blocks_namesakes_are_variants_unless_they_share_a_sku():
    assert not conflicts([mug(), mug(12)])
    assert conflicts([mug(sku="a"), mug(12, sku="a")])


def test_two_organisations_conflict_only_where_both_claim_the_site():
    ours, old = organisation("Shop Ltd", url="https://shop.example/"), organisation("Old Brand")
    assert conflicts([ours], [old], path="/")
    assert conflicts([ours], [old | {"url": "https://shop.example"}])
    assert not conflicts([ours], [old])
    assert not conflicts([ours], [organisation("SHOP")], path="/")
    assert not conflicts([ours], [old | {"@type": "Store"}], path="/")
