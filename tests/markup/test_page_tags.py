import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.markup.document import Document
from crawler.markup.page_tags import read, scan
from crawler.markup.tree import parse_html
from tests.support.inputs import CORPUS, needs_corpus, read_page

LD = '<script type="application/ld+json">{"a":\n"<a href=/in-json>"}</script>'
PIECES = [
    *("<a href=/1>", '<A HREF="/Two?a&amp;b" >', "<a\nhref='/3>'/>", "</a>", "<abbr href=/no>"),
    *("<area href=/4>", "<base href=/b/>", "<link rel=canonical href=/c>", "<meta name=robots>"),
    *(LD, LD.replace("+", "&#43;"), "<script>", "</script>", "<script/>", "</SCRIPT x='>'>"),
    *("<style>", "</style>", "<title>", "</title>", "<textarea>", "</textarea>", "<plaintext>"),
    *("<iframe>", "</iframe>", "<xmp>", "</xmp>", "<noscript>", "<svg>", "<template>", "<table>"),
    *(
        "<!--",
        "-->",
        "--!>",
        "<!-->",
        "<!--->",
        "<!",
        "<?",
        "</",
        "<![CDATA[",
        "]]>",
        "<div",
        "</div",
        "<p>",
    ),
    *(
        "<body>",
        "<head>",
        "</head>",
        " x",
        "=",
        '"',
        "'",
        ">",
        "<",
        "/",
        "\n",
        "\r",
        "\f",
        "é",
        "-",
    ),
]


def both(utf8):
    return scan(utf8), read(parse_html(utf8))


def test_an_ordinary_page_is_read_without_a_tree():
    head = "<base href=/b/><link rel=canonical href=/c><meta name=robots content=none>"
    document = Document("", f"{head}<p><link rel=me href=/d><a href=/a>A</a>{LD}".encode())
    assert document.tags == (
        ["/b/"],
        ["/a"],
        ['{"a":\n"<a href=/in-json>"}'],
        [("robots", "none")],
        {("canonical", "/c")},
        [],
    )
    assert "tree" not in vars(document)


@pytest.mark.parametrize(
    "hiding",
    ["<!-- {} -->", "<p title='{}'>", "<script>{}</script>", "<textarea>{}</textarea>"],
)
def test_what_only_looks_like_a_link_is_none(hiding):
    scanned, parsed = both(f"{hiding.format('<a href=/no>')}<a href=/yes>".encode())
    assert scanned.hrefs == parsed.hrefs == ["/yes"]


def test_a_page_that_a_scan_would_take_too_long_over_is_read_from_its_tree():
    body = b"<div>" * 15_000 + b"</span>" * 15_000 + b"<a href=/last>"
    assert scan(body) is None
    assert Document("", body).tags.hrefs == ["/last"]


@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_a_scan_finds_what_the_tree_holds(pieces):
    scanned, parsed = both(f"<html><head>{''.join(pieces)}<a href=/last>{LD}".encode())
    assert scanned in (parsed, None)


def test_a_canonical_in_the_body_is_not_the_heads_whatever_follows_it():
    scanned, parsed = both(b"<body><link rel=canonical href=/c></body><link rel=icon href=/i>")
    assert scanned.head_links == parsed.head_links == {("icon", "/i")}


def test_an_abrupt_comment_in_a_script_costs_no_block():
    body = f"<script>skip('<!-->', '<script>')</script>{LD}".encode()
    assert len(Document("", body).tags.json_ld) == 1


@needs_corpus
def test_a_scan_of_a_real_page_finds_what_its_tree_holds():
    compared = 0
    for path in CORPUS.glob("[rp]*/*.html.gz"):
        scanned, parsed = both(Document("", read_page(path)).utf8)
        assert scanned in (parsed, None), path.name
        compared += scanned is not None
    assert compared > 120
