"""Which encoding a body is in, decided as browsers do (HTML Standard §13.2.3)."""

import codecs
import re

import webencodings

UTF8 = "utf-8"
_WESTERN = "cp1252"
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: UTF8,
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# The Encoding Standard reads these labels as supersets of Python's codecs of the same name.
_CODECS = {
    "big5": "big5hkscs",
    "euc-kr": "cp949",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "x-user-defined": _WESTERN,
}
_UNREADABLE = {"replacement", "hz-gb-2312", "iso-2022-kr"}

# Browsers look at 1,024 bytes first, but start again when the parser meets a later declaration.
_DECLARATION_BYTES = 64 * 1024
_CHARSET = re.compile(r"""charset\s*=\s*["']?\s*([\w.:-]+)""", re.I)
_META = re.compile(rb"<!--.*?(?:-->|\Z)|<script.*?(?:</script|\Z)|(<meta\s[^<>]*)", re.I | re.S)
_DECLARING_META = re.compile(r"""["'\s](?:http-equiv|charset)\s*=""", re.I)
_XML_DECLARATION = re.compile(rb"""\s*<\?xml[^>]{0,100}?encoding\s*=\s*["']([\w.:-]+)""")


def byte_order_mark(body: bytes) -> tuple[bytes, str] | None:
    """The mark that opens `body` and the encoding that it announces."""
    return next((pair for pair in _BYTE_ORDER_MARKS.items() if body.startswith(pair[0])), None)


def decode(body: bytes, content_type: str, known: str | None) -> tuple[str, str, bool]:
    """The name of Python's codec, the text, and whether `body` is exactly that text in UTF-8."""
    if marked := byte_order_mark(body):
        mark, encoding = marked
        return encoding, body[len(mark) :].decode(encoding, "replace"), False
    declared = known or _from_header(content_type, body) or _from_body(body)
    if declared not in (None, UTF8):
        text = body.decode(str(declared), "replace")
        return str(declared), text, False
    try:
        return UTF8, body.decode(), True
    except UnicodeDecodeError:
        text = body.decode(UTF8, "replace")
    if declared or _mostly_decoded(text):
        return UTF8, text, False
    return _WESTERN, body.decode(_WESTERN, "replace"), False


def _mostly_decoded(text: str) -> bool:
    """Legacy text almost never forms a UTF-8 sequence, so this is UTF-8 with a few bad bytes."""
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    return text.count("\ufffd") * 2 < beyond_ascii


def _codec(label: str) -> str | None:
    encoding = webencodings.lookup(label)
    if encoding is None or encoding.name in _UNREADABLE:
        return None
    return _CODECS.get(encoding.name) or codecs.lookup(encoding.codec_info.name).name


def _from_header(content_type: str, body: bytes) -> str | None:
    match = _CHARSET.search(content_type)
    codec = _codec(match[1]) if match else None
    if codec and codec.startswith("utf-16") and b"\0" not in body[:1024]:
        return None  # Markup in UTF-16 is full of zero bytes.
    return codec


def _from_body(body: bytes) -> str | None:
    for match in _META.finditer(body, 0, _DECLARATION_BYTES):
        tag = (match[1] or b"").decode("latin-1")
        label = _CHARSET.search(tag)
        if label and _DECLARING_META.search(tag) and (codec := _in_band(label[1])):
            return codec
    declaration = _XML_DECLARATION.match(body)
    return _in_band(declaration[1].decode()) if declaration else None


def _in_band(label: str) -> str | None:
    """A declaration that could be read as ASCII cannot be right to say UTF-16."""
    codec = _codec(label)
    return UTF8 if codec and codec.startswith("utf-16") else codec
