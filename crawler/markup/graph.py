"""All of a page's markup as one graph, in which a reference is the node that it names."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from crawler.markup.model import Node
from crawler.markup.terms import bare, types_of

Literal = str | int | float | bool


@dataclass(eq=False, slots=True, repr=False)
class Entity:
    """A node, merged from every place that bears its `@id`. Entities may form cycles."""

    path: str  # where it is first described: `Product.offers[1]`
    id: str | None = None
    types: tuple[str, ...] = ()  # sorted; bare where they are schema.org's
    properties: dict[str, list["Entity | Literal"]] = field(default_factory=dict)  # no nulls
    holders: list[tuple["Entity", str]] = field(default_factory=list)  # what points here, and how
    top_level: bool = False

    @property
    def dangling(self) -> bool:
        """Whether the page refers to it and never describes it."""
        return self.id is not None and not self.types and not self.properties

    def values(self, path: str) -> list["Entity | Literal"]:
        """Everything at a dotted path, such as `offers.price`."""
        found: list[Entity | Literal] = [self]
        for name in path.split("."):
            found = [v for e in found if isinstance(e, Entity) for v in e.properties.get(name, ())]
        return found

    def entities(self, path: str) -> list["Entity"]:
        return [value for value in self.values(path) if isinstance(value, Entity)]


class Graph:
    def __init__(self, nodes: Iterable[Node], base_url: str = "") -> None:
        self.entities: list[Entity] = []  # each once, in the order met
        self._by_id: dict[str, Entity] = {}
        self._base_url = base_url
        for node in nodes:
            self._add(node, "+".join(types_of(node)) or "(untyped)").top_level = True

    @property
    def roots(self) -> list[Entity]:
        return [entity for entity in self.entities if entity.top_level]

    def _add(self, node: Node, path: str) -> Entity:
        entity = self._entity(node.get("@id"), path)
        if entity.dangling:
            entity.path = path
        entity.types = tuple(sorted({*entity.types, *types_of(node)}))
        for key, given in node.items():
            if key.startswith("@"):
                continue
            name, items = bare(key), list(_items(given))
            values = entity.properties.setdefault(name, [])
            for index, item in enumerate(items):
                if isinstance(item, dict):
                    step = f"{name}[{index}]" if len(items) > 1 else name
                    item = self._add(item, f"{path}.{step}")
                    item.holders.append((entity, name))
                values.append(item)
        return entity

    def _entity(self, given: object, path: str) -> Entity:
        key = given.strip() if isinstance(given, str) and given.strip() else None
        if key is None or key not in self._by_id:
            self.entities.append(Entity(path, key))
            if key is None:
                return self.entities[-1]
            self._by_id[key] = self.entities[-1]
        return self._by_id[key]


def _items(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _items(item)
    elif isinstance(value, dict) and (wrapped := value.keys() & {"@value", "@list", "@set"}):
        yield from _items(value[min(wrapped)])
    elif value is not None:
        yield value
