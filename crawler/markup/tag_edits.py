"""Edits to microdata and RDFa, as changes to attributes that leave the page looking the same."""

import html
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from lxml import etree
from more_itertools import always_iterable, map_reduce

from crawler.markup.document import Document
from crawler.markup.edits import Change, Edit, Rewrite
from crawler.markup.extract import extract_markup
from crawler.markup.model import SCHEMA_ORG, Markup, Node, Syntax, bare, nodes_in, types_of
from crawler.markup.tree import Element, text_of
from crawler.wording import listed, shortened


class _Attributes(NamedTuple):
    scope: str
    type: str
    name: str


_ATTRIBUTES = {
    Syntax.MICRODATA: _Attributes("itemscope", "itemtype", "itemprop"),
    Syntax.RDFA: _Attributes("typeof", "typeof", "property"),
}
_HOLDS_VALUE = {"link": "href", "a": "href", "img": "src", "time": "datetime", "data": "value"}
_SEEN_OR_FOLLOWED = ("a", "img")  # so their values cannot be changed for the markup's sake
_BLOCKS = ("div", "p", "h1", "h2", "h3", "h4", "h5", "h6")
_LONGEST = 80  # characters of an attribute that is only shown


class _CannotEdit(Exception):
    pass


@dataclass(frozen=True)
class EditedTags:
    original: Document
    syntax: Syntax
    root: Element | None = None  # an edited copy of its tree
    changes: Sequence[tuple[int, Change]] = ()
    removed: Sequence[int] = ()

    @cached_property
    def document(self) -> Document:
        if self.root is None:
            return self.original
        body = etree.tostring(self.root, method="html", encoding="utf-8")
        return Document(self.original.url, body, "text/html", "utf-8")

    @property
    def markup(self) -> Markup:
        return extract_markup(self.document)

    def original_index(self, index: int) -> int:
        for removed in sorted(self.removed):
            index += removed <= index
        return index

    def edited(self, markup: Markup, edits: Sequence[Edit | Rewrite]) -> Self | None:
        root = deepcopy(self.original.tree if self.root is None else self.root)
        tags = _Tags(root, _ATTRIBUTES[self.syntax])
        blocks = [block for block in markup.blocks if block.syntax is self.syntax]
        within = {id(node): block for block in blocks for node in nodes_in(list(block.nodes))}
        changes, removed = [*self.changes], [*self.removed]
        for edit in edits:
            if not isinstance(edit, Edit) or not (block := within.get(id(edit.node))):
                return None
            index = self.original_index(block.index)
            try:
                changes += [(index, change) for change in tags.edit(edit)]
            except (_CannotEdit, ValueError):  # lxml refuses control characters
                return None
            if not edit.key and edit.node is block.nodes[0] and index not in removed:
                removed.append(index)
        return replace(self, root=root, changes=changes, removed=removed)


class _Tags:
    """The items of a tree, which edits change in place."""

    def __init__(self, root: Element, attributes: _Attributes) -> None:
        self._attributes = attributes
        self._properties: dict[Element | None, list[Element]] = map_reduce(
            root.iterfind(f".//*[@{attributes.name}]"),
            lambda tag: next(
                (a for a in tag.iterancestors() if attributes.scope in a.attrib), None
            ),
        )
        self._scopes = map_reduce(
            (tag for tag in root.iter("*") if attributes.scope in tag.attrib),
            lambda tag: tuple(sorted({*map(bare, tag.get(attributes.type, "").split())})),
            lambda tag: (tag, self._statements(tag)),
        )
        # RDFa without a `vocab` writes each name with a prefix.
        first = next(
            (tags[0] for scope, tags in self._properties.items() if scope is not None), root
        )
        name = first.get(attributes.name, "").strip().partition(" ")[0]
        self._prefix = name.removesuffix(bare(name))
        self._chosen: dict[int, Element] = {}
        self._made: set[tuple[int, str]] = set()

    def _names(self, tag: Element) -> list[str]:
        return [*map(bare, tag.get(self._attributes.name, "").split())]

    def _statements(self, scope: Element) -> set[tuple[str, str]]:
        tags = self._properties.get(scope, ())
        return {(name, self._value(tag)) for tag in tags for name in self._names(tag)}

    def _value(self, tag: Element) -> str:
        if self._attributes.scope in tag.attrib:
            return ""
        given = tag.get(_HOLDS_VALUE.get(tag.tag, "content"), tag.get("content"))
        return (text_of(tag) if given is None else given).strip()

    def _scope_of(self, node: Node) -> Element:
        """Return the element that says most nearly what the node does, and is no other node's."""
        if id(node) not in self._chosen:
            said = {
                (key, value.strip() if isinstance(value, str) else "")
                for key in node
                for value in always_iterable(node[key], base_type=(str, dict))
            }
            taken = set(self._chosen.values())
            free = [pair for pair in self._scopes.get(types_of(node), ()) if pair[0] not in taken]
            if not free:
                raise _CannotEdit
            self._chosen[id(node)] = min(free, key=lambda pair: len(pair[1] ^ said))[0]
        return self._chosen[id(node)]

    def edit(self, edit: Edit) -> Iterator[Change]:
        if (made := (id(edit.node), edit.key)) in self._made:  # for another feature's finding
            return
        self._made.add(made)
        scope, key, named = self._scope_of(edit.node), edit.key, self._attributes.name
        tags = [tag for tag in self._properties.get(scope, ()) if key in self._names(tag)]
        if not key:
            for tag in [scope, *scope.iterfind(f".//*[@{named}]")]:
                yield self._set(tag, dict.fromkeys(self._attributes))
        elif key == "@type":
            yield self._set(scope, {self._attributes.type: _addresses(edit.value)})
        elif edit.renamed or edit.value is None:
            for tag in tags:
                term = edit.renamed and self._prefix + edit.renamed
                names = [term if bare(name) == key else name for name in tag.get(named, "").split()]
                yield self._set(tag, {named: " ".join(filter(None, names)) or None})
        elif not tags:
            yield self._add(scope, key, edit.value)._replace(source=edit.source or None)
        else:
            values = (
                always_iterable(v, base_type=(str, dict)) for v in (edit.node.get(key), edit.value)
            )
            old, new = map(list, values)
            if not len(tags) == len(old) == len(new):
                raise _CannotEdit
            for tag, was, value in zip(tags, old, new, strict=True):
                if value != was:
                    yield self._change(tag, value)._replace(source=edit.source or None)

    def _change(self, tag: Element, value: Any) -> Change:
        if tag.tag in _SEEN_OR_FOLLOWED or len(self._names(tag)) > 1:
            raise _CannotEdit
        if not isinstance(value, dict):
            return self._set(tag, {_HOLDS_VALUE.get(tag.tag, "content"): str(value)})
        if tag.tag in ("li", "td", "th", "dd"):  # nothing may stand between it and its parent
            raise _CannotEdit
        # The tag keeps its text, as the one property of a new item around it.
        (kind, _), (inner, _) = value.items()
        item = self._tag(self._names(tag)[0], {kind: value[kind]})
        item.tag = "div" if tag.tag in _BLOCKS else "span"
        tag.addprevious(item)
        item.tail, tag.tail = tag.tail, None
        item.append(tag)
        said = self._set(tag, {self._attributes.name: self._prefix + inner})
        rest = "" if tag.tag in ("meta", "link") else f"…</{tag.tag}>"
        return said._replace(
            description=f"{said.description}, and wrap it in {_start_tag(item)}",
            after=f"{_start_tag(item)}\n  {said.after}{rest}\n</{item.tag}>",
        )

    def _set(self, tag: Element, attributes: dict[str, str | None]) -> Change:
        before, done, removed = _start_tag(tag), [], []
        which = f"the <{tag.tag}> of {' '.join(self._names(tag)) or 'the item'}"
        for name, value in attributes.items():
            if value is not None:
                tag.set(name, value)
                done.append(f'set {name}="{html.escape(value)}"')
            elif name in tag.attrib:
                del tag.attrib[name]
                removed.append(name)
        done += [f"remove {listed(removed)}"] if removed else []
        description = f"On {which}, {', '.join(done)}"
        return Change(description, None, tag.sourceline, before, _start_tag(tag))  # type: ignore[arg-type]

    def _add(self, scope: Element, name: str, value: Any) -> Change:
        scope.insert(0, tag := self._tag(name, value))
        start, added = _start_tag(scope), _written(tag)
        description = f"Inside <{scope.tag}>, add {added}"
        return Change(description, None, scope.sourceline, start, f"{start}\n  {added}")  # type: ignore[arg-type]

    def _tag(self, name: str, value: Any) -> Element:
        scope, kind, named = self._attributes
        if isinstance(value, list) or name.startswith("@"):
            raise _CannotEdit
        if not isinstance(value, dict):
            return etree.Element("meta", {named: self._prefix + name, "content": str(value)})
        item = etree.Element(
            "span", {named: self._prefix + name, scope: "", kind: _addresses(types_of(value))}
        )
        item.extend(self._tag(key, held) for key, held in value.items() if key != "@type")
        return item


def _addresses(types: Any) -> str:
    return " ".join(f"{SCHEMA_ORG}/{bare(name)}" for name in always_iterable(types))


def _start_tag(tag: Element) -> str:
    def shown(name: str, value: str) -> str:
        if not name.startswith(("item", "content", "href")):
            value = shortened(value, _LONGEST)
        return f' {name}="{html.escape(" ".join(value.split()))}"' if value else f" {name}"

    return f"<{tag.tag}{''.join(shown(*map(str, pair)) for pair in tag.items())}>"


def _written(tag: Element) -> str:
    return _start_tag(tag) + (f"{''.join(map(_written, tag))}</{tag.tag}>" if len(tag) else "")
