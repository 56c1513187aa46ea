import pytest

from crawler.formats.folder import Folder
from crawler.formats.manifest import Heading, highest_number, write_manifest
from crawler.run.auditing.inbox_history import audited_manifests
from crawler.store.tasks import Kind, Outcome, Task

AT = "2026-01-01T00:00:00.000000Z"
RUN = "shop-2026-01-01-0000"


def write(folder, source, facts, *kinds, number=1):
    path, outcome = folder.manifest(source, RUN), Outcome(None, None, 500, None, 0, AT, "")
    heading = Heading(RUN, source, source, AT, facts, number=number)
    write_manifest(path, heading, [Task("/", kind, outcome=outcome) for kind in kinds])
    return path


@pytest.mark.parametrize(
    ("source", "facts", "kinds", "replayed"),
    [
        ("my-spider", {"sheet": "merge"}, [Kind.PAGE], True),
        ("my-spider", {}, [Kind.SITEMAP, Kind.PAGE], True),  # it was put away unfinished
        ("sf", {"sheet": "merge"}, [], True),
        ("pets", {}, [Kind.LISTING, Kind.DETAIL], False),
    ],
)
def test_a_manifest_is_replayed_for_what_it_holds(tmp_path, source, facts, kinds, replayed):
    path = write(folder := Folder(tmp_path), source, facts, *kinds)
    assert audited_manifests(folder) == [path] * replayed


def test_a_damaged_manifest_neither_stops_the_counter_nor_is_passed_over_in_silence(tmp_path):
    write(folder := Folder(tmp_path), "pets", {}, number=7)
    (damaged := write(folder, "site", {}, number=8)).write_text("{")
    assert (highest_number(folder), audited_manifests(folder)) == (7, [damaged])
