"""An issue has the statuses and notes of the rows that stand for it."""

from crawler.config.project import load_project
from crawler.operations.progress import read_progress
from crawler.reports.issues import issues_of
from tests.support.nights import lacking

PAGES = {f"/p/{n}": lacking("image") for n in "abc"} | {"/p/d": lacking("name")}


def progress(nights):
    of = read_progress(load_project("shop"), nights.store)
    errors = (issue for issue in issues_of(nights.pages()) if issue.finding.is_error)
    return {issue.finding.subject: of(issue) for issue in errors}


def test_a_status_counts_as_soon_as_it_is_saved_and_only_for_its_own_issue(nights):
    nights.publish(PAGES)
    nights.type("3 URLs", "DEFERRED", "after the redesign")
    for _ in range(2):
        found = progress(nights)
        assert found["image"] == ({"DEFERRED": 3}, ("after the redesign",))
        assert (found["image"].shelved, found["image"].status) == (True, "DEFERRED")
        assert (found["name"], found["name"].shelved) == (({"TODO": 1}, ()), False)
        nights.publish(PAGES)


def test_an_issue_that_is_cancelled_on_some_pages_is_still_to_do(nights):
    nights.publish({"/p/a": lacking("image")})
    nights.type("/p/a", "CANCELED")
    nights.publish(PAGES)
    found = progress(nights)["image"]
    assert (found.pages, found.status, found.shelved) == ({"TODO": 2, "CANCELED": 1}, "TODO", False)


def test_the_stored_statuses_serve_when_the_workbook_is_damaged(nights):
    nights.publish(PAGES)
    nights.type("3 URLs", "ONGOING")
    nights.publish(PAGES)
    nights.workbook.write_bytes(b"no workbook")
    assert progress(nights)["image"].status == "ONGOING"
