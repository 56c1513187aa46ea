from crawler.audit.model import SheetRow, Status, Verdict
from crawler.audit.sheet import Ledger, revise

TODO = Verdict("Product", Status.TODO, "Add required: image")


class Sheet:
    def __init__(self):
        self.rows, self.ledger = [], Ledger()

    def audit(self, urls, verdict=TODO):
        revision = revise(self.rows, self.ledger, [(url, [verdict]) for url in urls])
        self.rows, self.ledger = [row for row, _ in revision.rows], revision.ledger
        return [(row.location, row.status) for row in self.rows]

    def set(self, index, status):
        self.rows[index] = self.rows[index]._replace(status=status)


def test_a_site_wide_status_lasts_as_the_pages_shrink_and_grow_and_ends_with_the_finding():
    sheet = Sheet()
    sheet.audit("abc")
    sheet.set(0, Status.ONGOING)
    assert sheet.audit("ab") == [("a", "ONGOING"), ("b", "ONGOING")]
    assert sheet.audit("abcd") == [("4 URLs", "ONGOING")]
    assert sheet.audit("") == []
    assert sheet.audit("abc") == [("3 URLs", "TODO")]


def test_a_status_on_one_page_does_not_spread_to_others():
    sheet = Sheet()
    sheet.audit("a")
    sheet.set(0, Status.CANCELED)
    assert sheet.audit("abcd") == [("3 URLs", "TODO"), ("a", "CANCELED")]


def test_a_pages_status_outlasts_a_partial_fix_but_does_not_cover_new_work():
    sheet, both = Sheet(), TODO._replace(remaining_work="Add required: image, offers")
    sheet.audit("a", both)
    sheet.set(0, Status.ONGOING)
    assert sheet.audit("a") == [("a", "ONGOING")]
    assert sheet.audit("a", both) == [("a", "TODO")]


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
    sheet.audit("abc", TODO._replace(remaining_work="Add required: image, offers"))
    sheet.set(0, Status.ONGOING)
    assert sheet.audit("abc") == [("3 URLs", "ONGOING")]
