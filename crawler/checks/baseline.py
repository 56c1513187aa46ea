"""The baseline rules: a short table of what each common type must and should have.

Only top-level nodes are judged, by their exact type. A type outside the table requires nothing,
so it is DONE. A node with no type gets no verdict.
"""

from typing import Any, NamedTuple

from crawler.checks.model import Finding, Severity, Status, Verdict
from crawler.markup.model import Node
from crawler.markup.terms import bare, types_of


class Rule(NamedTuple):
    """Property names; `a.b` asks for `b` on each element of `a`."""

    required: tuple[str, ...] = ()
    recommended: tuple[str, ...] = ()


_ARTICLE = Rule(("headline", "author", "datePublished"), ("image", "publisher"))
RULES = {
    "Article": _ARTICLE,
    "NewsArticle": _ARTICLE,
    "BlogPosting": _ARTICLE,
    "Product": Rule(("name", "image", "offers"), ("aggregateRating", "review", "brand")),
    "Organization": Rule(("name", "url")),
    "WebSite": Rule(("name", "url")),
    "LocalBusiness": Rule(("name", "address", "telephone")),
    "BreadcrumbList": Rule(("itemListElement",), ("itemListElement.position",)),
    "FAQPage": Rule(("mainEntity",)),
    "Recipe": Rule(("name", "recipeIngredient", "recipeInstructions")),
    "Event": Rule(("name", "startDate", "location")),
    "Person": Rule(("name",)),
    "WebPage": Rule(("name",)),
}


def judge(node: Node) -> tuple[Verdict, list[Finding]] | None:
    """The verdict on a top-level node, with the findings behind it."""
    types = types_of(node)
    if not types:
        return None
    if len(types) > 1:
        return conflict(types)
    name = types[0]
    rule = RULES.get(name, Rule())
    required = [path for path in rule.required if _lacks(node, path)]
    recommended = [path for path in rule.recommended if _lacks(node, path)]
    findings = [_missing(name, path, "required", Severity.ERROR) for path in required]
    findings += [_missing(name, path, "recommended", Severity.WARNING) for path in recommended]
    if required:
        return Verdict(name, Status.TODO, f"Add required: {listed(required)}"), findings
    if recommended:
        return Verdict(name, Status.EXISTS, f"Add recommended: {listed(recommended)}"), findings
    return Verdict(name, Status.DONE, ""), findings


def is_empty(value: Any) -> bool:
    """Null, blank, or a container of nothing else. Zero and false are values."""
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
    name, _, inner = path.partition(".")
    value = node.get(name)
    if value is None:
        value = next((node[key] for key in node if ":" in key and bare(key) == name), None)
    if not inner:
        return is_empty(value)
    elements = value if isinstance(value, list) else [value]
    return not is_empty(value) and any(_lacks(element, inner) for element in elements)


def listed(paths: list[str]) -> str:
    return ", ".join(" on each ".join(reversed(path.split("."))) for path in paths)


def _missing(name: str, path: str, level: str, severity: Severity) -> Finding:
    what = listed([path])
    return Finding(
        code=f"missing_{level}",
        severity=severity,
        feature=None,
        type=name,
        path=f"{name}.{path}",
        message=f"{name} lacks the {level} property {what}",
        value=None,
        fix=f"Add {what}, with a value that is not empty.",
    )


def conflict(types: tuple[str, ...]) -> tuple[Verdict, list[Finding]]:
    name = "+".join(types)
    finding = Finding(
        code="conflicting_types",
        severity=Severity.WARNING,
        feature=None,
        type=name,
        path=f"{name}.@type",
        message=f"One node has several types: {', '.join(types)}",
        value=None,
        fix="Keep one type, or give each type a node of its own.",
    )
    return Verdict(name, Status.BLOCKED, f"Resolve conflicting types: {', '.join(types)}"), [
        finding
    ]
