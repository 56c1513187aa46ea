"""Spider arguments: each overrides the configuration key of its name, or is a run option."""

from collections.abc import Callable, Iterable, Mapping
from configparser import ConfigParser
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from crawler.config.model import RunOptions
from crawler.config.schema import Rules, config_schema, types_of
from crawler.config.validation import schema_problems
from crawler.errors import BadInput
from crawler.wording import did_you_mean

KeyPath = tuple[str, ...]  # where a key stands in the file

# Not msgspec's lax mode, which refuses what people type on a command line: yes, off, .5, 10_000.
_READERS: dict[str, Callable[[str], object]] = {
    "integer": int,
    "number": float,
    "boolean": ConfigParser.BOOLEAN_STATES.__getitem__,
}


@dataclass(frozen=True)
class Scope:
    """The arguments that a spider takes."""

    keys: tuple[str, ...] = ()  # top-level keys, or blocks whose own keys become arguments
    options: tuple[str, ...] = ()  # fields of RunOptions

    def __add__(self, other: "Scope") -> "Scope":
        return Scope(self.keys + other.keys, self.options + other.options)

    def targets(self) -> dict[str, tuple[KeyPath, Rules]]:
        """Map each argument's name to its key's path (empty for a run option) and schema."""
        root = config_schema()
        options = root["$defs"]["run_options"]["properties"]
        keys = (leaf for key in self.keys for leaf in _leaves((key,), root["properties"][key]))
        found = {path[-1]: (path, rules) for path, rules in keys}
        return {name: ((), options[name]) for name in self.options} | found


def project_named(arguments: Mapping[str, Any]) -> str:
    slug = arguments.get("project_slug") or arguments.get("project")
    if not slug:
        raise BadInput(
            "Name the project with -a project=NAME (on Scrapyd, project_slug=NAME). "
            "To create one, run: tiercrawl init NAME --domain URL --contact EMAIL"
        )
    return str(slug)


def significant(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments without the project's name and a launcher's own, such as `_job`."""
    return {
        name: value
        for name, value in sorted(arguments.items())
        if not name.startswith("_") and name not in ("project", "project_slug")
    }


def interpret(arguments: Mapping[str, Any], scope: Scope) -> tuple[dict[KeyPath, Any], RunOptions]:
    """Return the typed overrides by path, and the run options."""
    targets = scope.targets()
    overrides: dict[KeyPath, Any] = {}
    options: dict[str, Any] = {}
    for name, given in arguments.items():
        if name not in targets:
            hint = did_you_mean(name, targets) or f" It takes: {', '.join(sorted(targets))}."
            raise BadInput(f"This spider has no argument {name!r}.{hint}")
        # Python hands over the bytes that it could not decode as lone surrogates.
        if isinstance(given, str) and any("\ud800" <= letter <= "\udfff" for letter in given):
            raise BadInput(
                f"The value of {name} is not UTF-8 text. Use a UTF-8 locale or set PYTHONUTF8=1, "
                "and rename a file whose name is in another encoding."
            )
        path, rules = targets[name]
        value = _typed(name, given, rules) if isinstance(given, str) else given
        if path:
            overrides[path] = value  # checked with the file
            continue
        for _, complaint in schema_problems(value, rules) if isinstance(given, str) else ():
            raise BadInput(f"The argument {name} {complaint}")
        options[name] = tuple(value) if isinstance(value, list) else value
    return overrides, RunOptions(**options)


def _leaves(path: KeyPath, rules: Rules) -> Iterable[tuple[KeyPath, Rules]]:
    if "properties" in rules:
        for key, inner in rules["properties"].items():
            yield from _leaves((*path, key), inner)
    elif isinstance(rules.get("additionalProperties"), dict):
        yield from _leaves((*path, "*"), rules["additionalProperties"])
    elif path[-1] != "*":
        one = rules.get("items", rules)
        if "enum" in one or {*types_of(one)} & {"string", *_READERS}:
            yield path, rules


def _typed(name: str, text: str, rules: Rules) -> Any:
    types, word = types_of(rules), text.strip().lower()
    if "enum" in rules:
        choices = {choice.lower(): choice for choice in rules["enum"] if choice}
        if word not in choices:
            listed, hint = ", ".join(choices.values()), did_you_mean(text, choices.values())
            raise BadInput(f"{name} must be one of {listed}, not {text!r}.{hint}")
        return choices[word]
    if "string" in types:
        return text.strip()
    if "array" in types:
        # Patterns and URLs may hold commas of their own, so only plain words are split here.
        whole = "format" in rules["items"] or name == "urls"
        items = [text] if whole else filter(None, text.split(","))
        return [_typed(name, item, rules["items"]) for item in items]
    for kind, read in _READERS.items():
        if kind in types and word not in ("nan", "inf"):
            with suppress(ValueError, KeyError):
                return read(word)
    wanted = "true or false" if "boolean" in types else "a number"
    raise BadInput(
        f"{name} must be {'a whole number' if types == ['integer'] else wanted}, not {text!r}."
    )
