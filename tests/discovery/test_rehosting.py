import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.discovery.rehosting import to_staging
from crawler.errors import BadInput

STAGING = "http://staging.shop.example:8080"
own = to_staging(STAGING, "https://www.shop.example/")


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("https://shop.example/p/1#product", f"{STAGING}/p/1#product"),
        ("http://www.shop.example", STAGING),
        ("HTTPS://Shop.Example.:443/A", f"{STAGING}/A"),
        ("<a href=//shop.example?a>", "<a href=//staging.shop.example:8080?a>"),
        (r'"https:\/\/shop.example\/#org"', r'"http:\/\/staging.shop.example:8080\/#org"'),
        (r"https:\u002F\u002Fshop.example", r"http:\u002F\u002Fstaging.shop.example:8080"),
        ("?to=https%3A%2F%2Fshop.example%2F", "?to=http%3A%2F%2Fstaging.shop.example%3A8080%2F"),
        ("See https://shop.example.", f"See {STAGING}."),
    ],
)
def test_production_is_read_as_staging_however_it_is_written(written, read):
    assert own(written) == read


@pytest.mark.parametrize(
    "url",
    [
        f"{STAGING}/p/1",
        "https://cdn.shop.example/a.jpg",
        "https://shop.example.org/",
        "https://shop.examples/",
        "https://myshop.example/",
        "https://shop.example:8443/",
        "https://shop.example@other.example/",
        "mailto:ops@shop.example",
    ],
)
def test_other_sites_are_left_alone(url):
    assert own(url) == url
    assert not own.covers(url)


def test_sites_on_one_host_are_told_apart_by_port():
    local = to_staging("http://127.0.0.1:8002", "http://127.0.0.1:8001")
    assert local.covers("https://127.0.0.1:8001/a")
    assert not local.covers("http://127.0.0.1/")
    assert not to_staging("http://127.0.0.1:8002", "http://127.0.0.1:800").covers(
        "http://127.0.0.1:8002"
    )


def test_an_international_host_is_known_in_both_spellings():
    books = to_staging(STAGING, "https://bücher.example")
    assert (
        books("https://bücher.example/a https://xn--bcher-kva.example/b")
        == f"{STAGING}/a {STAGING}/b"
    )


def test_a_site_cannot_be_its_own_staging_copy():
    with pytest.raises(BadInput, match="are the same site"):
        to_staging("http://www.shop.example/staging/", "https://shop.example")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(["https:", "//", "www.", "shop.example", ":443", ".", "/", " "])))
def test_reading_twice_is_reading_once(words):
    once = own("".join(words))
    assert own(once) == once
    assert to_staging(STAGING, None)("".join(words)) == "".join(words)
