import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.markup.document import Document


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
