import json

import pytest

from crawler.errors import Refusal
from crawler.formats.snapshot import Snapshot
from crawler.records.snapshots import SeenRecord, reconcile
from tests.support.outputs import validate


@pytest.fixture
def snapshot(tmp_path):
    return Snapshot(tmp_path / "pets")


def day(number):
    return f"2026-01-{number:02}T00:00:00.000000Z"


def write(snapshot, keys, on, keep=500, since=None):
    observed = [SeenRecord(key, {"note": "two\nlines ]}"}) for key in keys]
    steps = reconcile(snapshot.entries(), observed, day(on), complete=True)
    return snapshot.write(steps, day(on), keep, since and day(since))


def log(snapshot):
    return [f"{event['event']} {event['id']}" for event in snapshot.changes()]


def test_an_absent_snapshot_is_empty_and_the_first_has_one_record_a_line(snapshot):
    assert (list(snapshot.entries()), snapshot.changes()) == ([], [])
    write(snapshot, "ab", 1)

    validate(json.loads(snapshot.current.read_bytes()), "snapshot")
    assert len(snapshot.current.read_bytes().splitlines()) == 4
    write(snapshot, "", 2)
    assert json.loads(snapshot.current.read_bytes())["records"] == []


@pytest.mark.parametrize(
    ("name", "damage", "why"),
    [
        ("current", lambda _: b"", "corrupt"),
        ("current", lambda _: b"[]", "corrupt"),
        ("current", lambda _: b"\xff\x00\xfe", "corrupt"),
        ("current", lambda text: text[:-4], "cut short"),
        ("current", lambda text: text + b"<<<<<<<", "follows its end"),
        ("current", lambda text: text.replace(b'"count":2', b'"count":3'), "says 3"),
        ("current", lambda text: text.replace(b'"id":"b"', b'"id":"a"'), "doubled"),
        ("current", lambda text: text.replace(b'"id":"b"', b'"id":2'), "corrupt"),
        ("current", lambda text: text.replace(b'"1.0"', b'"2.0"'), "newer"),
        ("changelog", lambda text: text[:-9], "not JSON"),
        ("changelog", lambda _: b'[{"at": 1}]', "not a list of events"),
    ],
)
def test_a_corrupt_or_newer_file_is_refused_and_left(snapshot, name, damage, why):
    write(snapshot, "ab", 1)
    path = getattr(snapshot, name)
    path.write_bytes(damage(path.read_bytes()))
    before = {file: file.read_bytes() for file in snapshot.folder.iterdir()}

    with pytest.raises(Refusal, match=why):
        write(snapshot, "abc", 2)

    assert {file: file.read_bytes() for file in snapshot.folder.iterdir()} == before


@pytest.mark.parametrize(
    "layout",
    [
        lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True),
        lambda text: json.dumps(json.loads(text), separators=(",", ":")),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    ],
)
def test_a_reformatted_snapshot_reads_the_same(snapshot, layout):
    write(snapshot, "ab", 1)
    before = list(snapshot.entries())
    snapshot.current.write_bytes(layout(snapshot.current.read_text("utf-8")).encode())

    assert list(snapshot.entries()) == before


def test_the_changelog_keeps_its_latest_events(snapshot):
    write(snapshot, "ab", 1, keep=3)
    write(snapshot, "bcd", 2, keep=4)
    assert log(snapshot) == ["added b", "removed a", "added c", "added d"]
    assert write(snapshot, "", 3, keep=0).events == {"removed": 3}
    assert log(snapshot) == []


@pytest.mark.parametrize("first", [True, False])
def test_a_write_repeated_after_a_crash_logs_each_event_once(snapshot, first):
    if not first:
        write(snapshot, "a", 1)
        older = snapshot.current.read_bytes()
    write(snapshot, "ab", 2)
    # The crash came after the changelog was replaced, and before the snapshot was.
    if first:
        snapshot.current.unlink()
    else:
        snapshot.current.write_bytes(older)

    for on in (3, 4):
        write(snapshot, "ab", on, since=2)
        assert log(snapshot) == ["added a", "added b"]
