import pytest

from crawler.discovery.patterns import url_pattern


@pytest.mark.parametrize(
    ("path", "pattern"),
    [
        ("", "/"),
        ("/#top", "/"),
        ("/about", "/*"),
        ("/p/blue-mug", "/p/*"),
        ("/p/blue-mug/", "/p/*"),
        ("/blog/2024/05/hello", "/blog/*/*/*"),
        ("/2024/hello", "/*/*"),
        ("/en-GB/products/mug", "/en-GB/products/*"),
        ("/%C3%BCr%C3%BCn/kupa", "/%C3%BCr%C3%BCn/*"),
        ("/how-to-boil-an-egg/comments", "/*/*"),
        ("/item.php?next=/a/b", "/*?*"),
    ],
)
def test_only_a_locale_and_a_section_keep_their_names(path, pattern):
    assert url_pattern(f"https://example.com{path}") == pattern
