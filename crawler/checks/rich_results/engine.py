"""Applies the features' rules to a page's graph."""

from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from crawler.checks.model import Finding, Found, Severity
from crawler.checks.rich_results import obstacles, repairs
from crawler.checks.rich_results.definitions import GALLERY, Feature, Needs
from crawler.checks.rich_results.features import FEATURES
from crawler.checks.rich_results.query import (
    Test,
    compile_test,
    follow,
    has_content,
    is_reference,
    steps_of,
    word,
)
from crawler.checks.rich_results.subjects import (
    main_entities,
    names_its_main_entity,
    product_groups,
    with_inherited,
)
from crawler.checks.rule import ADD, OnSheet, Rule, spoken
from crawler.checks.vocabulary.checks import needs_node
from crawler.checks.vocabulary.hierarchy import is_a
from crawler.markup.graph import Entity, Graph

_SHOWN = 200  # characters of an offending value
_FILES = ("image", "thumbnailUrl")  # these take a URL, but not that of a place in the page
Steps = tuple[str, ...]

_FIXES = {  # for the properties whose names do not say what they hold
    "sameAs": "Add sameAs, with the addresses of its profiles on other sites, if it has any.",
    "url/sameAs": "Add url, with the address of a page about them, or sameAs, with those of "
    "their profiles on other sites.",
}
_REQUIRED = Rule(
    "google.required",
    "missing_required",
    Severity.ERROR,
    "{type} lacks the required {named}",
    ADD,
    GALLERY,
    OnSheet.REQUIRED,
    revision=4,
    repair=repairs.supply,
)
FOR_AN_EXTRA = Rule(
    "google.enhancement",
    "missing_recommended",
    Severity.WARNING,
    "{type} lacks {wanted}, which costs only an enhancement: {title}",
    ADD,
    GALLERY,
    OnSheet.RECOMMENDED,
)
_RECOMMENDED, IF_AIMED = (
    Rule(
        name,
        "missing_recommended",
        Severity.WARNING,
        message,
        ADD,
        GALLERY,
        OnSheet.RECOMMENDED,
        repair=repairs.supply,
    )
    for name, message in (
        ("google.recommended", "{type} lacks the recommended {named}"),
        ("google.if-aimed", "{type} lacks {wanted}, needed only if the page aims at: {title}"),
    )
)
_UNRESOLVED = Rule(
    "google.dead-reference",
    "unresolved_reference",
    Severity.ERROR,
    "{subject} refers only to an @id of this page that no node has",
    "Give {subject} its value in place, describe a node with this @id, or correct the @id.",
    GALLERY,
    OnSheet.FIX,
)
_INVERSE = Rule(
    "google.inverse-main-entity",
    "missing_recommended",
    Severity.WARNING,
    "{type} has no mainEntity, and Google may not read mainEntityOfPage in its place",
    "Add mainEntity, with the @id of the node that the page is about.",
    GALLERY,
    OnSheet.RECOMMENDED,
    disqualifies=True,
)
_RETIRED = Rule(
    "google.retired",
    "retired_feature",
    Severity.INFO,
    "Google's {title} result is {state}",
    "The markup does no harm. Keep it if something else reads it.",
    GALLERY,
    OnSheet.NOWHERE,
)
_LIMITS = {c: c.rule for f in FEATURES.values() for needs in f.rules for c in needs.checks}
RECOMMENDING = (_RECOMMENDED, IF_AIMED)
RULES = (
    _REQUIRED,
    _RECOMMENDED,
    IF_AIMED,
    FOR_AN_EXTRA,
    _UNRESOLVED,
    _INVERSE,
    _RETIRED,
    *obstacles.RULES,
    *_LIMITS.values(),
)


class FeatureResult(NamedTuple):
    """The result of checking one node for one feature."""

    feature: Feature
    subject: Entity
    eligible: bool | None  # None where the page cannot aim at the feature
    findings: list[Found]


class _Needs(NamedTuple):
    source: Needs
    at: list[Steps]
    starts: frozenset[str]  # the subject needs one of these for `at` to lead anywhere, if any
    when: Test | None
    wanted: list[tuple[str, Test, bool]]  # as written, its test, whether it is required


class _Feature(NamedTuple):
    source: Feature
    via: list[Steps]
    when: Test
    certain: Test
    rules: list[_Needs]


def check_rich_results(
    graph: Graph, home: bool = False, url: str = "", tiles: Collection[Entity] = ()
) -> list[FeatureResult]:
    """Check each node but `tiles` for the features it aims at. `home` is a host's root page."""
    main = [entity for entity in main_entities(graph) if entity not in tiles]
    is_main = set(main)
    groups = product_groups(graph)
    dead_ends = graph.dead_ends()
    reached: dict[str, set[object]] = {}
    outcomes = []
    for entity in graph.entities:
        for feature in _features_for(entity.types):
            source = feature.source
            if source.home_only and not home:
                continue
            if entity not in is_main and source.via != "*":
                if source.id not in reached:
                    reached[source.id] = {
                        v for e in main for s in feature.via for v in follow(e, s)
                    }
                if entity not in reached[source.id]:
                    continue
            if not (entity.holders and is_reference(entity)) and feature.when(entity):
                outcome = _judge(feature, entity, with_inherited(entity, groups), dead_ends, url)
                outcomes.append(_excused(outcome, graph, home))
    return outcomes


def _excused(outcome: FeatureResult, graph: Graph, home: bool) -> FeatureResult:
    feature, subject, _, findings = outcome
    if home and feature.id == "breadcrumb" and len(subject.values("itemListElement")) == 1:
        # A home page's trail cannot be longer.
        errors = [found for found in findings if found.finding.severity is Severity.ERROR]
        return FeatureResult(feature, subject, False if errors else None, errors)
    for index, (found, node, _) in enumerate(findings):
        lacking = found.rule == _REQUIRED.id and found.subject == "mainEntity"
        if lacking and names_its_main_entity(subject, graph):
            inverse = _INVERSE.finding(found.type, found.path, found.subject, feature=feature.id)
            findings[index] = Found(inverse, node)
    return outcome


@lru_cache(maxsize=2048)  # a site has few types
def _features_for(types: tuple[str, ...]) -> list[_Feature]:
    wanted = (f for f in FEATURES.values() if any(is_a(types, kind) for kind in f.types.split()))
    return [_compiled(feature.id) for feature in wanted]


@cache
def _compiled(feature_id: str) -> _Feature:
    feature = FEATURES[feature_id]
    rules = [
        _Needs(
            rule,
            [steps_of(path) for path in rule.at.split()],
            frozenset(() if "^" in rule.at else (steps_of(path)[0] for path in rule.at.split())),
            compile_test(rule.when) if rule.when else None,
            [
                (text, compile_test(text, trusting=True), required)
                for required, texts in ((True, rule.required), (False, rule.recommended))
                for text in texts.split()
            ],
        )
        for rule in feature.rules
    ]
    via = [steps_of(path) for path in feature.via.split()]
    return _Feature(feature, via, compile_test(feature.when), compile_test(feature.certain), rules)


def _judge(
    feature: _Feature, entity: Entity, subject: Entity, dead_ends: set[Entity], url: str
) -> FeatureResult:
    source = feature.source
    findings = [_retired(source, entity)] if source.retired else []
    eligible, certain = bool(source.rules), not source.beta and feature.certain(subject)
    for found in obstacles.find(source.id, subject, url):
        kind, disqualifies = _kind(found.node), found.final or found.rule.disqualifies
        severity = None if certain and disqualifies else Severity.WARNING
        finding = found.rule.finding(
            kind, found.path, found.subject, feature=source.id, severity=severity
        )
        findings.append(Found(finding, found.at or found.node))
        eligible &= not disqualifies
        if found.final:
            return FeatureResult(source, entity, False, findings)
    has = subject.properties.keys()
    for rule, at, starts, when, wanted in feature.rules:
        if starts and has.isdisjoint(starts):
            continue
        extra = rule.extra
        grave = certain and not extra
        for node in filter(when, _nodes(rule, at, subject) if at else (subject,)):
            for text, test, required in wanted:
                if not test(node) and not (required and _miscased(node, text)):
                    asking = _asking(required, certain, extra)
                    title = extra or source.title
                    missing = _missing(source.id, node.path, node.types, text, asking, title)
                    findings.append(Found(missing, node))
                    eligible &= not required or bool(extra)
                elif (
                    dead_ends
                    and required
                    and (dead := _unresolved_reference(node, text, dead_ends))
                ):
                    findings.append(_breach(_UNRESOLVED, source, node, *dead, grave))
                    eligible &= bool(extra)
            for check in (check for check in rule.checks if check.name in node.properties):
                for value in check.offenders(node):
                    limit = _LIMITS[check]
                    findings.append(
                        _breach(limit, source, node, check.name, value, grave, check.fix)
                    )
                    eligible &= not (check.error or check.disqualifies) or bool(extra)
    return FeatureResult(source, entity, eligible, findings)


def _nodes(rule: Needs, at: list[Steps], subject: Entity) -> Iterator[Entity]:
    for steps in at:
        nodes = [v for v in follow(subject, steps) if isinstance(v, Entity) and not is_reference(v)]
        if rule.but_last:
            # Where a position is missing or odd, the order on the page decides.
            positions = [word(next(iter(node.values("position")), "")) for node in nodes]
            if all(map(str.isdecimal, positions)):
                order = {node: (len(at), at) for node, at in zip(nodes, positions, strict=True)}
                nodes.sort(key=order.__getitem__)
            nodes = nodes[:-1]
        yield from nodes


def _miscased(node: Entity, text: str) -> bool:
    """Return True if the node has the property in another letter case.

    Google may well read `pricecurrency`, so the vocabulary's warning about it is enough.
    """
    names = text.split("/")
    lowered = text.lower().split("/")
    return any(name not in names and name.lower() in lowered for name in node.properties)


def _unresolved_reference(
    node: Entity, text: str, dead_ends: set[Entity]
) -> tuple[str, str] | None:
    """Return a property and its `@id`, if only unresolved references meet the requirement."""
    if "^" in text:
        return None
    dead = []
    for path in text.replace("+", "/").split("/"):
        name = path.partition(".")[0]
        for value in filter(has_content, node.properties.get(name, ())):
            if value not in dead_ends or not (name in _FILES or needs_node(name, word(value))):
                return None
            dead.append((name, word(value)))
    return dead[0] if dead else None


def _kind(node: Entity) -> str | None:
    return "+".join(node.types) or None


def _asking(required: bool, certain: bool, extra: str) -> Rule:
    """Return the rule for a missing property."""
    if not required:
        return _RECOMMENDED
    if extra:
        return FOR_AN_EXTRA
    return _REQUIRED if certain else IF_AIMED


@lru_cache(maxsize=8192)  # pages of one template lack the same properties
def _missing(
    feature_id: str, path: str, types: tuple[str, ...], text: str, rule: Rule, title: str
) -> Finding:
    names = [name for name in text.split("/") if "^" not in name]
    kind, path = "+".join(types) or None, f"{path}.{spoken(names[0])}"
    subject = "/".join(names)
    return rule.finding(
        kind, path, subject, feature=feature_id, fix=_FIXES.get(subject), title=title
    )


def _breach(
    rule: Rule,
    feature: Feature,
    node: Entity,
    name: str,
    value: object,
    grave: bool,
    fix: str | None = None,
) -> Found:
    path, severity = f"{node.path}.{name}", None if grave else Severity.WARNING
    shown = str(value)[:_SHOWN]
    finding = rule.finding(
        _kind(node), path, name, shown, feature=feature.id, severity=severity, fix=fix
    )
    return Found(finding, node)


def _retired(feature: Feature, node: Entity) -> Found:
    title, state = feature.title, feature.retired
    finding = _RETIRED.finding(_kind(node), node.path, feature=feature.id, title=title, state=state)
    return Found(finding, node)


def tables() -> object:
    """Return the features without their wording, for the fingerprint."""
    return [
        (
            (f.id, f.types, f.when, f.via, f.certain, f.beta, f.home_only, bool(f.retired)),
            [needs._replace(checks=()) for needs in f.rules],
            [[(c.name, c.kind, c.disqualifies, c.bounds) for c in n.checks] for n in f.rules],
        )
        for f in FEATURES.values()
    ]
