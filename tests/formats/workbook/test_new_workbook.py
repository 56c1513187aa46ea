import openpyxl
import pytest

from crawler.formats.workbook import Table, new_workbook, write_table
from tests.formats.workbook.workbooks import (
    assert_well_made,
)


def test_a_table_keeps_its_values_under_a_frozen_filtered_header(master):
    rows = [("=A1", 3, 0.1), ("a\x0bb", None, float("inf"))]
    write_table(master, {"found": Table("abc", iter(rows), [50]), "none": Table("a", [])})
    assert_well_made(master)
    found, none = openpyxl.load_workbook(master)
    assert list(found.values) == [("a", "b", "c"), rows[0], ("a b", None, "inf")]
    assert found["A2"].data_type == "s"
    assert found["A1"].font.bold
    assert (found.freeze_panes, found.auto_filter.ref) == ("A2", "A1:C3")
    assert found.column_dimensions["A"].width == 50
    assert list(none.values) == [("a",)]


@pytest.mark.parametrize(("rows", "sheets"), [(3, 1), (4, 2), (6, 2), (7, 3)])
def test_rows_past_the_limit_continue_on_further_sheets(master, monkeypatch, rows, sheets):
    monkeypatch.setattr(new_workbook, "LAST_ROW", 4)
    write_table(master, {"n": Table(["n"], ([number] for number in range(rows)))})
    book = openpyxl.load_workbook(master)
    assert book.sheetnames == ["n", "n (2)", "n (3)"][:sheets]
    assert [row[0] for sheet in book for row in list(sheet.values)[1:]] == list(range(rows))


def test_sheet_names_are_made_fit_for_excel(master):
    write_table(master, dict.fromkeys(["it's a/b", "x" * 40, "X" * 41], Table(["a"], [])))
    assert openpyxl.load_workbook(master).sheetnames == ["it's a b", "x" * 31, "X" * 27 + " (2)"]


def test_rows_that_fail_midway_leave_no_file(master):
    with pytest.raises(ZeroDivisionError):
        write_table(master, {"n": Table(["n"], ([1 / number] for number in (1, 0)))})
    assert list(master.parent.iterdir()) == []
