import pytest

from crawler.ladder.repeated_pages import bare_page, behind_walls
from crawler.markup.document import Document
from tests.support.inputs import CORPUS, needs_corpus, read_json, read_page

SITE = "https://shop.example"
WALL = "<title>Bolt</title><h1>Hozzáférés megtagadva</h1><p>Kérjük, próbálja később.</p>"
NOINDEX = '<meta name="robots" content="noindex">'
SIGN_IN = "<h1>Tagoknak</h1><form><input name=u><input type=password></form>"
FEW = ["/p/mug", "/p/jug", "/p/cup"]
MANY = [f"/p/{n}" for n in range(10)]


def walled(html, paths, *, listed=False, ended=None, patterns=()):
    """`{path}` in the page is the path that was asked for."""
    pages = []
    for path in paths:
        body = html if isinstance(html, bytes) else html.replace("{path}", path).encode()
        document = Document(SITE + (ended or path), body, "text/html; charset=utf-8")
        pages.append(bare_page(SITE + path, document, {}, listed))
    return [url.removeprefix(SITE) for url in behind_walls(filter(None, pages), patterns)]


@pytest.mark.parametrize(
    "html",
    [
        WALL,
        WALL + '<a href="/privacy">a</a><a href="/accept?next={path}">b</a><a href="{path}">c</a>',
        WALL + '<img src="/logo.png"><script src="/sensor.js?at={path}"></script>',
        WALL + "<p>Adatait partnereink is kezelik.</p>" * 100,
        WALL + '<script type="application/ld+json">{"@type": "Organization"}</script>',
        '<link rel="canonical" href="/">' + WALL,
        WALL + '<meta http-equiv="refresh" content="600">',
        "<h1>Nem elérhető: {path}</h1>",
    ],
)
def test_one_bare_page_at_several_paths_is_a_wall_in_any_language(html):
    assert walled(html, FEW) == FEW


def test_a_wall_may_be_reached_by_redirects_or_by_queries():
    assert walled(WALL, FEW, ended="/tiltva") == FEW
    by_query = [f"/item.php?id={n}" for n in range(10)]
    assert walled(WALL, by_query, listed=True) == by_query


@pytest.mark.parametrize("html", [WALL + NOINDEX, SIGN_IN])
def test_a_form_or_a_hidden_page_is_a_wall_only_where_pages_are_expected(html):
    assert walled(html, FEW, listed=True) == FEW
    assert walled(html, MANY, patterns={"/p/*"}) == MANY
    assert not walled(html, MANY, patterns={"/blog/*"})
    assert not walled(html, FEW, patterns={"/p/*"})


def test_a_wall_covers_the_urls_that_alone_would_not_show_it():
    paths = [*FEW, "/cart", "/blog/page/2"]
    assert walled(WALL, paths) == paths


def test_a_site_of_one_page_may_answer_any_link_but_not_what_it_lists():
    assert not walled(WALL, ["/", *FEW])
    assert walled(WALL, ["/", *FEW], listed=True) == ["/", *FEW]


@pytest.mark.parametrize(
    "html",
    [
        "<title>Photo</title><img src='{path}.jpg'>",
        "<title>Video</title><iframe src='/player?v={path}'></iframe>",
        "<title>Manual</title><a href='{path}.pdf'>Download</a>",
        "<title>Room {path} at the inn</title>",
        "<title>Station</title><table><tr><th>Wind<td>12</table>",
        '<title>Redirecting</title><meta http-equiv="refresh" content="0; url=/new">',
        "<nav><a href='/'>Home</a></nav><h1>Coming soon</h1>",
        "<h1>No products</h1>" + "<a href='/c'>Chairs</a>" * 15,
        WALL + '<script type="application/ld+json">{"@type": "Product"}</script>',
    ],
)
def test_small_pages_with_the_same_words_and_something_of_their_own_are_no_wall(html):
    assert not walled(html, MANY, listed=True)


@pytest.mark.parametrize(
    "paths",
    [
        FEW[:2],
        ["/", "/index.html", "/index.php", "/?ref=a", "/en/", "/de/"],
        [f"/e{letter}/terms" for letter in "abcdefghijkl"],
        ["/v1/licence", "/v2/licence", "/v3/licence/", "/v4/licence/index.html"],
        ["/cart", "/checkout", "/wishlist", "/account/orders"],
        [f"/blog/page/{n}" for n in range(20, 40)],
        [f"/search?q={n}" for n in range(20)],
    ],
)
def test_the_addresses_of_one_page_and_empty_lists_are_no_wall(paths):
    assert not walled(WALL, paths, listed=True)


@pytest.mark.parametrize(
    ("text", "is_wall"),
    [("Level: {} cm", False), ("Ref. 7f3a09c{}", True), ("At 12:0{}", True)],
)
def test_a_number_tells_pages_apart_but_a_token_or_a_time_does_not(text, is_wall):
    bodies = {SITE + path: f"{WALL}<p>{text.format(n)}".encode() for n, path in enumerate(MANY)}
    documents = (Document(url, body, "text/html; charset=utf-8") for url, body in bodies.items())
    pages = [bare_page(document.url, document, {}, True) for document in documents]
    assert list(behind_walls(pages, ())) == (list(bodies) if is_wall else [])


def test_urls_that_lead_to_one_of_themselves_are_no_wall():
    assert not walled(WALL, MANY, listed=True, ended="/p/0")
    assert not walled('<link rel="canonical" href="/p/0">' + WALL, MANY, listed=True)


@needs_corpus
def test_real_walls_are_known_without_their_words_and_no_real_page_is_bare():
    entries = read_json(CORPUS / "walls" / "index.json")
    walls = [entry["file"] for entry in entries if entry["label"] in ("blocked", "other-wall")]
    found = [walled(read_page(CORPUS / "walls" / file), FEW, listed=True) for file in walls]
    assert found.count(FEW) >= 0.8 * len(walls) > 0
    for path in [*CORPUS.glob("recipes/*.html.gz"), *CORPUS.glob("products/*.html.gz")]:
        assert not walled(read_page(path), FEW, listed=True), path
