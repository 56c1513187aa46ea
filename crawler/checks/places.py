"""Gives each finding the name of its top-level node, its emitter and its place in the page."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from hashlib import blake2b

from more_itertools import always_iterable, map_reduce

from crawler.checks.identity import GTINS
from crawler.checks.model import Finding, Found, Place, Placed, Written
from crawler.checks.page import PageInput, Part
from crawler.markup.escapes import as_written
from crawler.markup.excerpts import excerpt
from crawler.markup.graph import Entity, Literal, Source, Top, canonical_json
from crawler.markup.model import Node

# What names a node, with what edits change least first. Prices and stock never do.
_KEYS = (
    *("@id", "sku", *GTINS, "productID", "url", "name", "headline", "title", "contentUrl"),
    *("identifier", "mpn", "offers.sku", "offers.url", "startDate", "location.name", "author.name"),
    *("author", "datePublished", "itemReviewed.name", "address.streetAddress", "color", "size"),
    *("inLanguage", "mainEntity.name", "itemListElement.name", "itemListElement.item.name"),
)
_ORIGIN = re.compile(r"^https?://[^/?#]*")
_VALUES = 4  # of one property
_LONGEST = 80  # characters

_ALIKE = 80  # characters, since a finding's value may be cut short


def name_nodes(nodes: Sequence[Entity], url: str) -> list[str]:
    """Return a distinct name for each of these nodes of one type, whatever their order.

    A name is the type and the first of `_KEYS` that the node has. Nodes that share it add the
    keys in which they differ, and are numbered if there are none.
    """
    kind = "+".join(nodes[0].types) or "(untyped)"

    def first_key(index: int) -> str:
        return next(filter(None, (_text(nodes[index], key, url) for key in _KEYS)), "")

    def split(name: str, alike: list[int], keys: Sequence[str]) -> Iterator[tuple[int, str]]:
        if len(alike) == 1:
            yield alike[0], name
            return
        for done, key in enumerate(keys, 1):
            texts = {index: _text(nodes[index], key, url) for index in alike}
            if len(groups := map_reduce(alike, texts.get)) > 1:
                for text, group in groups.items():
                    yield from split(f"{name}, {text}" if text else name, group, keys[done:])
                return
        yield from ((index, name) for index in alike)

    named: dict[int, str] = {}
    for text, alike in map_reduce(range(len(nodes)), first_key).items():
        named.update(split(f"{kind} {text}".rstrip(), alike, _KEYS))
    for name, alike in map_reduce(named, named.__getitem__).items():
        if len(alike) > 1:
            alike.sort(key=lambda index: _content(nodes[index]))
            # No value has two spaces in a row, so a numbered name is nobody else's.
            named.update((index, f"{name}  #{n}") for n, index in enumerate(alike, 1))
    return [_shortened(named[index]) for index in range(len(nodes))]


def _text(node: Entity, key: str, url: str) -> str:
    """Return the values at `key`, without the host, which differs on a staging copy."""
    values: list[Entity | Literal] = [node]
    if key == "@id":
        values = [node.id] if node.id and not node.id.startswith("_:") else []
    elif key not in node.properties and isinstance(written := node.sources[0].node.get(key), str):
        values = [written]  # under another vocabulary than schema.org
    else:
        for name in key.split("."):
            holders = (value for value in values if isinstance(value, Entity))
            values = [value for h in holders for value in h.properties.get(name, ())[:_VALUES]]
    texts = (" ".join(str(value).split()) for value in values if not isinstance(value, Entity))
    local = (text[len(url) :] if text.partition("#")[0] == url else text for text in texts)
    return ", ".join(filter(None, (_ORIGIN.sub("", text) for text in local)))


def _content(node: Entity) -> tuple[list[str], bytes]:
    """Return a key to number nodes by, which their places on the page do not affect."""
    return sorted(node.properties), canonical_json(node.sources[0].node)


def _shortened(name: str) -> str:
    if len(name) <= _LONGEST:
        return name
    digest = blake2b(ascii(name).encode(), digest_size=6).hexdigest()
    return f"{name[: _LONGEST - len(digest) - 1]}…{digest}"


class Places:
    """Places the findings of one page."""

    def __init__(self, page: PageInput) -> None:
        self._page = page
        self._blocks = [block for block in page.markup.blocks for _ in block.nodes]
        self._emitters = [b.emitter_of(node) for b in page.markup.blocks for node in b.nodes]
        self._places: dict[tuple[int, int, str], Place] = {}
        self._owners: dict[tuple[Entity, int], str] = {}
        self._sources: dict[Entity, dict[tuple[str, str | None], Source]] = {}

    @cached_property
    def names(self) -> dict[Top, str]:
        """Return the names of the top-level nodes that share their types with another."""
        nodes = [(part, root) for part in self._page.parts for root in part.once(_described_roots)]
        names: dict[Top, str] = {}
        if len({root.types for _, root in nodes}) == len(nodes):
            return names
        for like in map_reduce(nodes, lambda pair: pair[1].types).values():
            if len(like) > 1:
                named = name_nodes([root for _, root in like], self._page.url)
                for (part, root), name in zip(like, named, strict=True):
                    names |= {_on_page(top, part.positions): name for top in root.tops}
        return names

    def of_entity(self, found: Found) -> Placed:
        """Place a finding about an entity."""
        finding, entity = found.finding, found.entity
        positions = found.positions or range(len(self._blocks))
        innermost, focus = _innermost(entity, finding.path)
        top, node = self._source(innermost, focus, finding.value)
        name = self._owner(entity, positions) if self.names else ""
        return self._placed(finding, positions[top[0]], node, focus, name)

    def of_node(self, written: Written) -> Placed:
        """Place a finding about a node as it is written."""
        finding, position, node, focus, blamed = written
        placed = self._placed(finding, position, node, focus, self.names.get((position, 0), ""))
        return placed if blamed else Placed(placed.finding._replace(emitter=None), placed.place)

    def _owner(self, entity: Entity, positions: Sequence[int]) -> str:
        """Return the name of the entity's top-level node, or the least name if several hold it."""
        if (key := (entity, positions[0])) not in self._owners:
            tops = [root.tops[0] for root in entity.roots()] or [entity.top]
            self._owners[key] = min(self.names.get(_on_page(top, positions), "") for top in tops)
        return self._owners[key]

    def _placed(self, finding: Finding, position: int, node: Node, focus: str, name: str) -> Placed:
        block, focus = self._blocks[position], focus if focus in node else ""
        if (key := (position, id(node), focus)) not in self._places:
            shown = excerpt(node, focus)
            self._places[key] = Place(block.syntax.value, block.index, block.line, shown)
        if (emitter := self._emitters[position]) or name:
            finding = finding._replace(emitter=finding.emitter or emitter, node=name)
        return Placed(finding, self._places[key])

    def _source(self, entity: Entity, name: str, value: str | None) -> Source:
        """Return the node's description that has the value, else the property, else its first."""
        if len(entity.sources) < 2:
            return entity.sources[0] if entity.sources else Source(entity.top, {"@id": entity.id})
        if entity not in self._sources:
            self._sources[entity] = _by_value(entity.sources)
        sources = self._sources[entity]
        fallback = sources.get((name, None), entity.sources[0])
        return sources.get((name, value and value.strip()[:_ALIKE]), fallback)


def _innermost(entity: Entity, path: str) -> tuple[Entity, str]:
    """Follow a path that starts at `entity`. Return the last node on it, and the next property."""
    for step in path.split(".")[entity.path.count(".") + 1 :]:
        name, _, index = step.removesuffix("]").partition("[")
        at = int(index) if index.isdecimal() and len(index) < 10 else 0
        held = next(iter(entity.properties.get(name, ())[at : at + 1]), None)
        if not isinstance(held, Entity) or held.dangling:
            return entity, name
        if (held.top, held.path) != (entity.top, f"{entity.path}.{step}"):  # described elsewhere
            return entity, name
        entity = held
    return entity, ""


def _described_roots(part: Part) -> list[Entity]:
    return [root for root in part.graph.roots if root.sources]


def _on_page(top: Top, positions: Sequence[int]) -> Top:
    return positions[top[0]], top[1]


def _by_value(sources: list[Source]) -> dict[tuple[str, str | None], Source]:
    """Return the first description that has each property, and each of its values."""
    index: dict[tuple[str, str | None], Source] = {}
    for source in sources:
        for name, given in source.node.items():
            index.setdefault((name, None), source)
            for value in always_iterable(given, base_type=(str, dict)):
                for form in () if isinstance(value, dict) else (value, as_written(value)):
                    index.setdefault((name, str(form).strip()[:_ALIKE]), source)
    return index
