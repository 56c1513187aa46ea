"""extruct's rules for microdata, without its quadratic searches and its copy of each subtree."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from lxml.etree import _Element as Element

from crawler import limits
from crawler.compat.extruct_modules import import_syntax

Item = dict[str, Any]

_MAX_NESTING = limits.JSON_DEPTH // 2  # an item may add an object and a list
_CHARACTERS_A_STEP = 32


class MicrodataExtractor(import_syntax("w3cmicrodata").LxmlMicrodataExtractor):  # type: ignore[misc]
    def __init__(
        self, root: Element, text_of: Callable[[Element], str], as_node: Callable[[Item], Item]
    ) -> None:
        super().__init__(strict=True)
        self.seen: set[Element] = set()
        self._root, self._text_of, self._as_node = root, text_of, as_node
        self._open: list[Element] = []
        self._steps_left = limits.MICRODATA_STEPS
        self._properties: dict[Element, list[Element]] = {
            scope: [] for scope in _having(root, "itemscope")
        }
        # Going up from the few properties costs far less than going down through every element.
        owners: dict[Element | None, list[Element]] = dict([(None, []), *self._properties.items()])
        for element in _having(root, "itemprop"):
            passed = [element.getparent()]
            while (above := passed[-1]) is not None and above not in owners:
                passed.append(above.getparent())
            owners.update(dict.fromkeys(passed, owners[above]))
            if element.get("itemprop"):
                owners[above].append(element)

    def scopes(self) -> list[Element]:
        return list(self._properties)

    def item(self, scope: Element, base_url: str) -> Item:
        """Return the item of an `itemscope` element. Raise ValueError past a limit."""
        return self._extract_item(scope, None, base_url, None) or {}

    def get_docid(self, node: Element, itemids: object) -> Element:
        return node

    def _extract_item(
        self, node: Element, items_seen: object, base_url: str, itemids: object
    ) -> Item | None:
        if node in self._open:  # `itemref` can form a cycle
            return None
        if len(self._open) >= _MAX_NESTING:
            raise ValueError(f"items are nested more than {_MAX_NESTING} deep")
        self.seen.add(node)
        self._open.append(node)
        # A fresh set lets several items share one through `itemref`.
        item = super()._extract_item(node, set(), base_url, itemids)
        self._open.pop()
        return self._as_node(item)

    def _xp_prop(self, scope: Element) -> list[Element]:
        self._spend(len(self._properties[scope]))
        return self._properties[scope]

    def _extract_property_refs(self, node: Element, refid: str, **context: Any) -> Iterator[Any]:
        if refid in self._by_id:
            for element in self._properties_from(self._by_id[refid]):
                yield from self._extract_property(element, **context)

    def _extract_property_value(self, node: Element, force: bool = False, **context: Any) -> Any:
        if force:  # the text of an item without properties, often the whole page, is never used
            return None
        if node.tag == "time" and node.get("datetime") is None and node.get("itemscope") is None:
            return node.get("content") or self._extract_textContent(node)  # as HTML says
        try:
            return super()._extract_property_value(node, **context)
        except ValueError:
            if node.get("itemscope") is not None or self._steps_left < 0:
                raise
            return node.get("href") or node.get("src") or ""  # a URL that `urljoin` rejects

    def _extract_textContent(self, node: Element) -> str:  # noqa: N802
        text = self._text_of(node)
        self._spend(len(list(node.iter())) + len(text) // _CHARACTERS_A_STEP)
        return text

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise ValueError("its items span or repeat too much of the page")

    def _properties_from(self, start: Element) -> Iterator[Element]:
        pending = [start]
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


def _having(root: Element, attribute: str) -> list[Element]:
    """Return the elements with the attribute, in page order. A predicate would be slower."""
    found: Any = root.xpath(f"descendant-or-self::*/@{attribute}")
    return [value.getparent() for value in found]
