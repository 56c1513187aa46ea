"""Applies the features' rules to a page's graph."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from crawler.checks.model import Finding, Severity
from crawler.checks.rich_results.definitions import Check, Feature, Rule
from crawler.checks.rich_results.features import FEATURES
from crawler.checks.rich_results.query import (
    Test,
    compile_test,
    follow,
    has_content,
    is_any,
    is_reference,
    steps_of,
    word,
)
from crawler.checks.rich_results.subjects import main_entities, product_groups, with_inherited
from crawler.checks.vocabulary.checks import needs_node
from crawler.markup.graph import Entity, Graph

_SHOWN = 200  # characters of an offending value
_FILES = ("image", "thumbnailUrl")  # these take a URL, but not that of a place in the page
Steps = tuple[str, ...]


class Outcome(NamedTuple):
    """One node's attempt at one feature."""

    feature: Feature
    subject: Entity
    eligible: bool
    findings: list[Finding]


class _Rule(NamedTuple):
    source: Rule
    at: list[Steps]
    starts: frozenset[str]  # the subject needs one of these for `at` to lead anywhere, if any
    when: Test | None
    wanted: list[tuple[str, Test, bool]]  # as written, its test, whether it is required


class _Feature(NamedTuple):
    source: Feature
    via: list[Steps]
    when: Test
    certain: Test
    rules: list[_Rule]


def check_rich_results(graph: Graph, home: bool = False) -> list[Outcome]:
    """`home` says that the page is the root of its host."""
    main = main_entities(graph)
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
                outcomes.append(_judge(feature, entity, with_inherited(entity, groups), dead_ends))
    return outcomes


@lru_cache(maxsize=2048)
def _features_for(types: tuple[str, ...]) -> list[_Feature]:
    return [_compiled(f.id) for f in FEATURES.values() if is_any(types, tuple(f.types.split()))]


@cache
def _compiled(feature_id: str) -> _Feature:
    feature = FEATURES[feature_id]
    rules = [
        _Rule(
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


def _judge(feature: _Feature, entity: Entity, subject: Entity, dead_ends: set[Entity]) -> Outcome:
    source = feature.source
    findings = [_retired(source, entity)] if source.retired else []
    eligible, certain = bool(source.rules), feature.certain(subject)
    has = subject.properties.keys()
    for rule, at, starts, when, wanted in feature.rules:
        if starts and has.isdisjoint(starts):
            continue
        for node in _nodes(rule, at, subject) if at else (subject,):
            if when and not when(node):
                continue
            for text, test, required in wanted:
                if not test(node) and not (required and _miscased(node, text)):
                    findings.append(
                        _missing(source.id, node.path, node.types, text, required, certain)
                    )
                    eligible &= not required or rule.extra
                elif dead_ends and required and (dead := _dead_end(node, text, dead_ends)):
                    findings.append(_unresolved(source, node, *dead, certain))
                    eligible &= rule.extra
            for check in rule.checks:
                if check.name in node.properties:
                    for value in check.offenders(node):
                        findings.append(_invalid(source, node, check, value, certain))
                        eligible &= not (check.error or check.disqualifies) or rule.extra
    return Outcome(source, entity, eligible, findings)


def _nodes(rule: Rule, at: list[Steps], subject: Entity) -> Iterator[Entity]:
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
    """Google may well read `pricecurrency`, so the vocabulary's warning about it is enough."""
    names = text.split("/")
    lowered = text.lower().split("/")
    return any(name not in names and name.lower() in lowered for name in node.properties)


def _dead_end(node: Entity, text: str, dead_ends: set[Entity]) -> tuple[str, str] | None:
    """A property and its `@id`, if nothing but such references meets the requirement."""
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


@lru_cache(maxsize=8192)
def _missing(
    feature_id: str, path: str, types: tuple[str, ...], text: str, required: bool, certain: bool
) -> Finding:
    kind = "+".join(types) or None
    names = [name.replace("+", " with ") for name in text.split("/") if "^" not in name]
    what, title = " or ".join(names), FEATURES[feature_id].title
    level = "required" if required and certain else "recommended"
    message = f"{kind or 'A node'} lacks the {level} property {what}"
    if required and not certain:
        message = f"{kind or 'A node'} lacks {what}, needed only if the page aims at: {title}"
    return Finding(
        code=f"missing_{level}",
        severity=Severity.ERROR if level == "required" else Severity.WARNING,
        feature=feature_id,
        type=kind,
        path=f"{path}.{names[0]}",
        message=message,
        value=None,
        fix=f"Add {what}, with a value that is not empty.",
    )


def _invalid(feature: Feature, node: Entity, check: Check, value: object, certain: bool) -> Finding:
    return Finding(
        code="invalid_value",
        severity=Severity.ERROR if check.error and certain else Severity.WARNING,
        feature=feature.id,
        type=_kind(node),
        path=f"{node.path}.{check.name}",
        message=f"{check.name} must be {check.expected}",
        value=str(value)[:_SHOWN],
        fix=f"Make {check.name} {check.expected}.",
    )


def _unresolved(feature: Feature, node: Entity, name: str, id: str, certain: bool) -> Finding:
    return Finding(
        code="unresolved_reference",
        severity=Severity.ERROR if certain else Severity.WARNING,
        feature=feature.id,
        type=_kind(node),
        path=f"{node.path}.{name}",
        message=f"{name} refers only to an @id of this page that no node has",
        value=id[:_SHOWN],
        fix=f"Give {name} its value in place, describe a node with this @id, or correct the @id.",
    )


def _retired(feature: Feature, entity: Entity) -> Finding:
    return Finding(
        code="retired_feature",
        severity=Severity.INFO,
        feature=feature.id,
        type=_kind(entity),
        path=entity.path,
        message=f"Google's {feature.title} result is {feature.retired}",
        value=None,
        fix="The markup does no harm. Keep it if something else reads it.",
    )
