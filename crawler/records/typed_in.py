"""A record as a person typed it, in a GitHub issue form or as JSON."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from crawler.errors import BadInput
from crawler.records import values
from crawler.records.snapshots import Fields
from crawler.suggestions import did_you_mean

_HEADING = re.compile(r" {0,3}###\s+(.+)")
_FENCED = re.compile(r"```[^\n]*\n(.*?)\n?```", re.S)
_ITEM = re.compile(r"\s*(?:[-*]\s+(?:\[(.)\]\s*)?)?(.*)")
_ONE_NUMBER = re.compile(r"\D*\d(?:\d|[.,'’\s]\d)*\D*")
_WANTED = {
    "text": "text",
    "list": "a list of text",
    "number": 'one number, such as 1234.5 (for a decimal comma, set "decimal")',
    "price": "one price, such as 12.50",
    "date": 'a date such as 2026-01-31 (for another order, set "date_format")',
    "url": "an address that begins with https://",
}


@dataclass(frozen=True)
class TypedField:
    heading: str | None = None  # if the form's differs from the field's name
    type: str = "text"
    required: bool = False
    decimal: str | None = None
    date_format: str | None = None


class Typed(NamedTuple):
    fields: Fields
    warnings: list[str]


def read_typed(text: str, specs: Mapping[str, TypedField]) -> Typed:
    """Raises BadInput with everything that is wrong."""
    names = {_key(name): name for name in specs}
    names |= {_key(spec.heading): name for name, spec in specs.items() if spec.heading}
    text = _unfenced(text.strip())
    fields: Fields = {}
    warnings, problems, given = [], [], set()
    for label, answer in _pairs(text) if text.startswith(("{", "[")) else _sections(text):
        name = names.get(_key(label))
        if name is None:
            warnings.append(f"{label!r} is no field, and was left out.{did_you_mean(label, specs)}")
        elif name in given:
            problems.append(f"{label!r} is given twice. Keep one of the two.")
        else:
            given.add(name)
            try:
                fields[name] = _converted(answer, specs[name])
            except ValueError:
                wanted = _WANTED[specs[name].type]
                problems.append(f"{label!r} must be {wanted}, not {str(answer)[:60]!r}.")
    problems += [
        f"The required field {spec.heading or name!r} is missing or blank. Fill it in."
        for name, spec in specs.items()
        if spec.required and (name not in given or fields.get(name, True) in (None, []))
    ]
    if problems:
        raise BadInput("\n".join(problems + warnings))
    return Typed(fields, warnings)


def _key(label: str) -> str:
    """`Intake date:`, `intake_date` and `intakeDate` are one."""
    return re.sub(r"[\W_]+", "", values.composed(label).casefold())


def _unfenced(text: str) -> str:
    fenced = _FENCED.fullmatch(text)
    return fenced[1].strip() if fenced and "```" not in fenced[1] else text


def _pairs(text: str) -> tuple[tuple[str, Any], ...]:
    try:
        # As pairs, so that a repeated key is seen.
        pairs = json.loads(text, object_pairs_hook=tuple)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"The record is not valid JSON ({error}). Correct it.") from None
    if not isinstance(pairs, tuple):
        raise BadInput("The JSON is a list. Give one record, as a block in { }.")
    return pairs


def _sections(text: str) -> Iterator[tuple[str, str]]:
    sections: list[tuple[str, list[str]]] = []
    fenced = False
    for line in text.splitlines():
        fenced ^= line.count("```") == 1 and line.lstrip().startswith("```")
        if not fenced and (heading := _HEADING.fullmatch(line)):
            sections.append((heading[1].strip(), []))
        elif sections:
            sections[-1][1].append(line.rstrip())
    if not sections:
        raise BadInput(
            "The record has no `### Heading` lines and is not JSON. Give one of the two."
        )
    if fenced:
        raise BadInput("A code block in the record is never closed. End it with a line of ```.")
    for label, lines in sections:
        answer = _unfenced("\n".join(lines).strip())
        yield label, "" if answer == "_No response_" else answer


def _converted(answer: Any, spec: TypedField) -> Any:
    if spec.type == "list":
        items = answer if isinstance(answer, list) else _items(_text(answer))
        return [item for item in map(_text, items) if item]
    if not (text := _text(answer)) or spec.type == "text":
        return text or None
    value: object = None
    if spec.type == "date":
        value = values.date(values.tidy(text), spec.date_format)
    elif spec.type == "url":
        value = values.url(text, "") if len(text.split()) == 1 else None
    elif _ONE_NUMBER.fullmatch(text):
        if not isinstance(answer, str):  # JSON's own numbers have a point, whatever `decimal` is
            value = values.number(text)
        else:
            value = (values.price if spec.type == "price" else values.number)(text, spec.decimal)
    if value is None:
        raise ValueError
    return value


def _text(answer: object) -> str:
    if isinstance(answer, list | tuple):
        raise ValueError
    if answer is None or isinstance(answer, str):
        return values.composed(answer or "").strip()
    return json.dumps(answer, allow_nan=False)


def _items(text: str) -> list[str]:
    """Ticked boxes, bullets or lines; a dropdown's choices come on one line, with commas."""
    if "\n" not in text and not text.startswith(("- ", "* ")):
        return text.split(",")
    lines = filter(None, map(_ITEM.fullmatch, text.splitlines()))
    return [line[2] for line in lines if line[1] != " "]
