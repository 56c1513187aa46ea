"""Writes the references of keys, commands and rules, and the configuration's schema.

A test keeps them current.
"""

import argparse
import json
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from crawler import commands
from crawler.checks.ruleset import all_rules
from crawler.config.schema import config_schema
from crawler.spiders.registry import SPIDERS

DOCS = Path(__file__).parents[1] / "docs"
SCHEMA = DOCS.with_name("schemas") / "project.config.schema.json"
MARK = "<!-- What follows is written by scripts/build_reference.py. -->\n"
ROOT = config_schema()


def configuration() -> Iterator[str]:
    keys = ROOT["properties"]
    blocks = {name: rules for name, rules in keys.items() if _members(rules)[1]}
    plain = {name: rules for name, rules in keys.items() if name not in blocks}
    yield from _table("Top level", {}, plain)
    for name, rules in blocks.items():
        step, members = _members(rules)
        yield from _table(f"`{name}{step}`", rules, members)
    for title, name in (("A field", "field"), ("Arguments only", "run_options")):
        yield from _table(title, ROOT["$defs"][name], ROOT["$defs"][name]["properties"])
    yield from ("", "## Which spider takes which argument", "", "| | arguments |", "|---|---|")
    for name, spider in SPIDERS.items():
        if name != "sf":
            names = ", ".join(f"`{name}`" for name in sorted(spider.scope.targets()))
            yield f"| `{name}` | {names} |"


def _table(title: str, block: dict[str, Any], members: dict[str, Any]) -> Iterator[str]:
    yield from ("", f"## {title}", "", *([block["description"], ""] if block else []))
    yield from ("| key | default | meaning |", "|---|---|---|", *_rows("", members))


def _rows(prefix: str, members: dict[str, Any]) -> Iterator[str]:
    for name, rules in members.items():
        meaning = rules.get("description", "A [field](#a-field)." if "$ref" in rules else "")
        if choices := [f"`{choice}`" for choice in rules.get("enum", ()) if choice is not None]:
            meaning += f" One of {', '.join(choices)}."
        shown = f"`{json.dumps(rules['default'])}`" if "default" in rules else ""
        yield f"| `{prefix}{name}` | {shown} | {meaning.strip().replace('|', '&#124;')} |"
        step, inner = _members(rules)
        yield from _rows(f"{prefix}{name}{step}.", inner)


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


def rule_list() -> Iterator[str]:
    yield from ("", "| id | code | severity | source |", "|---|---|---|---|")
    for name, rule in sorted(all_rules().items()):
        page = rule.source.partition("#")[0].rstrip("/").rpartition("/")[2]
        source = f"[{page}]({rule.source})" if "://" in rule.source else rule.source
        yield f"| `{name}` | `{rule.code}` | {rule.severity} | {source} |"


def pages() -> Iterator[tuple[Path, str]]:
    yield SCHEMA, json.dumps(ROOT, indent=2) + "\n"
    for name, lines in (
        ("configuration.md", configuration()),
        ("commands.md", command_line()),
        ("rule-list.md", rule_list()),
    ):
        opening = (DOCS / name).read_text("utf-8").partition(MARK)[0]
        yield DOCS / name, opening + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, "utf-8")
