"""How a template is named for people."""

import pytest

from crawler.checks.templates import ANY_SECTION, pages_under, section_name, template_of
from crawler.discovery.patterns import url_pattern


@pytest.mark.parametrize(
    ("path", "types", "count", "words"),
    [
        ("/", ["WebSite"], 1, "the home page"),
        ("/p/stool", ["Product"], 412, "412 pages under /p/"),
        (
            "/en-gb/catalogue/a/b/c/d?page=2",
            [],
            3,
            "3 pages under /en-gb/catalogue/, 4 levels down, with a query",
        ),
        ("/oak-stool", ["WebPage", "Product", "BreadcrumbList"], 2, "2 Product pages"),
        ("/about", [], 2, "2 pages outside any section"),
    ],
)
def test_a_template_is_named_in_words(path, types, count, words):
    assert pages_under(count, template_of(f"https://shop.example{path}", types)) == words


def test_distinct_templates_get_distinct_names_without_a_pattern():
    paths = ["/", "/?p=1", "/a", "/a?p=1", "/2026/a", "/p/a", "/p/a/b", "/p/a/b?c", "/%C3%A9t/a"]
    markups = [[], ["WebPage"], ["WebPage", "Person"], ["Article"], ["Article", "WebSite"]]
    templates = {template_of(path, types) for path in paths for types in markups}
    among = frozenset({*templates, *map(url_pattern, paths), ANY_SECTION})
    names = {section_name(template, among) for template in among}
    assert len(names) == len(among)
    assert not set("*?+(%") & set("".join(names))
    assert {"Home page", "Pages under /ét/", "Article pages with WebSite markup"} <= names
