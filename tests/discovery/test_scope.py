import pytest

from crawler.discovery.scope import SiteScope

SITE = "https://shop.example"


def test_a_site_is_its_hosts_with_and_without_www_on_the_same_port():
    scope = SiteScope(["https://www.shop.example", "http://127.0.0.1:8080/a"])
    for url in ("http://shop.example/", "https://www.shop.example/a", "http://127.0.0.1:8080/"):
        assert scope.owns(url)
    for host in ("shop.example:8080", "a.shop.example", "127.0.0.1", "shop.example@b.example"):
        assert not scope.owns(f"https://{host}/")


@pytest.mark.parametrize(
    "path",
    [
        "/a.JPG?v=1",
        "/js/a.js",
        "/cart",
        "/en/cart/add",
        "/account/logout",
        "/?add-to-cart=3",
        "/checkout/",
        "/wp-login.php?action=logout",
        "/index.php?route=checkout/cart",
    ],
)
def test_assets_and_actions_are_left_out(path):
    assert not SiteScope([SITE]).admits(SITE + path)


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/blog/logout-tips",
        "/products/golf-cart",
        "/products/basket",
        "/cartoons",
        "/tags/node.js",
        "/zip",
        "/?q=logout",
        "/view?file=a.pdf",
    ],
)
def test_content_that_resembles_them_is_admitted(path):
    assert SiteScope([SITE]).admits(SITE + path)


def test_patterns_choose_what_is_walked_kept_and_avoided():
    scope = SiteScope([SITE], ["^/c/"], [r"example/p/"], [r"\?print"])
    answers = {
        path: tuple(ask(SITE + path) for ask in (scope.admits, scope.walks, scope.keeps))
        for path in ("/c/1", "/p/1", "/p/1?print", "/x/c/")
    }
    assert answers == {
        "/c/1": (True, True, False),
        "/p/1": (True, False, True),
        "/p/1?print": (False, False, False),
        "/x/c/": (False, False, False),
    }
