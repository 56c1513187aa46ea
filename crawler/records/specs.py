"""Fields and concepts as the configuration states them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

Lookups = Mapping[str, Mapping[str, object]]  # by name: what a page says, and what to record


@dataclass(frozen=True)
class FieldSpec:
    css: str | None = None
    xpath: str | None = None
    jsonld: str | None = None
    regex: str | None = None  # narrows what another found; alone, it searches the HTML
    type: str = "text"
    required: bool = False
    lookup: str | None = None
    decimal: str | None = None
    date_format: str | None = None


@dataclass(frozen=True)
class Concept:
    parent: str | None = None
    match: str | None = None
    fields: Mapping[str, FieldSpec] = field(default_factory=dict)
    parser: str | None = None
