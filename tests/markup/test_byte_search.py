from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from crawler.markup import byte_search

PAGES = st.lists(st.sampled_from([b"<a", b"<A", b"a", b"\0", b"\xc3\x89", b" " * 70])).map(b"".join)


@given(PAGES, st.sampled_from([b"<a", b"aa", b"\0", b"\x89<"]), st.integers(0, 200))
def test_searches_give_what_those_of_bytes_give(page, word, start):
    assert byte_search.lower(page) == page.lower()
    assert byte_search.contains(page, b"absent", word) == (word in page)
    assert byte_search.find(page, word, start) == page.find(word, start)
    assert byte_search.count(page, word, 0, start) == page.count(word, 0, start)
    everywhere = [at for at in range(len(page)) if page.startswith(word, at)]
    assert list(byte_search.offsets(page, word)) == everywhere


def test_they_are_the_same_without_stringzilla():
    with patch.object(byte_search, "_searcher", bytes):
        test_searches_give_what_those_of_bytes_give()
        assert byte_search.rfind(b"<a <a <a", b"<a", 7) == 3
