"""A page to the fields of its concept."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any

import rfc8785

from crawler.records.fields import Field, Fields, NoRecord, PageView
from crawler.records.fill import is_blank
from crawler.records.specs import Lookups
from crawler.records.taxonomy import Taxonomy
from crawler.records.values import composed

Parser = Callable[[PageView], object]


@dataclass
class Reading:
    """What a page gave."""

    concept: str
    records: dict[str | None, dict[str, Any]] = field(default_factory=dict)  # by key, if it has one
    failure: str | None = None  # why it gave no record, or not all
    unread: list[str] = field(default_factory=list)  # the keys that it shows without their records

    def shown(self) -> list[dict[str, Any]]:
        """As a feed item has them."""
        return [{"concept": self.concept, "key": k, "fields": v} for k, v in self.records.items()]


class Reader:
    def __init__(
        self, taxonomy: Taxonomy, parsers: Mapping[str, Parser], overrides: Mapping[str, Lookups]
    ) -> None:
        self.taxonomy = taxonomy
        self._parsers = parsers
        self._overrides = overrides  # by source
        self._concepts = {name: _Compiled(taxonomy, name) for name in taxonomy.concepts}

    def read_page(self, page: PageView, source: str) -> Reading | None:
        """None for a response that is not HTML, unless its concept reads JSON."""
        concept = self.taxonomy.classify(page.url)
        readable = page.document.is_html or self.reads_json(concept)
        return self.read(page, concept, source) if readable else None

    def reads_json(self, concept: str) -> bool:
        return self._concepts[concept].reads_json

    def read(self, page: PageView, concept: str, source: str) -> Reading:
        reading = Reading(concept)
        try:
            self._read(reading, page, self._overrides.get(source))
        except NoRecord as reason:
            reading.failure = str(reason)
        return reading

    def _read(self, reading: Reading, page: PageView, lookups: Lookups | None) -> None:
        concept = self._concepts[reading.concept]
        if page.json is None and not (concept.reads_html and page.document.is_html):
            raise NoRecord("the response is not JSON")
        parsed = self._parse(concept.parser, page) if concept.parser else {}
        of_page = concept.of_page.values(page, None, lookups)
        if isinstance(parsed, list):
            if concept.item or not concept.key:
                raise NoRecord(
                    f"parser {concept.parser} returned a list, which needs key and no item"
                )
            found = [(None, of_page | each) for each in parsed]
        else:
            items = concept.item.elements(page) if concept.item else [None]
            found = [
                (i, of_page | concept.of_item.values(page, i, lookups) | parsed) for i in items
            ]
        for item, fields in found:
            key = _key(fields.get(concept.key)) if concept.key else None
            if (concept.key and key is None) or reading.records.get(key) == fields:
                continue  # such as a table's heading, or a copy for small screens
            try:
                if key in reading.records:
                    raise NoRecord(f"two items have the {concept.key} {key!r}; the first is kept")
                concept.of_page.require(fields, page)
                concept.of_item.require(fields, page, item)
                reading.records[key] = fields
            except NoRecord as reason:
                reading.failure = reading.failure or str(reason)
                reading.unread += filter(None, [key])
        if not (reading.records or reading.failure):
            raise NoRecord(f"the key {concept.key} is missing" if found else "it has no item")

    def _parse(self, name: str, page: PageView) -> dict[str, Any] | list[dict[str, Any]]:
        try:
            record = _plain(self._parsers[name](page))
            rfc8785.dumps(record)
        except (Exception, SystemExit) as error:
            raise NoRecord(f"parser {name} failed: {type(error).__name__}: {error}") from error
        for each in record if isinstance(record, list) else [record]:
            if not isinstance(each, dict):
                raise NoRecord(f"parser {name} returned {type(each).__name__}, not a dict")
        return record if isinstance(record, list) else dict(record)


class _Compiled:
    def __init__(self, taxonomy: Taxonomy, name: str) -> None:
        specs, inner, item = taxonomy.fields(name), taxonomy.item_fields(name), taxonomy.item(name)
        self.parser, self.key = taxonomy.parser(name), taxonomy.key(name)
        self.item = Field(item) if item else None
        self.of_page = Fields({k: spec for k, spec in specs.items() if k not in inner})
        self.of_item = Fields({k: spec for k, spec in specs.items() if k in inner})
        locators = taxonomy.locators(name)
        self.reads_json = taxonomy.reads_json(name)
        self.reads_html = not self.reads_json or any(e.css or e.xpath or e.jsonld for e in locators)


def _key(value: object) -> str | None:
    """PostgreSQL cannot store NUL."""
    return None if is_blank(value) else str(value).replace("\0", "\ufffd")


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return composed(value)
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | Generator):
        return [_plain(item) for item in value]
    if isinstance(value, Decimal):
        return float(value)
    return value.isoformat() if isinstance(value, date) else value
