"""From a finding's path to the markup that caused it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from crawler.checks.model import Finding, Place
from crawler.checks.page import Page, Part
from crawler.checks.rich_results.query import has_content
from crawler.markup.emitters import INJECTED
from crawler.markup.escapes import as_written
from crawler.markup.excerpts import excerpt
from crawler.markup.graph import Entity
from crawler.markup.model import Block, Markup, Node

_MOST_COMPARED = 50  # nodes that share a path, or values of a property
_ALIKE = 80  # characters, since a finding's value may be cut short


class _Match(NamedTuple):
    fit: tuple[int, bool, bool]  # how much of the path it has, whether it has the fault and type
    root: int  # which of its part's nodes holds it
    excerpt: str


class _Index:
    """A part's nodes by path. It lasts as long as a repeated block's other results do."""

    def __init__(self, part: Part) -> None:
        self._roots = {id(node): number for number, node in enumerate(part.nodes)}
        self._entities: defaultdict[str, list[Entity]] = defaultdict(list)
        self._excerpts: dict[tuple[int, str], str] = {}
        for entity in part.graph.entities:
            if entity.sources:
                self._entities[entity.path].append(entity)

    def matches(self, finding: Finding) -> Iterator[_Match]:
        path = finding.path
        while path and path not in self._entities:
            path = path.rpartition(".")[0]
        name = finding.path[len(path) + 1 :].partition(".")[0].partition("[")[0]
        for entity in self._entities[path][:_MOST_COMPARED] if path else ():
            root, node = _source(entity, name, finding.value)
            key = id(node), name if name in node else ""
            if key not in self._excerpts:
                self._excerpts[key] = excerpt(node, name)
            typed = finding.type == "+".join(entity.types)
            fit = len(path), _has_fault(entity, node, name, finding), typed
            yield _Match(fit, self._roots[id(root)], self._excerpts[key])


def causes(page: Page, finding: Finding) -> dict[Finding, Place | None]:
    """The finding with its emitter and place: once for each emitter that makes the mistake.

    Like top-level nodes share a path, so they are told apart by which has the fault.
    """
    matches = [(part, m) for part in page.parts for m in part.once(_Index).matches(finding)]
    if not matches:
        return {finding: None}
    best = max(match.fit for _, match in matches)
    found: dict[Finding, Place | None] = {}
    for part, match in matches:
        if match.fit == best:
            block = page.block_of(part.nodes[match.root])
            place = Place(block.syntax.value, block.index, block.line, match.excerpt)
            found.setdefault(_by(finding, block), place)
            if not best[1] or page.options.rules == "baseline":
                break
    return found


def injected(served: Markup, rendered: Markup) -> Markup:
    """The blocks that scripts added or rewrote. They have no line in the page that is served."""
    sources = {block.source for block in served.blocks}
    added = (block for block in rendered.blocks if block.source and block.source not in sources)
    return Markup(tuple(replace(b, line=None, emitter=b.emitter or INJECTED) for b in added))


def _by(finding: Finding, block: Block) -> Finding:
    unnamed = block.emitter and not finding.emitter
    return finding._replace(emitter=block.emitter) if unnamed else finding


def _source(entity: Entity, name: str, value: str | None) -> tuple[Node, Node]:
    """Of the descriptions that share an id, the one that has the property, or else the first."""
    if len(entity.sources) == 1:
        return entity.sources[0]
    return max(
        entity.sources[:_MOST_COMPARED],
        key=lambda source: (_holds(source[1], name, value), name in source[1]),
    )


def _has_fault(entity: Entity, node: Node, name: str, finding: Finding) -> bool:
    if finding.value is not None:
        return _holds(node, name, finding.value)
    if name in node and not finding.code.startswith("missing_"):
        return False  # nothing says which value was meant
    if name.startswith("@"):
        return not node.get(name)
    names = {name, *finding.subject.split("/")}
    values = (value for each in names for value in entity.properties.get(each, ()))
    return bool(name) and not any(map(has_content, values))


def _holds(node: Node, name: str, value: str | None) -> bool:
    given = node.get(name, [])
    values = given if isinstance(given, list) else [given]
    texts = (str(form) for each in values[:_MOST_COMPARED] for form in (each, as_written(each)))
    return value is not None and value.strip()[:_ALIKE] in (t.strip()[:_ALIKE] for t in texts)
