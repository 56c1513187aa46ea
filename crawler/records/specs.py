"""Fields and concepts as the configuration states them, and the tree that the concepts form."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Annotated

from crawler.config_keys import Css, Regex, Text, Timezone, about
from crawler.records.values import TYPES
from crawler.wording import did_you_mean

Lookups = Mapping[str, Mapping[str, object]]  # by name: what a page says, and what to record

TypeName = Annotated[str, about("What the text is read as.", enum=[*TYPES])]
DecimalMark = Annotated[str, about("The decimal mark of a number or price.", enum=[".", ","])]
DateFormat = Annotated[str, about("How a date is written, such as %d/%m/%Y.", pattern="%")]
Zone = Annotated[Timezone, about("The zone of a datetime that names none. By default, UTC.")]

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Locator:
    """Where a value is."""

    css: Annotated[
        Css | None, about("A CSS selector, which may end in ::text or ::attr(name).")
    ] = None
    xpath: Annotated[str | None, about("An XPath 1.0 expression.", format="xpath")] = None
    jsonld: Annotated[
        str | None,
        about("A type and a path into the structured data, such as Product.offers.price."),
        about(pattern=r"^[^.\s\[\]@]+(\.[^.\s\[\]@]+)+$"),
    ] = None
    jmespath: Annotated[
        str | None, about("A JMESPath expression, for JSON.", format="jmespath")
    ] = None
    regex: Annotated[
        Regex | None,
        about("Narrows what was found to its first group. Alone, it searches the HTML."),
        about(minLength=1),
    ] = None


_SELECTORS = ("css", "xpath", "jsonld", "jmespath")
FIELD_RULES = about(
    allOf=[
        {
            "description": "A field needs css, xpath, jsonld, jmespath or regex.",
            "not": {"type": "object", "properties": dict.fromkeys([*_SELECTORS, "regex"], False)},
        },
        {
            "description": "A field takes only one of css, xpath, jsonld and jmespath.",
            "not": {
                "type": "object",
                "anyOf": [{"required": [*pair]} for pair in combinations(_SELECTORS, 2)],
            },
        },
    ]
)


@dataclass(frozen=True)
class FieldSpec(Locator):
    """Where a value is, and what type it has."""

    type: TypeName = "text"
    required: Annotated[bool, about("Without this value, the page gives no record.")] = False
    lookup: Annotated[str | None, about("The name of a map in the source's overrides.json.")] = None
    decimal: DecimalMark | None = None
    date_format: DateFormat | None = None
    timezone: Zone | None = None
    fallback: Annotated[
        tuple[Annotated[Locator, FIELD_RULES], ...],
        about("Further selectors, tried in turn until one gives a value."),
    ] = ()

    @property
    def locators(self) -> tuple[Locator, ...]:
        return (self, *self.fallback)

    @property
    def selects_items(self) -> bool:
        return all(each.css or each.xpath or each.jsonld or each.jmespath for each in self.locators)


FieldSpecs = Mapping[str, FieldSpec]


@dataclass(frozen=True)
class Concept:
    """A kind of page."""

    parent: Annotated[
        str | None, about("The concept whose fields and parser it inherits.", nullable=True)
    ] = None
    match: Annotated[
        Regex | None, about("A regular expression for the URLs of its pages.", minLength=1)
    ] = None
    fields: Annotated[FieldSpecs, about("Its fields, by name.")] = field(default_factory=dict)
    parser: Annotated[
        str | None,
        about("The name of a file in the project's parsers/ folder, without .py."),
        about(pattern="^[A-Za-z0-9_-]+$"),
    ] = None
    item: Annotated[
        FieldSpec | None, about("Selects one part of the page for each of its records.")
    ] = None
    key: Annotated[
        Text | None, about("The field that tells a page's records apart, such as a SKU.")
    ] = None


class Taxonomy:
    """The tree of concepts: what each inherits, and which one a URL belongs to."""

    def __init__(self, concepts: Mapping[str, Concept]) -> None:
        self.concepts = {**concepts, UNKNOWN: concepts.get(UNKNOWN, Concept())}
        patterns = [(name, concept.match) for name, concept in concepts.items() if concept.match]
        patterns.sort(key=lambda pair: (-len(self.lineage(pair[0])), -len(pair[1]), pair[0]))
        self._patterns = [(name, re.compile(pattern)) for name, pattern in patterns]

    def lineage(self, name: str) -> list[str]:
        """Return the concept and then its ancestors, as far as a missing parent or a repeat."""
        line = [name]
        while (parent := self.concepts[line[-1]].parent) in self.concepts and parent not in line:
            line.append(str(parent))
        return line

    def classify(self, url: str) -> str:
        """Return the deepest concept that matches. Among equals, the longest pattern wins."""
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
        """Return the fields of the concept with `item` and its descendants.

        Others are the page's.
        """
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
        """Yield each fault's path, and the rest of a sentence that begins with that path."""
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
