"""The spellings of a schema.org term."""

import re

from crawler.markup.model import Node

SCHEMA_ORG = "https://schema.org"
_NAMESPACE = re.compile(r"(?:https?:)?(?://)?(?:www\.)?schema\.org/|schema:", re.I)


def is_schema_org(term: str) -> bool:
    """Whether `term` names schema.org itself, by IRI or by prefix."""
    return _NAMESPACE.match(term) is not None


def bare(term: str) -> str:
    """`Product` for `https://schema.org/Product` and `schema:Product`; other terms stay."""
    namespace = _NAMESPACE.match(term)
    return term[namespace.end() :].rstrip("/") if namespace else term


def types_of(node: Node) -> tuple[str, ...]:
    """The node's distinct bare types, sorted."""
    declared = node.get("@type")
    names = declared if isinstance(declared, list) else [declared]
    return tuple(sorted({bare(name.strip()) for name in names if isinstance(name, str)} - {""}))
