from dataclasses import replace

from crawler.checks.model import AuditOptions
from crawler.markup.document import Document
from crawler.operations.given_page import GivenPage
from crawler.operations.inspection import as_json, as_text, inspect
from crawler.reports.issues import Issues, issues_of
from crawler.reports.snippets import to_add
from tests.support import pages
from tests.support.audit_views import BAD_PRICE as WRONG
from tests.support.audit_views import NO_IMAGE, page


def lacks(name, type="Product"):
    return WRONG._replace(
        code="missing_recommended",
        rule="google.recommended",
        type=type,
        path=f"{type}.{name}",
        subject=name,
        message=f"{type} lacks {name}",
    )


REVIEW, COLOUR, SKU = map(lacks, ("review", "color", "sku"))
LINE = "Product lacks recommended properties: "


def test_a_node_is_one_issue_with_what_changes_the_result_first():
    (issue,) = issues_of([page("/p/a", REVIEW, COLOUR, SKU), page("/p/b", REVIEW, SKU)])
    assert issue.finding.message == f"{LINE}sku, color (on 1 page), review"
    assert issue.examples[1].fault.finding.message == f"{LINE}sku, review"
    assert all(name in to_add(issue.finding) for name in ("sku", "color", "review"))
    assert issue.id == issues_of([page("/p/c", COLOUR)])[0].id


def test_what_few_can_supply_comes_last_however_many_pages_lack_it():
    many = [page(f"/r/{n}", lacks("video", "Recipe")) for n in range(9)]
    issues = issues_of([*many, page("/p/a", SKU, WRONG, NO_IMAGE)])
    assert [issue.finding.subject for issue in issues] == ["image", "", "sku", "video"]


def test_a_property_that_was_added_is_fixed_while_the_rest_stay_open():
    issues = Issues()
    issues.add(replace(page("/p/a", REVIEW), fixed=(SKU, COLOUR)))
    assert [(i.finding.subject, i.is_in("open"), i.is_in("fixed")) for i in issues.ranked()] == [
        ("sku color", False, True),
        ("review", True, False),
    ]


def test_inspect_shows_one_line_a_node_and_its_json_has_every_finding():
    html = pages.page(pages.product(), head='<meta name="generator" content="Ghost 5">')
    document = Document("https://shop.example/p", html.encode(), "text/html")
    inspection = inspect(GivenPage(document), AuditOptions())
    text = as_text(inspection)
    assert text.count("Product lacks") == 1
    assert text.index("GTIN") < text.index("aggregateRating")
    assert "Ghost or injected code. Edit it in" in text
    assert as_json(inspection).count("Product lacks") > 3
