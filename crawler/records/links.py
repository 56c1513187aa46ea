"""Link fields: addresses filled in from a record's own fields, and never fetched."""

import re
from collections.abc import Mapping
from urllib.parse import quote

from crawler.records.snapshots import Fields

_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def with_links(fields: Fields, templates: Mapping[str, str]) -> Fields:
    return fields | {name: _filled(template, fields) for name, template in templates.items()}


def _filled(template: str, fields: Fields) -> str | None:
    """None if a field is blank, since half a link would mislead."""
    if any(fields.get(name) in (None, "", []) for name in _PLACEHOLDER.findall(template)):
        return None
    return _PLACEHOLDER.sub(lambda slot: quote(_text(fields[slot[1]]), safe=""), template)


def _text(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
