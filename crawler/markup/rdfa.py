"""schema.org in RDFa through extruct, nested like the other syntaxes."""

from functools import cache
from typing import Any, cast

import orjson
from lxml import etree, html

from crawler import limits
from crawler.markup.document import Document
from crawler.markup.model import SCHEMA_ORG, Block, Node, Syntax, bare, is_schema_org
from crawler.markup.tree import Element, with_ancestors

_MAX_NESTING = limits.JSON_DEPTH // 2
_TEXT_A_STEP = 32  # characters
# Without a vocabulary or a prefix, a relation such as `nofollow` names nothing of ours.
_STATES = etree.XPath(
    "//*[@property or @typeof or @vocab or @rev or self::base"
    " or @rel and (contains(@rel, ':') or ancestor::*/@vocab)]"
)
# A property whose value is its text, or a relation that leaves its object to its descendants.
_READS_ITS_CONTENT = etree.XPath(
    "@property and (@datatype or not(@content) and (@about or not(@typeof)))"
    " or (@rel or @rev) and not(@href or @resource or @src)"
)


def uses_schema_org(root: Element) -> bool:
    """Return True if the RDFa uses schema.org. Most pages have some from Open Graph or ARIA."""
    types = [element.get("typeof", "") for element in root.iterfind(".//*[@typeof]")]
    names = " ".join([root.get("typeof", ""), *types]).split()
    if not names or any(map(is_schema_org, names)):
        return bool(names)
    return bool(
        root.xpath("//@vocab[contains(., 'schema.org')] | //@prefix[contains(., 'schema.org')]")
    )


def read_rdfa(document: Document) -> list[Block]:
    """Return a block for each top-level schema.org node. Raise ValueError past a limit."""
    _check_size(document.tree)
    flat = subjects_in(document)
    graph = {subject["@id"]: subject for subject in flat if _types(subject) or _properties(subject)}
    typed = sorted(key for key, subject in graph.items() if _types(subject))
    held = {
        value.get("@id")
        for key in typed
        for values in _properties(graph[key]).values()
        for value in values
    }
    nodes = []
    placed: set[str] = set()
    # Held nodes come last: one that is still unplaced by then belongs to a cycle.
    for key in sorted(typed, key=held.__contains__):
        if key not in placed:
            nested: set[str] = set()
            nodes.append({"@context": SCHEMA_ORG, **_nest(key, graph, nested, 1)})
            placed |= nested
    return [
        Block(Syntax.RDFA, index, None, (node,)) for index, node in enumerate(_ordered(nodes), 1)
    ]


def subjects_in(document: Document) -> list[dict[str, Any]]:
    """Return the page's RDFa subjects in expanded JSON-LD."""
    from extruct.rdfa import RDFaExtractor  # slow to import

    parser = html.HTMLParser(encoding="UTF-8")
    parser.set_element_class_lookup(_dom_classes())
    root = html.fromstring(document.utf8, parser=parser)
    _prune(root)
    return list(RDFaExtractor().extract_items(root, base_url=document.url))


@cache
def _dom_classes() -> etree.ElementDefaultClassLookup:
    """Return the classes that pyRdfa needs. extruct's parser makes new ones for every page."""
    from extruct.xmldom import DomHtmlMixin

    kinds = html.HtmlElement, html.HtmlComment, html.HtmlProcessingInstruction, html.HtmlEntity
    classes = (type(kind.__name__, (kind, DomHtmlMixin), {}) for kind in kinds)
    return etree.ElementDefaultClassLookup(*classes)


def _prune(root: Element) -> None:
    """Remove the elements that can state nothing of schema.org, since each one is slow to read."""
    kept = with_ancestors(cast("list[Element]", _STATES(root)))
    pending = [root]
    while pending:
        if not _READS_ITS_CONTENT(parent := pending.pop()):
            parent[:] = children = [child for child in parent if child in kept]
            pending += children


def _check_size(root: Element) -> None:
    if sum(1 for _ in root.iter()) > limits.RDFA_ELEMENTS:
        raise ValueError(f"the page has more than {limits.RDFA_ELEMENTS:,} elements")
    steps = 0
    for holder in root.iterfind(".//*[@property]"):
        if holder.get("typeof") is None:  # or else its value is a node, not its text
            for element in holder.iter():
                steps += 1 + (len(element.text or "") + len(element.tail or "")) // _TEXT_A_STEP
        if steps > limits.RDFA_STEPS:
            raise ValueError("its properties span too much of the page")


def _types(subject: Node) -> list[str]:
    return sorted(bare(name) for name in subject.get("@type", ()) if is_schema_org(name))


def _properties(subject: Node) -> dict[str, list[Node]]:
    return {
        bare(name): [member for value in values for member in value.get("@list", [value])]
        for name, values in sorted(subject.items())
        if is_schema_org(name)
    }


def _nest(key: str, graph: dict[str, Node], nested: set[str], depth: int) -> Node:
    if depth > _MAX_NESTING:
        raise ValueError(f"nodes are nested more than {_MAX_NESTING} deep")
    nested.add(key)
    node: Node = {}
    if types := _types(graph[key]):
        node["@type"] = types[0] if len(types) == 1 else types
    if not key.startswith("_:"):
        node["@id"] = key
    for name, found in _properties(graph[key]).items():
        values = _ordered([_value(value, graph, nested, depth) for value in found])
        node[name] = values[0] if len(values) == 1 else values
    return node


def _value(value: Node, graph: dict[str, Node], nested: set[str], depth: int) -> Any:
    if "@value" in value:
        return " ".join(str(value["@value"]).split())
    key = value["@id"]
    if key in graph and key not in nested:
        return _nest(key, graph, nested, depth + 1)
    return {} if key.startswith("_:") else key


def _ordered(values: list[Any]) -> list[Any]:
    """Sort the values, so that a page always reads the same. RDF has no order of its own."""

    def key(value: Any) -> tuple[str, bytes]:
        position = value.get("position", "") if isinstance(value, dict) else ""
        return str(position).zfill(9), orjson.dumps(value)

    return sorted(values, key=key)
