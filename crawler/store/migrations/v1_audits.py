"""Audits and sheet rows as version 1 wrote them, which named rules only in English.

This is the only code that reads that English. It is frozen: rewording a rule changes nothing here.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from hashlib import blake2b
from typing import Any, TypeVar

import orjson
import zstandard

from crawler.store.migrations.v2_audits import Finding, TopNode, pack

_Row = TypeVar("_Row", bound=tuple[str, str, str, str, str])  # the five cells of a sheet's row
_ZSTD = b"\x28\xb5\x2f\xfd"
_NOTE = re.compile(r" ?\(DFS (?:confirmed live|did not echo live — verify rendering)\)$")
_CLAUSE = re.compile(r"(?:^|; )(Add required|Add recommended|Fix): ")
_MERCHANT_ROW = re.compile(r"merchant M\d/\w+: ")
_CONFLICT = "Resolve conflicting types: "
_OWN_ROWS = {
    "Fix the JSON-LD block that does not parse": "syntax.invalid-json",
    "Simplify the markup that cannot be read": "syntax.unreadable",
    "Add schema.org's @context to the JSON-LD block": "context.missing",
    "Verify required properties (the export has only the type's name)": "verify",
}
_BY_CODE = {
    "empty_block": "syntax.empty-block",
    "unreadable_markup": "syntax.unreadable",
    "retired_feature": "google.retired",
}
# Each kind of invalid JSON, by how its reason began. Any other is `unexpected`.
_BROKEN_JSON = {
    "control-character": "a string holds a raw",
    "text-after": "text follows",
    "trailing-comma": "a comma stands",
    "unclosed": "the JSON ends",
    "half-character": "a string holds half",
    "bad-escape": "a string holds a backslash",
    "bad-number": "a number",
    "too-deep": "the JSON is nested",
    "comment": "a comment",
    "lone-value": "the block holds",
}
# Each rule's message. A group is the subject.
_MESSAGES = {
    "rendering.only": "(.*) appears only with JavaScript",
    "rendering.removed": "(.*) is removed by JavaScript",
    "rendering.changed": "(.*) is changed by JavaScript",
    "context.missing": ".* has no @context, so Google does not read it as schema.org",
    "context.foreign": ".* has a @context that is not schema.org",
    "types.conflict": "One node has several types: (.*)",
    "google.required": ".* lacks the required property (.*)",
    "google.recommended": ".* lacks the recommended property (.*)",
    "google.if-aimed": ".* lacks (.*), needed only if the page aims at: .*",
    "table.recommended": ".* lacks (.*), which the baseline table asks for",
    "google.dead-reference": "(.*) refers only to an @id of this page that no node has",
    "vocabulary.unresolved-reference": "(.*) refers to a node that the page does not describe",
    "vocabulary.unknown-type": "(?:this name|(.*)) is not a schema.org type",
    "vocabulary.unknown-property": "(?:this name|(.*)) is not a schema.org property",
    "vocabulary.misplaced-property": r"(\S+) is not a property of .*",
    "vocabulary.superseded": "(.*) is superseded",
    "vocabulary.data-vocabulary": "Google no longer reads data-vocabulary.org markup",
    "merchant.no-price": "an offer has no price",
    "merchant.bad-price": "an offer's price is not a plain number",
    "merchant.zero-price": "an offer's price is not above zero",
    "merchant.no-currency": "an offer has no currency",
    "merchant.bad-currency": "an offer's currency is not an ISO 4217 code",
    "merchant.other-currency": "an offer's currency is not the project's",
    "merchant.no-availability": "an offer has no availability",
    "merchant.bad-availability": "an offer's availability is not a .*",
    "merchant.only-aggregate": "an AggregateOffer has no plain Offer",
    "merchant.bad-expiry": "an offer's priceValidUntil is malformed",
    "merchant.expired": "an offer's priceValidUntil is past",
    "merchant.price-not-visible": "the marked-up price is absent from the page's visible text",
    "merchant.shipping-absent": "no shipping markup .* is absent .* at organisation level",
    "merchant.shipping-unseen": "no shipping markup .* is not observable, .* at organisation level",
    "merchant.returns-absent": "no return policy .* is absent .* at organisation level",
    "merchant.returns-unseen": "no return policy .* is not observable, .* at organisation level",
    "vocabulary.invalid-value": r"(\S+) is not .*",
}
# What follows "must be", for each kind of limit. Any other is a `form`.
_LIMITS = {
    "days": "one of DAY, d",
    "weight": "one of LBR, KGM",
    "count": "one of H87",
    "area": "one of FTK, SQFT, MTK, SQM",
    "tickets": "one of InStock, SoldOut, PreOrder",
    "listed": "one of .*",
    "number": "a number with a dot for decimals and no symbol",
    "scale": r"a number from worstRating to bestRating \(1 to 5 by default\)",
    "whole": "a whole number",
    "code": "an ISO 4217 code",
    "date": "an ISO 8601 date",
    "zero": "above zero|counted from 1",
    "alone": "part of 2 or more .*",
    "too-many": r"a single value|at most \d+ values",
    "excluded": "absent .*|EventRescheduled .*",
    "mismatch": "the same as each .*",
    "length": r"\d+ to \d+ characters long",
    "repeated": "clips that .*|a list in which .*",
    "same-as-title": "different from the title",
    **{f"at-least-{count}": f"a list of {count} or more" for count in (2, 3, 8)},
}


@lru_cache(maxsize=512)
def convert(packed: bytes) -> bytes:
    """Return a packed audit of format 1 in format 2. Any other is returned as it is."""
    if not packed.startswith(_ZSTD):
        return packed
    data = orjson.loads(zstandard.ZstdDecompressor().decompress(packed))
    rules, types = data["rules"], data["types"]
    findings = [_finding(rules, *fields) for fields in data["findings"]]
    nodes = [
        node
        for name, status, work in data["verdicts"]
        if (node := _node(name, status, work, types, findings, rules))
    ]
    if rules == "types":
        nodes += [TopNode((name,)) for name in types if all(n.types != (name,) for n in nodes)]
        nodes.sort(key=lambda node: node.types)
    # Only a row says whether the table required a property or recommended it.
    required = {
        (f.type, f.subject) for node in nodes for f in node.findings if f.rule == "table.required"
    }
    for index, found in enumerate(findings):
        if found.rule == "table.recommended" and (found.type, found.subject) in required:
            findings[index] = found._replace(rule="table.required")
    return pack(nodes, findings, data["features"], data["commerce"], rules)


def tasks_in(work: str) -> frozenset[str]:
    """Return the ids of the tasks in a row's work. Words that were never ours are one task."""
    work = _NOTE.sub("", work)
    if opening := _MERCHANT_ROW.match(work):
        rule, _ = _rule(work[opening.end() :])
        return frozenset({rule if rule.startswith("merchant.") else f"merchant.text:{work}"})
    if work.startswith(_CONFLICT) and "; " not in work:
        return frozenset({"types.conflict"})
    if _CLAUSE.split(work)[0]:
        return frozenset({_OWN_ROWS.get(work, f"text:{work}")})
    tasks = set()
    for verb, item in _items(work):
        if verb == "Fix":
            tasks.add(":".join(filter(None, _rule(item))))
        else:
            subject, holder = _wanted(item)
            tasks.add(f"{verb.removeprefix('Add ')}:{subject}" + (f"@{holder}" if holder else ""))
    return frozenset(tasks)


def read_ledger(stored: dict[str, Any], sheet: Sequence[_Row]) -> tuple[list[_Row], list[Any]]:
    """Return the rows that were ours, and each mark's page, type, tasks and status."""
    written, wide = set(stored.get("written", ())), set(stored.get("site_wide", ()))
    ours = []
    marks: list[Any] = [
        (page or None, name, tasks_in(work), status)
        for page, name, work, status in stored.get("waiting", ())
    ]
    for row in sheet:
        name, status, location, scope, work = row
        work = _NOTE.sub("", work)
        if row_key(name, work, location if scope == "page-level" else "") in written:
            ours.append(row)
        if row_key(name, work) in wide:
            marks.append((None, name, tasks_in(work), status))
    return ours, marks


def row_key(*texts: str) -> str:
    return blake2b("\0".join(texts).encode(errors="replace"), digest_size=8).hexdigest()


def _finding(rules: str, code: str, severity: str, *rest: Any) -> Finding:
    feature, kind, path, message, value, fix = rest
    if code == "invalid_json":
        reason = message.removeprefix("Invalid JSON-LD: ")
        kinds = (name for name, start in _BROKEN_JSON.items() if reason.startswith(start))
        rule, subject = "syntax.invalid-json", next(kinds, "unexpected")
    elif code in _BY_CODE:
        rule, subject = _BY_CODE[code], ""
    else:
        merchant = code.startswith("merchant_")
        rule, subject = _rule(message[0].lower() + message[1:] if merchant else message)
    if code in ("missing_required", "missing_recommended"):
        subject = _wanted(subject)[0]
        rule = rule.replace("google.", "baseline.") if rules == "baseline" else rule
    return Finding(code, severity, feature, kind, path, message, value, fix, rule, subject)


@lru_cache(maxsize=4096)
def _rule(message: str) -> tuple[str, str]:
    for rule, pattern in _MESSAGES.items():
        if found := re.fullmatch(pattern, message, re.DOTALL):
            return rule, "".join(found.groups(""))
    name, must_be, expected = message.partition(" must be ")
    kinds = (kind for kind, pattern in _LIMITS.items() if re.fullmatch(pattern, expected))
    return (f"limit.{name}.{next(kinds, 'form')}", name) if must_be else ("text", message)


def _wanted(words: str) -> tuple[str, str]:
    """Return the subject, and the node that lacks it where that is not the row's own."""
    if words == "position on each itemListElement":
        return "itemListElement[].position", ""
    what, _, holder = words.partition(" on ")
    return what.replace(" or ", "/").replace(" with ", "+"), holder


def _items(work: str) -> Iterator[tuple[str, str]]:
    clauses = _CLAUSE.split(work)[1:]
    for verb, items in zip(clauses[::2], clauses[1::2], strict=True):
        yield from ((verb, item) for item in items.split("; " if verb == "Fix" else ", "))


def _node(
    name: str, status: str, work: str, types: list[str], findings: list[Finding], rules: str
) -> TopNode | None:
    """Return the node that a sheet row stands for, or None if one finding makes the row alone."""
    own = (name,) if name in types else tuple(name.split("+"))
    if rules == "types":
        return TopNode(own, assumed=status)
    if work in _OWN_ROWS or _MERCHANT_ROW.match(work):
        return None
    if work.startswith(_CONFLICT):
        conflicts = (f for f in findings if f.rule == "types.conflict" and f.type == name)
        return TopNode(own, tuple(conflicts))
    errors = [f for f in findings if f.severity == "error"]
    asked = {_asked(f, name): f for f in errors if f.rule == "google.required"}
    by_table = {f.subject for f in findings if f.rule == "table.recommended" and f.type == name}
    behind: list[Finding] = []
    items = list(_items(work))
    for number, (verb, item) in enumerate(items):
        if verb == "Fix":
            behind += [error for error in errors if error.message == item][:1]
            continue
        if any(finding.feature for finding in behind):
            continue
        # The table's requirements come first, and those of rich results follow in sorted order.
        rest = ", ".join(text for kind, text in items[number:] if kind == verb)
        tail = _sorted_tail(rest, asked) if verb == "Add required" and item not in by_table else []
        behind += tail or [_from_table(name, verb.removeprefix("Add "), item, rules)]
    return TopNode(own, tuple(behind))


def _asked(error: Finding, root: str) -> str:
    what = error.message.rpartition(" the required property ")[2]
    holder = error.type or error.path.rsplit(".", 2)[-2].partition("[")[0]
    return what if error.type == root else f"{what} on {holder}"


def _sorted_tail(words: str, asked: dict[str, Finding]) -> list[Finding]:
    """Return the errors that these words list, or none if the words are no such list."""
    rest, tail = f"{words}, ", []
    for text in sorted(asked):
        if rest.startswith(f"{text}, "):
            rest = rest[len(text) + 2 :]
            tail.append(asked[text])
    return [] if rest else tail


def _from_table(root: str, level: str, what: str, rules: str) -> Finding:
    subject = _wanted(what)[0]
    rule, message = f"table.{level}", f"{root} lacks {what}, which the baseline table asks for"
    if rules == "baseline":
        rule, message = f"baseline.{level}", f"{root} lacks the {level} property {what}"
    error = rule == "baseline.required"
    return Finding(
        "missing_required" if error else "missing_recommended",
        "error" if error else "warning",
        None,
        root,
        f"{root}.{subject.replace('[]', '')}",
        message,
        None,
        f"Add {what}, with a value that is not empty.",
        rule,
        subject,
    )
