"""Writes the references of keys, commands and rules, and the configuration's schema.

A test keeps them current.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any
from urllib.parse import urlsplit

from crawler import commands
from crawler.checks.rule import Rule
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
    yield from _section("Top level", {}, plain)
    for name, rules in blocks.items():
        step, members = _members(rules)
        yield from _section(f"`{name}{step}`", rules, members)
    for title, name in (("A field", "field"), ("Arguments only", "run_options")):
        yield from _section(title, ROOT["$defs"][name], ROOT["$defs"][name]["properties"])
    yield from _arguments()


def _section(title: str, block: dict[str, Any], members: dict[str, Any]) -> Iterator[str]:
    yield from ("", f"## {title}", "", *([block["description"], ""] if block else []))
    yield from _keys("", members)


def _keys(prefix: str, members: dict[str, Any]) -> Iterator[str]:
    for name, rules in members.items():
        meaning = rules.get("description", "A [field](#a-field)." if "$ref" in rules else "")
        choices = [choice for choice in rules.get("enum", ()) if choice is not None]
        if any(
            f"`{choice}`" not in meaning for choice in choices if choice != rules.get("default")
        ):
            meaning += f" One of {_names(choices)}."
        default = f" (`{json.dumps(rules['default'])}`)" if "default" in rules else ""
        step, inner = _members(rules)
        # Keys that only repeat those beside them, as a fallback's do, are named and no more.
        if inner and all(members.get(key) == each for key, each in inner.items()):
            meaning, inner = f"{meaning} Each takes {_names(inner)}.", {}
        yield f"- `{prefix}{name}`{default}: {meaning.strip()}"
        yield from _keys(f"{prefix}{name}{step}.", inner)


def _arguments() -> Iterator[str]:
    takers: defaultdict[str, list[str]] = defaultdict(list)
    for name, spider in SPIDERS.items():
        if name != "sf":
            for argument in spider.scope.targets():
                takers[argument].append(name)
    yield from ("", "## Which spider takes which argument", "")
    for spiders, arguments in _grouped(sorted(takers), lambda name: _names(takers[name])):
        yield f"- **{spiders}:** {_names(arguments)}"


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _grouped(names: Iterable[str], key: Callable[[str], str]) -> Iterable[tuple[str, list[str]]]:
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return groups.items()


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
        yield from ("", f"## {name}", "", f"`{usage}`", "", f"{command.short_desc()}.")
        if options := [option for action in parser._actions if (option := _option(action))]:
            yield from ("", *options)


def _option(action: argparse.Action) -> str | None:
    choices = _names(action.choices or ()) if action.option_strings else ""
    meaning = f"{action.help} ({choices})" if action.help and choices else action.help or choices
    return f"- {_names(action.option_strings or [action.dest])}: {meaning}" if meaning else None


def rule_list() -> Iterator[str]:
    rules = all_rules()
    by_code = _grouped(sorted(rules), lambda name: rules[name].code)
    for code, names in sorted(by_code):
        yield from ("", f"## `{code}`", "")
        for basis, alike in _grouped(names, lambda name: _basis(rules[name])):
            yield f"- {basis}: {_names(alike)}"


def _basis(rule: Rule) -> str:
    page = urlsplit(rule.source)
    title = page.path.rstrip("/").rpartition("/")[2]
    if page.netloc and (not title or title.isdigit()):
        title = page.netloc + page.path
    return f"{rule.severity}, " + (f"[{title}]({rule.source})" if page.netloc else rule.source)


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
