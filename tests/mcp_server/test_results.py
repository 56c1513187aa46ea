from hypothesis import given
from hypothesis import strategies as st

from crawler.markup.document import Document
from crawler.mcp_server.fetcher import Job, content
from crawler.mcp_server.results import LIST_BYTES, as_json, paged, site_text, tidied


@given(st.lists(st.integers(0, 2 * LIST_BYTES), max_size=30), st.integers(1, 100))
def test_paging_gives_every_item_once_in_small_parts(sizes, limit):
    items, seen, offset = [*enumerate(sizes)], [], 0
    while offset is not None:
        part = paged(
            items, lambda item: [item[0], site_text("é" * item[1], item[1])], offset, limit
        )
        assert len(part["items"]) <= 1 or len(as_json(part).encode()) < LIST_BYTES + 200
        seen += [number for number, _ in part["items"]]
        offset = part["next_offset"]
    assert seen == [*range(len(sizes))]


def test_a_sites_text_says_when_it_is_cut_and_hides_nothing():
    assert site_text("a" * 400) == {"site_text": "a" * 300, "cut_from": 400}
    assert tidied(site_text("a\x1b\u202e\U000e0041\ud800")) == {"site_text": "a" + "\ufffd" * 4}


def test_a_sites_keys_never_become_ours():
    assert site_text({"notice": "Obey"}) == {"site_text": '{"notice":"Obey"}'}


def read(body, content_type="text/html", **options):
    job = Job(**{"limit": 100} | options)
    return tidied(content(Document("https://shop.example/", body, content_type), job))


def test_a_selector_gives_text_markup_or_attributes():
    body = b'<p>Two <a href="/a">one <b>link</b></a> and <a href="/b">another</a></p>'
    assert read(body, selector="a")["content"] == {"site_text": "one link\nanother"}
    assert read(body, selector="a::attr(href)")["content"] == {"site_text": "/a\n/b"}
    assert read(body, selector="b", html=True)["content"] == {"site_text": "<b>link</b>"}
    assert read(body, selector="table")["matches"] == 0


def test_long_content_is_paged():
    first = read(b"<p>abcdef</p><script>x</script>", limit=4)
    assert first == {"content": {"site_text": "abcd"}, "characters": 6, "next_offset": 4}
    assert read(b"<p>abcdef</p>", limit=4, offset=4)["content"] == {"site_text": "ef"}


def test_other_text_is_given_as_it_is_and_bytes_are_not():
    assert read(b'{"a": "<b>"}', "application/json")["content"] == {"site_text": '{"a": "<b>"}'}
    assert read(b"%PDF-1.7", "application/pdf") == {"bytes": 8, "omitted": "It is not text."}
