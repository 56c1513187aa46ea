"""Writes the references of keys, commands and rules, and the configuration's schema.

They are indexes: `--help`, the schema and each finding give the details. A test keeps them current.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from crawler import commands
from crawler.checks.rich_results.features import FEATURES
from crawler.checks.ruleset import all_rules
from crawler.config.schema import config_schema

DOCS = Path(__file__).parents[1] / "docs"
SCHEMA = DOCS.with_name("schemas") / "project.config.schema.json"
MARK = "<!-- What follows is written by scripts/build_reference.py. -->\n"
ROOT = config_schema()
# The blocks of an audit, whose keys are explained. Those of the others are only named.
EXPLAINED = ("politeness", "ladder", "auth", "audit", "site")


def configuration() -> Iterator[str]:
    keys = ROOT["properties"]
    blocks = {name: rules for name, rules in keys.items() if _block(rules)[1]}
    plain = {name: rules for name, rules in keys.items() if name not in blocks}
    yield from _section("Top level", {"properties": plain, "required": ROOT["required"]})
    for name in EXPLAINED:
        rules = blocks.pop(name)
        step, block = _block(rules)
        yield from _section(f"`{name}{step}`", block, rules["description"])
    yield from _section("Arguments only", ROOT["$defs"]["run_options"])
    yield from (
        "",
        "## Other blocks",
        "",
        f"[The schema](../schemas/{SCHEMA.name}) explains these.",
        "",
    )
    for name, rules in blocks.items():
        step, block = _block(rules)
        yield f"- **`{name}{step}`:** {_names(block['properties'])}"
    yield f"- **A field:** {_names(ROOT['$defs']['field']['properties'])}"


def _section(title: str, block: dict[str, Any], description: str = "") -> Iterator[str]:
    yield from ("", f"## {title}", "", *([description, ""] if description else []))
    for name, rules in block["properties"].items():
        meaning = rules["description"]
        choices = [choice for choice in rules.get("enum", ()) if choice is not None]
        if any(
            f"`{choice}`" not in meaning for choice in choices if choice != rules.get("default")
        ):
            meaning += f" One of {_names(choices)}."
        if inner := _block(rules)[1]:
            meaning += f" Each has {_names(inner['properties'])}."
        default = f" (`{json.dumps(rules['default'])}`)" if "default" in rules else ""
        if name in block.get("required", ()):
            default = " (required)"
        yield f"- `{name}`{default}: {meaning}"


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
    yield ""
    for name in sorted(module.name for module in iter_modules(commands.__path__)):
        command = import_module(f"{commands.__name__}.{name}").Command()
        usage = f"{name} {command.syntax()}".partition("[-")[0].removesuffix("[options]").strip()
        yield f"- `{usage}`: {command.short_desc().rstrip('.')}."


def rule_list() -> Iterator[str]:
    rules = all_rules()
    named = sorted(name for name in rules if not name.startswith("limit."))
    yield ""
    for code, names in sorted(_grouped(named, lambda name: rules[name].code)):
        by_severity = _grouped(names, lambda name: str(rules[name].severity))
        listed = "; ".join(f"{_names(alike)} ({severity})" for severity, alike in by_severity)
        yield f"- **`{code}`:** {listed}"
    yield from ("", "## Features")
    for title, retired in (("Checked", False), ("Retired by Google", True)):
        features = [each for each in FEATURES.values() if bool(each.retired) == retired]
        links = sorted(f"[`{feature.id}`]({feature.url})" for feature in features)
        yield from ("", f"{title}: {', '.join(links)}.")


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
