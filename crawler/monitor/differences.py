"""How a page's markup differs from what it was: in its structure, and in its values."""

from collections.abc import Iterable, Iterator
from decimal import Decimal, InvalidOperation
from enum import StrEnum, auto
from typing import NamedTuple

from more_itertools import map_reduce

from crawler.checks.model import EntityFacts, NodeShape


class Group(StrEnum):
    """The kinds of change, in the order in which they are shown."""

    REGRESSION = auto()
    STRUCTURE = auto()
    FINDING = auto()
    PAGE = auto()
    VALUE = auto()
    UNSEEN = auto()


class Change(NamedTuple):
    """One way in which pages differ. It has no page's values, so like changes make one line."""

    group: Group
    code: str
    text: str  # follows "3 pages under /p/", or "1 page"
    type: str | None = None
    subject: str | None = None  # the property, feature or rule


class Difference(NamedTuple):
    change: Change
    detail: str | None = None  # the page's own values


Shape = tuple[NodeShape, ...]


def of_structure(before: Shape, after: Shape) -> tuple[Change, ...]:
    """Return the changes below the top-level nodes. A node that came or went is one change."""
    old, new = _by_path(before), _by_path(after)
    changes = [*_only_in(old, new, "lost"), *_only_in(new, old, "gained")]
    for path in sorted(old.keys() & new.keys()):
        was, now = old[path].type, new[path].type
        if was != now and "." in path:
            how = f"from {was or 'no type'} to {now or 'no type'}"
            changes.append(_at(path, "node_retyped", "changed {} " + _literal(how)))
    return tuple(changes)


def _by_path(shape: Shape) -> dict[str, NodeShape]:
    at = map_reduce(shape, lambda node: node.path)
    return {
        path: NodeShape(
            path,
            " and ".join(node.type for node in nodes if node.type),
            tuple(sorted({name for node in nodes for name in node.properties})),
        )
        for path, nodes in at.items()
    }


def _only_in(
    ours: dict[str, NodeShape], theirs: dict[str, NodeShape], verb: str
) -> Iterator[Change]:
    for path in sorted(ours.keys() & theirs.keys()):
        for name in ours[path].properties:
            inner = f"{path}.{name}"
            if name not in theirs[path].properties:
                yield _at(inner, f"property_{verb}", verb + " {}")
            elif inner in ours and inner not in theirs:  # there, it is text or a reference
                yield _at(inner, f"node_{verb}", verb + " the node at {}")


def _at(path: str, code: str, text: str) -> Change:
    top, _, rest = path.partition(".")
    return Change(Group.STRUCTURE, code, f"{text.format(rest)} in {top}", top, rest)


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def of_values(before: Iterable[EntityFacts], after: Iterable[EntityFacts]) -> Iterator[Difference]:
    """Yield the changes to the prices, stock and dates that both sides have."""
    old, new = _subjects(before), _subjects(after)
    for key in (key for key in old if key in new):
        for name in (name for name in old[key] if name in new[key]):
            was, now = old[key][name], new[key][name]
            if {*map(_amount, was)} != {*map(_amount, now)}:
                change = Change(Group.VALUE, "value_changed", f"changed {name}", None, name)
                yield Difference(change, f"{', '.join(was)} → {', '.join(now)}")


def _subjects(entities: Iterable[EntityFacts]) -> dict[object, dict[str, list[str]]]:
    """Return each node's values. The only node of a type keeps its key when it is renamed."""
    of_type = map_reduce((each for each in entities if each.values), lambda each: each.type)
    found: dict[object, dict[str, list[str]]] = {}
    for kind, alike in of_type.items():
        for entity in alike:
            key = kind, len(alike) > 1 and (entity.sku or entity.id or entity.name)
            for name, value in entity.values:
                found.setdefault(key, {}).setdefault(name, []).append(value)
    return found


def _amount(text: str) -> object:
    """Return the text as a number if it is one, so that 49 equals 49.00."""
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text
    return number if number.is_finite() else text
