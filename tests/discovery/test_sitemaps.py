import gzip
from contextlib import suppress
from datetime import UTC
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler import clock, limits
from crawler.discovery.sitemaps import NotASitemap, parse_sitemap, sitemaps_in_robots
from crawler.discovery.urls import fetchable
from tests.support.inputs import CASES, CORPUS, case_answers, needs_corpus, read_json

SITE = "https://shop.example"
A, B = f"{SITE}/a", f"{SITE}/b"


def parse(body):
    return parse_sitemap(body.encode() if isinstance(body, str) else body, f"{SITE}/sitemap.xml")


def listed(sitemap):
    return [url for url, _ in sitemap.pages] + sitemap.children


def urlset(*urls, extra=""):
    return f"<urlset>{''.join(f'<url><loc>{url}</loc>{extra}</url>' for url in urls)}</urlset>"


@needs_corpus
def test_every_corpus_file_gives_its_count():
    for case in read_json(CORPUS / "sitemaps" / "index.json"):
        sitemap = parse((CORPUS / "sitemaps" / case["file"]).read_bytes())
        assert len(listed(sitemap)) == case["count"], case["file"]
        assert listed(sitemap)[:1] == case["first"], case["file"]
        assert not (sitemap.pages and case["kind"] == "sitemapindex"), case["file"]
        assert bool(sitemap.damage) == (case["well_formed"] is False), case["file"]


def test_padded_addresses_are_trimmed_and_unescaped():
    name = "sitemap-padded-loc.xml"
    assert listed(parse((CASES / name).read_bytes())) == case_answers()[name]["urls"]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ((CASES / "sitemap-blank.xml").read_bytes(), "empty"),
        (f"<!DOCTYPE html><p>\n{A}\n", "HTML"),
        ("<!-- hello --><html></html>", "HTML"),
        ("<Error>Denied</Error>", "other XML"),
        ("Not found", "neither"),
        (b"\x1f\x8bnonsense", "gzip"),
        ('<!DOCTYPE urlset [<!ENTITY a "aa">]>' + urlset("&a;"), "entities"),
    ],
)
def test_what_is_no_sitemap_is_refused_with_a_reason(body, reason):
    with pytest.raises(NotASitemap, match=reason):
        parse(body)


def test_a_gzip_bomb_is_refused():
    with pytest.raises(NotASitemap, match="50 MiB"):
        parse(gzip.compress(bytes(limits.MIB)) * 5000)


@pytest.mark.parametrize(
    "body",
    [
        f"\ufeff\n <?xml version='1.0'?>{urlset(A)}",
        f"<s:urlset xmlns:s='x'><s:url><i:loc>{B}</i:loc><s:loc>{A}</s:loc></s:url></s:urlset>",
        urlset("/a", "mailto:a@shop.example"),
        urlset(A) + "Cached in 0.2 s",
        urlset(A).encode("utf-16-be"),
        gzip.compress(gzip.compress(urlset(A).encode())),
        f"<rss><channel><link>{B}</link><item><link>{A}</link></item></channel></rss>",
        f"<rss><channel><item><guid>{A}</guid></item></channel></rss>",
        f"<feed><entry><link rel='edit' href='{B}'/><link href='{A}'/></entry></feed>",
        f"# pages\r\n{A}\r\n",
    ],
)
def test_each_form_is_recognised_by_its_body(body):
    sitemap = parse(body)
    assert (sitemap.pages, sitemap.damage) == ([(A, None)], None)


def test_a_bare_ampersand_stays_in_the_url():
    assert listed(parse(urlset(f"{A}?a=1&copy=2&amp;b=3"))) == [f"{A}?a=1&copy=2&b=3"]


@pytest.mark.parametrize(
    "body",
    [
        urlset(A) + urlset(B),
        urlset("nonsense"),
        "<urlset>" + "<a>" * 200,
        gzip.compress(f"{A}\n{B}".encode())[:-6],
    ],
)
def test_a_list_that_may_be_incomplete_says_so(body):
    assert parse(body).damage


def test_only_a_list_past_the_protocols_limit_is_cut():
    full = "".join(f"{SITE}/{n}\n" for n in range(limits.SITEMAP_URLS))
    assert parse(full).damage is None
    over = parse(full + A)
    assert (len(over.pages), over.damage) == (50_000, "it lists more than 50,000 URLs")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2024-05", "2024-05-01T00:00:00.000000Z"),
        (" 2024-05-12 ", "2024-05-12T00:00:00.000000Z"),
        ("2024-05-12T01:30+02:00", "2024-05-11T23:30:00.000000Z"),
        ("Sun, 12 May 2024 10:00:00 GMT", "2024-05-12T10:00:00.000000Z"),
        ("0001-01-01T00:00+02:00", None),
        ("yesterday", None),
    ],
)
def test_lastmod_is_a_utc_timestamp_or_nothing(text, expected):
    assert parse(urlset(A, extra=f"<lastmod>{text}</lastmod>")).pages == [(A, expected)]


def test_robots_txt_names_each_sitemap_once():
    text = f"\ufeffSitemap: {A} # main\nsitemap:/b\n# Sitemap: /c\nSITEMAP: {A}\nSitemap:\n"
    assert sitemaps_in_robots(text, f"{SITE}/robots.txt") == [A, B]


URLS = st.lists(st.text("ab1&=?/é'<;", max_size=12).map(f"{SITE}/".__add__), min_size=1, max_size=6)


@given(
    URLS, st.datetimes(timezones=st.just(UTC)), st.sampled_from(["utf-8", "utf-16"]), st.booleans()
)
def test_a_written_sitemap_reads_back(urls, moment, encoding, packed):
    body = urlset(*map(escape, urls), extra=f"<lastmod>{moment.isoformat()}</lastmod>").encode(
        encoding
    )
    sitemap = parse(gzip.compress(body) if packed else body)
    assert sitemap.pages == [(fetchable(url), clock.timestamp(moment)) for url in urls]
    assert sitemap.damage is None


@given(URLS, st.data())
def test_a_truncated_sitemap_gives_whole_urls_and_admits_the_damage(urls, data):
    body = urlset(*map(escape, urls)).encode()
    sitemap = parse(body[: data.draw(st.integers(len("<urlset>"), len(body) - 1))])
    assert sitemap.damage
    assert listed(sitemap) == [fetchable(url) for url in urls[: len(sitemap.pages)]]


@given(st.binary(max_size=20), st.integers(0, 100))
def test_stray_bytes_give_fetchable_urls_or_a_refusal(noise, at):
    body = urlset(A, B, extra="<lastmod>2024-05-12</lastmod>").encode()
    with suppress(NotASitemap):
        assert all(fetchable(url) == url for url in listed(parse(body[:at] + noise + body[at:])))


@pytest.mark.parametrize("encoding", ["windows-1251", "koi8-r", "shift_jis", "utf-8"])
def test_a_declared_encoding_is_followed(encoding):
    xml = f'<?xml version="1.0" encoding="{encoding}"?>{urlset("/да")}'
    assert parse(xml.encode(encoding)).pages == [("https://shop.example/%D0%B4%D0%B0", None)]


def test_an_entrys_translations_are_read_apart_from_the_pages():
    link = f'<xhtml:link rel="alternate" hreflang="de" href="{SITE}/de?a=1&amp;b=2"/>'
    sitemap = parse(urlset(f"{SITE}/en", extra=link))
    assert (listed(sitemap), [*sitemap.translations]) == ([f"{SITE}/en"], [f"{SITE}/de?a=1&b=2"])
    assert sitemap.hreflang == [(f"{SITE}/en", f"de {SITE}/de?a=1&b=2")]
