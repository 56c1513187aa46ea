import json
import os
from functools import partial

import pytest

from crawler.formats.json_schemas import check
from tests.support.stdin import stdin_from
from tests.support.systems import needs_posix

AT = {"fields": {"at": {"type": "date", "required": True}}}


@pytest.fixture
def project(serve, workspace):
    return workspace.project(
        serve(),
        typed_in={"pets": AT | {"links": {"day": "https://cal.example/{at}"}}, "calls": AT},
        matches={"near": {"source": "pets", "feed": "calls", "time": "at", "feed_time": "at"}},
    )


def ingest(project, source, **record):
    file = project.root / "record.json"
    file.write_text(json.dumps(record))
    return project.command("ingest", source, file)


def test_a_record_is_upserted_with_manual_provenance_and_matched(project):
    ingest(project, "pets", id=7, at="2026-01-01").expect(0, "added")
    ingest(project, "calls", id="c", at="2026-03-02").expect(0, "added")
    assert project.json("outputs/matches/near.json")["records"] == []
    ingest(project, "pets", id=7, at="3 March 2026").expect(0, "updated")

    (record,) = project.json("data/pets/current.json")["records"]
    assert (record["id"], record["provenance"]) == ("7", "manual")
    assert record["fields"] == {"at": "2026-03-03", "day": "https://cal.example/2026-03-03"}
    assert [e["event"] for e in project.json("data/pets/changelog.json")] == ["added", "updated"]
    assert [event["source"]["kind"] for event in project.events()] == ["manual"] * 3
    matched = project.json("outputs/matches/near.json")
    check(matched, "matches")
    candidate = {"id": "c", "hours_apart": -24, "distance_km": None, "fields": {}}
    assert matched["records"] == [{"id": "7", "candidates": [candidate]}]


@needs_posix
def test_a_form_is_read_from_standard_input(project):
    os.mkfifo(pipe := project.root / "pipe")
    running = project.workspace.start("ingest", "shop", "pets", prepare=partial(stdin_from, pipe))
    pipe.write_bytes("### ID\r\n\r\nZoë\r\n\r\n### At\r\n\r\n2026-01-01".encode())
    running.wait().expect(0, "'Zoë' was added")


def test_a_broken_match_does_not_undo_the_record(project):
    ingest(project, "calls", id="c", at="2026-03-02").expect(0)
    project.file("data/calls/current.json").write_text("{")
    ingest(project, "pets", id=7, at="2026-01-01").expect(0, "'near' was not updated", "added")
    ingest(project, "calls", id="c", at="2026-03-02").expect(3, "corrupt")
    assert project.file("data/calls/current.json").read_text() == "{"


def test_bad_input_writes_nothing(project):
    ingest(project, "pets", at="soon").expect(2, "must be a date", "'id' is missing")
    ingest(project, "pet", id=1).expect(2, "Did you mean 'pets'?")
    assert project.files("data/*") == []


def test_a_sweep_keeps_a_typed_in_record_and_refreshes_the_matches(serve, project):
    site = serve({"/s": '<a class="pet" id="1" href="/1">Rex</a>', "/1": "<h1>Rex</h1>"})
    sweep = {
        "search_url": site.url("/s?q={term}"),
        "terms": ["a"],
        "item": {"css": "a.pet"},
        "id": {"css": "::attr(id)"},
        "detail_url": {"css": "::attr(href)"},
        "fields": {"name": {"css": "h1::text", "required": True}},
    }
    match = {"source": "roster", "feed": "calls", "feed_time": "at", "hours_before": 1e6}
    project.configure(sweeps={"roster": sweep}, matches={"any": match})
    ingest(project, "calls", id="c", at="2020-01-01").expect(0)
    ingest(project, "roster", id="9").expect(2, "'name' is missing")
    ingest(project, "roster", id="9", name="Tom").expect(0)

    project.crawl("sweep").expect(0)

    assert [r["id"] for r in project.json("data/roster/current.json")["records"]] == ["1", "9"]
    assert [r["id"] for r in project.json("outputs/matches/any.json")["records"]] == ["1", "9"]
