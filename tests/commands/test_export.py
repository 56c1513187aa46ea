import csv
import json
from datetime import UTC, date, datetime
from io import BytesIO
from pathlib import Path

import openpyxl
import pytest
from pyarrow import parquet
from warcio.archiveiterator import ArchiveIterator

from crawler.demo.server import Reply
from crawler.errors import BadInput, Fault
from crawler.formats import envelope
from crawler.formats.exports import tabulated, write_csv, write_parquet, write_warc
from crawler.formats.folder import Folder
from crawler.ladder.tiers import Tier
from crawler.markup.document import Document
from crawler.operations.export import _format
from tests.run.test_records import CONCEPTS
from tests.support.pages import page, product


def read_csv(text):
    return list(csv.DictReader(text.removeprefix("\ufeff").splitlines(keepends=True)))


def read_warc(content):
    records = ArchiveIterator(BytesIO(content), check_digests="raise")
    return [(record, record.content_stream().read()) for record in records][1:]


def capture(tier, body=b"<p>hi", **headers):
    url, headers = "https://shop.example/é", {"content-type": "text/html"} | headers
    document = Document(url, body, "text/html", "utf-8")
    return envelope.Capture(url, tier, 200, headers, "2026-01-01T00:00:00.000000Z", (), document)


def test_tables_hold_what_the_project_published(serve, workspace):
    site = serve({"/p/1": page(product(without=["image"]), title="=1+1")})
    project = workspace.project(
        site, concepts=CONCEPTS, typed_in={"pets": {"fields": {"name": {}}}}
    )
    project.command("export", "staging").expect(2, "no staging table yet")
    project.crawl("scrapling", urls="/p/1").expect(0)
    (workspace.root / "pet.json").write_text('{"id": "A1", "name": "Zoë"}')
    project.command("ingest", "pets", "pet.json").expect(0)

    lines = project.command("export", "staging", "--format", "jsonl").expect(0).out.splitlines()
    assert [*map(json.loads, lines)] == [{"source": "scrapling"} | project.staging()[0]]
    found = read_csv(project.command("export", "findings").expect(0).out)
    reported = project.report("schema-findings.jsonl").splitlines()
    assert [row["code"] for row in found] == [json.loads(line)["code"] for line in reported] != []
    records = read_csv(project.command("export", "records").expect(0).out)
    assert [row["fields.name"] for row in records] == ["'=1+1", "Zoë"]
    concept = records[0]["source"]
    project.command("export", "records", "--source", concept, "-o", "r.xlsx").expect(0)
    heading, row = openpyxl.load_workbook(workspace.root / "r.xlsx")["records"].rows
    name = row[[cell.value for cell in heading].index("fields.name")]
    assert (name.value, name.data_type) == ("=1+1", "s")

    def exported(what, *options):
        project.command("export", what, *options, "-o", "t.parquet").expect(0)
        return parquet.read_table(workspace.root / "t.parquet")

    whole = exported("records")
    assert whole["fields.price"].to_pylist() == [49.0, None]
    assert str(whole["fields.price"].type) == "double"
    loaded, typed_in = whole["loaded_at"][0].as_py(), whole["last_seen_at"][1].as_py()
    assert exported("records", "--since", typed_in.isoformat())["id"].to_pylist() == ["A1"]
    events = exported("changes", "--since", loaded.isoformat()).to_pylist()
    assert [(e["source"], e["event"]) for e in events] == [(concept, "added"), ("pets", "added")]

    for arguments, phrase in {
        ("changes", "--since", "31/01/2026"): "Give a date or a time",
        ("records", "--source", "cats"): "Choose from",
        ("records", "--format", "xlsx"): "needs a file",
        ("inbox", "-o", "x.csv"): "as warc",
        ("findings", "-o", project.workbook): "project's own data",
    }.items():
        project.command("export", *arguments).expect(2, phrase)


def test_a_mixed_inbox_becomes_a_warc_whole_or_not_at_all(serve, workspace):
    latin = page(title="Café").encode("latin-1")
    site = serve({"/a": Reply(latin, content_type="text/html; charset=latin1"), "/b": page()})
    project = workspace.project(site)
    project.crawl("scrapling", urls="/a").expect(0)
    project.configure(inbox_compression="zstd")
    project.crawl("scrapling", urls="/b").expect(0)

    project.command("export", "inbox", "-o", "all.warc.gz").expect(0)

    written = (workspace.root / "all.warc.gz").read_bytes()
    assert [(r.rec_type, r.rec_headers["WARC-Target-URI"], b) for r, b in read_warc(written)] == [
        ("response", site.url("/a"), latin),
        ("response", site.url("/b"), page().encode()),
    ]
    part = project.file("inbox/*/*.zst")
    part.write_bytes(part.read_bytes()[:-20])
    project.command("export", "inbox", "-o", "all.warc.gz").expect(1, "is damaged")
    assert (workspace.root / "all.warc.gz").read_bytes() == written


def test_a_warc_marks_rendered_pages_and_has_true_headers():
    file, wire = BytesIO(), {"content-encoding": "gzip", "x-note": "a\r\n\r\nb"}
    write_warc(file, [capture(Tier.GET, **wire), capture(Tier.FETCH)], gzip=False)
    (plain, sent), (rendered, shown) = read_warc(file.getvalue())
    assert sent == shown == b"<p>hi"
    assert (plain.http_headers["x-note"], plain.http_headers["content-encoding"]) == ("a b", None)
    assert [(r.rec_type, r.rec_headers["Tiercrawl-Rendered"]) for r in (plain, rendered)] == [
        ("response", "false"),
        ("resource", "true"),
    ]


def test_damage_to_one_compressed_entry_spares_the_others(tmp_path):
    folder, captures = Folder(tmp_path), [capture(Tier.GET, b"<p>%d" % n) for n in range(2)]
    entries = map(envelope.to_entry, captures)
    at = envelope.write_part(
        folder, "p.json.zst", "shop-2026-01-01-abcd", "shop", Tier.GET, entries
    )
    content = bytearray((tmp_path / "p.json.zst").read_bytes())
    content[at[0].offset + at[0].length // 2] ^= 0xFF
    (tmp_path / "p.json.zst").write_bytes(content)
    assert envelope.InboxReader(folder).capture(at[1], captures[1].outcome).document.body == b"<p>1"
    with pytest.raises(Fault, match="damaged"):
        envelope.InboxReader(folder).capture(at[0], captures[0].outcome)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+1", "@A1", "\t=1", " =1", "\r=1"])
def test_text_is_never_a_formula_in_csv_and_numbers_stay_numbers(text):
    file = BytesIO()
    with tabulated([{"a": text, "b": -1}], []) as table:
        write_csv(file, table)
    assert read_csv(file.getvalue().decode()) == [{"a": f"'{text}", "b": "-1"}]


def test_a_table_is_not_written_under_a_name_that_promises_another_format():
    with pytest.raises(BadInput, match="add --format"):
        _format("records", None, Path("records.json"))
    assert _format("records", "jsonl", Path("records.json")) == "jsonl"
    assert _format("records", None, Path("records")) == "csv"


@pytest.mark.parametrize(
    ("declared", "values", "kind", "read"),
    [
        ("float", [1, None], "double", [1.0, None]),
        ("float", [None], "double", [None]),
        ("date", [], "date32[day]", []),
        ("date", ["2026-01-31"], "date32[day]", [date(2026, 1, 31)]),
        (
            "timestamp",
            ["2026-01-31T00:00:00Z"],
            "timestamp[us, tz=UTC]",
            [datetime(2026, 1, 31, tzinfo=UTC)],
        ),
        ("texts", [[], ["a"]], "list<element: string>", [[], ["a"]]),
        ("float", [1.5, "on request"], "string", ["1.5", "on request"]),
        (None, [False], "bool", [False]),
        (None, [1, 2], "int64", [1, 2]),
        (None, [1, 2.5], "double", [1.0, 2.5]),
        (None, [2**63], "string", [str(2**63)]),
        (None, [True, 1, {"a": [1]}], "string", ["true", "1", '{"a":[1]}']),
    ],
)
def test_a_parquet_column_has_its_type_unless_that_would_lose_a_value(declared, values, kind, read):
    file, rows = BytesIO(), ({"fields": {"f": value}} for value in values)
    write_parquet(file, rows, ["fields.f"], {"fields.f": declared} if declared else {})
    column = parquet.read_table(file)["fields.f"]
    assert (str(column.type), column.to_pylist()) == (kind, read)
