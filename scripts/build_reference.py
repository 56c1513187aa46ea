"""Writes the references of keys, commands and rules, and the configuration's schema.

A test keeps them current.
"""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any
from urllib.parse import urlsplit

from crawler import commands
from crawler.checks.rich_results.features import FEATURES
from crawler.checks.rule import Rule
from crawler.checks.ruleset import all_rules
from crawler.config.schema import config_schema
from crawler.spiders.registry import SPIDERS

DOCS = Path(__file__).parents[1] / "docs"
SCHEMA = DOCS.with_name("schemas") / "project.config.schema.json"
MARK = "<!-- What follows is written by scripts/build_reference.py. -->\n"
ROOT = config_schema()
LIMITS = "These have the code `invalid_value`. Each line says what the property in the id must be."
SLOTS = {
    "subject": "PROPERTY",
    "wanted": "PROPERTY",
    "named": "PROPERTY",
    "title": "FEATURE",
    "writers": "",
}
# For the rules whose message says little until a page fills it in.
MEANINGS = {
    "google.retired": "Google has retired FEATURE, or is phasing it out",
    "merchant.returns-absent": "Neither an offer nor the organisation has a return policy",
    "merchant.returns-unseen": "No offer has a return policy, and no organisation was seen",
    "merchant.shipping-absent": "Neither an offer nor the organisation has shipping details",
    "merchant.shipping-unseen": "No offer has shipping details, and no organisation was seen",
    "rendering.invalid": "The markup has a fault only after JavaScript has run",
    "syntax.empty-block": "A JSON-LD script holds nothing",
    "syntax.invalid-json": "A JSON-LD block is not valid JSON",
    "syntax.unreadable": "The markup cannot be read, as when it passes a [limit](limits.md)",
    "template.missing-type": "The page has no TYPE, which nearly all of its template's pages have",
    "types.conflict": "One node has types that do not go together",
    "vocabulary.invalid-value": "PROPERTY has a malformed date, URL, price or the like",
    "vocabulary.superseded": "schema.org has replaced the term",
    "vocabulary.unknown-type": "TYPE is not a schema.org type",
}


def configuration() -> Iterator[str]:
    keys = ROOT["properties"]
    blocks = {name: rules for name, rules in keys.items() if _block(rules)[1]}
    plain = {name: rules for name, rules in keys.items() if name not in blocks}
    yield from _section("Top level", {"properties": plain, "required": ROOT["required"]})
    for name, rules in blocks.items():
        step, block = _block(rules)
        yield from _section(f"`{name}{step}`", block, rules["description"])
    for title, name in (("A field", "field"), ("Arguments only", "run_options")):
        yield from _section(title, ROOT["$defs"][name], ROOT["$defs"][name]["description"])
    yield from _arguments()


def _section(title: str, block: dict[str, Any], description: str = "") -> Iterator[str]:
    yield from ("", f"## {title}", "", *([description, ""] if description else []))
    yield from _keys("", block)


def _keys(prefix: str, block: dict[str, Any]) -> Iterator[str]:
    members = block.get("properties", {})
    for name, rules in members.items():
        meaning = rules.get("description", "A [field](#a-field)." if "$ref" in rules else "")
        choices = [choice for choice in rules.get("enum", ()) if choice is not None]
        if any(
            f"`{choice}`" not in meaning for choice in choices if choice != rules.get("default")
        ):
            meaning += f" One of {_names(choices)}."
        default = f" (`{json.dumps(rules['default'])}`)" if "default" in rules else ""
        if name in block.get("required", ()):
            default = " (required)"
        step, inner = _block(rules)
        beside = inner.get("properties", {})
        # Keys that only repeat those beside them, as a fallback's do, are named and no more.
        if beside and all(members.get(key) == each for key, each in beside.items()):
            meaning, inner = f"{meaning} Each takes {_names(beside)}.", {}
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


def _block(rules: Any) -> tuple[str, dict[str, Any]]:
    """The schema of a block, of each block in a list, or of each named block."""
    for step, inner in (
        ("", rules),
        ("[]", rules.get("items")),
        (".NAME", rules.get("additionalProperties")),
    ):
        if isinstance(inner, dict) and "properties" in inner:
            return step, inner
    return "", {}


def command_line() -> Iterator[str]:
    for name in sorted(module.name for module in iter_modules(commands.__path__)):
        command = import_module(f"{commands.__name__}.{name}").Command()
        parser = argparse.ArgumentParser(add_help=False)
        command.add_arguments(parser)
        usage = f"tiercrawl {name} {command.syntax()}".strip()
        description = " ".join(command.long_desc().partition("\nExample")[0].split())
        yield from ("", f"## {name}", "", f"`{usage}`", "", description)
        if options := [option for action in parser._actions if (option := _option(action))]:
            yield from ("", *options)


def _option(action: argparse.Action) -> str | None:
    choices = _names(action.choices or ()) if action.option_strings else ""
    meaning = f"{action.help} ({choices})" if action.help and choices else action.help or choices
    name = action.metavar or action.dest.upper()
    if action.option_strings:
        name = f"{', '.join(action.option_strings)} {action.metavar or ''}".strip()
    return f"- `{name}`: {meaning}" if meaning else None


def rule_list() -> Iterator[str]:
    rules = all_rules()
    limits = sorted(name for name in rules if name.startswith("limit."))
    others = sorted(rules.keys() - limits)
    for code, names in sorted(_grouped(others, lambda name: rules[name].code)):
        yield from ("", f"## `{code}`", "")
        for basis, alike in _grouped(names, lambda name: _basis(rules[name])):
            yield f"- {basis}"
            for meaning, same in _grouped(alike, lambda name: _meaning(rules[name])):
                yield f"  - {_names(same)}: {meaning}."
    yield from ("", "## Limits on values", "", LIMITS)
    for basis, alike in sorted(_grouped(limits, lambda name: _basis(rules[name]))):
        yield from ("", f"- {basis}")
        for demand, same in sorted(_grouped(alike, lambda name: _demand(rules[name]))):
            yield f"  - {_names(same)}: {demand}."
    yield from ("", "## Features")
    for title, retired in (("Checked", False), ("Retired by Google", True)):
        features = [each for each in FEATURES.values() if bool(each.retired) == retired]
        links = sorted(f"[`{feature.id}`]({feature.url})" for feature in features)
        yield from ("", f"{title}: {', '.join(links)}.")


def _meaning(rule: Rule) -> str:
    """The rule's message, with a name in capitals for each part that a page fills in."""
    message = MEANINGS.get(rule.id, rule.message)
    return re.sub(r"{(\w+)}", lambda slot: SLOTS.get(slot[1], slot[1].upper()), message)


def _demand(rule: Rule) -> str:
    """What a limit asks for. A long list of accepted terms is left to the finding."""
    demand = rule.message.format().partition(" must be ")[2].removeprefix("given ")
    if demand.startswith("one of "):
        return "one of the terms that Google accepts, which the finding lists"
    return "a node of the type in the id" if demand.startswith("a node of type") else demand


def _basis(rule: Rule) -> str:
    page = urlsplit(rule.source)
    title = page.path.rstrip("/").rpartition("/")[2]
    if page.netloc and (not title or title.isdigit()):
        title = page.netloc + page.path
    source = f"[{title}]({rule.source})" if page.netloc else rule.source
    return f"**{rule.severity}**, from {source}"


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
