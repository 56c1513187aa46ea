import re
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.formats.record_files import file_name
from crawler.markup.document import Document
from crawler.records import values
from crawler.records.changes import Change, ReadTime, Record, retired, upserted
from crawler.records.fields import Field, Fields, NoRecord, PageView
from crawler.records.reader import html_raw_hash, record_hash
from crawler.records.specs import Concept, FieldSpec, Locator, Taxonomy
from tests.support.pages import page, product


def view(html):
    return PageView(Document("https://shop.example/p/1", html.encode(), "text/html; charset=utf-8"))


@pytest.mark.parametrize(
    ("text", "spec", "value"),
    [
        (" Cafe\u0301\n <b>no</b>ir ", {}, "Café noir"),
        ("1,234.5 kg", {"type": "number"}, 1234.5),
        ("3.142", {"type": "number"}, 3.142),
        ("low: −4", {"type": "number"}, -4),
        ("SKU-4", {"type": "number"}, 4),
        ("1,5", {"type": "number"}, None),
        ("1.234,5", {"type": "number", "decimal": ","}, 1234.5),
        ("9" * 30, {"type": "number"}, None),
        ("Now 1.299,50 €", {"type": "price"}, 1299.5),
        ("Ask us", {"type": "price"}, None),
        ("2026-03-01T23:00:00-05:00", {"type": "date"}, "2026-03-01"),
        ("Posted March 1st, 2026", {"type": "date"}, "2026-03-01"),
        ("Sun, 1 Mar 2026", {"type": "date"}, "2026-03-01"),
        ("01/03/2026", {"type": "date"}, None),
        ("01/03/2026", {"type": "date", "date_format": "%d/%m/%Y"}, "2026-03-01"),
        ("../a?b", {"type": "url"}, "https://shop.example/a?b"),
        ("javascript:void(0)", {"type": "url"}, None),
        ("PT1H30M", {"type": "number"}, None),
        ("Takes PT90M", {"type": "price"}, None),
        ("P2D", {"type": "number"}, None),
        ("1e5", {"type": "number"}, None),
        ("4 servings in PT1H", {"type": "number"}, 4),
        ("PT1H30M", {"type": "duration"}, 5400),
        ("P0Y0M1DT0H0M1.5S", {"type": "duration"}, 86401.5),
        ("Ready in 1 hr 30 mins", {"type": "duration"}, 5400),
        ("1h30m", {"type": "duration"}, 5400),
        ("1:30:05", {"type": "duration"}, 5405),
        *((text, {"type": "duration"}, None) for text in ("P1M", "PT", "1:30", "10-15 min", "90")),
        ("Yes", {"type": "boolean"}, True),
        ("https://schema.org/False", {"type": "boolean"}, False),
        ("not sure", {"type": "boolean"}, None),
        *(
            (text, {"type": "datetime"} | more, "2026-03-02T04:00:00.000000Z")
            for text, more in (
                ("2026-03-01T23:00:00-05:00", {}),
                ("Updated 2026-03-01 23:00 -0500.", {}),
                ("2026-03-02 04:00:00 UTC", {"timezone": "Asia/Tokyo"}),
                ("2026-03-02 06:00 GMT+02:00", {}),
                ("2026-03-02T05:00", {"timezone": "Europe/Paris"}),
                ("Sun, 01 Mar 2026 23:00:00 EST", {}),
                ("2/3/26 4am", {"date_format": "%d/%m/%y %I%p"}),
            )
        ),
        *(
            (text, {"type": "datetime"}, None)
            for text in ("2026-03-02 04:00 PM", "2026-03-02 04:00 CET", "2026-02-30T04:00", "soon")
        ),
        (
            "/a b:c /d",
            {"type": "urls", "regex": r"\S+"},
            [f"https://shop.example/{p}" for p in "ad"],
        ),
        ("#a #b", {"type": "list", "regex": r"#(\w)"}, ["a", "b"]),
    ],
)
def test_text_is_read_as_its_type_or_not_at_all(text, spec, value):
    assert Field(FieldSpec(css="p", **spec)).read(view(f"<p>{text}</p>")) == value


@given(st.text("0123456789.,-/ '€e٣²MayPTH:Z&#;") | st.text())
def test_any_text_gives_values_that_can_be_hashed(text):
    read = [values.number(text), values.number(text, ","), values.price(text), values.date(text)]
    read += [values.moment(text), values.duration(text), values.decoded(values.tidy(text))]
    assert record_hash({"read": [*read, values.url(text, "https://a.example"), values.tidy(text)]})


def test_a_structured_path_reads_the_pages_own_subject():
    node = product(price="1.299") | {"isRelatedTo": product("Other"), "brand": {"name": "Oak"}}
    fields = {
        "names": FieldSpec(jsonld="Product.name", type="list"),
        "price": FieldSpec(jsonld="Product.offers.price", type="price"),
        "brand": FieldSpec(jsonld="Product.brand"),
    }
    expected = {"names": ["Stool"], "price": 1.299, "brand": "Oak"}
    assert Fields(fields).read(view(page(node))) == expected


def test_fields_apply_to_one_element_of_a_page():
    roster = view('<a data-id="1"><b>Rex</b></a><a data-id="2"><b>Tom</b></a><a></a>')
    fields = Fields(
        {
            "id": FieldSpec(css="::attr(data-id)", required=True),
            "name": FieldSpec(xpath="b", lookup="names"),
            "raw": FieldSpec(regex="<b>(.)"),
        }
    )
    *pets, blank = Field(FieldSpec(css="a")).elements(roster)
    assert [fields.read(roster, pet, {"names": {"Tom": "Thomas"}}) for pet in pets] == [
        {"id": "1", "name": "Rex", "raw": "R"},
        {"id": "2", "name": "Thomas", "raw": "T"},
    ]
    with pytest.raises(NoRecord, match="id is missing"):
        fields.read(roster, blank)


def test_the_deepest_matching_concept_wins():
    taxonomy = Taxonomy(
        {"page": Concept(match="example/shop/"), "sale": Concept(parent="page", match="/s/")}
    )
    urls = [f"https://a.example/{path}" for path in ("shop/s/1", "shop/1", "about")]
    assert [taxonomy.classify(url) for url in urls] == ["sale", "page", "unknown"]
    assert taxonomy.lineage("sale") == ["sale", "page"]


def test_the_record_hash_is_of_canonical_json():
    digest = sha256('{"a":"é","b":1}'.encode()).hexdigest()
    assert record_hash({"b": 1.0, "a": "é"}) == f"sha256:{digest}"


def test_the_html_hash_sees_the_template_and_not_the_request():
    def digest(token, gap=" ", tag="p"):
        body = (
            f'<input value="{token}" name="csrfmiddlewaretoken">{gap}<{tag}>a{gap}b</{tag}>'
            f'<script nonce="{token}">x = {{"csrfToken": "{token}"}}</script>'
        )
        return html_raw_hash(view(page(head=f"<meta content={token}>", body=body)).document)

    assert digest("a1") == digest("b2", gap="\n\t ") != digest("a1", tag="div")


def test_an_older_look_changes_no_record():
    known = Record("u", "c", {}, "new", "h", True, "2", 2, "2", 2)
    late = Record("u", "c", {}, "old", "h", True, "3", 1, "1", 3)
    assert upserted(known, late) == (known, Change.SKIPPED)
    assert retired(known, ReadTime(1, "1", 3), "3") == (known, None)


@given(st.text())
def test_a_file_name_is_short_safe_and_its_urls_own(path):
    name = file_name(f"https://a.example/../{path}")
    assert re.fullmatch(r"\w[\w-]+\.json", name)
    assert len(name.encode()) < 120
    assert name != file_name(f"https://b.example/../{path}")


def test_entities_are_decoded_once_wherever_the_text_stood():
    node = product("Tom &amp; Jerry&#39;s") | {"url": "/a?b=1&copy=2&amp;c"}
    fields = {
        "name": FieldSpec(jsonld="Product.name"),
        "url": FieldSpec(jsonld="Product.url", type="url"),
        "raw": FieldSpec(regex="<i>(.*?)</i>"),
        "css": FieldSpec(css="i"),
    }
    assert Fields(fields).read(view(page(node, body="<i>&eacute; &amp;lt;</i>"))) == {
        "name": "Tom & Jerry's",
        "url": "https://shop.example/a?b=1&copy=2&c",
        "raw": "é &lt;",
        "css": "é &lt;",
    }


def test_a_fallback_is_tried_until_a_value_of_the_type_is_found():
    others = (Locator(css=".none"), Locator(css="i"), Locator(css="u"))
    shown = view("<b>Ask us</b><i>0</i><i>2</i><u>3</u>")
    assert Field(FieldSpec(css="b", type="number", fallback=others)).read(shown) == 0
    assert Field(FieldSpec(css="s", type="list", fallback=others)).read(shown) == ["0", "2"]


@pytest.mark.parametrize(
    ("query", "kind", "value"),
    [
        ("a.n", "number", 1e-7),
        ("a.ok", "boolean", False),
        ("a.tags", "list", ["x", "1", "<b>", "[2]"]),
        ("a.gone", "text", None),
        ("abs(a.tags)", "number", None),
        ("a.id", "text", "9" * 25),
    ],
)
def test_json_is_read_by_jmespath(query, kind, value):
    body = '{"a": {"n": 1e-7, "ok": false, "tags": ["x", 1, null, "<b>", "[2]"], "id": %s}}'
    assert Field(FieldSpec(jmespath=query, type=kind)).read(view(body % ("9" * 25))) == value
