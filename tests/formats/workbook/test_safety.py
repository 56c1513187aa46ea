from pathlib import Path

import pytest

from crawler.errors import Halt
from tests.formats.workbook.workbooks import (
    line,
    read,
    sheet_of,
    write,
)
from tests.support.systems import needs_posix


def backups(master):
    return sorted((master.parent / "backups").glob("master-2*"))


def test_the_newest_seven_backups_are_kept_in_order_and_other_files_left(master):
    mine = master.parent / "backups" / "master-mine.xlsx"
    mine.parent.mkdir()
    mine.touch()
    for number in range(10):
        write(master, [line(str(number))])
    assert [read(file)[0].row.schema_type for file in backups(master)] == list("2345678")
    assert mine.exists()


def test_a_sheet_that_would_not_change_is_not_written_even_after_another_program_saved_it(master):
    lines = [line("A", work="a\x0bb")]
    write(master, lines)
    sheet_of(master).parent.save(master)
    saved = master.read_bytes()
    write(master, lines)
    assert master.read_bytes() == saved
    assert backups(master) == []


@pytest.mark.parametrize("owner", ["~$master.xlsx", ".~lock.master.xlsx#"])
def test_an_open_workbook_is_left_alone_and_the_owner_file_named(master, owner):
    write(master, [line("A")])
    master.with_name(owner).touch()
    with pytest.raises(Halt) as halt:
        write(master, [line("B")])
    assert halt.value.code == "workbook_open"
    assert f"delete {master.with_name(owner)}" in str(halt.value)
    assert read(master) == [line("A")]


def test_a_refused_replace_halts_and_retries_push_out_no_backup(master, monkeypatch):
    write(master, [line("A")])
    rename = Path.replace

    def as_on_windows(source, target):
        if target == master:
            raise PermissionError(13, "Access is denied", str(source), None, str(target))
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    for _ in range(2):
        with pytest.raises(Halt) as halt:
            write(master, [line("B")])
        assert halt.value.code == "workbook_open"
    assert read(master) == [line("A")]
    assert len(backups(master)) == 1
    assert {file.name for file in master.parent.iterdir()} == {"master.xlsx", "backups"}


def test_a_save_made_during_our_write_is_not_overwritten(master):
    class SavedMeanwhile(list):
        def __iter__(self):
            master.write_bytes(b"theirs")
            return super().__iter__()

    write(master, [line("A")])
    with pytest.raises(Halt, match="Another program saved"):
        write(master, SavedMeanwhile([line("B")]))
    assert master.read_bytes() == b"theirs"


@needs_posix
def test_a_symlinked_workbook_is_written_and_guarded_where_it_lives(master):
    real = master.parent / "équipe partagée" / "seo.xlsx"
    write(real, [line("A")])
    master.symlink_to(real)
    write(master, [line("B")])
    assert master.is_symlink()
    assert read(real) == [line("B")]
    real.with_name("~$seo.xlsx").touch()
    with pytest.raises(Halt, match="open in Excel"):
        write(master, [line("C")])
