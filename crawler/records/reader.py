"""A page to the fields of its concept."""

from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal
from typing import Any

import rfc8785

from crawler.records.fields import Fields, NoRecord, PageView
from crawler.records.specs import Lookups
from crawler.records.taxonomy import Taxonomy
from crawler.records.values import composed

Parser = Callable[[PageView], object]


class Reader:
    def __init__(
        self, taxonomy: Taxonomy, parsers: Mapping[str, Parser], overrides: Mapping[str, Lookups]
    ) -> None:
        self.taxonomy = taxonomy
        self._parsers = parsers
        self._overrides = overrides  # by source
        self._fields = {name: Fields(taxonomy.fields(name)) for name in taxonomy.concepts}

    def read(self, page: PageView, concept: str, source: str) -> dict[str, Any]:
        """Raises NoRecord."""
        parser = self.taxonomy.parser(concept)
        given = self._parse(parser, page) if parser else None
        return self._fields[concept].read(page, lookups=self._overrides.get(source), given=given)

    def _parse(self, name: str, page: PageView) -> dict[str, Any]:
        try:
            record = _plain(self._parsers[name](page))
            rfc8785.dumps(record)
        except (Exception, SystemExit) as error:
            raise NoRecord(f"parser {name} failed: {type(error).__name__}: {error}") from error
        if not isinstance(record, dict):
            raise NoRecord(f"parser {name} returned {type(record).__name__}, not a dict")
        return record


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return composed(value)
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Decimal):
        return float(value)
    return value.isoformat() if isinstance(value, date) else value
