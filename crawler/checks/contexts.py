"""JSON-LD that uses schema.org's type names under no `@context`, or under another one."""

import re
from collections.abc import Iterator

from crawler.checks.model import Finding, Severity, Status, Verdict
from crawler.checks.vocabulary.hierarchy import ancestors
from crawler.markup.model import Markup, Node

NO_CONTEXT = Verdict("(no @context)", Status.TODO, "Add schema.org's @context to the JSON-LD block")

_USUAL = ("https://schema.org", "http://schema.org", "https://schema.org/", "http://schema.org/")
_SCHEMA_ORG = re.compile(r"\bschema\.org(?![\w.])", re.I)
_CONTEXT = '"@context": "https://schema.org"'
_SHOWN = 200


def find_strays(markup: Markup) -> Iterator[tuple[Node, Finding]]:
    """The top-level nodes that a search engine may not take for schema.org's."""
    for block in markup.blocks:
        for node in block.nodes if block.source else ():
            context = node.get("@context")
            if context in _USUAL or _SCHEMA_ORG.search(str(context)):
                continue
            if kind := _bare_types(node):
                yield node, _finding(kind, context, in_page=markup.of_a_page)


def _bare_types(node: Node) -> str:
    """A type that is written as a full IRI needs no context."""
    given = node.get("@type")
    names = given if isinstance(given, list) else [given]
    return "+".join(sorted({name for name in names if isinstance(name, str) and ancestors(name)}))


def _finding(kind: str, context: object, in_page: bool) -> Finding:
    """Without its page the JSON may be an excerpt, and another context may build on schema.org."""
    message = f"{kind} has no @context, so Google does not read it as schema.org"
    fix = f"Add {_CONTEXT} to the block's outermost object, or to each one if the block is a list."
    if context:
        message = f"{kind} has a @context that is not schema.org"
        fix = f"If the block is meant for search engines, write {_CONTEXT}."
    return Finding(
        code="missing_context",
        severity=Severity.ERROR if in_page and not context else Severity.WARNING,
        feature=None,
        type=kind,
        path=f"{kind}.@context",
        message=message,
        value=str(context)[:_SHOWN] if context else None,
        fix=fix,
    )
