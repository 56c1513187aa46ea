"""Checking a configuration against its schema, in words that say what to change."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any
from zoneinfo import ZoneInfo

import orjson
from jsonschema import Draft202012Validator, FormatChecker, ValidationError
from jsonschema.exceptions import best_match

from crawler.clock import now
from crawler.config.building import build
from crawler.config.mirror_checks import mirror_problems
from crawler.config.model import Schedule
from crawler.config.schedules import next_time, schedule_problems
from crawler.config.schema import config_schema
from crawler.discovery.urls import fetchable
from crawler.records.specs import Concept
from crawler.records.taxonomy import Taxonomy
from crawler.wording import did_you_mean, nearest

_formats = FormatChecker(formats=())

_TYPE_WORDS = {
    "string": "text in quotes",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list in [ ]",
    "object": "a block in { }",
    "null": "null",
}


Check = Callable[[str], None]


def _format(name: str, what: str) -> Callable[[Check], Check]:
    """Register a check of text that raises when the text is not `what`."""

    def register(parse: Check) -> Check:
        def conforms(value: object) -> bool:
            try:
                if isinstance(value, str):
                    parse(value)
            except Exception as error:
                raise ValueError(f"is not {what}" + (f" ({error})" if str(error) else "")) from None
            return True

        _formats.checks(name, raises=ValueError)(conforms)
        return parse

    return register


@_format("regex", "a regular expression")
def _regex(value: str) -> None:
    re.compile(value)


@_format("css", "a CSS selector")
def _css(value: str) -> None:
    from parsel import css2xpath

    _xpath(css2xpath(value))


@_format("xpath", "an XPath expression")
def _xpath(value: str) -> None:
    from crawler.records.fields import compile_xpath

    compile_xpath(value)


@_format("email", "an e-mail address")
def _email(value: str) -> None:
    if not re.fullmatch(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(\.[\w-]+)*", value, re.ASCII):
        raise ValueError


@_format("timezone", "a time zone such as America/Chicago")
def _timezone(value: str) -> None:
    try:
        ZoneInfo(value)
    except (LookupError, ValueError, OSError):
        raise ValueError from None


@_format("cron", "a cron expression such as */30 * * * *")
def _cron(value: str) -> None:
    next_time(value, "UTC", now())


@_format("http-url", "an address such as https://shop.example")
def _http_url(value: str) -> None:
    if fetchable(value) is None:
        raise ValueError


@_format("url-or-path", "an address such as https://shop.example/a, or a path such as /a")
def _url_or_path(value: str) -> None:
    if not value.startswith("/") and fetchable(value) is None:
        raise ValueError


def problems(data: Any) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """Each fault's path, and the rest of a sentence that begins with that path."""
    validator = Draft202012Validator(config_schema(), format_checker=_formats)
    errors = sorted(validator.iter_errors(data), key=lambda error: error.json_path)
    for error in errors:
        yield from _explain(best_match([error]))
    if not errors:
        concepts = {name: build(Concept, each) for name, each in data.get("concepts", {}).items()}
        for path, complaint in Taxonomy(concepts).problems():
            yield ("concepts", *path), complaint
        yield from mirror_problems(data)
        schedules = [build(Schedule, each) for each in data.get("schedules", ())]
        for place, complaint in schedule_problems(schedules):
            yield ("schedules", *place), complaint


def unknown_keys(data: Mapping[str, Any]) -> Iterator[str]:
    """Warnings for the blocks that other tools share with us."""
    ours = config_schema()["properties"]
    homes = {
        key: f"{name}.{key}" for name, block in ours.items() for key in block.get("properties", ())
    }
    for key, value in data.items():
        if key not in ours:
            hint = f" It belongs at {homes[key]}." if key in homes else did_you_mean(key, ours)
            yield f"{key} is not a key that tiercrawl reads.{hint}"
        else:
            yield from _unknown_within(key, value, ours[key])


def _unknown_within(path: str, value: Any, block: Mapping[str, Any]) -> Iterator[str]:
    if isinstance(value, dict) and block.get("additionalProperties") is True:
        known = block["properties"]
        for key in sorted(value):
            if key in known:
                yield from _unknown_within(f"{path}.{key}", value[key], known[key])
            else:
                yield f"{path}.{key} is not a key that tiercrawl reads.{did_you_mean(key, known)}"


def dotted(path: Sequence[str | int]) -> str:
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in path).lstrip(".")


def _explain(error: ValidationError) -> Iterator[tuple[tuple[str | int, ...], str]]:
    path = tuple(error.absolute_path)
    block: Any = error.schema
    instance: Any = error.instance
    if error.validator == "additionalProperties":
        known = block["properties"]
        for key in sorted(instance.keys() - known):
            yield (*path, key), f"is not a known key; the nearest is {nearest(key, known, 0)!r}."
    elif error.validator == "required":
        for key in block["required"]:
            if key not in instance:
                help_text = block.get("properties", {}).get(key, {}).get("description", "")
                yield (*path, key), f"is missing. {help_text}".rstrip()
    else:
        yield path, _complaint(error)


def _complaint(error: ValidationError) -> str:
    block: Any = error.schema
    rule: Any = error.validator_value
    shown = orjson.dumps(error.instance).decode()[:80]
    if re.search(r"://[^/]*@", shown):
        return "holds a user name or password. Secrets come only from the environment."
    if error.absolute_path and error.absolute_path[0] == "auth":
        shown = "what is written there"  # which may be the secret itself
    match error.validator:
        case "type":
            wanted = " or ".join(
                _TYPE_WORDS[t] for t in ([rule] if isinstance(rule, str) else rule)
            )
            return f"must be {wanted}, not {shown}."
        case "enum":
            words = [choice for choice in rule if isinstance(choice, str)]
            hint = did_you_mean(str(error.instance), words)
            return f"must be one of {', '.join(words)}, not {shown}.{hint}"
        case "format":
            return f"{error.cause}: {shown}."
        case "minimum":
            return f"must be at least {rule}, not {shown}."
        case "exclusiveMinimum":
            return f"must be above {rule}, not {shown}."
        case "maximum":
            return f"must be at most {rule}, not {shown}."
        case _:
            return f"cannot be {shown}. {block.get('description', error.message)}"
