from collections import Counter
from random import Random

import pytest

from crawler.discovery.sample import ENOUGH, Sample, page_stratum, sitemap_stratum

SITE = "https://shop.example"


def sample_of(paths, sitemap="/sitemap.xml", sample=None):
    sample = sample or Sample()
    for path in paths:
        sample.add(SITE + path, page_stratum(SITE + path, sitemap))
    return sample


def pages(form, count):
    return [form.format(n) for n in range(count)]


def sections(urls):
    return Counter(url.split("/")[3] for url in urls)


def test_a_small_template_is_read_whole_beside_a_large_one():
    drawn = sample_of(pages("/p/{}", 17_000) + pages("/stores/{}", 6)).draw(40)
    assert sections(drawn) == {"p": 34, "stores": 6}


def test_so_is_one_in_a_folder_of_the_same_section():
    drawn = sample_of(pages("/shop/item/{}", 5000) + pages("/shop/guide/{}", 6)).draw(40)
    assert sum("/guide/" in url for url in drawn) == 6


def test_flat_urls_are_told_apart_by_their_sitemap():
    sample = sample_of(pages("/a-b-{}", 5000), "/product-sitemap3.xml")
    sample_of(pages("/c-d-{}", 6), "/page-sitemap.xml", sample)
    assert sum("/c-d-" in url for url in sample.draw(40)) == 6


def test_the_draw_is_the_same_in_whatever_order_urls_are_found():
    paths = pages("/p/{}", 900) + pages("/c/{}", 90)
    assert sample_of(paths).draw(50) == sample_of(Random(1).sample(paths, len(paths))).draw(50)


@pytest.mark.parametrize("size", [100, 1000, 1234, 5000])
def test_a_draw_meets_every_tenth_of_a_pattern(size):
    numbers = [int(url.rpartition("/")[2]) for url in sample_of(pages("/p/{}", size)).draw(ENOUGH)]
    assert {number * 10 // size for number in numbers} == set(range(10))
    assert len({number % 10 for number in numbers}) >= 8


def test_hundreds_of_patterns_hide_neither_a_large_one_nor_one_that_the_home_page_links_to():
    brands = ["".join(chr(97 + int(digit)) for digit in f"{n:03}") for n in range(500)]
    crowd = [f"/{brand}/{n}" for brand in brands for n in range(8)]
    sample = sample_of(crowd + pages("/p/{}", 9000) + pages("/stores/{}", 6))
    sample.prominent.add("/stores/*")
    drawn = sections(sample.draw(280))
    assert drawn["p"] >= ENOUGH
    assert drawn["stores"] == 6
    assert len(drawn) > 150


def test_it_looks_further_where_the_pages_disagree():
    sample = sample_of(pages("/same/{}", 900) + pages("/mixed/{}", 900))
    for number, url in enumerate(sample.draw(2 * ENOUGH)):
        sample.note(url, "Product", "/mixed/" in url and number % 3)
    assert sections(sample.draw(60)) == {"mixed": 60}


def test_every_url_is_drawn_once_even_if_it_is_added_again():
    sample = sample_of(pages("/a{}", 30))
    drawn = sample.draw(10)
    sample_of(pages("/a{}", 30), "/other.xml", sample)
    assert sorted(drawn + sample.draw(99)) == sorted(SITE + path for path in pages("/a{}", 30))


def test_one_sitemap_of_pages_is_not_lost_among_200_of_products():
    sample = Sample()
    for url in [*pages("/product-sitemap{}.xml", 200), "/page-sitemap.xml"]:
        sample.add(url, sitemap_stratum(url))
    assert "/page-sitemap.xml" in sample.draw(2)
