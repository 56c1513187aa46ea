import pytest

from crawler.checks.model import SheetRow, Status
from crawler.reports.sheet.ledger import Ledger
from crawler.reports.sheet.progress import History
from crawler.reports.sheet.revision import revise
from crawler.reports.sheet.verdicts import Verdict
from tests.support.verdicts import exists, todo

TODO = todo("image")
BOTH = todo("image", "offers")


class Fixes(History):
    """Work is done on a page that is still there without it, unless an error hides it."""

    def __init__(self, urls, verdict):
        self.urls, self.verdict = urls, verdict

    def done(self, url, name):
        tasks = {"required:image", "required:offers"}
        if self.verdict.status is not Status.TODO:
            tasks.add("recommended:brand")
        return tasks - self.verdict.work.tasks if url in set(self.urls) else ()


class Sheet:
    def __init__(self):
        self.rows, self.ledger = [], Ledger()

    def audit(self, urls, verdict=TODO):
        pages = {url: [verdict] for url in urls}
        revision = revise(self.rows, self.ledger, pages, history=Fixes(urls, verdict))
        self.rows, self.behind = [row for row, _ in revision.rows], revision.behind
        self.ledger = Ledger.from_json(revision.ledger.as_json())
        return [(row.location, row.status) for row in self.rows]

    def works(self):
        return [(row.location, row.status, row.remaining_work) for row in self.rows]

    def set(self, index, status):
        self.rows[index] = self.rows[index]._replace(status=status)


def test_a_site_wide_status_lasts_as_the_pages_shrink_and_grow_and_ends_with_the_finding():
    sheet = Sheet()
    sheet.audit("abc")
    sheet.set(0, Status.ONGOING)
    assert sheet.audit("ab") == [("a", "ONGOING"), ("b", "ONGOING")]
    assert sheet.audit("abcd") == [("4 URLs", "ONGOING")]
    assert sheet.audit("") == []
    assert sheet.audit("abc") == [("3 URLs", "ONGOING")]
    assert sheet.audit("abcd", Verdict("Product", Status.DONE)) == [("4 URLs", "DONE")]
    assert sheet.audit("abc") == [("3 URLs", "TODO")]


def test_a_status_on_one_page_does_not_spread_to_others():
    sheet = Sheet()
    sheet.audit("a")
    sheet.set(0, Status.CANCELED)
    assert sheet.audit("abcd") == [("3 URLs", "TODO"), ("a", "CANCELED")]


def test_a_pages_status_outlasts_a_partial_fix_but_does_not_cover_new_work():
    sheet, both = Sheet(), BOTH
    sheet.audit("a", both)
    sheet.set(0, Status.ONGOING)
    assert sheet.audit("a") == [("a", "ONGOING")]
    assert sheet.audit("a", both) == [("a", "TODO"), ("a", "ONGOING")]


@pytest.mark.parametrize(("urls", "place"), [("a", "a"), ("abc", "3 URLs")])
def test_new_work_gets_a_row_of_its_own_and_the_status_stays_on_the_old(urls, place):
    fix = "Fix: unitText must be one of HOUR, DAY; price must be a number"
    grown = todo("image", "offers", fix=fix.removeprefix("Fix: ").split("; "))
    sheet = Sheet()
    sheet.audit(urls)
    sheet.set(0, Status.CANCELED)
    for _ in range(2):
        sheet.audit(urls, grown)
        assert sheet.works() == [
            (place, "TODO", f"Add required: offers; {fix}"),
            (place, "CANCELED", "Add required: image"),
        ]
    sheet.set(0, Status.ONGOING)
    assert sheet.audit(urls, grown) == [(place, "ONGOING"), (place, "CANCELED")]
    sheet.audit(urls, todo("name", fix=["price must be a number"]))
    assert sheet.works() == [
        (place, "TODO", "Add required: name"),
        (place, "ONGOING", "Fix: price must be a number"),
    ]


def test_a_status_does_not_divide_a_row_that_was_already_on_the_sheet():
    pages = {url: [TODO] for url in "abc"} | {url: [BOTH] for url in "def"}
    first = revise([], Ledger(), pages)
    rows = [first.ours[1], first.ours[0]._replace(status=Status.DEFERRED)]
    assert revise(rows, first.ledger, pages).ours == rows


@pytest.mark.parametrize(("urls", "place"), [("a", "a"), ("abc", "3 URLs")])
def test_a_status_on_recommended_work_returns_once_an_error_is_fixed(urls, place):
    sheet = Sheet()
    sheet.audit(urls, exists("brand"))
    sheet.set(0, Status.CANCELED)
    assert sheet.audit(urls) == sheet.audit(urls) == [(place, "TODO")]
    assert sheet.audit(urls, exists("brand")) == [(place, "CANCELED")]
    sheet.audit(urls, Verdict("Product", Status.DONE))
    assert sheet.audit(urls, exists("brand")) == [(place, "EXISTS")]


@pytest.mark.parametrize("urls", ["a", "abc"])
@pytest.mark.parametrize(("was", "now"), [(TODO, BOTH), (BOTH, TODO)])
def test_a_row_whose_work_changes_in_part_keeps_its_notes(urls, was, now):
    first = revise([], Ledger(), {url: [was] for url in urls})
    [(_, continued)] = revise(first.ours, first.ledger, {url: [now] for url in urls}).rows
    assert continued == 0


def test_every_url_behind_a_row_is_found_when_statuses_set_pages_and_work_apart():
    sheet = Sheet()
    sheet.audit("a")
    sheet.set(0, Status.CANCELED)
    sheet.audit("abcd")
    sheet.set(0, Status.ONGOING)
    sheet.audit("abcd", BOTH)
    assert [(row.status, row.location, pages) for row, pages in sheet.behind] == [
        ("TODO", "4 URLs", list("abcd")),
        ("ONGOING", "3 URLs", list("bcd")),
    ]


def test_done_set_by_a_person_is_not_believed():
    sheet = Sheet()
    sheet.audit("a")
    sheet.set(0, Status.DONE)
    assert sheet.audit("a") == [("a", "TODO")]


def test_rows_that_we_did_not_write_stay_and_ours_never_double():
    sheet = Sheet()
    sheet.rows = [SheetRow("Event", Status.DONE, "theirs", "page-level", "")]
    sheet.audit("abc")
    sheet.ledger = Ledger()
    assert sheet.audit("abcd") == [("4 URLs", "TODO"), ("theirs", "DONE")]


def test_a_site_wide_status_stays_on_what_is_left_of_its_work():
    sheet = Sheet()
    sheet.audit("abc", BOTH)
    sheet.set(0, Status.ONGOING)
    assert sheet.audit("abc") == [("3 URLs", "ONGOING")]
