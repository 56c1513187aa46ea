import csv
import io
import tracemalloc
from datetime import date
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from crawler.errors import BadInput
from crawler.formats.spreadsheets import read_sheets

ROWS = [["Address", "Name", "Price"], ["/a", 'Café; "big", red', "1,5"], ["/b", "x|y", "2,5"]]


def read_table(path):
    return (row for sheet in read_sheets(path) for row in sheet.rows if any(row[1]))


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "misnamed.xlsx"

    def read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return list(read_table(path))

    return read


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_titles_and_blank_rows_hide_neither_the_delimiter_nor_the_line(read, delimiter, quoting):
    rows = [["Export, of 3 May"], [], ROWS[0], ROWS[1], ["", "", ""], ROWS[2]]
    text = as_csv(rows, delimiter=delimiter, quoting=quoting)
    assert read(text, "utf-16")[1:] == list(zip([3, 4, 6], ROWS, strict=True))


def test_a_sep_line_overrules_the_guess(read):
    assert read("sep=,\na;b;c,d\n") == [(2, ["a;b;c", "d"])]


def test_a_list_with_the_odd_comma_stays_one_column(read):
    terms = ["collie", "terrier, rough", "pug", "poodle", "spaniel, cocker"]
    assert [cells for _, cells in read("\n".join(terms))] == [[term] for term in terms]


def test_a_long_cell_of_many_lines_is_one_cell(read):
    markup = "{\n" + '  "name": "a, b; c",\n' * 20_000 + "}"
    rows = read(as_csv([["Address", "JSON-LD"], ["/a", markup], ["/b", ""]], delimiter=";"))
    assert rows[1:] == [(2, ["/a", markup]), (20_004, ["/b", ""])]


def test_an_unclosed_quote_does_not_swallow_the_rest(read):
    with pytest.raises(BadInput, match=r"line 2: a quote"):
        read('a,b\n1,"two\n3,4\n')


CELLS = st.text('aé ,;|\t"\n').map(str.strip)


@given(
    rows=st.lists(st.lists(CELLS, min_size=3, max_size=3).filter(any), max_size=6),
    delimiter=st.sampled_from(",;\t|"),
)
def test_any_table_with_a_header_reads_back_as_written(read, rows, delimiter):
    table = [ROWS[0], *rows]
    assert [cells for _, cells in read(as_csv(table, delimiter=delimiter))] == table


def test_a_large_export_streams(tmp_path):
    path = tmp_path / "export.csv"
    path.write_text("Address,Type\n" + "https://shop.example/p/chair,Product\n" * 200_000)
    tracemalloc.start()
    try:
        count = sum(1 for _ in read_table(path))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert count == 200_001
    assert peak < 1_000_000


def test_a_workbook_gives_its_visible_sheets_as_text(tmp_path):
    book = Workbook()
    hidden = book.create_sheet("Old")
    hidden.append(["stale"])
    hidden.sheet_state = "hidden"
    sheet = book.create_sheet("Export")
    sheet.append([])
    sheet.append([" a_x000D_\nb ", 3.0, 2.5, None, date(2025, 3, 14), True])
    book.create_sheet("Notes").append(["later"])
    book.save(path := tmp_path / "misnamed.csv")
    assert list(read_table(path)) == [
        (2, ["a\nb", "3", "2.5", "", "2025-03-14", "TRUE"]),
        (1, ["later"]),
    ]


@pytest.mark.parametrize(
    ("member", "cause"),
    [
        ("content.xml", r"\.ods"),
        ("Index/Document.iwa", "Numbers"),
        ("urls.csv", "Unpack"),
        ("[Content_Types].xml", "damaged"),
    ],
)
def test_other_archives_are_named_with_the_way_out(tmp_path, member, cause):
    with ZipFile(path := tmp_path / "list.xlsx", "w") as archive:
        archive.writestr(member, "")
    with pytest.raises(BadInput, match=cause):
        list(read_table(path))


@pytest.mark.parametrize(("attribute", "flags"), [(b'unknown="1" ', 0), (b"", 1)])
def test_a_workbook_with_unknown_xml_or_a_password_is_named(tmp_path, attribute, flags):
    Workbook().save(sound := tmp_path / "sound.xlsx")
    with ZipFile(sound) as source, ZipFile(path := tmp_path / "list.xlsx", "w") as archive:
        for name in source.namelist():
            part = source.read(name).replace(b"<workbookView ", b"<workbookView " + attribute)
            archive.writestr(name, part)
            archive.getinfo(name).flag_bits |= flags
    with pytest.raises(BadInput, match="damaged, has a password"):
        list(read_table(path))


@pytest.mark.parametrize(
    ("start", "cause"), [("\xd0\xcf\x11\xe0", "old Excel"), ("PK\x03\x04", "damaged")]
)
def test_old_and_cut_workbooks_are_named_with_the_way_out(read, start, cause):
    with pytest.raises(BadInput, match=cause):
        read(start + "\0" * 40, "latin-1")
