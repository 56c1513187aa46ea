"""The configuration's schema, with every block listing all of its own keys."""

from functools import cache
from typing import Any

from crawler.formats.json_schemas import schema


@cache
def config_schema() -> dict[str, Any]:
    """A block takes shared keys by a `$ref` beside its `properties`; here they are written out.

    Arguments, messages and the reference can then read a block's keys in one place.
    """
    root = schema("project.config")

    def flattened(rules: Any) -> Any:
        if not isinstance(rules, dict):
            return rules
        rules = {key: flattened(inner) for key, inner in rules.items()}
        if "$ref" in rules and "properties" in rules:
            shared = root["$defs"][rules.pop("$ref").removeprefix("#/$defs/")]
            rules["properties"] |= shared["properties"]
            rules["additionalProperties"] = rules.pop("unevaluatedProperties")
        return rules

    whole: dict[str, Any] = flattened(root)
    return whole
