import pytest

from crawler.config.arguments import Scope
from crawler.config.validation import problems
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
