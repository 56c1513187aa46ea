"""The baseline rules: a short table of what each common type must and should have.

Only top-level nodes are judged, by their exact type. A type outside the table requires nothing,
so it is DONE. A node with no type gets no row.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from crawler.checks.model import Finding, Severity, TopNode, Written
from crawler.checks.page import Output, PageCheck, PageInput
from crawler.checks.rule import ADD, OnSheet, Rule
from crawler.markup.model import as_list, bare, types_of


class Needs(NamedTuple):
    """Property names; `a[].b` asks for `b` on each element of `a`."""

    required: tuple[str, ...] = ()
    recommended: tuple[str, ...] = ()


_ARTICLE = Needs(("headline", "author", "datePublished"), ("image", "publisher"))
TABLE = {
    "Article": _ARTICLE,
    "NewsArticle": _ARTICLE,
    "BlogPosting": _ARTICLE,
    "Product": Needs(("name", "image", "offers"), ("aggregateRating", "review", "brand")),
    "Organization": Needs(("name", "url")),
    "WebSite": Needs(("name", "url")),
    "LocalBusiness": Needs(("name", "address", "telephone")),
    "BreadcrumbList": Needs(("itemListElement",), ("itemListElement[].position",)),
    "FAQPage": Needs(("mainEntity",)),
    "Recipe": Needs(("name", "recipeIngredient", "recipeInstructions")),
    "Event": Needs(("name", "startDate", "location")),
    "Person": Needs(("name",)),
    "WebPage": Needs(("name",)),
}
_REQUIRED, _RECOMMENDED = (
    Rule(
        f"baseline.{level}",
        f"missing_{level}",
        severity,
        f"{{type}} lacks the {level} property {{wanted}}",
        ADD,
        "tiercrawl",
        sheet,
    )
    for level, severity, sheet in (
        ("required", Severity.ERROR, OnSheet.REQUIRED),
        ("recommended", Severity.WARNING, OnSheet.RECOMMENDED),
    )
)
CONFLICT = Rule(
    "types.conflict",
    "conflicting_types",
    Severity.WARNING,
    "One node has several types: {subject}",
    "Keep one type, or give each type a node of its own.",
    "tiercrawl",
    OnSheet.CONFLICT,
)


def _run(page: PageInput) -> Iterator[Output]:
    for position, node in enumerate(page.markup.nodes):
        types = types_of(node)
        if len(types) > 1:
            findings = [conflict(types)]
        elif types:
            needs = TABLE.get(types[0], Needs())
            findings = [
                rule.finding(types[0], f"{types[0]}.{path.replace('[]', '')}", path)
                for rule, paths in zip((_REQUIRED, _RECOMMENDED), needs, strict=True)
                for path in paths
                if _lacks(node, path)
            ]
        else:
            continue
        yield TopNode(types, tuple(findings))
        for finding in findings:
            focus = "@type" if len(types) > 1 else finding.subject.partition("[")[0]
            yield Written(finding, position, node, focus)


def is_empty(value: Any) -> bool:
    """Return True for null, blank text or a container of only those, but not zero or false."""
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, list):
        return all(map(is_empty, value))
    if isinstance(value, dict):
        return is_empty(value["@value"]) if "@value" in value else not value
    return value is None


def _lacks(node: Any, path: str) -> bool:
    if not isinstance(node, dict):
        return True
    name, _, inner = path.partition("[].")
    value = node.get(name)
    if value is None:
        value = next((node[key] for key in node if ":" in key and bare(key) == name), None)
    if not inner:
        return is_empty(value)
    return not is_empty(value) and any(_lacks(element, inner) for element in as_list(value))


def conflict(types: tuple[str, ...]) -> Finding:
    name = "+".join(types)
    return CONFLICT.finding(name, f"{name}.@type", ", ".join(types))


CHECK = PageCheck(
    _run,
    [_REQUIRED, _RECOMMENDED, CONFLICT],
    applies=lambda page: page.options.rules == "baseline",
    order=20,
    tables=lambda: TABLE,
)
