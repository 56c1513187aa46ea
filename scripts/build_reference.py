"""Writes docs/configuration.md, docs/commands.md and the schema's field types from the code.

A test keeps them current.
"""

import argparse
import json
import re
from collections.abc import Iterator
from dataclasses import MISSING, fields, is_dataclass
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, get_args, get_type_hints

from crawler import commands
from crawler.config.model import Config, RunOptions
from crawler.config.schema import config_schema
from crawler.records.values import TYPES
from crawler.spiders.registry import SPIDERS

DOCS = Path(__file__).parents[1] / "docs"
SCHEMA = DOCS.with_name("schemas") / "project.config.schema.json"
MARK = "<!-- What follows is written by scripts/build_reference.py. -->\n"
ROOT = config_schema()


def configuration() -> Iterator[str]:
    keys = ROOT["properties"]
    blocks = {name: rules for name, rules in keys.items() if _members(rules)[1]}
    plain = {name: rules for name, rules in keys.items() if name not in blocks}
    yield from _table("Top level", "", _rows("", plain, Config))
    for name, rules in blocks.items():
        step, members = _members(rules)
        shape = _dataclass_in(get_type_hints(Config).get(name))
        yield from _table(
            f"`{name}{step}`", rules.get("description", ""), _rows("", members, shape)
        )
    field = ROOT["$defs"]["field"]
    keys = field["properties"] | {"type": field["properties"]["type"] | {"enum": [*TYPES]}}
    yield from _table("A field", field["description"], _rows("", keys, None))
    options = ROOT["$defs"]["run_options"]
    yield from _table(
        "Arguments only", options["description"], _rows("", options["properties"], RunOptions)
    )
    yield from ("", "## Which spider takes which argument", "", "| | arguments |", "|---|---|")
    for spider in SPIDERS:
        if spider.job.spider != "sf":
            names = ", ".join(f"`{name}`" for name in sorted(spider.scope.targets()))
            yield f"| `{spider.job.spider}` | {names} |"


def _table(title: str, about: str, rows: Iterator[str]) -> Iterator[str]:
    yield from ("", f"## {title}", "", *([about, ""] if about else []))
    yield from ("| key | default | meaning |", "|---|---|---|", *rows)


def _rows(prefix: str, members: dict[str, Any], shape: Any) -> Iterator[str]:
    defaults = {each.name: each.default for each in fields(shape)} if shape else {}
    for name, rules in members.items():
        meaning = rules.get("description", "A [field](#a-field)." if "$ref" in rules else "")
        if choices := [f"`{choice}`" for choice in rules.get("enum", ()) if choice is not None]:
            meaning += f" One of {', '.join(choices)}."
        default = defaults.get(name, MISSING)
        shown = "" if default in (MISSING, None, (), "") else f"`{json.dumps(default)}`"
        yield f"| `{prefix}{name}` | {shown} | {meaning.strip().replace('|', '&#124;')} |"
        step, inner = _members(rules)
        within = _dataclass_in(get_type_hints(shape).get(name)) if shape and inner else None
        yield from _rows(f"{prefix}{name}{step}.", inner, within)


def _members(rules: Any) -> tuple[str, dict[str, Any]]:
    """The keys of a block, of each block in a list, or of each named block."""
    for step, inner in (
        ("", rules),
        ("[]", rules.get("items")),
        (".NAME", rules.get("additionalProperties")),
    ):
        if isinstance(inner, dict) and "properties" in inner:
            return step, inner["properties"]
    return "", {}


def _dataclass_in(hint: Any) -> Any:
    return next((each for each in (hint, *get_args(hint)) if is_dataclass(each)), None)


def command_line() -> Iterator[str]:
    for name in sorted(module.name for module in iter_modules(commands.__path__)):
        command = import_module(f"{commands.__name__}.{name}").Command()
        parser = argparse.ArgumentParser(add_help=False)
        command.add_arguments(parser)
        usage = f"tiercrawl {name} {command.syntax()}".strip()
        yield from ("", f"## {name}", "", "```", usage, "", command.long_desc(), "```")
        if described := [action for action in parser._actions if action.help]:
            yield from ("", "| | |", "|---|---|")
            for action in described:
                yield f"| `{', '.join(action.option_strings) or action.dest}` | {action.help} |"


def schema_with_field_types() -> str:
    """They stand in the file so that an editor can offer them. Its layout is left as it is."""
    text = SCHEMA.read_text("utf-8")
    (listed,) = re.finditer(r'"type": \{[^{}]*"enum": (\[[^]]*])', text)
    return text[: listed.start(1)] + json.dumps([*TYPES]) + text[listed.end(1) :]


def pages() -> Iterator[tuple[Path, str]]:
    yield SCHEMA, schema_with_field_types()
    for name, lines in (("configuration.md", configuration()), ("commands.md", command_line())):
        opening = (DOCS / name).read_text("utf-8").partition(MARK)[0]
        yield DOCS / name, opening + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, "utf-8")
