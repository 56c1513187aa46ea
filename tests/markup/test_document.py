import codecs

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from crawler.markup.document import Document, Link, read_tags, scan_tags
from crawler.markup.tree import parse_html
from tests.support.inputs import CORPUS, needs_corpus, read_page
from tests.support.systems import needs_html5_tokens


def document(body, content_type="text/html", encoding=None):
    return Document("https://shop.example/", body, content_type, encoding)


@pytest.mark.parametrize(
    ("body", "charset", "text"),
    [
        (codecs.BOM_UTF8 + "é".encode(), "latin1", "é"),
        ("<p>é".encode("utf-16"), "utf-8", "é"),
        (b"<meta charset=utf-8>\x80", "ISO-8859-1", "€"),
        (b"<meta charset='koi8-r'>\xd1", "no-such", "я"),
        (b'<meta http-equiv=Content-Type content="text/html; charset=sjis">\x87\x40', "", "①"),
        ("<!-- <meta charset=koi8-r> -->é".encode(), "", "é"),
        ("<meta charset=utf-16>é".encode(), "", "é"),
        ("é".encode(), "utf-16", "é"),
        ("é".encode(), "rot13", "é"),
        (b"caf\xe9 \x93", "", "café “"),
        ("ééé".encode() + b"\xff", "utf-8", "ééé\ufffd"),
        ("ééé".encode()[:-1], "", "éé\ufffd"),
        ("<p>Дубовый стол и стулья".encode("cp1251"), "", "Дубовый стол и стулья"),
        ("<p>木製のテーブルと椅子".encode("shift_jis"), "", "木製のテーブルと椅子"),
    ],
)
def test_text_is_decoded_as_a_browser_would(body, charset, text):
    assert document(body, f"text/html; charset={charset}").visible_text == text


def test_a_known_encoding_beats_every_declaration():
    body = "<meta charset=iso-8859-9>ış".encode()
    assert document(body, "text/html; charset=iso-8859-9", "utf-8").visible_text == "ış"


def test_valid_utf8_is_not_copied():
    body = "<p>é</p>".encode()
    assert document(body).utf8 is body


@pytest.mark.parametrize(
    ("body", "content_type", "is_html", "is_text"),
    [
        (b"", "Text/HTML", True, True),
        (b"\n<!-- hi --><div>", "", True, True),
        (b"<!DOCTYPE html><p>", "text/plain", True, True),
        (b"<p>\0</p>", "text/html", True, True),
        ("<html>".encode("utf-16"), "", True, True),
        (b'{"a": "<html>"}', "text/html", False, True),
        (b"<?xml version='1.0'?><urlset>", "", False, True),
        (b"%PDF-1.7", "text/html", False, False),
        (b"RIFF\0\0WEBP", "", False, False),
    ],
)
def test_the_kind_of_file_survives_a_missing_or_wrong_header(body, content_type, is_html, is_text):
    found = document(body, content_type)
    assert (found.is_html, found.is_text) == (is_html, is_text)


@pytest.mark.parametrize(
    "before",
    [b"<div>" * 300, b"<div>" * 10_000, b"<p>" + b"x" * 11_000_000, b"a\0b", b"<p></p></html>"],
    ids=["deep", "deeper", "huge", "nul", "closed"],
)
def test_the_tree_loses_nothing(before):
    tree = document(b"<html><body>" + before + b"<script>end</script>").tree
    assert [script.text for script in tree.iter("script")] == ["end"]


@pytest.mark.parametrize("gap", [" ", "\n\xa0", " " * 40_000], ids=len)
def test_a_long_text_keeps_its_words_whole_and_one_space_apart(gap):
    words = ["Табурет", "x" * 20_000, "19.99"] * 5
    assert document(f"<p>{gap.join(words)}{gap}".encode()).visible_text == " ".join(words)


def test_visible_text_joins_words_parts_blocks_and_skips_code():
    body = b"<title>T</title><p><b>19</b>.99<!-- c --> EUR</p>a<script>x</script>b<br>c"
    assert document(body).visible_text == "19.99 EUR a b c"


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.binary(), st.sampled_from(["", "utf-8", "utf-16", "gbk", "iso-2022-jp"]))
def test_any_bytes_give_text_and_a_tree(body, charset):
    found = document(body, f"text/html; charset={charset}")
    assert found.utf8.decode() == found.text
    assert found.tree.tag == "html"
    assert "\n" not in found.visible_text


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
    return scan_tags(utf8), read_tags(parse_html(utf8))


def test_an_ordinary_page_is_read_without_a_tree():
    head = "<base href=/b/><link rel=canonical href=/c><meta name=robots content=none>"
    head += "<link rel=icon href=/i><title>A &amp; B</title><p><svg><title>Cart</title></svg>"
    document = Document("", f"{head}<link rel=next href=/d><a href=/a>A</a>{LD}".encode())
    assert document.tags == (
        ["/b/"],
        ["/a"],
        ['{"a":\n"<a href=/in-json>"}'],
        [("robots", "none")],
        [Link("canonical", "/c")],
        [Link("next", "/d")],
        ["A & B"],
    )
    assert "tree" not in vars(document)


@pytest.mark.parametrize(
    "hiding",
    [
        *("<!-- {} -->", "<p title='{}'>", "<script>{}</script>"),
        pytest.param("<textarea>{}</textarea>", marks=needs_html5_tokens),
    ],
)
def test_what_only_looks_like_a_link_is_none(hiding):
    scanned, parsed = both(f"{hiding.format('<a href=/no>')}<a href=/yes>".encode())
    assert scanned.hrefs == parsed.hrefs == ["/yes"]


def test_a_page_that_a_scan_would_take_too_long_over_is_read_from_its_tree():
    body = b"<div>" * 15_000 + b"</span>" * 15_000 + b"<a href=/last>"
    assert scan_tags(body) is None
    assert Document("", body).tags.hrefs == ["/last"]


@needs_html5_tokens
@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_a_scan_finds_what_the_tree_holds(pieces):
    scanned, parsed = both(f"<html><head>{''.join(pieces)}<a href=/last>{LD}".encode())
    assert scanned in (parsed, None)


def test_a_canonical_in_the_body_is_not_the_heads_whatever_follows_it():
    scanned, parsed = both(b"<body><link rel=canonical href=/c></body><link rel=next href=/i>")
    assert scanned.head_links == parsed.head_links == [Link("next", "/i")]


def test_an_abrupt_comment_in_a_script_costs_no_block():
    body = f"<script>skip('<!-->', '<script>')</script>{LD}".encode()
    assert len(Document("", body).tags.json_ld) == 1


@needs_corpus
@needs_html5_tokens
def test_a_scan_of_a_real_page_finds_what_its_tree_holds():
    compared = 0
    for path in CORPUS.glob("[rp]*/*.html.gz"):
        scanned, parsed = both(Document("", read_page(path)).utf8)
        assert scanned in (parsed, None), path.name
        compared += scanned is not None
    assert compared > 120


@given(st.lists(st.sampled_from(["é—🪑".encode(), b"<p>", b"\xc3", b"\xe2\x80", b"\xed\xa0\x80"])))
@example(["é—🪑".encode() * 9, b"\xe2\x80"])
def test_bytes_that_only_look_like_utf8_are_mended(pieces):
    body = b"".join(pieces)
    document = Document("https://shop.example/", body, "text/html; charset=utf-8")
    assert document.utf8 == body.decode(errors="replace").encode()
