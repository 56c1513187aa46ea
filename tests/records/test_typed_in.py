import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.errors import BadInput
from crawler.records.typed_in import TypedField, read_typed

SPECS = {
    "name": TypedField(heading="What is it called?", required=True),
    "found_on": TypedField(type="date"),
    "weight": TypedField(type="number"),
    "tags": TypedField(type="list"),
    "page": TypedField(type="url"),
    "notes": TypedField(),
}
FORM = (
    "### What is it called?\n\nZoë\n\n### Found on:\n\n3 March 2026\n\n### Weight\n\n4.5 kg\n\n"
    "### Tags\n\n- [x] shy\n- [ ] loud\n- [X] old\n\n### Page\n\n_No response_\n\n"
    "### Notes\n\n```text\n### Weight\nunsure\n```\n\n### Consent\n\n- [x] Yes"
)


def test_a_form_and_json_give_the_same_typed_record():
    record = {"name": "Zoë", "found_on": "2026-03-03", "weight": 4.5, "tags": ["shy", "old"]}
    record |= {"page": None, "notes": "### Weight\nunsure"}
    assert read_typed(FORM, SPECS) == (record, ["'Consent' is no field, and was left out."])
    assert read_typed(json.dumps(record), SPECS) == (record, [])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("### Name\n\n_No response_", "'What is it called\\?' is missing"),
        ("### Name\na\n### name\nb", "twice"),
        ('{"name": "a", "name": "b"}', "twice"),
        ("### Found on\n01/02/2026", "date_format"),
        ("### Weight\n1,5", "decimal comma"),
        ("### Weight\n2 or 3", "one number"),
        ("### Page\njavascript:alert(1)", "https://"),
        ('{"name": {"a": 1}}', "must be text"),
        ('{"name": "a",}', "not valid JSON"),
        ("[]", "one record"),
        ("", "no `### Heading`"),
    ],
)
def test_what_cannot_be_read_for_certain_is_refused_by_name(text, complaint):
    with pytest.raises(BadInput, match=complaint):
        read_typed(text, SPECS)


@given(st.sampled_from(list(SPECS)), st.text() | st.floats() | st.lists(st.text()))
def test_any_answer_gives_a_record_or_a_plain_error(name, answer):
    for text in (json.dumps({"name": "a", name: answer}), f"### Name\na\n### {name}\n{answer}"):
        with suppress(BadInput):
            assert read_typed(text, SPECS).fields["name"]
