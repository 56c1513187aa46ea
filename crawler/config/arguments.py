"""Spider arguments: each overrides the configuration key of its name, or is a run option."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from crawler.config.schema import config_schema
from crawler.errors import BadInput
from crawler.wording import did_you_mean

Path = tuple[str, ...]

_TRUTH = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)
_SCALARS = {"string", "integer", "number", "boolean"}


@dataclass(frozen=True)
class Scope:
    """The arguments that a spider takes."""

    keys: tuple[str, ...] = ()  # top-level keys, or blocks whose own keys become arguments
    options: tuple[str, ...] = ()  # fields of RunOptions

    def __add__(self, other: "Scope") -> "Scope":
        return Scope(self.keys + other.keys, self.options + other.options)

    def targets(self) -> dict[str, tuple[Path, dict[str, Any]]]:
        """By argument name: its key's path (empty for a run option) and schema."""
        root = config_schema()
        found: dict[str, tuple[Path, dict[str, Any]]] = {
            name: ((), root["$defs"]["run_options"]["properties"][name]) for name in self.options
        }
        for key in self.keys:
            for path, rules in _leaves((key,), root["properties"][key]):
                found[path[-1]] = (path, rules)
        return found


def project_named(arguments: Mapping[str, Any]) -> str:
    slug = arguments.get("project_slug") or arguments.get("project")
    if not slug:
        raise BadInput(
            "Name the project with -a project=NAME (on Scrapyd, project_slug=NAME). "
            "To create one, run: tiercrawl init NAME --domain URL --contact EMAIL"
        )
    return str(slug)


def significant(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Without the project's name, and without what a launcher adds (Scrapyd's `_job`)."""
    return {
        name: value
        for name, value in sorted(arguments.items())
        if not name.startswith("_") and name not in ("project", "project_slug")
    }


def interpret(arguments: Mapping[str, Any], scope: Scope) -> tuple[dict[Path, Any], dict[str, Any]]:
    """Typed overrides by path, and typed run options by name."""
    targets = scope.targets()
    overrides: dict[Path, Any] = {}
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
            overrides[path] = value
        else:
            options[name] = value
    return overrides, options


def _leaves(path: Path, rules: dict[str, Any]) -> Iterable[tuple[Path, dict[str, Any]]]:
    if "properties" in rules:
        for key, inner in rules["properties"].items():
            yield from _leaves((*path, key), inner)
    elif isinstance(rules.get("additionalProperties"), dict):
        yield from _leaves((*path, "*"), rules["additionalProperties"])
    elif "enum" in rules or _types(rules.get("items", rules)) & _SCALARS:
        yield path, rules


def _types(rules: dict[str, Any]) -> set[str]:
    declared = rules.get("type", [])
    return {declared} if isinstance(declared, str) else set(declared)


def _typed(name: str, text: str, rules: dict[str, Any]) -> Any:
    types, word = _types(rules), text.strip().lower()
    if "enum" in rules:
        choices = [choice for choice in rules["enum"] if isinstance(choice, str)]
        if word not in map(str.lower, choices):
            hint = did_you_mean(text, choices)
            raise BadInput(f"{name} must be one of {', '.join(choices)}, not {text!r}.{hint}")
        return next(choice for choice in choices if choice.lower() == word)
    if "string" in types:
        return text.strip()
    if "array" in types:
        # Patterns and URLs may hold commas of their own, so only plain words are split here.
        whole = "format" in rules["items"] or name == "urls"
        return [text.strip()] if whole else [item.strip() for item in text.split(",") if item]
    for kind, convert in (("integer", int), ("number", float), ("boolean", _TRUTH.__getitem__)):
        if kind in types and word not in ("nan", "inf"):
            try:
                return convert(word)
            except (ValueError, KeyError):
                continue
    wanted = "true or false" if "boolean" in types else "a number"
    raise BadInput(
        f"{name} must be {'a whole number' if types == {'integer'} else wanted}, not {text!r}."
    )
