"""The JSON Schemas of `audit.expect`: what is wrong with one, and how a node breaks it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from crawler.markup.graph import Entity
from crawler.markup.model import Node, as_list
from crawler.wording import did_you_mean

Schema = dict[str, Any]
# The keywords that no validator has a function for.
_PASSIVE = {
    *("title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"),
    *("definitions", "then", "else", "minContains", "maxContains", "id", "exclusiveMinimum"),
    *("exclusiveMaximum", "contentEncoding", "contentMediaType", "contentSchema", "required"),
}


def schema_problem(schema: Schema) -> str | None:
    """Return why the schema cannot be used, as the rest of a sentence that begins with its key."""
    try:
        _draft(schema).check_schema(schema)
        validator = _validator(schema)
        known = {*_draft(schema).VALIDATORS, *_PASSIVE}
        for part in _parts(Resource.from_contents(schema, DRAFT202012)):
            # JSON Schema passes over a misspelt keyword, which would leave a rule that never fails.
            if odd := [key for key in part if key not in known and not key.startswith(("$", "x-"))]:
                hint = did_you_mean(odd[0], known) or ' A property belongs under "properties".'
                return f"has {odd[0]!r}, which is no keyword of JSON Schema.{hint}"
            list(validator.evolve(schema=part).iter_errors({}))
    except SchemaError as error:
        at = "".join(f".{step}" for step in error.path).lstrip(".")
        return f"is not a JSON Schema: at {at}, {error.message}."
    except Unresolvable as error:
        return f"refers to {error.ref!r}, which it does not hold. Nothing is fetched: use $defs."
    except RecursionError:
        return "has a $ref that leads back to itself."
    return None


def breaches(schema: Schema, node: Entity) -> Iterator[ValidationError]:
    """Yield each way in which the node, as it is written, breaks a sound schema."""
    named = set(re.findall(r'"([^"]+)"', json.dumps(schema)))
    return _validator(schema).iter_errors(_written(node, named, ()))


def _draft(schema: Schema) -> Any:
    declared = isinstance(schema.get("$schema"), str)
    return validator_for(schema, Draft202012Validator) if declared else Draft202012Validator


def _validator(schema: Schema) -> Validator:
    """Return a validator with an empty registry, since the default one fetches a `$ref`."""
    draft = _draft(schema)
    validator: Validator = draft(schema, registry=Registry(), format_checker=draft.FORMAT_CHECKER)
    return validator


def _parts(resource: Resource[Any]) -> Iterator[Schema]:
    if isinstance(resource.contents, dict):
        yield resource.contents
        for inner in resource.subresources():
            yield from _parts(inner)


def _written(entity: Entity, named: set[str], within: tuple[Entity, ...]) -> Node:
    """Merge the entity's descriptions, and follow the references of the `named` properties."""
    node = {key: value for source in entity.sources for key, value in source.node.items()}
    within = (*within, entity)
    for key in named & node.keys():
        held = [each for each in entity.entities(key) if each.sources and each not in within]
        in_place = {id(source.node): each for each in held for source in each.sources}
        given = node[key]
        values = as_list(given).copy()
        for at, value in enumerate(values):
            if inner := in_place.get(id(value)) or _referred_to(value, held):
                values[at] = _written(inner, named, within)
        node[key] = values if isinstance(given, list) else values[0]
    return node


def _referred_to(value: object, among: list[Entity]) -> Entity | None:
    name = value.get("@id") if isinstance(value, dict) else None
    return next((e for e in among if isinstance(name, str) and (e.id or "").endswith(name)), None)
