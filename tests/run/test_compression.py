import errno
import json
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
import zstandard

from crawler.clock import now
from crawler.formats import envelope
from crawler.formats.folder import Folder
from crawler.run import retention
from crawler.store.database import Database
from crawler.store.dialects import Sqlite
from crawler.store.state import Store
from tests.support.clocks import off_by
from tests.support.sites import Catalogue


def day(age):
    return (now() - timedelta(days=age)).date().isoformat()


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "shop")


def compressed_of(folder, names):
    """Write the files, compress as a run does, and return those that are no longer plain."""
    for name in names:
        (folder.root / name).parent.mkdir(parents=True, exist_ok=True)
        (folder.root / name).write_text(name)
    with closing(Database(Sqlite(folder.database, folder.locks))) as database:
        retention.compress_old_files(folder, Store(database, "shop"), day(0))
    gone = {name for name in names if not (folder.root / name).exists()}
    for name in gone:
        assert zstandard.decompress((folder.root / f"{name}.zst").read_bytes()) == name.encode()
    return gone


def test_old_parts_and_old_superseded_outputs_are_compressed_and_nothing_else(folder):
    def files(age):
        return {
            f"inbox/site/{day(age)}-get-shop.2.json",
            f"inbox/site/manifests/shop-{day(age)}-ab12.jsonl",
            f"_state/staging/site_{day(age)}_shop.json",
            f"_state/staging/site_{day(age)}_shop.shop-{day(age)}-ab12.json",
            f"outputs/reports/{day(age)}-schema-findings.jsonl",
            f"outputs/reports/{day(age)}-schema-audit.html",
        }

    others = {
        f"_state/staging/pets_{day(90)}_shop.json",
        f"inbox/sf/{day(90)}-schema-shop.json",
        f"inbox/site/{day(90)}-my-notes.json",
        f"outputs/reports/{day(90)}-mine.jsonl",
        f"outputs/reports/{day(90)}-mine.html",
        f"outputs/reports/shop-{day(90)}-to-{day(60)}.html",
        f"outputs/reports/{day(90)}-schema-audit.md",
        f"outputs/reports/{day(0)}-schema-audit.md",
    }
    assert compressed_of(folder, files(3) | files(2) | files(0) | others) == files(3)
    first = folder.inbox / "site" / f"{day(3)}-get-shop.json"
    assert envelope.next_free(first).name == f"{day(3)}-get-shop.3.json"


def test_a_run_takes_its_share_of_a_backlog_and_passes_over_a_damaged_file(folder, monkeypatch):
    monkeypatch.setattr(retention, "BACKLOG_BYTES", 2 * 2**20)
    names = [f"inbox/site/{day(age)}-get-shop.json" for age in range(9, 4, -1)]
    (folder.inbox / "site").mkdir(parents=True)
    (folder.root / f"{names[0]}.zst").write_bytes(b"damaged")
    assert compressed_of(folder, names) == set(names[1:3])


def test_a_full_disk_is_only_logged_and_tried_for_one_runs_share(folder, monkeypatch, caplog):
    def no_room(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(retention, "BACKLOG_BYTES", 2 * 2**20)
    monkeypatch.setattr(retention, "compress", no_room)
    assert not compressed_of(folder, [f"inbox/site/{day(age)}-get-shop.json" for age in (5, 6, 7)])
    assert "2 old files stayed plain" in caplog.text


@pytest.mark.parametrize("released", [False, True])
def test_the_database_gives_back_the_room_of_deleted_rows(folder, released):
    folder.state.mkdir(parents=True)
    if released:
        with closing(sqlite3.connect(folder.database)) as other:
            other.execute("PRAGMA journal_mode=WAL")
    with closing(Database(Sqlite(folder.database, folder.locks))) as database:
        values = Store(database, "shop").key_value
        for _ in range(2):
            values.set("rows", "x" * 5_000_000)
            values.set("rows", "kept")
            database.dialect.shrink()
            assert sum(file.stat().st_size for file in folder.state.glob("state.*")) < 2_000_000
        assert values.get("rows") == "kept"


def test_every_command_reads_what_a_later_run_compressed(serve, workspace):
    shop = Catalogue(serve, 5)
    project = workspace.project(shop.site, site={"template_sample": 0})
    project.crawl("site", prepare=off_by(-4)).expect(0)
    old = {path: path.read_bytes() for path in project.files("inbox/site/*.json")}
    project.crawl("scrapling", urls="/").expect(0)
    assert {
        p.with_suffix(""): zstandard.decompress(p.read_bytes())
        for p in project.files("inbox/site/*.zst")
    } == old
    assert project.file("inbox/site/manifests/*").suffix == ".zst"
    assert len(project.files("outputs/reports/*-findings.jsonl.zst")) == 1
    assert project.sql("PRAGMA freelist_count") == [(0,)]

    sheet, _ = project.sheet(), shop.fetched()
    project.crawl("site").expect(0)
    assert set(shop.fetched()) == {"/"}
    project.command("prune", "--max-size", "0B").expect(0, "still needed")
    project.command("audit").expect(0, "0 errors")
    assert project.sheet() == sheet
    warc = workspace.root / "inbox.warc"
    project.command("export", "inbox", "-o", str(warc)).expect(0)
    (part,) = old.values()
    for response in json.loads(part)["responses"]:
        assert response["content"].encode() in warc.read_bytes()
