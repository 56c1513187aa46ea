import json
import re

import pytest
from jsonschema import Draft202012Validator

from crawler.config.arguments import Scope
from crawler.config.schema import as_config, config_schema
from crawler.config.validation import problems, schema_problems
from crawler.formats.json_schemas import validator

LEAST = {"project_id": "a", "domain": "https://a.example", "contact_email": "a@a.example"}
MIRRORS = {
    "feeds": {"portal": "https://a.example", "dataset": "abcd-1234", "key": "id"},
    "sweeps": {"search_url": "https://a.example/", "item": {"css": "li"}, "id": {"css": "b"}},
}


@pytest.mark.parametrize("block", MIRRORS)
@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"keep_days": 2, "on_refusal": "fail"}, []),
        ({"keep_days": 0}, ["must be above 0, not 0."]),
        ({"keep_day": 2}, ["is not a known key; the nearest is 'keep_days'."]),
    ],
)
def test_we_and_an_editor_agree_on_the_keys_that_mirrors_share(block, keys, said):
    data = LEAST | {block: {"x": MIRRORS[block] | keys}}
    assert [complaint for _, complaint in problems(data)] == said
    assert validator("project.config").is_valid(data) == (not said)


@pytest.mark.parametrize("block", MIRRORS)
def test_shared_keys_are_arguments_and_a_fields_keys_are_not(block):
    targets = Scope((block,)).targets()
    assert targets["on_refusal"][0] == (block, "*", "on_refusal")
    assert "css" not in targets


def keys_in(rules, path=()):
    for name, inner in rules.get("properties", {}).items():
        yield (*path, name), inner
        yield from keys_in(inner, (*path, name))
    for inner in (
        rules.get("items"),
        rules.get("additionalProperties"),
        *rules.get("$defs", {}).values(),
    ):
        if isinstance(inner, dict):
            yield from keys_in(inner, path)


def test_every_key_is_described_and_its_default_is_allowed():
    Draft202012Validator.check_schema(config_schema())
    keys = list(keys_in(config_schema()))
    assert len(keys) > 150
    for path, rules in keys:
        assert rules.get("description"), path
        if "default" in rules:
            assert not list(schema_problems(json.loads(json.dumps(rules["default"])), rules)), path


def test_every_format_that_a_key_names_is_checked():
    names = set(re.findall(r'"format": "([^"]+)"', json.dumps(config_schema())))
    assert "regex" in names
    assert [name for name in names if not list(schema_problems("(", {"format": name}))] == []


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"currency": None, "workers": None, "auth": None, "audit": {"fail_on": None}}, []),
        ({"concepts": {"a": {"match": None}}}, ["must be text in quotes, not null."]),
        ({"workers": "2"}, ['must be a whole number or null, not "2".']),
        ({"workers": 10**20}, [f"must be at most 64, not {10**20}."]),
        ({"approval": 1}, ["must be one of auto, report-only, manual, not 1."]),
        (
            {"audit": {"price_parity_sample": 1.5}},
            ["must be true or false or a whole number, not 1.5."],
        ),
        (
            {"typed_in": {"a": {"on_refusal": "warn"}}},
            ["is not a known key; the nearest is 'fields'."],
        ),
        (
            {"max_urls": 0, "site": {"max_depth": -1}},
            ["must be at least 1, not 0.", "must be at least 0, not -1."],
        ),
    ],
)
def test_each_fault_gets_one_complaint_that_says_what_is_allowed(keys, said):
    assert [complaint for _, complaint in problems(LEAST | keys)] == said


def test_a_number_keeps_the_form_it_was_written_in_unless_it_must_be_whole():
    schedule = {"cron": "@daily", "command": "site", "args": {"max_pages": 5}}
    config = as_config(LEAST | {"max_urls": 1e18, "cache_ttl": 60, "schedules": [schedule]})
    numbers = (config.max_urls, config.cache_ttl, config.schedules[0].args["max_pages"])
    assert repr(numbers) == repr((10**18, 60, 5))
