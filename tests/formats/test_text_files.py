import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.errors import BadInput
from crawler.formats.text_files import read_json, read_text
from tests.support.systems import needs_posix

TEXT = "Café “Zoë” – 12 €\nsecond line\n"
UNICODE = ["utf-8", "utf-16-le", "utf-16-be"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("my entrées") / "input"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"), [("", "cp1252"), ("", "utf-8"), *(("\ufeff", e) for e in UNICODE)]
)
def test_every_encoding_and_line_end_gives_the_same_text(saved, mark, encoding, line_end):
    assert read_text(saved((mark + TEXT.replace("\n", line_end)).encode(encoding))) == TEXT


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", [TEXT, "椅子\n一人掛け\n", "стол\nстул\n"])
def test_utf_32_and_utf_16_without_a_mark_are_refused_and_never_misread(saved, text, encoding):
    with pytest.raises(BadInput, match=r"rare encoding.*UTF-8"):
        read_text(saved(text.encode(encoding)))


def test_files_joined_from_different_editors_read_as_one(saved):
    joined = TEXT.encode("cp1252") + TEXT.encode("utf-8-sig") + b"\x1a"
    assert read_text(saved(joined)) == TEXT * 2


def test_one_damaged_line_does_not_garble_the_rest_of_a_utf_8_file(saved):
    lines = read_text(saved("стол\n".encode() + "кровать".encode()[1:] + "\nстул\n".encode()))
    assert lines.splitlines()[::2] == ["стол", "стул"]


def test_windows_1252_is_a_guess_that_is_made_aloud(saved, caplog):
    text = "plain\ncréée à São João: ação, Größe, hääpäivä, ¿qué? 20 °C, 3 m², £5, l’œuf™\nà\n"
    assert read_text(saved(text.encode("cp1252"))) == text
    (warning,) = caplog.messages
    assert "read as windows-1252, which gives 'créée'" in warning


@pytest.mark.parametrize("text", ["£5", "©2020", "naïve", "così", "l’œuf™", "Größe", "São João"])
def test_one_western_word_is_enough(saved, text):
    assert read_text(saved(text.encode("cp1252"))) == text


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("стол диван кровать", "cp1251"),
        ("стол диван кровать", "koi8-r"),
        ("椅子 テーブル ソファ ①", "cp932"),
        ("椅子 テーブル ソファ", "euc-jp"),
        ("茅 桌子 沙发 书架 衣柜", "gbk"),
        ("의자 책상 침대", "cp949"),
        ("kaşık çatal bıçak ağaç şişe", "cp1254"),
        ("krzesło łóżko książka", "cp1250"),
        ("židle stůl skříň", "cp1250"),
        ("καρέκλα τραπέζι", "cp1253"),
    ],
)
@pytest.mark.parametrize("plain_lines", [0, 10_000])
def test_another_legacy_encoding_is_guessed_aloud(saved, caplog, words, encoding, plain_lines):
    text = "plain\n" * plain_lines + "".join(f"/{word}/\n" for word in words.split())
    assert read_text(saved(text.encode(encoding))) == text
    assert "is not UTF-8 and was read as" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (bytes(64), "binary"),
        ("first\n椅子".encode("iso-2022-jp"), "line 2.*UTF-8"),
        (TEXT.encode("utf-16")[:-1], "damaged"),
        (b"%PDF-1.7", "PDF"),
        (b"{\\rtf1\\ansi https://a.example/}", "rich-text"),
    ],
)
def test_a_file_that_is_not_text_is_named_for_what_it_is(saved, content, cause):
    with pytest.raises(BadInput, match=cause):
        read_text(saved(content))


@pytest.mark.parametrize(("name", "cause"), [("absent", "does not exist"), ("", "folder")])
def test_a_file_that_cannot_be_opened_says_why(tmp_path, name, cause):
    with pytest.raises(BadInput, match=cause):
        read_text(tmp_path / name)


@needs_posix
def test_a_link_to_itself_cannot_be_read(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(BadInput, match="cannot be read"):
        read_text(tmp_path / "loop")


@pytest.mark.parametrize(
    "second_line",
    [
        '"b": 2,',
        '"b": [2, ]',
        '// why\n"b": 2',
        '"b": 2 # why',
        "“b”: 2",
        "'b': 2",
        "```",
        "b: 2",
        '"b": True',
        '"b": 2 "c": 3',
        '"b": "\\d+"',
        '"b": "C:\\users"',
        '\u00a0"b": 2',
        '"b": NaN',
    ],
)
def test_a_json_slip_is_located(saved, second_line):
    with pytest.raises(BadInput, match=r"input, line 2, column \d+: \w+"):
        read_json(saved(f'{{"a": 1,\r\n{second_line}\r\n}}'))


def test_a_repeated_key_is_refused_by_name(saved):
    with pytest.raises(BadInput, match='input: the key "a" is given twice'):
        read_json(saved('[{"b": 0, "a": 1, "\\u0061": 2}]'))


@pytest.mark.parametrize(
    ("text", "cause"), [(" \n", "empty"), ('{"a": 1', "end of data"), ("[" * 10**5, "depth|end of")]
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
