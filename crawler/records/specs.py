"""Fields and concepts as the configuration states them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Annotated

from crawler.records.keys import Css, Regex, about
from crawler.records.values import TYPES

Lookups = Mapping[str, Mapping[str, object]]  # by name: what a page says, and what to record

TypeName = Annotated[str, about("What the text is read as.", enum=[*TYPES])]
DecimalMark = Annotated[str, about("The decimal mark of a number or price.", enum=[".", ","])]
DateFormat = Annotated[str, about("How a date is written, such as %d/%m/%Y.", pattern="%")]


@dataclass(frozen=True)
class FieldSpec:
    """Where a value is, and what type it has."""

    css: Annotated[
        Css | None, about("A CSS selector, which may end in ::text or ::attr(name).")
    ] = None
    xpath: Annotated[str | None, about("An XPath 1.0 expression.", format="xpath")] = None
    jsonld: Annotated[
        str | None,
        about("A type and a path into the structured data, such as Product.offers.price."),
        about(pattern=r"^[^.\s\[\]@]+(\.[^.\s\[\]@]+)+$"),
    ] = None
    regex: Annotated[
        Regex | None,
        about("Narrows what was found to its first group. Alone, it searches the HTML."),
        about(minLength=1),
    ] = None
    type: TypeName = "text"
    required: Annotated[bool, about("Without this value, the page gives no record.")] = False
    lookup: Annotated[str | None, about("The name of a map in the source's overrides.json.")] = None
    decimal: DecimalMark | None = None
    date_format: DateFormat | None = None


_SELECTORS = ("css", "xpath", "jsonld")
FIELD_RULES = about(
    allOf=[
        {
            "description": "A field needs css, xpath, jsonld or regex.",
            "not": {"type": "object", "properties": dict.fromkeys([*_SELECTORS, "regex"], False)},
        },
        {
            "description": "A field takes only one of css, xpath and jsonld.",
            "not": {
                "type": "object",
                "anyOf": [{"required": [*pair]} for pair in combinations(_SELECTORS, 2)],
            },
        },
    ]
)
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
