"""The notation of the rules, compiled to functions.

    a.b       a value at that path          ^a     a step back, to what holds the node as its `a`
    a@T|U     a node there of either type   a=x|y  either value there, in any case
    a~x|y     a word there that starts with either
    !q        not q        q+r  both        q/r    either        q r    each in turn

A path may be empty, so `@Offer` asks about the node itself.
"""

import re
from collections.abc import Callable
from functools import lru_cache

from crawler.checks.vocabulary.hierarchy import is_a, spelt
from crawler.markup.graph import Entity, Literal
from crawler.markup.model import bare

Test = Callable[[Entity], bool]
Value = Entity | Literal

_TERM = re.compile(r"(!?)([\w.^-]*)(?:([@=~])(.+))?")
_NEVER_FOLLOWED = {"item"}  # a crumb's `@id` is its address, and promises no description elsewhere


def is_reference(value: Value) -> bool:
    """Return True if the value only names a node, which another page may describe."""
    return isinstance(value, Entity) and value.id is not None and not value.properties


def has_content(value: Value) -> bool:
    if isinstance(value, Entity):
        return value.id is not None or bool(value.properties)
    return not isinstance(value, str) or bool(value.strip())


@lru_cache(maxsize=8192)  # a site has few types
def is_any(types: tuple[str, ...], wanted: tuple[str, ...]) -> bool:
    """Return True if a type is a kind of a wanted one.

    Letter case is ignored, since Google may well read a nested type in the wrong case.
    """
    return any(is_a(map(spelt, types), other) for other in wanted)


def follow(entity: Entity, steps: tuple[str, ...]) -> list[Value]:
    if steps and steps[0] not in entity.properties and steps[0][0] != "^":  # the usual answer
        return []
    found: list[Value] = [entity]
    for step in steps:
        nodes, found = found, []
        for node in nodes:
            if not isinstance(node, Entity):
                continue
            if step[0] == "^":
                found += [holder for holder, name in node.holders if name == step[1:]]
            else:
                found += node.properties.get(step, ())
        if not found:
            break
        entity.allowance.spend(len(found))
    return found


def steps_of(path: str) -> tuple[str, ...]:
    return tuple(path.split(".")) if path else ()


def compile_test(text: str, trusting: bool = False) -> Test:
    """Compile a rule's notation to a predicate on a node.

    With `trusting`, a path that leaves the page through a reference is taken to have a value.
    """
    for separator in " /+":
        if separator in text:
            tests = [compile_test(part, trusting) for part in text.split(separator)]
            return _joined(tests, decisive=separator == "/")
    term = _TERM.fullmatch(text)
    if term is None:
        raise ValueError(f"Cannot read the rule {text!r}")
    negated, path, operator, operand = term.groups()
    test = _term(steps_of(path), operator, operand, trusting) if text else lambda _: True
    return (lambda entity: not test(entity)) if negated else test


def _joined(tests: list[Test], decisive: bool) -> Test:
    def joined(entity: Entity) -> bool:
        for test in tests:
            if test(entity) is decisive:
                return decisive
        return not decisive

    return joined


def _term(steps: tuple[str, ...], operator: str | None, operand: str, trusting: bool) -> Test:
    if operator == "@":
        types = tuple(operand.split("|"))
        if not steps:
            return lambda entity: is_any(entity.types, types)
        return lambda entity: any(
            isinstance(value, Entity) and is_any(value.types, types)
            for value in follow(entity, steps)
        )
    if operator == "=":
        words = set(operand.lower().split("|"))
        return lambda entity: any(word(value).lower() in words for value in follow(entity, steps))
    if operator == "~":
        starts = re.compile(rf"\b(?:{operand})", re.IGNORECASE).search
        return lambda entity: any(starts(str(value)) for value in follow(entity, steps))
    first = steps[0]
    if first[0] == "^":
        return lambda entity: any(map(has_content, follow(entity, steps)))
    if len(steps) == 1:
        return lambda e: first in e.properties and any(map(has_content, e.properties[first]))
    rest = _term(steps[1:], None, "", trusting)
    trusted = trusting and first not in _NEVER_FOLLOWED
    return lambda entity: (
        first in entity.properties
        and any(
            isinstance(value, Entity) and (rest(value) or (trusted and is_reference(value)))
            for value in entity.properties[first]
        )
    )


def word(value: Value) -> str:
    """Return a value as text, with an enumeration member as its bare name."""
    text = (value.id or "" if isinstance(value, Entity) else str(value)).strip()
    return bare(text) if "/" in text or ":" in text else text
