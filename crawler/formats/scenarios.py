"""Scenarios that have a schema in `templates/scrapling/`, and their tables."""

from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import orjson
from jsonschema import Draft202012Validator

from crawler.errors import Halt
from crawler.formats.files import atomic


@cache
def scenario_schema(scenario: str) -> dict[str, Any]:
    """Empty for a scenario that is only a label."""
    file = files("templates") / "scrapling" / f"{scenario}.schema.json"
    return dict(orjson.loads(file.read_bytes())) if file.is_file() else {}


def write_scenario(path: Path, scenario: str, pages: Iterable[Mapping[str, Any]]) -> None:
    """The schema's properties choose the columns. Raises Halt if any row breaks it."""
    schema = scenario_schema(scenario)
    validator = Draft202012Validator(schema)
    with atomic(path) as file:
        for page in pages:
            row = {name: page[name] for name in schema["properties"] if name in page}
            for error in validator.iter_errors(row):
                raise Halt(
                    f"The row for {page['url']} does not match templates/scrapling/{scenario}"
                    f".schema.json at {error.json_path}: {error.message[:200]}. "
                    "The inbox is kept. Mend the schema, then run again.",
                    code="schema_mismatch",
                )
            file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
