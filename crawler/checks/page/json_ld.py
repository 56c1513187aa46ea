"""Blocks that are valid JSON, and that Google still cannot parse."""

from collections.abc import Callable, Iterator
from functools import partial

from more_itertools import collapse, unique_everseen

from crawler.checks.model import Place, Placed, Severity, Written
from crawler.checks.page import PageCheck, PageInput
from crawler.checks.page.baseline import is_empty
from crawler.checks.repair import Flaw
from crawler.checks.rule import Rule
from crawler.markup import json_text
from crawler.markup.edits import Rewrite
from crawler.markup.excerpts import brief, excerpt
from crawler.markup.keywords import Kind, is_rejected
from crawler.markup.model import SCHEMA_ORG, Node, nodes_in, types_of

# Where a key that is written twice plainly means both values.
_SEVERAL = {"@type", "author", "image", "offers", "review", "sameAs", "itemListElement"}


def _write_keyword(node: Node, key: str) -> str:
    value = node[key]
    if key == "@id" and type(value) is int:
        node[key] = str(value)
    elif key == "@type" and isinstance(value, list) and None in value:
        node[key] = [name for name in value if name is not None]
    elif key in ("@id", "@type") and value in (None, False, [], {}):
        del node[key]
        return f"Remove the empty {key}"
    return f"Write {key} as text" if node[key] != value else ""


def _write_once(node: Node, key: str) -> str:
    """Merge the values of a repeated key, unless a person must choose between them."""
    spare = json_text.earlier(key, node)
    values = list(unique_everseen((node[name] for name in (*spare, key)), repr))
    values = [value for value in values if not is_empty(value)] or values[-1:]
    if not spare or (values[1:] and key not in _SEVERAL):
        return ""
    merged = list(unique_everseen(collapse(values, base_type=dict), repr))
    node[key] = merged if values[1:] else values[0]
    for name in spare:
        del node[name]
    return f"Write {key} once"


def _write_context(node: Node, key: str) -> str:
    old = node[key]
    holder, name = (old, "@vocab") if isinstance(old, dict) else (node, key)
    if not isinstance(holder.get(name), str) or not is_rejected([old]):
        return ""
    holder[name] = f"{SCHEMA_ORG}/" if name == "@vocab" else SCHEMA_ORG
    return f'Change {name} to "{holder[name]}"'


def _repair(mend: Callable[[Node, str], str], flaw: Flaw) -> Iterator[Rewrite]:
    """Mend each object of the block that has the finding's key."""
    source, key = flaw.block.source or "", flaw.finding.subject
    value = json_text.load(source)
    done = [mend(node, key) for node in list(nodes_in(value)) if key in node]
    if description := next(filter(None, done), None):
        yield Rewrite(flaw.block, json_text.rewrite(source, value), description)


_RULES = {
    kind: Rule(
        f"jsonld.{name}",
        "invalid_json_ld",
        Severity.ERROR,
        f"{fault}, so Google cannot parse the block",
        fix,
        "https://support.google.com/webmasters/answer/9166415",
        row_type="(invalid JSON-LD)",
        row_work=work,
        repair=partial(_repair, mend),
    )
    for kind, name, fault, fix, work, mend in (
        (
            Kind.WRONG_VALUE,
            "keyword-value",
            "{subject} has the wrong kind of value",
            "Make {subject} {kind}, or leave it out.",
            "Give {subject} a value of the right kind",
            _write_keyword,
        ),
        (
            Kind.REPEATED_KEY,
            "repeated-key",
            "One object has the key {subject} twice",
            "Write {subject} once. Several values go in a list.",
            "Write the key {subject} only once",
            _write_once,
        ),
        (
            Kind.REJECTED_CONTEXT,
            "rejected-context",
            "@context is not schema.org's whole address",
            'Write "@context": "https://schema.org".',
            "Write @context as https://schema.org",
            _write_context,
        ),
    )
}
_WANTED = {
    "@type": "a string or a list of strings",
    "@context": '"https://schema.org"',
    "@graph": "a list of objects",
    "@included": "a list of objects",
    "@reverse": "an object",
    "@value": "a string, a number, true or false",
}
_SHOWN = 200


def _run(page: PageInput) -> Iterator[Placed | Written]:
    for block, (kind, key, node, path, position) in page.faults:
        value = node[key] if isinstance(node[key], str) else brief(node[key], _SHOWN)
        finding = _RULES[kind].finding(
            "+".join(types_of(node)) or None,
            f"{path}.{key}",
            key[:_SHOWN],
            value[:_SHOWN],
            kind=_WANTED.get(key, "a string"),
        )
        if position is None:
            place = Place(block.syntax.value, block.index, block.line, excerpt(node, key))
            yield Placed(finding._replace(emitter=block.emitter), place)
        else:
            yield Written(finding, page.starts[id(block)] + position, node, key)


CHECK = PageCheck(_run, [*_RULES.values()], lambda page: page.options.rules == "google", order=15)
