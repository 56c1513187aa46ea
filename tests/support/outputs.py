"""Checking every JSON file of a project against `schemas/`."""

import json

from jsonschema import Draft202012Validator

from tests.support.cli import read_lines
from tests.support.inputs import ROOT


def validate(instance, name, definition=None):
    schema = json.loads((ROOT / "schemas" / f"{name}.schema.json").read_bytes())
    if definition:
        schema = {"$defs": schema["$defs"], "$ref": f"#/$defs/{definition}"}
    Draft202012Validator(schema).validate(instance)


def validate_outputs(project):
    whole = {
        "inbox/*/*-get-*.json": "envelope",
        "inbox/*/*fetch-*.json": "envelope",
        "inbox/dfs/*.json": "dfs",
        "_state/staging/*.json": "staging",
        "_state/workflows/*.json": "run",
    }
    for pattern, name in whole.items():
        for file in project.files(pattern):
            validate(json.loads(file.read_bytes()), name)
    for event in project.events():
        validate(event, "event")
    for file in project.files("inbox/*/manifests/*.jsonl"):
        for number, line in enumerate(read_lines(file)):
            validate(line, "manifest", "task" if number else "heading")
