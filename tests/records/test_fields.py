import re
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.formats.record_files import file_name
from crawler.markup.document import Document
from crawler.records import values
from crawler.records.changes import Change, Look, Record, retired, upserted
from crawler.records.fields import Field, Fields, NoRecord, PageView
from crawler.records.hashes import html_raw_hash, record_hash
from crawler.records.specs import Concept, FieldSpec
from crawler.records.taxonomy import Taxonomy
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
        ("#a #b", {"type": "list", "regex": r"#(\w)"}, ["a", "b"]),
    ],
)
def test_text_is_read_as_its_type_or_not_at_all(text, spec, value):
    assert Field(FieldSpec(css="p", **spec)).read(view(f"<p>{text}</p>")) == value


@given(st.text("0123456789.,-/ '€e٣²May") | st.text())
def test_any_text_gives_values_that_can_be_hashed(text):
    read = [values.number(text), values.number(text, ","), values.price(text), values.date(text)]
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
    assert taxonomy.parents == {"page": None, "sale": "page", "unknown": None}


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
    assert retired(known, Look(1, "1", 3), "3") == (known, None)


@given(st.text())
def test_a_file_name_is_short_safe_and_its_urls_own(path):
    name = file_name(f"https://a.example/../{path}")
    assert re.fullmatch(r"\w[\w-]+\.json", name)
    assert len(name.encode()) < 120
    assert name != file_name(f"https://b.example/../{path}")
