import gzip

import pytest

from crawler.checks.auditor import Auditor
from crawler.checks.model import AuditOptions
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup
from tests.support.inputs import CORPUS

BOOK = '<script type="application/ld+json">{"@type": "Book", "name": "404"}</script>'


def is_soft(html, status=200):
    body = html if isinstance(html, bytes) else html.encode()
    document = Document("https://shop.example/a", body, "text/html")
    audit = Auditor(AuditOptions()).audit(
        extract_markup(document), document.url, document, status=status
    )
    return any(finding.code == "soft_404" for finding in audit.findings)


@pytest.mark.parametrize(
    "html",
    [
        "<title>Page not found - Woo Threads</title>",
        "<TITLE>Shop | 404 Not Found</TITLE>",
        "<title>Error 404 &ndash; Shop</title>",
        "<title>Shop</title><h1 class=a>Oops! That page <b>can&rsquo;t</b> be found.</h1>",
        "<h1>Sorry, we couldn't find the page you were looking for</h1>",
        "<title>Shop: Page not found</title>",
        "<h1><a href=/>Shop</a></h1><h1>Page not found</h1>",
        "<h1>Sorry, this page isn't available.</h1>",
        "<h1>We can't seem to find the page you're looking for</h1>",
        "<title>Seite nicht gefunden</title>",
        "<h1>Página no encontrada (404)</h1>",
        "<title>ページが見つかりません</title>",
    ],
)
def test_a_page_that_says_it_was_not_found_is_a_soft_404(html):
    assert is_soft(html)


@pytest.mark.parametrize(
    "html",
    [
        "<title>How to fix 404 Not Found - Blog</title>",
        "<h1>404 Main Street</h1>",
        "<title>Peugeot 404 | Cars</title>",
        "<title>Blog - 404 - Acme</title>",
        "<script type=text/template><h1>Page not found</h1></script><h1>Mugs</h1>",
        "<!-- <h1>Not found</h1> --><h1>Mugs</h1>",
        "<div style='display: none'><h1>Product not found</h1></div>",
        pytest.param(f"<h1>404 Not Found</h1><main>{'<p>What it means.' * 300}", id="an article"),
        "<title>Lost and not found</title>",
        "<h1>Mugs</h1><template><h1>Page not found</h1></template>",
        f"<title>404</title>{BOOK}",
    ],
)
def test_a_page_about_something_else_is_not(html):
    assert not is_soft(html)


@pytest.mark.skipif(not CORPUS.exists(), reason="the corpus is absent")
def test_no_real_product_or_recipe_page_is_one():
    paths = [p for name in ("products", "recipes") for p in (CORPUS / name).rglob("*.html.gz")]
    assert len(paths) > 100
    assert [path.name for path in paths if is_soft(gzip.decompress(path.read_bytes()))] == []
