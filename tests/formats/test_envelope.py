import json
from base64 import b64encode
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.errors import Fault
from crawler.formats import envelope
from crawler.formats.folder import Folder
from crawler.ladder.tiers import Tier
from crawler.markup.document import Document

URL = "https://shop.example/"
CHARSETS = st.sampled_from(["", "utf-8", "iso-8859-9", "shift_jis", "utf-16"])


def capture(body, charset="utf-8", **headers):
    content_type = f"text/html; charset={charset}"
    document = Document(URL, body, content_type)
    headers["content-type"] = content_type
    return envelope.Capture(
        URL, Tier.GET, 200, headers, "2026-01-01T00:00:00.000000Z", (), document
    )


@given(st.binary() | st.text().map(str.encode), CHARSETS)
def test_an_entry_gives_back_the_bytes_received(body, charset):
    received = capture(body, charset)
    restored = envelope.from_entry(envelope.to_entry(received), Tier.GET)
    assert restored.document.body == body
    assert restored.outcome == received.outcome


@pytest.mark.parametrize(
    ("body", "encoding"),
    [("<p>Дубовый стол".encode("cp1251") + b"\x81", "cp1252"), (b"<p>\xa1\xc1\xad\xa1", "euc_jp")],
)
def test_an_entry_keeps_its_text_and_hash_where_todays_decoder_would_differ(body, encoding):
    text = body.decode(encoding, "replace")
    stored = {"encoding": encoding, "content": text, "body_base64": b64encode(body).decode()}
    entry = json.loads(envelope.to_entry(capture(body, ""))) | stored
    restored = envelope.from_entry(json.dumps(entry).encode(), Tier.GET)
    assert (restored.document.encoding, restored.document.body) == (encoding, body)
    assert restored.outcome.content_hash == f"sha256:{sha256(text.encode()).hexdigest()}"


def test_cookies_and_credentials_are_not_stored():
    headers = {"set-cookie": "a=b", "x-auth-token": "c", "etag": "d"}
    stored = json.loads(envelope.to_entry(capture(b"hi", **headers)))["headers"]
    assert set(stored) == {"etag", "content-type"}


def test_a_response_is_found_by_its_location_and_an_edit_is_noticed(tmp_path):
    folder, captures = Folder(tmp_path), [capture(b"<p>one"), capture(b"<p>two")]
    entries = map(envelope.to_entry, captures)
    at = envelope.write_part(folder, "part.json", "shop-2026-01-01-abcd", "shop", Tier.GET, entries)
    assert (
        envelope.InboxReader(folder).capture(at[1], captures[1].outcome).document.body == b"<p>two"
    )

    part = tmp_path / "part.json"
    part.write_bytes(part.read_bytes().replace(b"two", b"owt"))
    with pytest.raises(Fault, match="damaged or was edited"):
        envelope.InboxReader(folder).capture(at[1], captures[1].outcome)


@pytest.mark.parametrize("repeated", ['<p>é—🪑"\\\n', 'é🪑"\\\1', '\\ ,"content":null'])
def test_a_long_page_is_stored_whole_wherever_its_characters_are_divided(repeated):
    text = "<p>" + repeated * 20_000
    line = envelope.to_entry(capture(text.encode(), content='"content":null'))
    assert json.loads(line)["content"] == text
    for written in (line, json.dumps(json.loads(line)).encode()):
        assert envelope.from_entry(written, Tier.GET).document.text == text
