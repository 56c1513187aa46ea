from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.records.links import with_links


@given(st.text(min_size=1))
def test_a_value_stays_one_value_in_the_path_and_in_the_query(text):
    link = with_links({"a": text}, {"map": "https://maps.example/at/{a}?q={a}&z=1"})["map"]
    parts = urlsplit(link)
    assert (parts.netloc, parts.path.count("/"), parts.fragment) == ("maps.example", 2, "")
    assert parse_qs(parts.query) == {"q": [text], "z": ["1"]}


@pytest.mark.parametrize(
    ("fields", "link"),
    [
        ({}, None),
        ({"a": None}, None),
        ({"a": ""}, None),
        ({"a": []}, None),
        ({"a": 0}, "/0"),
        ({"a": ["x", "é"]}, "/x%2C%C3%A9"),
        ({"a": "{a}"}, "/%7Ba%7D"),
    ],
)
def test_only_a_blank_field_gives_no_link(fields, link):
    assert with_links(fields, {"link": "/{a}"}) == fields | {"link": link}
