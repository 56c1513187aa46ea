from hypothesis import given
from hypothesis import strategies as st

from crawler.discovery.links import LinkReader, resolve
from crawler.markup.document import Document

SITE = "https://shop.example"


def page(url, *hrefs, head=""):
    anchors = "".join(f'<a href="{href}">x</a>' for href in hrefs)
    return Document(url, f"<html>{head}{anchors}".encode(), "text/html")


def test_links_are_distinct_clean_admitted_and_in_page_order():
    hrefs = "/b#x", "/a?utm_source=x&z=1&a=2", " /b ", "tel:1", "//b.example/", "http://[", "/é"
    document = page(f"{SITE}/", *hrefs, head='<map><area href="/m"></map>')
    links = LinkReader(lambda url: url.startswith(SITE)).links(document)
    assert links == [SITE + path for path in ("/m", "/b", "/a?z=1&a=2", "/%C3%A9")]


def test_the_base_element_is_honoured():
    document = page(f"{SITE}/a/", "x", "/y", head='<base href="http://b.example/b/">')
    assert LinkReader(bool).links(document) == ["http://b.example/b/x", "http://b.example/y"]


@given(st.sampled_from(["x", "../x", "./", "..", "/x", "/", "//b.example", "?p=2", "#t", ""]))
def test_an_earlier_page_never_changes_where_a_link_leads(href):
    reader = LinkReader(bool)
    for url in (f"{SITE}/a/b", f"{SITE}/a/c?q=/1", f"{SITE}/d/e/", "http://shop.example/"):
        assert reader.links(page(url, href)) == [resolve(href, url)]


def test_translations_and_next_pages_are_links_but_feeds_are_not():
    head = """<link rel=alternate hreflang=de href=/de/><link rel="Next" href="?page=2">
    <link rel=alternate type=application/rss+xml href=/feed>"""
    header = '</fr/>; rel="alternate"; hreflang="fr", </api>; rel="alternate", </3>; rel=next'
    for built in (False, True):
        document = page(f"{SITE}/", head=head.replace("/de/>", "'/de/'>"))
        assert not built or document.tree is not None
        links = LinkReader(bool).links(document, header)
        assert links == [SITE + path for path in ("/de/", "/?page=2", "/fr/", "/3")]
