import random
from dataclasses import replace

from crawler.checks.model import Place, Severity
from crawler.checks.regressions.markup import ELIGIBILITY_LOST, MARKUP_LOST
from crawler.reports.corrections import corrections_of
from crawler.reports.issues import EXAMPLES, Issues, issues_of
from tests.support.audit_views import BAD_PRICE, NO_IMAGE, NO_SHIPPING, SITE, page, whole_site

REQUIRED = NO_IMAGE._replace(type="Product", feature="merchant-listing", emitter="WooCommerce")
RECOMMENDED = REQUIRED._replace(
    code="missing_recommended", severity=Severity.WARNING, feature="product-snippet", rule="wish"
)


def ineligible(feature, why=None):
    return ELIGIBILITY_LOST.finding(None, feature, feature, why, feature=feature, title=feature)


def regressed(path, *findings):
    return page(path, *findings, regressions=frozenset(findings))


def test_a_fault_is_one_issue_with_its_features_emitter_and_template():
    (issue,) = issues_of(page(f"/product/{n}", RECOMMENDED, REQUIRED) for n in range(18))
    assert issue.finding == REQUIRED
    assert issue.where == "WooCommerce, on 18 pages under /product/"
    assert issue.effect == "Costs Merchant listing. Weakens Product snippet."


def test_a_section_is_named_as_people_read_it():
    (issue,) = issues_of(page(f"/caf%C3%A9/{n}", BAD_PRICE) for n in range(2))
    assert issue.where == "On 2 pages under /café/"


def test_each_emitter_of_a_mistake_has_its_own_issue():
    issues = issues_of([page("/p/a", REQUIRED, REQUIRED._replace(emitter="Judge.me"))])
    assert {issue.finding.emitter for issue in issues} == {"WooCommerce", "Judge.me"}


def test_a_node_on_every_page_is_one_issue_and_never_outranks_an_error():
    pages = [page(f"/{folder}/{n}", BAD_PRICE) for folder in ("shop", "blog") for n in range(9)]
    issues = issues_of([*pages, page("/r/soup", NO_IMAGE)], whole_site(NO_SHIPPING))
    assert [issue.where for issue in issues] == [
        "On 1 page under /r/",
        "On 18 pages in 2 templates",
        "For the whole site",
    ]


def test_a_fault_on_2000_variants_is_one_line():
    variants = (BAD_PRICE._replace(path=f"hasVariant[{n}].price") for n in range(2000))
    (issue,) = issues_of([page("/p/shirt", *variants)])
    assert [example.fault.places for example in issue.examples.values()] == [2000]


def test_each_page_keeps_its_own_value_and_markup():
    call = BAD_PRICE._replace(value="call us")
    place = Place("json-ld", 2, 40, '{"price": "call us"}')
    (issue,) = issues_of([page("/p/a", BAD_PRICE), page("/p/b", call, places={call: place})])
    assert {
        issue.all_urls[n]: (e.fault.finding.value, e.place) for n, e in issue.examples.items()
    } == {
        f"{SITE}/p/a": ("9 €", Place()),
        f"{SITE}/p/b": ("call us", place),
    }


def test_examples_are_bounded_but_every_template_has_one():
    pages = [page(f"/p/{n}", BAD_PRICE) for n in range(EXAMPLES + 9)]
    (issue,) = issues_of([*pages, page("/sale/jug", BAD_PRICE)])
    assert len(issue.examples) == EXAMPLES + 1
    assert len(pages) in issue.examples


def test_a_lost_type_and_its_eligibility_are_one_loss_and_lead():
    lost = [MARKUP_LOST.finding(name, name) for name in ("BreadcrumbList", "Product")]
    gone = map(ineligible, ("breadcrumb", "merchant-listing", "review-snippet"))
    errors = [page(f"/r/{n}", NO_IMAGE) for n in range(3)]
    issues = issues_of([*errors, regressed("/p/a", *gone, *lost)])
    assert [(issue.finding.type, issue.is_in("regression"), issue.costs) for issue in issues] == [
        ("Product", True, {"merchant-listing", "review-snippet"}),
        ("BreadcrumbList", True, {"breadcrumb"}),
        ("Recipe", False, {"recipe"}),
    ]


def test_features_lost_together_are_one_loss_that_says_why():
    lost = (ineligible(name, "No name") for name in ("product-snippet", "merchant-listing"))
    (issue,) = issues_of([regressed("/p/a", *lost)])
    assert issue.finding.message.endswith("Merchant listing and Product snippet")
    assert issue.finding.value == "No name"


def test_a_lost_rich_result_is_part_of_the_error_that_caused_it():
    lost = ineligible("merchant-listing", REQUIRED.message)
    other = REQUIRED._replace(subject="name", path="Product.name")
    issues = issues_of([regressed("/p/a", lost, REQUIRED), regressed("/p/b", other, lost)])
    assert {issue.finding for issue in issues} == {REQUIRED, other}


def test_ids_survive_rewording_other_pages_and_any_order():
    pages = [page("/p/a", REQUIRED, RECOMMENDED), page("/p/b", BAD_PRICE), page("/c", RECOMMENDED)]
    ids = [issue.id for issue in issues_of(pages)]
    assert len(set(ids)) == 3
    for seed in range(5):
        assert [i.id for i in issues_of(random.Random(seed).sample(pages, 3))] == ids
    assert issues_of([page("/other/z", REQUIRED._replace(message="Reworded"))])[0].id == ids[0]


def test_an_issue_is_new_or_a_regression_only_where_one_of_its_findings_is():
    second = BAD_PRICE._replace(path="offers[1].price")
    (issue,) = issues_of(
        [
            page("/p/old", BAD_PRICE),
            page("/p/more", BAD_PRICE, second, new=frozenset({second})),
            regressed("/p/worse", BAD_PRICE),
        ]
    )
    assert (list(issue.pages), list(issue.new), list(issue.regressed)) == ([0, 1, 2], [1], [2])


def test_an_issue_of_the_whole_site_can_be_new_or_fixed():
    site = replace(whole_site(NO_SHIPPING), new=frozenset({NO_SHIPPING}), fixed=(NO_IMAGE,))
    assert [issue.site_states for issue in Issues(site).ranked()] == [{"fixed"}, {"open", "new"}]


def test_the_most_clicked_page_has_an_example_however_late_it_comes():
    pages = [page(f"/p/{n}", BAD_PRICE, clicks=5) for n in range(EXAMPLES + 5)]
    [issue] = issues_of([*pages, page("/p/best", BAD_PRICE, clicks=6)])
    assert list(issue.examples) == [*range(EXAMPLES), len(pages)]


def test_a_repair_that_raises_costs_only_its_own_issues_correction(caplog):
    broken = NO_IMAGE._replace(code="invalid_json", rule="syntax.invalid-json")
    issues = issues_of([page("/a", broken), page("/b", broken._replace(type="Event"))])

    def corrector(url, _findings):
        if url.endswith("/a"):
            raise TypeError("unhashable")
        return ["the correction"]

    found = corrections_of(issues, corrector)

    assert list(found.values()) == [(f"{SITE}/b", "the correction")]
    assert "unhashable" in caplog.text
