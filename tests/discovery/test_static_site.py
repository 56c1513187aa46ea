import os
import random
from urllib.parse import quote

import pytest

from crawler.discovery.static_site import UNNAMED, Answer, StaticSite, paths_of
from tests.support.systems import needs_posix


def built(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return StaticSite(folder)


def canonical(url):
    return f'<html><head><link rel=canonical href="{url}"></head></html>'


REDIRECTS = """# moved
/old  /a/
/news/:year/*  /posts/:year/:splat  302
/b  /a/  301
/kept  /a/  301!
/app/*  /b.html  200
/dead  /404.html  410
/blog*  /news:splat
/wiki/Help:Start  /a/
/geo  /a/  302  Country=de
"""
NAMES = ["index.html", "a/index.html", "b.html", "kept.html", "404.html", "e\u0301 %.html"]
NOT_FOUND = Answer(404, "404.html")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    files = dict.fromkeys([*NAMES, ".git/x.html"], "") | {"_redirects": REDIRECTS}
    return built(tmp_path_factory.mktemp("site"), files)


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        ("/", Answer(200, "index.html")),
        ("/a/", Answer(200, "a/index.html")),
        ("/a", Answer(301, location="/a/")),
        ("/b", Answer(200, "b.html")),
        ("/%62.html", Answer(200, "b.html")),
        ("/%C3%A9%20%25", Answer(200, "é %.html")),
        ("/old/", Answer(301, location="/a/")),
        ("/news/2026/x/y/", Answer(302, location="/posts/2026/x/y/")),
        ("/news/2026", Answer(302, location="/posts/2026/")),
        ("/blog/%C3%A9%3F%FF", Answer(301, location="/news/%C3%A9%3F%FF")),
        ("/wiki/Help:Start", Answer(301, location="/a/")),
        ("/wiki/Helpers", NOT_FOUND),
        ("/kept", Answer(301, location="/a/")),
        ("/app/x", Answer(200, "b.html")),
        ("/dead", Answer(410, "404.html")),
        *((path, NOT_FOUND) for path in ["/A/", "/B.html", "/b/c", "/geo", "/.git/x.html"]),
        *((path, NOT_FOUND) for path in ["/NUL", "/C:/b.html", "/b.html::$DATA", "/b.html%00"]),
    ],
)
def test_a_path_resolves_as_on_a_static_host(site, path, answer):
    assert site.answer(path) == answer


def test_a_base_path_is_the_folder(site):
    assert site.answer("/docs/b", "/docs/") == Answer(200, "b.html")
    assert site.answer("/docs", "/docs/") == Answer(301, location="/docs/")
    assert site.answer("/b", "/docs/") == Answer(404)


@pytest.mark.parametrize(
    ("live", "answers"),
    [
        ({"/b.html": "/b"}, {"/b.html": Answer(301, location="/b"), "/b": Answer(200, "b.html")}),
        ({"/b/": "/b"}, {"/b/": Answer(301, location="/b")}),
        ({"/a/": "/a"}, {"/a/": Answer(301, location="/a"), "/a": Answer(200, "a/index.html")}),
        ({"/a/": "/a/"}, {"/a/": Answer(200, "a/index.html")}),
        ({"/b": "/b/"}, {"/b": Answer(200, "b.html"), "/b/": NOT_FOUND}),
        ({"/b": "/a/", "/x": "/a/"}, {"/b": Answer(200, "b.html"), "/x": NOT_FOUND}),
        ({"/kept": "/kept.html"}, {"/kept": Answer(301, location="/a/")}),
    ],
    ids=["ending", "slash", "no slash", "no redirect", "lost folder", "other page", "forced"],
)
def test_a_page_is_served_at_the_path_that_the_live_host_prefers(tmp_path, live, answers):
    site = built(tmp_path, dict.fromkeys(NAMES, "") | {"_redirects": "/kept /a/ 301!"})
    site.redirect_like(live, "/")
    assert {path: site.answer(path) for path in answers} == answers


@pytest.mark.parametrize(
    ("hrefs", "base"),
    [
        (["/docs/", "/docs/a/", "/docs/b"], "docs/"),
        (["/a/", "/old/a/", "/old/b"], ""),
        (["/old/a/", "b.html"], ""),
        (["/dead/", "/dead", "//cdn.example/a/", "//cdn.example/b"], ""),
    ],
)
def test_the_links_give_the_base_path_of_a_folder_that_names_no_address(tmp_path, hrefs, base):
    home = "".join(f'<a href="{href}">a</a>' for href in hrefs)
    site = built(tmp_path, dict.fromkeys(NAMES, "") | {"index.html": home})
    assert site.unnamed_address() == UNNAMED + base


def test_a_single_page_apps_fallback_is_no_page(tmp_path):
    assert built(tmp_path, {"200.html": "", "p/200.html": ""}).pages == ["p/200.html"]


def test_each_page_but_the_error_page_is_served_at_its_paths(site):
    assert len(site.pages) == len(NAMES) - 1
    for page in set(site.pages) - {"kept.html"}:
        assert {site.answer(f"/{path}") for path in paths_of(page)} == {Answer(200, page)}


@needs_posix
def test_nothing_outside_the_folder_is_read(tmp_path):
    built(tmp_path, {"secret.html": "secret", "site/a/index.html": "page"})
    folder = tmp_path / "site"
    links = {"out.html": "../secret.html", "up": "..", "a/loop": "..", "me": "me", "latest": "a"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    os.mkfifo(folder / "pipe.html")
    site, choose = StaticSite(folder), random.Random(1)

    assert site.pages == ["a/index.html", "latest/index.html"]
    parts = ["..", "%2e%2e", "..%2f", "..%5c", "", "a", "up", "secret.html", quote(str(tmp_path))]
    for _ in range(1000):
        path = "/" + "/".join(choose.choices(parts, k=choose.randint(1, 4)))
        assert site.read(site.answer(path).file) != b"secret"


SITEMAP = "<urlset><url><loc>https://x.example/docs/a/</loc></url></urlset>"


@pytest.mark.parametrize(
    ("files", "address"),
    [
        ({"a/index.html": canonical("https://x.example/a/")}, "https://x.example/"),
        ({"a.html": canonical("https://x.example/docs/a")}, "https://x.example/docs/"),
        ({"docs/a.html": canonical("https://x.example/docs/a")}, "https://x.example/"),
        ({"a/index.html": "", "sitemap.xml": SITEMAP}, "https://x.example/docs/"),
        ({"index.html": canonical("https://x.example/docs")}, "https://x.example/docs/"),
        ({"index.html": canonical("https://x.example")}, "https://x.example/"),
        ({"a.html": canonical("/a")}, None),
        (
            {f"{name}.html": canonical(f"https://x.example/{name}") for name in "bc"}
            | {"a.html": canonical("https://syndicated.example/a")},
            "https://x.example/",
        ),
    ],
)
def test_the_address_is_the_one_that_the_files_name(tmp_path, files, address):
    assert built(tmp_path, files).address() == address


HEADERS = """\
# Link: <https://shop.example/commented>; rel=canonical
/guides/*
  X-Frame-Options: DENY
  x-robots-tag: noindex
/guides/:name/print
  X-Robots-Tag: nofollow
/guides/open/
  ! X-Robots-Tag
https://:project.pages.example/*
  X-Robots-Tag: noindex
https://shop.example/caf%C3%A9
  Link: <https://shop.example/>; rel="canonical"
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/", {}),
        ("/guides/", {"X-Robots-Tag": ["noindex"]}),
        ("/guides/maps/print/?a=1", {"X-Robots-Tag": ["noindex", "nofollow"]}),
        ("/guides/open/", {}),
        ("/caf%C3%A9/", {"Link": ['<https://shop.example/>; rel="canonical"']}),
    ],
)
def test_a_page_gets_the_robots_headers_of_its_path_and_host(tmp_path, line_end, path, headers):
    (tmp_path / "_headers").write_bytes(HEADERS.replace("\n", line_end).encode("utf-8-sig"))
    assert StaticSite(tmp_path).headers(f"https://shop.example{path}") == headers
