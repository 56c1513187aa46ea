"""Checking a configuration against its schema, in words that say what to change."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from jsonschema import Draft202012Validator, FormatChecker, ValidationError

from crawler.checks.house_schemas import schema_problem
from crawler.checks.ruleset import all_rules
from crawler.checks.vocabulary.hierarchy import table
from crawler.clock import now
from crawler.config.model import Config
from crawler.config.schedules import next_time, schedule_problems
from crawler.config.schema import as_config, config_schema, types_of
from crawler.config.sources import Sweep
from crawler.config.spider_table import SPIDER_TABLE
from crawler.discovery.urls import fetchable
from crawler.ladder.politeness.identity import is_user_agent
from crawler.records.specs import Taxonomy
from crawler.wording import did_you_mean, nearest

Problems = Iterator[tuple[tuple[str | int, ...], str]]

_TYPE_WORDS = {
    "string": "text in quotes",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list in [ ]",
    "object": "a block in { }",
    "null": "null",
}

_BLOCKS = [row.block for row in SPIDER_TABLE.values() if row.block]
# Sources and inbox folders of ours.
RESERVED = (*(name for name, row in SPIDER_TABLE.items() if not row.block), "dfs")
_SLOT = re.compile(r"\{([^{}]+)\}")


def _xpath(value: str) -> None:
    from crawler.records.fields import compile_xpath

    compile_xpath(value)


def _jmespath(value: str) -> None:
    from crawler.records.fields import check_jmespath

    check_jmespath(value)


def _css(value: str) -> None:
    from parsel import css2xpath

    _xpath(css2xpath(value))


def _timezone(value: str) -> object:
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(value)
    return False


_EMAIL = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(\.[\w-]+)*", re.ASCII)
# What such text is, and a check that returns False, or raises with the reason, if it is not.
_FORMATS: dict[str, tuple[str, Callable[[str], object]]] = {
    "regex": ("a regular expression", re.compile),
    "css": ("a CSS selector", _css),
    "xpath": ("an XPath expression", _xpath),
    "jmespath": ("a JMESPath expression", _jmespath),
    "email": ("an e-mail address", lambda text: bool(_EMAIL.fullmatch(text))),
    "user-agent": ("one line of ASCII text that begins with a name", is_user_agent),
    "date": ("a date such as 2027-06-30", lambda text: str(date.fromisoformat(text)) == text),
    "timezone": ("a time zone such as America/Chicago", _timezone),
    "cron": ("a cron expression such as */30 * * * *", lambda text: next_time(text, "UTC", now())),
    "http-url": ("an address such as https://shop.example", lambda text: bool(fetchable(text))),
    "url-or-path": (
        "an address such as https://shop.example/a, or a path such as /a",
        lambda text: text.startswith("/") or bool(fetchable(text)),
    ),
}


def _conforms(check: Callable[[str], object], value: object) -> bool:
    return not isinstance(value, str) or check(value) is not False


_formats = FormatChecker(formats=())
for _name, (_, _check) in _FORMATS.items():
    _formats.checks(_name, raises=Exception)(partial(_conforms, _check))


def problems(data: Any) -> Problems:
    """Yield each fault's path, and the rest of a sentence that begins with that path."""
    if faults := [*schema_problems(data, config_schema())]:
        yield from faults
        return
    config = as_config(data)
    for path, complaint in Taxonomy(config.concepts).problems():
        yield ("concepts", *path), complaint
    yield from _mirror_problems(config, data)
    if config.ladder.min_tier.is_above(ceiling := config.ladder.max_tier):
        yield (
            ("ladder", "min_tier"),
            f"is above max_tier ({ceiling}). Lower one or raise the other.",
        )
    for number, entry in enumerate(config.audit.ignore):
        if not any((entry.rule, entry.code, entry.type, entry.path, entry.match)):
            yield ("audit", "ignore", number), "needs a rule, code, type, path or match."
    for number, expected in enumerate(config.audit.expect):
        if expected.schema and (problem := schema_problem(expected.schema)):
            yield ("audit", "expect", number, "schema"), problem
    for place, complaint in schedule_problems(config.schedules):
        yield ("schedules", *place), complaint


def schema_problems(data: Any, schema: Mapping[str, Any]) -> Problems:
    errors = Draft202012Validator(schema, format_checker=_formats).iter_errors(data)
    for error in sorted(errors, key=lambda error: error.json_path):
        yield from _explain(error)


def unknown_keys(data: Mapping[str, Any]) -> Iterator[str]:
    """Yield warnings for unknown keys in the blocks that other tools share with us."""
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


def misspelt_names(config: Config) -> Iterator[str]:
    """Yield warnings for names that are free to choose, but do nothing unless they are known."""
    for profile in config.profiles:
        if profile != "e-commerce" and nearest(profile.lower(), ["e-commerce"], cutoff=0.8):
            yield f"profiles has {profile}, which turns nothing on. Did you mean e-commerce?"
    named = [(f"expect[{n}].type", e.type) for n, e in enumerate(config.audit.expect)]
    named += [(f"ignore[{n}].type", e.type) for n, e in enumerate(config.audit.ignore) if e.type]
    for path, name in named:
        if name not in (types := table().types):
            yield f"audit.{path} is {name}, which schema.org lacks.{did_you_mean(name, types)}"
    for number, entry in enumerate(config.audit.ignore):
        rules = all_rules()
        codes = {rule.code for rule in rules.values()}
        for key, given, known in (("rule", entry.rule, rules), ("code", entry.code, codes)):
            if given and given not in known:
                hint = did_you_mean(given, known)
                yield f"audit.ignore[{number}].{key} is {given}, which no finding has.{hint}"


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


def _explain(error: ValidationError) -> Problems:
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
    shown = json.dumps(error.instance, ensure_ascii=False, separators=(",", ":"), default=str)[:80]
    if re.search(r"://[^/]*@", shown):
        return "holds a user name or password. Secrets come only from the environment."
    top = error.absolute_path[0] if error.absolute_path else None
    if top == "auth" or (top == "notify" and "://" in shown):
        shown = "what is written there"  # which may be the secret itself
    match error.validator:
        case "type":
            wanted = " or ".join(_TYPE_WORDS[kind] for kind in types_of(block))
            return f"must be {wanted}, not {shown}."
        case "enum":
            words = [choice for choice in rule if isinstance(choice, str)]
            hint = did_you_mean(str(error.instance), words)
            return f"must be one of {', '.join(words)}, not {shown}.{hint}"
        case "format":
            reason = f" ({error.cause})" if str(error.cause or "") else ""
            return f"is not {_FORMATS[rule][0]}{reason}: {shown}."
        case "minimum":
            return f"must be at least {rule}, not {shown}."
        case "exclusiveMinimum":
            return f"must be above {rule}, not {shown}."
        case "maximum":
            return f"must be at most {rule}, not {shown}."
        case _:
            return f"cannot be {shown}. {block.get('description', error.message)}"


def _mirror_problems(config: Config, data: Mapping[str, Any]) -> Problems:
    """Yield the faults of sweeps and feeds that the schema cannot find.

    `data` is the file as written, which shows the keys that were left out.
    """
    for place, block in enumerate(_BLOCKS, start=1):
        for name in data.get(block, {}):
            if name in RESERVED or any(name in data.get(other, {}) for other in _BLOCKS[place:]):
                yield (block, name), "has the name of another source. Rename it."
    for name, sweep in config.sweeps.items():
        given = data["sweeps"][name]
        for path, complaint in (
            *_search_problems(sweep, given),
            *_field_problems(sweep),
            *_link_problems(sweep),
        ):
            yield ("sweeps", name, *path), complaint
    yield from _unknown_sources(config)


def _unknown_sources(config: Config) -> Problems:
    mirrors = [*config.mirrors]
    named: list[tuple[tuple[str, ...], str, list[str]]] = []
    for name, match in config.matches.items():
        named.append((("matches", name, "source"), match.source, mirrors))
        named.append((("matches", name, "feed"), match.feed, mirrors))
    for name, request in config.notify.requests.items():
        named.append((("notify", "requests", name, "source"), request.source, mirrors))
    for name in config.stale_after_hours:
        named.append((("stale_after_hours",), name, [*mirrors, *RESERVED]))
    for path, source, known in named:
        if source not in known:
            hint = did_you_mean(source, known) or " Name a sweep, a feed or a typed-in source."
            yield path, f"names {source!r}, which is no source of this project.{hint}"


def _search_problems(sweep: Sweep, given: Mapping[str, Any]) -> Problems:
    if fetchable(_SLOT.sub("1", sweep.search_url)) is None:
        yield ("search_url",), "is not an address such as https://shelter.example/?q={term}."
    for key, text in (
        ("search_url", sweep.search_url),
        *(("form", v) for v in (sweep.form or {}).values()),
    ):
        # Braces are a part of many a form's value, such as a GraphQL query.
        slots = _SLOT.findall(text) if key == "search_url" else re.findall(r"^\{(\w+)\}$", text)
        for slot in sorted({*slots} - {"term", "page", "cursor"}):
            yield (
                (key,),
                f"has {{{slot}}}, but only {{term}} and {{page}} are filled in, or {{cursor}}.",
            )
    if "terms" in given and not sweep.has_slot("term"):
        yield ("terms",), "needs {term} in search_url, form or json."
    if bool(sweep.cursor) != sweep.has_slot("cursor"):
        yield ("cursor",), "and {cursor} in search_url, form or json need each other."
    if sweep.form is not None and sweep.json is not None:
        yield ("json",), "and form are both the request's body. Keep one."
    if not sweep.item.selects_items:
        yield ("item",), "needs css or xpath, jsonld or jmespath, to select each record's part."


def _field_problems(sweep: Sweep) -> Problems:
    if bool(sweep.fields) != bool(sweep.detail_url):
        yield ("fields",), "and detail_url need each other. For the listing alone, use list_fields."
    if sweep.photo and not sweep.fields:
        yield ("photo",), "is read from the detail page, so it needs detail_url and fields."
    if sweep.fields and sweep.name_field not in sweep.fields:
        yield (
            ("fields",),
            f"has no {sweep.name_field!r}. Set name_field to one that all pages have.",
        )
    names = [*_read_fields(sweep), *sweep.links]
    for name in sorted({name for name in names if names.count(name) > 1}):
        yield (), f"defines the field {name!r} twice. Rename one."


def _read_fields(sweep: Sweep) -> list[str]:
    photo = ["photo"] if sweep.photo else []
    return [*sweep.list_fields, *sweep.fields, *photo]


def _link_problems(sweep: Sweep) -> Problems:
    known = _read_fields(sweep)
    for name, template in sweep.links.items():
        for slot in sorted({*_SLOT.findall(template)} - {*known}):
            yield ("links", name), f"has {{{slot}}}, which is no field.{did_you_mean(slot, known)}"
