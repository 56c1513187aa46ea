import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.discovery.actions import acts
from crawler.discovery.links import LinkReader, command_hrefs, hash_routes
from crawler.discovery.scope import SiteScope
from crawler.markup.document import Document

SITE = "https://shop.example"
distrusts = SiteScope([SITE]).distrusts


def document(body):
    return Document(f"{SITE}/", f"<!doctype html><body>{body}".encode(), "text/html")


@pytest.mark.parametrize(
    "path",
    [
        "/my-account/delete-payment-method/4/?_wpnonce=1a2b3c",
        "/my-account/customer-logout/",
        "/wp-admin/post.php?post=3&action=trash",
        "/post.php?action=trash",
        "/account/addresses/delete/3",
        "/account/delete-payment-method/3",
        "/de/konto/adressen/l%C3%B6schen",
        "/panier/supprimer/12",
        "/comments/12/remove",
        "/unsubscribe",
        "/newsletter/unsubscribe?email=a%40b.example",
        "/newsletter/afmelden/0f3a9c2b7d5e4a61",
        "/fr/deconnexion",
        "/delete_post.php?id=3",
        "/tilaus/peruuta?csrfToken=abc",
        "/orders?page=2&storno=5&_token=abc",
        "/wishlist/index/add/product/3/form_key/Ab12/",
        "/index.php?option=com_x&0123456789abcdef0123456789abcdef=1",
        "/index.php?route=account/address/delete&address_id=3",
        "/basket?remove_item=3",
        "/p/stool?add_to_wishlist=3",
        "/?tx_cart%5Baction%5D=remove&tx_cart%5Bid%5D=3",
        "/index.php?logintype=logout",
        "/index.php?page=logout",
        "/index.php?main_page=logoff",
        "/index.php?title=Special:UserLogout",
        "/Sites-shop-Site/de_DE/Login-Logout",
        "/Sites-shop-Site/de_DE/Cart-RemoveProductLineItem?pid=1",
        "/?empty-cart",
        "/?remove_coupon=a",
        "/?removeFromCart=3",
        "/?edd_action=add_to_cart&download_id=3",
        "/?aktion=loeschen&id=3",
        "/orders/3?_method=DELETE",
        "/koszyk/dodaj/3",
        "/cart/remove",
        "/adres/sil/3",
        "/forum.php?formhash=1a2b",
        "/a?x=1;_wpnonce=1a2b",
        "/de-at/cart/70881412:1,70881382:2",
        "/checkout-link/?products=12:1",
        "/cart-links/57-2",
        "/panier?add=1&id_product=3",
        "/index.php?main_page=index&action=buy_now&products_id=3",
        "/index.php?dispatch=checkout.add&product_id=3",
        "/stool.html?fnc=tobasket&aid=3",
        "/Sites-shop-Site/de_DE/Wishlist-Add?pid=1",
        "/catalog/product_compare/add/product/3/",
        "/addproducttocart/catalog/3/1/1",
    ],
)
def test_a_url_that_acts_is_refused_wherever_it_is_found(path):
    assert acts(SITE + path)
    assert distrusts(SITE + path)


@pytest.mark.parametrize(
    "path",
    [
        "/tilaus/peruuta?token=0f3a9c2b",
        "/newsletter/unsubscribe",
        "/posts/12/upvote",
        "/email/opt-out?address=a",
        "/account/tilaus/peruuta",
        "/en/admin/users",
        "/blog/wp-admin/edit.php",
        "/mein-konto/?x=1",
        "/discount/WELCOME10",
        "/discount/spring?redirect=/p/stool",
    ],
)
def test_a_doubtful_url_is_refused_only_as_a_link(path):
    assert not acts(SITE + path)
    assert distrusts(SITE + path)


@pytest.mark.parametrize(
    "path",
    [
        "/how-to-delete-your-account/",
        "/2024/05/12/delete-your-account/",
        "/products/remove-stain-spray",
        "/p/remove-stain-spray/123?variant=4",
        "/questions/123/remove-duplicates",
        "/products?pageToken=CiAKGjBpNDd2",
        "/products?continuation_token=CiAKGjBpNDd2&colour=red",
        "/products?page=2&token=CiAKGjBpNDd2",
        "/products?cursor=CiAKGjBpNDd2&_csrf=abc",
        "/annonces?annonce=12",
        "/tag/delete/2",
        "/category/trash?page=2",
        "/docs/map/delete",
        "/faq/my-account/how-do-i-unsubscribe",
        "/accounting/software",
        "/my-account/",
        "/my-account/lost-password/",
        "/account/login?next=/account/delete/3",
        "/search?q=delete",
        "/search?q=logout",
        "/index.php?title=Delete",
        "/news?tx_news[action]=detail&tx_news[news]=3",
        "/opt-out",
        "/serie/del/3",
        "/index.php?route=product/product&product_id=3",
        "/products/cancellation-insurance",
        "/buy-now",
        "/cart-addons",
        "/discount/shoes",
        "/discount/50",
        "/garden/basket/20-30?size=2:1",
        "/index.php?dispatch=products.view&product_id=3",
    ],
)
def test_an_ordinary_page_that_resembles_one_is_followed(path):
    assert not distrusts(SITE + path)


def test_an_area_that_the_user_starts_in_is_crawled_but_for_its_actions():
    scope = SiteScope([SITE, f"{SITE}/admin/"])
    assert not scope.distrusts(f"{SITE}/admin/guide")
    assert scope.distrusts(f"{SITE}/admin/users/3/delete")
    assert scope.distrusts(f"{SITE}/account/orders")


@given(st.text(st.sampled_from("/?&=%#.;-_aé1\n")) | st.text())
def test_any_text_can_be_judged(text):
    assert distrusts(SITE + text) >= acts(SITE + text)


@pytest.mark.parametrize(
    "attribute",
    [
        'data-method="DELETE"',
        "data-turbo-method=post",
        'data-confirm="Sure?"',
        'hx-delete="/x"',
        """data-post='{"action": "/x"}'""",
        """onclick="return confirm('Sure?')\"""",
    ],
)
def test_an_anchor_that_is_a_command_is_no_link_unless_a_plain_one_agrees(attribute):
    page = document(
        f'<a href="/a" {attribute}>x</a><a {attribute} href="/b">x</a><a href="/b">Show</a>'
        '<a href="/c" data-method="get" class="payment-method">x</a>'
    )
    assert LinkReader(lambda url: True).links(page) == [f"{SITE}/b", f"{SITE}/c"]
    assert command_hrefs(page) == ["/a", "/b"]


def test_hash_routes_are_told_from_anchors_and_from_a_products_options():
    hrefs = ["#/item/1", "/#!item", "#top", "#!", "#/", "/p/mug.html#/size-m"]
    page = document("".join(f'<a href="{href}">x</a>' for href in hrefs))
    assert hash_routes(page) == [f"{SITE}/#/item/1", f"{SITE}/#!item"]
