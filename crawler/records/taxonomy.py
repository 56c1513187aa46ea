"""The tree of concepts: what each inherits, and which one a URL belongs to."""

import re
from collections.abc import Iterator, Mapping

from crawler.records.specs import Concept, FieldSpec, Locator
from crawler.wording import did_you_mean

UNKNOWN = "unknown"


class Taxonomy:
    def __init__(self, concepts: Mapping[str, Concept]) -> None:
        self.concepts = {**concepts, UNKNOWN: concepts.get(UNKNOWN, Concept())}
        patterns = [(name, concept.match) for name, concept in concepts.items() if concept.match]
        patterns.sort(key=lambda pair: (-len(self.lineage(pair[0])), -len(pair[1]), pair[0]))
        self._patterns = [(name, re.compile(pattern)) for name, pattern in patterns]

    @property
    def parents(self) -> dict[str, str | None]:
        return {name: concept.parent for name, concept in self.concepts.items()}

    def lineage(self, name: str) -> list[str]:
        """The concept and then its ancestors, as far as a missing parent or a repeat."""
        line = [name]
        while (parent := self.concepts[line[-1]].parent) in self.concepts and parent not in line:
            line.append(str(parent))
        return line

    def classify(self, url: str) -> str:
        """The deepest concept that matches; among equals, the one with the longest pattern."""
        return next((name for name, pattern in self._patterns if pattern.search(url)), UNKNOWN)

    def fields(self, name: str) -> dict[str, FieldSpec]:
        ancestry = (self.concepts[each] for each in reversed(self.lineage(name)))
        return {key: spec for concept in ancestry for key, spec in concept.fields.items()}

    def parser(self, name: str) -> str | None:
        return next(filter(None, (self.concepts[each].parser for each in self.lineage(name))), None)

    def key(self, name: str) -> str | None:
        return next(filter(None, (self.concepts[each].key for each in self.lineage(name))), None)

    def item(self, name: str) -> FieldSpec | None:
        return next(filter(None, (self.concepts[each].item for each in self.lineage(name))), None)

    def item_fields(self, name: str) -> set[str]:
        """Those of the concept that has `item` and of its descendants. The rest are the page's."""
        names: set[str] = set()
        for concept in (self.concepts[each] for each in self.lineage(name)):
            names.update(concept.fields)
            if concept.item:
                return names
        return set()

    def locators(self, name: str) -> list[Locator]:
        specs = filter(None, [self.item(name), *self.fields(name).values()])
        return [locator for spec in specs for locator in spec.locators]

    def reads_json(self, name: str) -> bool:
        return any(locator.jmespath for locator in self.locators(name))

    def problems(self) -> Iterator[tuple[tuple[str, str], str]]:
        """Each fault's path, and the rest of a sentence that begins with that path."""
        owners: dict[str, str] = {}
        for name, concept in self.concepts.items():
            line, parent = self.lineage(name), concept.parent
            if parent is not None and parent not in self.concepts:
                hint = did_you_mean(parent, self.concepts.keys() - {name})
                yield (name, "parent"), f"names {parent!r}, which is not a concept.{hint}"
            elif self.concepts[line[-1]].parent == name == min(line):
                circle = " > ".join([*line, name])
                yield (name, "parent"), f"makes a cycle: {circle}. Remove one of these parents."
            if concept.match and (owner := owners.setdefault(concept.match, name)) != name:
                yield (name, "match"), f"is also the pattern of {owner}. Give each its own."
            key, fields = self.key(name), self.fields(name)
            if concept.item and not key:
                yield (name, "item"), "needs key, the field that tells the records apart."
            if concept.item and not concept.item.selects_items:
                yield (name, "item"), "needs css, xpath, jsonld or jmespath."
            if concept.key and concept.key not in fields and not self.parser(name):
                yield (
                    (name, "key"),
                    f"names {key!r}, which is no field.{did_you_mean(concept.key, fields)}",
                )
