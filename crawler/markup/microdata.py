"""Microdata through extruct, in JSON-LD shape."""

import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any

from crawler import limits
from crawler.markup.model import Block, Node, Syntax
from crawler.markup.terms import SCHEMA_ORG, bare, is_schema_org
from crawler.markup.tree import Element
from crawler.markup.visible_text import text_of

_MAX_NESTING = limits.JSON_DEPTH // 2  # an item may add an object and a list
_CHARACTERS_A_STEP = 32


def _extractor_class() -> Any:
    """Without running extruct's `__init__`, which loads every other syntax's libraries too."""
    if "extruct" in sys.modules or (package := find_spec("extruct")) is None:
        return import_module("extruct.w3cmicrodata").LxmlMicrodataExtractor
    sys.modules["extruct"] = module_from_spec(package)
    try:
        return import_module("extruct.w3cmicrodata").LxmlMicrodataExtractor
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "extruct"]:
            del sys.modules[name]  # so that an ordinary import starts afresh


def read_microdata(root: Element, base_url: str) -> list[Block]:
    """One block for each top-level item. Raises ValueError past a limit."""
    extractor = _Extractor(root)
    scopes: list[Element] = extractor._xp_item(root)
    items: dict[Element, Node] = {}
    # An item with an `itemprop` is top-level only if no other item turns out to claim it.
    for scope in sorted(scopes, key=lambda scope: bool(scope.get("itemprop"))):
        if not scope.get("itemprop") or scope not in extractor.seen:
            node = extractor._extract_item(scope, None, base_url, None) or {}
            schema_org = any(map(is_schema_org, scope.get("itemtype", "").split()))
            items[scope] = {"@context": SCHEMA_ORG, **node} if schema_org else node
    found = [scope for scope in scopes if items.get(scope)]
    return [
        Block(Syntax.MICRODATA, index, scope.sourceline, (items[scope],))  # type: ignore[arg-type]
        for index, scope in enumerate(found, 1)
    ]


class _Extractor(_extractor_class()):  # type: ignore[misc]
    """extruct's rules for values, without its quadratic searches and its copy of each subtree."""

    def __init__(self, root: Element) -> None:
        super().__init__(strict=True)
        self.seen: set[Element] = set()
        self._root = root
        self._open: list[Element] = []
        self._steps_left = limits.MICRODATA_STEPS

    def get_docid(self, node: Element, itemids: object) -> Element:
        return node

    def _extract_item(
        self, node: Element, items_seen: object, base_url: str, itemids: object
    ) -> Node | None:
        if node in self._open:  # `itemref` can form a cycle
            return None
        if len(self._open) >= _MAX_NESTING:
            raise ValueError(f"items are nested more than {_MAX_NESTING} deep")
        self.seen.add(node)
        self._open.append(node)
        # A fresh set lets several items share one through `itemref`.
        item = super()._extract_item(node, set(), base_url, itemids)
        self._open.pop()
        return _as_node(item)

    def _xp_prop(self, scope: Element) -> Iterator[Element]:
        return self._properties_among(scope.iterchildren("*", reversed=True))

    def _extract_property_refs(self, node: Element, refid: str, **context: Any) -> Iterator[Any]:
        if refid in self._by_id:
            for element in self._properties_among([self._by_id[refid]]):
                yield from self._extract_property(element, **context)

    def _extract_property_value(self, node: Element, **context: Any) -> Any:
        if node.tag == "time" and node.get("datetime") is None and node.get("itemscope") is None:
            return node.get("content") or self._extract_textContent(node)  # as HTML says
        try:
            return super()._extract_property_value(node, **context)
        except ValueError:
            if node.get("itemscope") is not None or self._steps_left < 0:
                raise
            return node.get("href") or node.get("src") or ""  # a URL that `urljoin` rejects

    def _extract_textContent(self, node: Element) -> str:  # noqa: N802
        text = text_of(node)
        self._spend(len(list(node.iter())) + len(text) // _CHARACTERS_A_STEP)
        return text

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise ValueError("its items span or repeat too much of the page")

    def _properties_among(self, last_first: Iterable[Element]) -> Iterator[Element]:
        pending = list(last_first)
        while pending:
            self._spend(1)
            element = pending.pop()
            if element.get("itemprop"):
                yield element
            if len(element) and element.get("itemscope") is None:
                pending.extend(element.iterchildren("*", reversed=True))

    @cached_property
    def _by_id(self) -> dict[str | None, Element]:
        return {element.get("id"): element for element in reversed(list(self._root.iter("*")))}


def _as_node(item: dict[str, Any]) -> Node:
    node: Node = {}
    if types := [bare(name) for name in item.get("type", ())]:
        node["@type"] = types[0] if len(types) == 1 else types
    if "id" in item:
        node["@id"] = item["id"]
    for name, found in item.get("properties", {}).items():
        if values := [value for value in found if value is not None]:
            node[bare(name)] = values[0] if len(values) == 1 else values
    return node
