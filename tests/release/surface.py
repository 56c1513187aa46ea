"""Reading what a version offers from its help, its reference pages and its JSON Schemas."""

import json
import re

from tests.release.frozen import FIXTURES


def released():
    return json.loads((FIXTURES / "surface.json").read_bytes())


def options_in(help_text):
    """Flags, and the choices of flags and of positional arguments."""
    flags = re.findall(r"(?:^  |, )(--?[A-Za-z][\w-]*)", help_text, re.MULTILINE)
    choices = ",".join(re.findall(r"\{([\w,-]+)}", help_text)).split(",")
    return {*flags, *filter(None, choices)}


def defaults_in(reference):
    """From docs/configuration.md, which another test keeps equal to the code.

    The release has a table's row for each key, and today's page has a list's item.
    """
    defaults, block = {}, ""
    for line in reference.splitlines():
        if heading := re.fullmatch(r"#+ (?:`(.+)`|.+)", line):
            block = f"{heading[1]}." if heading[1] else ""
        elif row := re.match(r"[|-] `([^`]+)` (?:\| |\()`([^`]+)`(?: \||\):)", line):
            defaults[block + row[1]] = json.loads(row[2])
    return defaults


def fields_of(schema):
    """Paths such as `/rows/[]/status`, where `*` is any name, and choices such as `/tier="get"`."""

    def walk(rules, path):
        if not isinstance(rules, dict):
            return
        if "$ref" in rules:
            target = schema
            for step in rules["$ref"].split("/")[1:]:
                target = target[step]
            yield from walk(target, path)
        for choice in [*rules.get("enum", ()), *([rules["const"]] if "const" in rules else ())]:
            if choice is not None:
                yield f"{path}={json.dumps(choice)}"
        for word in ("allOf", "anyOf", "oneOf"):
            for branch in rules.get(word, ()):
                yield from walk(branch, path)
        for name, inner in rules.get("properties", {}).items():
            yield f"{path}/{name}"
            yield from walk(inner, f"{path}/{name}")
        yield from walk(rules.get("items"), f"{path}/[]")
        yield from walk(rules.get("additionalProperties"), f"{path}/*")

    return set(walk(schema, ""))


def has_field(value, path):
    """Whether any part of a JSON value has a field that `fields_of` names."""
    found = [value]
    for step in path.split("/")[1:]:
        blocks = [each for each in found if isinstance(each, dict)]
        if step == "[]":
            found = [item for each in found if isinstance(each, list) for item in each]
        else:
            found = [v for each in blocks for k, v in each.items() if step in ("*", k)]
    return bool(found)


def without(schema, *keywords):
    """A field that has a keyword's name stays."""
    if isinstance(schema, list):
        return [without(each, *keywords) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: {name: without(rules, *keywords) for name, rules in value.items()}
        if key in ("properties", "$defs")
        else without(value, *keywords)
        for key, value in schema.items()
        if key not in keywords
    }
