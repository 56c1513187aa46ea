"""What the user expects of pages, in `audit.expect`."""

import json
import re
from collections.abc import Iterator
from typing import Any

from jsonschema import ValidationError

from crawler.checks.facts import place_of
from crawler.checks.house_schemas import breaches
from crawler.checks.identity import GTINS
from crawler.checks.merchant import is_subject
from crawler.checks.model import Finding, Found, Severity
from crawler.checks.page import PageCheck, PageInput
from crawler.checks.rich_results.query import has_content
from crawler.checks.rich_results.subjects import product_groups, with_inherited
from crawler.checks.rule import Rule
from crawler.checks.vocabulary.hierarchy import is_a
from crawler.markup.graph import Entity

NO_NODE = Rule(
    "house.missing-type",
    "house_rule",
    Severity.ERROR,
    "The page has no {type}, which a house rule expects",
    "Add the {type} markup, or narrow the rule's match in audit.expect.",
    "tiercrawl",
    row_work="House rule: add {type} markup",
)
NO_PROPERTY = Rule(
    "house.missing-property",
    "house_rule",
    Severity.ERROR,
    "{type} has no {subject}, which a house rule expects",
    "Add {subject} to the {type}, or change the rule in audit.expect.",
    "tiercrawl",
    row_work="House rule: add {subject}",
)
BREAKS_SCHEMA = Rule(
    "house.schema",
    "house_rule",
    Severity.ERROR,
    "{type} breaks a house rule: {subject}",
    "Correct the markup, or change the rule's schema in audit.expect.",
    "tiercrawl",
    row_work="House rule: {subject}",
)
_SHOWN = 120  # characters of a value or of a keyword's argument
_GTINS = [name for name in GTINS if name != "isbn"]
# Other ways to say the same thing.
_ALSO = {
    "gtin": (*_GTINS, *(f"offers.{name}" for name in _GTINS)),
    "price": ("priceSpecification.price", "lowPrice"),
    "priceCurrency": ("priceSpecification.priceCurrency",),
}


def _run(page: PageInput) -> Iterator[Finding | Found]:
    groups = product_groups(page.graph)
    for expected in page.options.expect:
        if not re.search(expected.match, page.url):
            continue
        kind, severity = expected.type, Severity(expected.severity)
        nodes = [e for e in page.graph.entities if kind in e.types or is_a(e.types, kind)]
        # The page's own product is meant, and not one that it mentions.
        nodes = [node for node in nodes if is_subject(node)] or nodes
        if not nodes:
            yield NO_NODE.finding(kind, kind, severity=severity)
        for node in nodes:
            for path in expected.require:
                if not _has(with_inherited(node, groups), path):
                    at = f"{node.path}.{path}"
                    yield Found(NO_PROPERTY.finding(kind, at, path, severity=severity), node)
            for breach in breaches(expected.schema, node) if expected.schema else ():
                for finding in _of_breach(breach, kind, node.path):
                    yield Found(finding._replace(severity=severity), node)


def _of_breach(breach: ValidationError, kind: str, start: str) -> Iterator[Finding]:
    """Word a breach from the schema alone, so that pages with other values share it."""
    steps = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in breach.absolute_path)
    part: Any = breach.schema
    given: Any = breach.instance
    if breach.validator == "required" and isinstance(part["required"], list):
        for at in (f"{steps}.{name}" for name in part["required"] if name not in given):
            yield NO_PROPERTY.finding(kind, start + at, place_of(at)[1:])
        return
    wanted = _as_json({breach.validator: breach.validator_value} if breach.validator else part)
    subject = f"{place_of(steps)[1:] or 'it'} must meet {wanted}"
    value = given[:_SHOWN] if isinstance(given, str) else _as_json(given)
    advice = part.get("description") if isinstance(part, dict) else None
    yield BREAKS_SCHEMA.finding(kind, start + steps, subject, value, fix=advice)


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)[:_SHOWN]


def _has(node: Entity, path: str) -> bool:
    """Return True if the node has the property, or is a group whose variants all have it."""
    variants = node.entities("hasVariant")
    variants += [holder for holder, name in node.holders if name == "isVariantOf"]
    # A variant that is only a URL is described on its own page.
    variants = [variant for variant in variants if variant.properties.keys() - {"url"}]
    return _has_value(node, path) or (
        bool(variants) and all(_has_value(one, path) for one in variants)
    )


def _has_value(node: Entity, path: str) -> bool:
    before, _, last = path.rpartition(".")
    holders = node.entities(before) if before else [node]
    if before == "offers":  # those within an AggregateOffer
        holders += node.entities("offers.offers")
    if last in ("@id", "@type"):
        return any(holder.id if last == "@id" else holder.types for holder in holders)
    names = (last, *_ALSO.get(last, ()))
    return any(has_content(value) for h in holders for name in names for value in h.values(name))


CHECK = PageCheck(
    _run,
    [NO_NODE, NO_PROPERTY, BREAKS_SCHEMA],
    lambda page: page.options.expect,
    order=35,
    settings=lambda options: options.expect,
)
