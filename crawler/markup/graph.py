"""All of a page's markup as one graph, in which a reference is the node that it names."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count, repeat
from typing import Any, NamedTuple
from urllib.parse import urljoin

import orjson

from crawler import limits
from crawler.markup.model import Node, as_list, bare, is_schema_org

Literal = str | int | float | bool
# Where a top-level node is written: which of the graph's nodes, and 0 unless that one includes it.
Top = tuple[int, int]

_ABSOLUTE = re.compile(r"[a-z][a-z0-9+.-]*:|_:", re.I)
_WRAPPER_KEYS = frozenset({"@context", "@graph", "@id"})
_STEPS_A_VALUE = 200


class GraphTooComplex(Exception):
    """The page's references lead to the same values too often."""


class Allowance:
    """A budget of steps. Many references to one long list would cost the square of its size."""

    def __init__(self) -> None:
        self.steps = limits.REFERENCE_STEPS

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise GraphTooComplex


class Source(NamedTuple):
    """One description of an entity, as it is written."""

    top: Top  # the top-level node that holds the description
    node: Node


@dataclass(eq=False, slots=True, repr=False)
class Entity:
    """A node, merged from every place that bears its `@id`. Entities may form cycles."""

    path: str  # where it is first described: `Product.offers[1]`
    id: str | None = None
    types: tuple[str, ...] = ()  # sorted; bare where they are schema.org's
    properties: dict[str, list["Entity | Literal"]] = field(default_factory=dict)  # no nulls
    holders: list[tuple["Entity", str]] = field(default_factory=list)  # what points here, and how
    extended: bool = False  # a remote context, which is never fetched, may define its terms
    allowance: Allowance = field(default_factory=Allowance)  # shared by a graph's entities
    sources: list[Source] = field(default_factory=list)
    top: Top = (0, 0)  # the top-level node at which `path` starts
    tops: list[Top] = field(default_factory=list)  # where it is itself listed at the top level

    @property
    def top_level(self) -> bool:
        return bool(self.tops)

    @property
    def dangling(self) -> bool:
        """Return True if the page refers to it and never describes it."""
        return self.id is not None and not self.types and not self.properties

    def values(self, path: str) -> list["Entity | Literal"]:
        """Return every value at a dotted path, such as `offers.price`."""
        found: list[Entity | Literal] = [self]
        for name in path.split("."):
            found = [v for e in found if isinstance(e, Entity) for v in e.properties.get(name, ())]
            self.allowance.spend(len(found))
        return found

    def entities(self, path: str) -> list["Entity"]:
        return [value for value in self.values(path) if isinstance(value, Entity)]

    def roots(self) -> list["Entity"]:
        """Return the nearest top-level nodes that hold it, or itself."""
        roots, seen, pending = [], {self}, [self]
        while pending:
            entity = pending.pop()
            if entity.top_level:
                roots.append(entity)
                continue
            if entity.id:  # any other has one holder
                self.allowance.spend(len(entity.holders))
            fresh = {holder for holder, _ in entity.holders} - seen
            seen |= fresh
            pending += fresh
        return roots


class _Context:
    """Expands terms by a `@context`: schema.org's come out bare, and all others as IRIs."""

    def __init__(self, given: object = None) -> None:
        self.given = given
        self._vocabulary = ""  # schema.org's, which is also assumed where none is named
        self._defined: dict[str, str] = {}
        self._terms: dict[str, str] = {}
        parts = as_list(given)
        remote = [part.strip() for part in parts if isinstance(part, str) and part.strip()]
        foreign = [url for url in remote if not is_schema_org(f"{url}/")]
        self.extended = bool(foreign)
        if len(foreign) < len(remote):
            self._defined = {"id": "@id", "type": "@type"}  # as schema.org's context has it
        elif foreign:
            self._vocabulary = _namespace(foreign[-1])
        for part in parts:
            if isinstance(part, dict):
                self._define(part)

    def _define(self, definitions: Node) -> None:
        for name, meaning in definitions.items():
            iri = meaning.get("@id") if isinstance(meaning, dict) else meaning
            if not isinstance(iri, str):
                continue
            if name == "@vocab":
                self._vocabulary = "" if is_schema_org(f"{iri}/") else _namespace(iri)
            elif not name.startswith("@"):
                self._defined[name] = iri

    def term(self, name: str) -> str:
        term = self._terms.get(name)
        if term is None:
            term = self.expand(self._defined.get(name, name).strip())
            if is_schema_org(term):
                term = bare(term)
            elif term and not term.startswith("@") and ":" not in term:
                term = self._vocabulary + term
            if len(self._terms) < _TERMS_REMEMBERED:  # a context outlives its page
                self._terms[name] = term
        return term

    def expand(self, name: str) -> str:
        prefix, colon, rest = name.partition(":")
        if colon and prefix in self._defined and not rest.startswith("//"):
            return _namespace(self._defined[prefix]) + rest
        return name

    def within(self, node: Node) -> "_Context":
        given = node.get("@context")
        if given is None or given == self.given:
            return self
        if self.given is None:
            return _remote_context(given) if isinstance(given, str) else _Context(given)
        if isinstance(given, str) and not is_schema_org(f"{given}/"):
            return _remote_context(given)
        return _Context([*_items(self.given), given])


_TERMS_REMEMBERED = 2000
_NO_CONTEXT = _Context()
_remote_context = lru_cache(maxsize=16)(_Context)  # nearly every block names schema.org


class Graph:
    def __init__(self, nodes: Iterable[Node], base_url: str = "") -> None:
        self.entities: list[Entity] = []  # each once, in the order met
        self._by_id: dict[str, Entity] = {}
        self._base_url = base_url
        self._known_values: dict[tuple[Entity, str], set[object]] = {}
        self._links: set[tuple[Entity, str, Entity]] = set()
        self._allowance = Allowance()
        self._top: Top = (0, 0)
        for position, node in enumerate(nodes):
            self._tops = zip(repeat(position), count())
            self._add_roots(node, _NO_CONTEXT)

    @property
    def roots(self) -> list[Entity]:
        return [entity for entity in self.entities if entity.top_level]

    def dead_ends(self) -> set[Entity]:
        """Return the references to a fragment of this page that it does not describe.

        One is spared if a node has that fragment under another address, such as the canonical.
        """
        empty = [entity for entity in self._by_id.values() if not entity.properties]
        if not empty:
            return set()
        here = self._resolve("#")
        described = {key.rpartition("#")[2] for key, e in self._by_id.items() if e.properties}
        return {
            entity
            for entity in empty
            if entity.id and entity.id.startswith(here) and entity.id[len(here) :] not in described
        }

    def _add_roots(self, nodes: object, context: _Context) -> None:
        outer = self._top
        for node in _items(nodes):
            if isinstance(node, dict):
                self._top = top = next(self._tops)
                self._add(node, "", context).tops.append(top)
        self._top = outer

    def _add(self, node: Node, path: str, context: _Context) -> Entity:
        context = context.within(node)
        keywords, properties = _split(node, context)
        types = _types(keywords.get("@type"), context)
        path = path or "+".join(types) or "(untyped)"
        entity = self._entity(keywords.get("@id"), path, context)
        if types or properties:
            if entity.dangling:
                entity.path, entity.top = path, self._top
            entity.sources.append(Source(self._top, node))
        if entity.types:
            types = tuple(sorted({*entity.types, *types}))[: limits.NODE_TYPES]
        entity.types = types
        entity.extended |= context.extended
        for name, given in properties:
            self._describe(entity, name, given, path, context)
        if isinstance(reverse := keywords.get("@reverse"), dict):
            for name, given in _split(reverse, context)[1]:
                for item in _items(given):
                    if isinstance(item, dict):
                        holder = self._add(item, f"{path}.@reverse.{name}", context)
                        self._link(holder, name, entity)
        for keyword in ("@graph", "@included"):
            if keyword in keywords:
                self._add_roots(keywords[keyword], context)
        return entity

    def _describe(
        self, entity: Entity, name: str, given: object, path: str, context: _Context
    ) -> None:
        if isinstance(given, str) and not entity.id:  # most values, with nothing to merge
            self._allowance.steps += _STEPS_A_VALUE
            entity.properties.setdefault(name, []).append(given)
            return
        items = [given] if isinstance(given, str) else list(_items(given))
        self._allowance.steps += _STEPS_A_VALUE * len(items)
        # One description may repeat a value, as a recipe may an ingredient; a second adds none.
        known = self._known_values.setdefault((entity, name), set()) if entity.id else None
        fingerprints = [] if known is None else [_fingerprint(item) for item in items]
        for index, item in enumerate(items):
            if known and fingerprints[index] in known:
                continue
            if isinstance(item, dict):
                step = f"{name}[{index}]" if len(items) > 1 else name
                self._link(entity, name, self._add(item, f"{path}.{step}", context))
            else:
                entity.properties.setdefault(name, []).append(item)
        if known is not None:
            known.update(fingerprints)

    def _link(self, holder: Entity, name: str, held: Entity) -> None:
        if (holder, name, held) not in self._links:
            self._links.add((holder, name, held))
            holder.properties.setdefault(name, []).append(held)
            held.holders.append((holder, name))

    def _entity(self, given: object, path: str, context: _Context) -> Entity:
        key = None
        if isinstance(given, str) and given.strip():
            key = self._resolve(context.expand(given.strip()))
            if key in self._by_id:
                return self._by_id[key]
        entity = Entity(path, key, allowance=self._allowance, top=self._top)
        self.entities.append(entity)
        if key is not None:
            self._by_id[key] = entity
        return entity

    def _resolve(self, reference: str) -> str:
        if _ABSOLUTE.match(reference):
            return reference
        if reference.startswith("#"):  # the usual case, and `urljoin` is slow
            return self._base_url.partition("#")[0] + reference
        try:
            return urljoin(self._base_url, reference)
        except ValueError:
            return reference


def _split(node: Node, context: _Context) -> tuple[Node, list[tuple[str, Any]]]:
    """Return a node's keywords, and its properties."""
    keywords: Node = {}
    properties = []
    for key, given in node.items():
        name = context.term(key)
        if not name.startswith("@"):
            properties.append((name, given))
        elif name == key or (name not in node and (key != "id" or _is_iri(given))):
            keywords[name] = given
    return keywords, properties


def _is_iri(value: object) -> bool:
    """Return True if it looks like an IRI. Product 1 and review 1 must not merge by their `id`."""
    return isinstance(value, str) and any(mark in value for mark in ":/#")


def _types(given: object, context: _Context) -> tuple[str, ...]:
    terms = {context.term(name) for name in as_list(given) if isinstance(name, str)} - {""}
    return tuple(sorted(terms))[: limits.NODE_TYPES]


def _namespace(iri: str) -> str:
    iri = iri if ":" in iri else f"https://{iri}"
    return iri if iri.endswith(("/", "#", ":", "_")) else f"{iri}/"


def _fingerprint(item: object) -> object:
    return canonical_json(item) if isinstance(item, dict) else item


def canonical_json(node: Node) -> bytes:
    """Return bytes that are equal for equal nodes."""
    try:
        # The copy frees orjson's buffer, which takes several kilobytes however small the node.
        return bytes(memoryview(orjson.dumps(node, option=orjson.OPT_SORT_KEYS)))
    except orjson.JSONEncodeError:  # half of a Unicode character, or a huge number
        return ascii(node).encode()


def _items(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _items(item)
    elif not isinstance(value, dict):
        if value is not None:
            yield value
    elif wrapped := value.keys() & {"@value", "@list", "@set"}:
        yield from _items(value[min(wrapped)])
    elif "@graph" in value and value.keys() <= _WRAPPER_KEYS:
        context = {"@context": value["@context"]} if "@context" in value else {}
        for item in _items(value["@graph"]):
            yield context | item if isinstance(item, dict) else item
    else:
        yield value
