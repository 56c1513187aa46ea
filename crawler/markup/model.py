"""A page's structured data in one shape whatever its syntax, and the spellings of its terms."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

Node = dict[str, Any]  # a JSON-LD node object

SCHEMA_ORG = "https://schema.org"
_NAMESPACE = re.compile(r"(?:https?:)?(?://)?(?:www\.)?schema\.org/|schema:", re.I)


class Syntax(StrEnum):
    JSON_LD = "json-ld"
    MICRODATA = "microdata"
    RDFA = "rdfa"


class ProblemCode(StrEnum):
    INVALID_JSON = "invalid_json"
    EMPTY_BLOCK = "empty_block"
    UNREADABLE_MARKUP = "unreadable_markup"  # microdata or RDFa, past a limit or beyond its parser


@dataclass(frozen=True, slots=True)
class Block:
    """One JSON-LD script, even a broken one, or one top-level item of another syntax."""

    syntax: Syntax
    index: int  # from 1, within its syntax
    line: int | None  # in the page, where known
    nodes: tuple[Node, ...]
    repaired: bool = False
    source: str | None = None  # JSON-LD only; equal sources give equal nodes
    emitter: str | None = None  # what wrote it, where that is known
    unescaped: bool = False  # its nodes are a copy, with HTML entities read as Google reads them
    writers: tuple[tuple[str, str], ...] = ()  # each type that another emitter added, with its name

    def emitter_of(self, node: Node) -> str | None:
        """Return what wrote one of its nodes."""
        return next((by for name, by in self.writers if name in types_of(node)), self.emitter)


@dataclass(frozen=True, slots=True)
class Problem:
    """Why a block could not be read as it stands."""

    code: ProblemCode
    block: int
    line: int  # in the page; in the block itself where there is no page
    column: int  # on a block's first line, counted from the block's start
    message: str  # holds none of the page's values
    snippet: str = ""
    repairs: tuple[str, ...] = ()  # what was done to recover the block
    syntax: Syntax = Syntax.JSON_LD
    kind: str = ""  # of invalid JSON: an id that survives rewording

    @property
    def repaired(self) -> bool:
        return bool(self.repairs)


@dataclass(frozen=True, slots=True)
class Markup:
    blocks: tuple[Block, ...] = ()
    problems: tuple[Problem, ...] = ()
    of_a_page: bool = False  # as against JSON from a file or an export, which may be an excerpt

    @property
    def nodes(self) -> list[Node]:
        """Return the top-level nodes of every syntax."""
        return [node for block in self.blocks for node in block.nodes]


def is_schema_org(term: str) -> bool:
    """Return True if `term` is in schema.org's namespace, by IRI or by prefix."""
    return _NAMESPACE.match(term) is not None


def bare(term: str) -> str:
    """Return `Product` for `https://schema.org/Product` or `schema:Product`. Keep other terms."""
    namespace = _NAMESPACE.match(term)
    return term[namespace.end() :].rstrip("/") if namespace else term


def as_list(value: Any) -> list[Any]:
    """Return a JSON-LD value as a list, since one member may stand without it."""
    return value if isinstance(value, list) else [value]


def types_of(node: Node) -> tuple[str, ...]:
    """Return the node's distinct bare types, sorted."""
    names = as_list(node.get("@type"))
    return tuple(sorted({bare(name.strip()) for name in names if isinstance(name, str)} - {""}))


def nodes_in(value: Any) -> Iterator[Node]:
    """Yield every object within a JSON value."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for held in value.values() if isinstance(value, dict) else value:
            yield from nodes_in(held)
