import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.errors import BadInput
from crawler.formats.text_files import read_json, read_text

TEXT = "Café “Zoë” – 12 €\nsecond line\n"
UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("my entrées") / "input"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "cp1252"), *((m, e) for m in ("", "\ufeff") for e in UNICODE)]
)
def test_every_encoding_and_line_end_gives_the_same_text(saved, mark, encoding, line_end):
    assert read_text(saved((mark + TEXT.replace("\n", line_end)).encode(encoding))) == TEXT


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("text", ["椅子\n一人掛け\n", "стол\nстул\n"])
def test_other_scripts_need_no_byte_order_mark(saved, text, encoding):
    assert read_text(saved(text.encode(encoding))) == text


def test_files_joined_from_different_editors_read_as_one(saved):
    joined = TEXT.encode("cp1252") + TEXT.encode("utf-8-sig") + b"\x1a"
    assert read_text(saved(joined)) == TEXT * 2


def test_windows_1252_is_a_guess_that_is_made_aloud(saved, caplog):
    text = "plain\ncréée à São João: ação, Größe, hääpäivä, ¿qué? 20 °C, 3 m², £5, l’œuf™\nà\n"
    assert read_text(saved(text.encode("cp1252"))) == text
    (warning,) = caplog.messages
    assert "read as Windows-1252, which gives 'créée' on line 2" in warning


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("стол", "cp1251"),
        ("да", "koi8-r"),
        ("テスト", "shift_jis"),
        ("椅子", "euc-jp"),
        ("椅子", "iso-2022-jp"),
        ("桌", "gbk"),
        ("의자", "cp949"),
        ("kaşık", "cp1254"),
        ("krzesło", "cp1250"),
        ("καρέκλα", "cp1253"),
        ("café", "mac-roman"),
        ("café", "cp850"),
    ],
)
def test_another_legacy_encoding_is_refused_by_line(saved, word, encoding):
    with pytest.raises(BadInput, match=r"line 2.*UTF-8"):
        read_text(saved(f"first\n/{word}/\n".encode(encoding)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (bytes(64), "binary"),
        (TEXT.encode("utf-16")[:-1], "damaged"),
        (b"%PDF-1.7", "PDF"),
        (b"{\\rtf1\\ansi https://a.example/}", "rich-text"),
    ],
)
def test_a_file_that_is_not_text_is_named_for_what_it_is(saved, content, cause):
    with pytest.raises(BadInput, match=cause):
        read_text(saved(content))


def test_a_file_that_cannot_be_opened_says_why(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    for name, cause in {"absent": "does not exist", "": "folder", "loop": "cannot be read"}.items():
        with pytest.raises(BadInput, match=cause):
            read_text(tmp_path / name)


@pytest.mark.parametrize(
    ("second_line", "remedy"),
    [
        ('"b": 2,', "trailing comma"),
        ('"b": [2, ]', "trailing comma"),
        ('// why\n"b": 2', "no comments"),
        ('"b": 2 # why', "no comments"),
        ("“b”: 2", "curly quotes"),
        ("'b': 2", "double quotes"),
        ("```", "Markdown"),
        ("b: 2", "double quotes"),
        ('"b": True', "lower case"),
        ('"b": 2 "c": 3', "comma"),
        ('"b": "\\d+"', "backslash"),
        ('"b": "C:\\users"', "backslash"),
        ('\u00a0"b": 2', "special space"),
        ('"b": NaN', "not a JSON number"),
        ('"\\u0061": 2', "already given on line 1"),
    ],
)
def test_a_json_slip_is_located_and_explained(saved, second_line, remedy):
    with pytest.raises(BadInput, match=rf"input, line 2, column \d+: .*{re.escape(remedy)}"):
        read_json(saved(f'{{"a": 1,\r\n{second_line}\r\n}}'))


@pytest.mark.parametrize(
    ("text", "cause"), [(" \n", "empty"), ('{"a": 1', "ends too soon"), ("[" * 10**5, "deeply")]
)
def test_json_that_never_finishes_is_refused(saved, text, cause):
    with pytest.raises(BadInput, match=cause):
        read_json(saved(text))


WORDS = st.text('aé{}":\\,') | st.just("NaN")
VALUES = st.recursive(
    st.none() | st.integers() | WORDS, lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner)
)


@given(value=VALUES, encoding=st.sampled_from(["utf-8-sig", "utf-16"]))
def test_valid_json_is_never_refused(saved, value, encoding):
    assert read_json(saved(json.dumps(value, ensure_ascii=False).encode(encoding))) == value
