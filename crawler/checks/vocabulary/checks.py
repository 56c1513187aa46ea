"""Findings about a page's use of schema.org, whatever rich result it aims at."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from crawler.checks.model import Found, Severity
from crawler.checks.repair import Flaw
from crawler.checks.rule import OnSheet, Rule
from crawler.checks.vocabulary import repairs
from crawler.checks.vocabulary.hierarchy import ancestors, is_a, members, spelt, table
from crawler.checks.vocabulary.rewriting import is_slip
from crawler.checks.vocabulary.values import (
    is_currency,
    is_duration,
    is_iso_date,
    is_time,
    is_url,
    names_a_day,
    parse_price,
)
from crawler.markup.edits import Edit, Rewrite
from crawler.markup.graph import Entity, Literal
from crawler.markup.model import SCHEMA_ORG, bare, is_schema_org
from crawler.wording import nearest

_STRUCTURED = frozenset({"QuantitativeValue"})
# Their values come from GoodRelations and elsewhere, so schema.org's list is not the whole.
_OPEN_ENUMERATIONS = frozenset({"DeliveryMethod", "PaymentMethodType", "QualitativeValue"})

_VALUE_LENGTH = 200
_LIKENESS = 0.8  # difflib's ratio; below it, suggestions are mostly unrelated words
_TERM = re.compile(r"[\w -]{1,60}")  # anything else is page content, and stays out of messages
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_WORD_LIKENESS = 0.7
_DATA_VOCABULARY = re.compile(r"https?://(?:\w+\.)?data-vocabulary\.org/")
_ANNOTATIONS = ("-input", "-output")  # https://schema.org/docs/actions.html, part 4
# Google's documentation uses these where schema.org does not have them.
_GOOGLE_PROPERTIES = {"SpeakableSpecification": ("xPath",)}
# A bare `@id` under these names a page or a file, though their ranges do not list URL.
_LINKS = frozenset({"item", "hasPart", "about", "mentions"})


class Form(NamedTuple):
    """What a property's plain values must look like, going by the types that it takes."""

    name: str  # completes "… is not"
    accepts: Callable[[str], bool]
    fix: str
    choices: frozenset[str] = frozenset()


_DATE = Form(
    "an ISO 8601 date",
    is_iso_date,
    "Write it as 2025-03-31 or 2025-03-31T09:30:00+01:00.",
)
_TIME = Form("an ISO 8601 time", is_time, "Write it as 09:30 or 09:30:00+01:00.")
_DURATION = Form("an ISO 8601 duration", is_duration, "Write 90 minutes as PT1H30M.")
_URL = Form("a URL", is_url, "Give a full URL, starting with https://.")
_PRICE = Form(
    "a plain number",
    lambda text: parse_price(text) is not None,
    "Write it as 1234.50, with no currency symbol and no thousands separator.",
)
_CURRENCY = Form("an ISO 4217 currency code", is_currency, "Use a three-letter code, such as EUR.")
_HOURS = Form("a list of days with their hours", names_a_day, "Write it as Mo-Fr 09:00-17:00.")
_BY_RANGE = {"Date": _DATE, "DateTime": _DATE, "Time": _TIME, "Duration": _DURATION, "URL": _URL}
# schema.org lets these be text, or a node, and gives their form only in prose.
_BY_PROPERTY = {
    **dict.fromkeys(("price", "lowPrice", "highPrice", "minPrice", "maxPrice"), _PRICE),
    **dict.fromkeys(("priceCurrency", "currency", "salaryCurrency"), _CURRENCY),
    **dict.fromkeys(("image", "logo"), _URL),
    "openingHours": _HOURS,
}


def form_of(name: str) -> Form | None:
    """Return the form that a property's plain values must have, or None if any text will do."""
    if name in _BY_PROPERTY:
        return _BY_PROPERTY[name]
    ranges = [kind for kind in table().properties[name][1] if kind not in _STRUCTURED]
    forms = [_BY_RANGE.get(kind) or _enumeration(kind) for kind in ranges]
    known = list(dict.fromkeys(form for form in forms if form))
    if not known or None in forms:
        return None
    if len(known) == 1:
        return known[0]
    return Form(
        " or ".join(form.name for form in known),
        lambda text: any(form.accepts(text) for form in known),
        known[0].fix,
        known[0].choices,
    )


def _enumeration(kind: str) -> Form | None:
    choices = members(kind)
    if not choices or "Enumeration" not in ancestors(kind) or ancestors(kind) & _OPEN_ENUMERATIONS:
        return None
    lowered = {choice.lower() for choice in choices}

    def accepts(text: str) -> bool:
        foreign = "://" in text and "schema.org" not in text
        return foreign or bare(text).lower() in lowered

    return Form(
        f"a value of {kind}", accepts, f"Use a value listed at https://schema.org/{kind}.", choices
    )


@lru_cache(maxsize=1024)  # a template repeats its wrong value, and suggestions are slow
def fix_for(form: Form, text: str) -> str:
    meant = nearest(bare(text), sorted(form.choices), _LIKENESS)
    return f"Did you mean https://schema.org/{meant}?" if meant else form.fix


def _write_in_form(flaw: Flaw) -> Iterable[Edit | Rewrite]:
    form = form_of(flaw.finding.subject)
    return repairs.write_in_form(flaw, form.accepts, form.choices) if form else ()


_warning = partial(Rule, severity=Severity.WARNING, source=SCHEMA_ORG, sheet=OnSheet.CHECK)
_UNKNOWN_TYPE = Rule(
    "vocabulary.unknown-type",
    "unknown_type",
    Severity.ERROR,
    "{wanted} is not a schema.org type",
    "Use a type listed at https://schema.org/docs/full.html.",
    SCHEMA_ORG,
    OnSheet.FIX,
    revision=3,
    repair=repairs.respell_type,
)
_UNKNOWN_PROPERTY = _warning(
    "vocabulary.unknown-property",
    "unknown_property",
    message="{wanted} is not a schema.org property",
    fix="Remove it, or use a property that schema.org defines.",
    repair=repairs.respell_property,
)
_MISPLACED = _warning(
    "vocabulary.misplaced-property",
    "unexpected_property",
    message="{subject} is not a property of {type}",
    fix="Move it to a node that has it ({terms}), or remove it.",
    repair=repairs.move_property,
)
_SUPERSEDED = _warning(
    "vocabulary.superseded",
    "superseded_term",
    message="{subject} is superseded",
    fix="Use {terms} instead.",
    repair=repairs.use_successor,
)
_OLD_VOCABULARY = _warning(
    "vocabulary.data-vocabulary",
    "superseded_term",
    message="Google no longer reads data-vocabulary.org markup",
    fix="Use schema.org's type instead, such as BreadcrumbList for Breadcrumb.",
)
_INVALID = _warning(
    "vocabulary.invalid-value",
    "invalid_value",
    message="{subject} is not {terms}",
    fix="Write it as {terms}.",
    revision=2,
    repair=_write_in_form,
)
_WRONG_TYPE = _warning(
    "vocabulary.wrong-type",
    "invalid_value",
    message="{subject} holds a node of a type that it does not take",
    fix="Give it one of these types: {terms}.",
    repair=repairs.retype_held,
)
_UNRESOLVED = _warning(
    "vocabulary.unresolved-reference",
    "unresolved_reference",
    message="{subject} refers to a node that the page does not describe",
    fix="Describe a node with this @id on the same page, or correct the @id.",
)
RULES = (
    *(_UNKNOWN_TYPE, _UNKNOWN_PROPERTY, _MISPLACED, _SUPERSEDED, _OLD_VOCABULARY),
    *(_INVALID, _WRONG_TYPE, _UNRESOLVED),
)


class _Fault(NamedTuple):
    rule: Rule
    subject: str = ""
    terms: str = ""
    fix: str | None = None  # where there is better advice than the rule's
    severity: Severity | None = None


def check_node(entity: Entity) -> Iterator[Found]:
    if entity.dangling:
        yield from _unresolved(entity)
        return
    for name in entity.types:
        fault = _type_fault(name)
        if fault and not (entity.extended and fault.rule is _UNKNOWN_TYPE):
            yield _finding(fault, entity, entity.path, name)
    if _is_schema_org_node(entity):
        yield from _check_properties(entity)


def _is_schema_org_node(entity: Entity) -> bool:
    """Return True if its properties are schema.org's. An untyped node follows its holder."""
    if entity.types:
        return any(map(ancestors, entity.types))
    return any(
        name in table().properties and any(map(ancestors, holder.types))
        for holder, name in entity.holders
    )


def _check_properties(entity: Entity) -> Iterator[Found]:
    for name, values in entity.properties.items():
        fault, form = _judge(entity.types, name)
        if fault and not _excused(fault, entity, name):
            yield _finding(fault, entity, f"{entity.path}.{name}", _shown(values[0]))
        for index, value in enumerate(values):
            step = f"{name}[{index}]" if len(values) > 1 else name
            if isinstance(value, Entity) and (misfit := _wrong_type_fault(name, value.types)):
                yield _finding(misfit, entity, f"{entity.path}.{step}", "+".join(value.types))
            if form is None:
                continue
            text = _text(value, form)
            # An empty value is a missing one, which the rules for rich results report.
            if text and not form.accepts(text):
                fix = fix_for(form, text[:_VALUE_LENGTH]) if form.choices else form.fix
                invalid = _Fault(_INVALID, name, form.name, fix)
                yield _finding(invalid, entity, f"{entity.path}.{step}", text)


@lru_cache(maxsize=8192)  # a site has few types and properties
def _wrong_type_fault(name: str, types: tuple[str, ...]) -> _Fault | None:
    """Return a fault if the property takes no node of these types.

    A Role may stand in for any value, and a page for its URL.
    """
    if name not in table().properties or not types or not all(map(ancestors, types)):
        return None
    ranges = table().properties[name][1]
    fitting = [*ranges, "Role", *(["WebPage", "WebSite"] if "URL" in ranges else [])]
    if not ranges or any(is_a(types, kind) for kind in fitting):
        return None
    return _Fault(_WRONG_TYPE, name, ", ".join(ranges))


def _excused(fault: _Fault, entity: Entity, name: str) -> bool:
    if fault.rule is _UNKNOWN_PROPERTY:
        return entity.extended
    # A Role repeats the property that holds it.
    return is_a(entity.types, "Role") and any(name == held_as for _, held_as in entity.holders)


def _text(value: Entity | Literal, form: Form) -> str:
    if not isinstance(value, Entity):
        return str(value).strip()
    if form.choices and value.dangling and value.id and is_schema_org(value.id):
        return value.id
    return ""


def _shown(value: Entity | Literal) -> str | None:
    return value.id or "+".join(value.types) or None if isinstance(value, Entity) else str(value)


@lru_cache(maxsize=2048)  # a site has few types
def _type_fault(name: str) -> _Fault | None:
    if ancestors(name):
        return _superseded(name)
    if _DATA_VOCABULARY.match(name):
        return _Fault(_OLD_VOCABULARY)
    if ":" in name or name in table().members:
        return None
    if (meant := spelt(name)) != name:  # reports differ on whether Google reads it
        fix = f"Write it as {meant}: letter case matters in a type's name."
        return _Fault(_UNKNOWN_TYPE, name, fix=fix, severity=Severity.WARNING)
    if misspelt := next((kind for kind in table().types if is_slip(name, kind)), None):
        return _Fault(_UNKNOWN_TYPE, _named(name), fix=f"Did you mean {misspelt}?")
    # It may be newer than our table, which must not fail a build.
    hint = _suggest(name, list(table().types))
    return _Fault(_UNKNOWN_TYPE, _named(name), fix=hint, severity=Severity.WARNING)


@lru_cache(maxsize=8192)  # a site has few types and properties
def _judge(types: tuple[str, ...], name: str) -> tuple[_Fault | None, Form | None]:
    """Return the fault of a property on a node of these types, and the form of its values."""
    if ":" in name or name.endswith(_ANNOTATIONS):
        return None, None
    properties = table().properties
    kinds = frozenset[str]().union(*map(ancestors, types))
    form = form_of(name) if name in properties else None
    if any(name in _GOOGLE_PROPERTIES.get(kind, ()) for kind in kinds):
        return None, form
    if name not in properties:
        fitting = [
            known
            for known, (domains, _) in properties.items()
            if known not in table().superseded and (not kinds or not kinds.isdisjoint(domains))
        ]
        return _Fault(_UNKNOWN_PROPERTY, _named(name), fix=_suggest(name, fitting)), None
    domains = properties[name][0]
    # A type that we do not know might have any property. A Distance, though no Thing, may be named.
    if types and domains and all(map(ancestors, types)) and {*kinds, "Thing"}.isdisjoint(domains):
        return _Fault(_MISPLACED, name, ", ".join(domains[:4])), form
    return _superseded(name), form


def _superseded(name: str) -> _Fault | None:
    successor = table().superseded.get(name)
    return _Fault(_SUPERSEDED, name, successor) if successor else None


def _unresolved(entity: Entity) -> Iterator[Found]:
    for holder, name in entity.holders:
        if needs_node(name, entity.id or "") and _is_schema_org_node(holder):
            fault = _Fault(_UNRESOLVED, name)
            yield _finding(fault, holder, f"{holder.path}.{name}", entity.id)


def needs_node(name: str, reference: str) -> bool:
    """Return True if a bare `@id` under this property cannot be the value itself."""
    if name not in table().properties or name in _LINKS or is_schema_org(reference):
        return False
    ranges = table().properties[name][1]
    return "URL" not in ranges and not is_a(ranges, "Enumeration")


def _named(term: str) -> str:
    return term if _TERM.fullmatch(term) else ""


def _suggest(name: str, terms: list[str]) -> str | None:
    meant = nearest(name[:_VALUE_LENGTH], sorted(terms), _LIKENESS)
    return f"Did you mean {meant}?" if meant and not _has_another_word(name, meant) else None


def _has_another_word(name: str, term: str) -> bool:
    """Return True if the two differ in a whole word, as articleId and articleBody do."""
    ours, theirs = ([w.lower() for w in _WORD.findall(t[:_VALUE_LENGTH])] for t in (name, term))
    one, other = ("".join(w for w in a if w not in b) for a, b in ((ours, theirs), (theirs, ours)))
    return bool(one and other) and nearest(one, [other], _WORD_LIKENESS) is None


def _finding(fault: _Fault, entity: Entity, path: str, value: str | None) -> Found:
    kind, shown = "+".join(entity.types) or None, value and value[:_VALUE_LENGTH]
    finding = fault.rule.finding(
        kind, path, fault.subject, shown, fix=fault.fix, severity=fault.severity, terms=fault.terms
    )
    return Found(finding, entity)
