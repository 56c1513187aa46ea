import json

import pytest

from crawler.checks.auditor import AuditOptions, Auditor
from crawler.markup.document import Document
from crawler.markup.extract import extract_markup, markup_from_json
from tests.support.verdicts import rows

URL = "https://shop.example/soup"
SCHEMA = {"@context": "https://schema.org"}
RECIPE = {"@type": "Recipe", "@id": "#soup", "name": "Soup", "image": "a.jpg"}


def audit(*blocks, rules="google"):
    html = "".join(f'<script type="application/ld+json">{json.dumps(b)}</script>' for b in blocks)
    markup = extract_markup(Document(URL, html.encode(), "text/html"))
    return Auditor(AuditOptions(rules)).audit(markup, URL)


def severities(found):
    return [f.severity for f in found.findings if f.code == "missing_context"]


@pytest.mark.parametrize("block", [RECIPE, {"@graph": [RECIPE]}, RECIPE | {"@context": ""}])
def test_a_node_without_a_context_is_an_error_with_a_row_and_no_rich_result(block):
    found = audit(block, SCHEMA | {"@type": "Article", "@id": "#post"})
    assert severities(found) == ["error"]
    assert rows(found)[-1][:2] == ("(no @context)", "TODO")
    assert dict(found.features) == {"recipe": False, "article": True}


def test_another_context_or_json_without_its_page_is_only_a_warning():
    foreign = audit(RECIPE | {"@context": "https://schema.com"})
    excerpt = Auditor(AuditOptions()).audit(markup_from_json([json.dumps(RECIPE)]), URL)
    assert severities(foreign) == severities(excerpt) == ["warning"]
    assert len(rows(foreign)) == len(rows(excerpt)) == 1


@pytest.mark.parametrize(
    "block",
    [
        SCHEMA | {"@graph": [RECIPE]},
        RECIPE | {"@context": "http://www.Schema.org"},
        RECIPE | {"@context": {"@vocab": "https://schema.org/"}},
        RECIPE | {"@context": ["https://example.org/terms", "https://schema.org"]},
        {"@type": "https://schema.org/Person", "https://schema.org/name": "A"},
        {"@context": "https://example.org/terms", "@type": "Widget"},
        {"settings": True},
    ],
)
def test_a_sound_context_and_other_vocabularies_are_left_alone(block):
    assert severities(audit(block)) == []


def test_the_baseline_does_not_look_at_the_context():
    assert audit(RECIPE, rules="baseline") == audit(SCHEMA | RECIPE, rules="baseline")
