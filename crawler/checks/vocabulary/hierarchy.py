"""What schema.org says of its terms, from the table that scripts/build_vocabulary.py writes."""

from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import orjson


class Table(NamedTuple):
    """The vocabulary. Its repr, class name included, is part of the stored rule fingerprints."""

    types: dict[str, list[str]]  # with their parents
    properties: dict[str, list[list[str]]]  # with the types that have them, and that they take
    members: dict[str, list[str]]  # with their enumerations
    superseded: dict[str, str]  # with their successors


@cache
def table() -> Table:
    data = orjson.loads(files("crawler.checks.vocabulary").joinpath("schemaorg.json").read_bytes())
    return Table(*(data[name] for name in Table._fields))


@lru_cache(maxsize=4096)  # every node asks, of a few types
def ancestors(type: str) -> frozenset[str]:
    """Return a type with all its supertypes, or nothing if schema.org has no such type."""
    parents = table().types.get(type)
    return frozenset() if parents is None else frozenset({type}).union(*map(ancestors, parents))


def spelt(type: str) -> str:
    """Return a type in schema.org's letter case, and any other name as it is."""
    return type if type in table().types else _by_lower_case().get(type.lower(), type)


@cache
def _by_lower_case() -> dict[str, str]:
    return {name.lower(): name for name in table().types}


def is_a(types: Iterable[str], ancestor: str) -> bool:
    return any(ancestor in ancestors(name) for name in types)


@lru_cache(maxsize=256)  # every offer asks
def members(enumeration: str) -> frozenset[str]:
    """Return the bare names of an enumeration's values, with those of its subtypes."""
    return frozenset(name for name, kinds in table().members.items() if is_a(kinds, enumeration))
