import base64
import hashlib
import json
import subprocess
import sys

import pytest

from crawler.demo.server import Reply
from tests.support.cli import CONTACT, read_lines
from tests.support.corpus_crawl import real_pages
from tests.support.inputs import CASES, CORPUS, ROOT, case_answers, needs_corpus, read_json
from tests.support.outputs import validate, validate_outputs
from tests.support.pages import page, product
from tests.support.systems import needs_linux

PDF = b"%PDF-1.7\n\x00\xff\xfe"


def test_a_list_becomes_an_inbox_a_staging_table_a_feed_and_a_sheet(serve, workspace):
    stool = page(product())
    site = serve(
        {
            "/a": Reply(stool, headers={"Set-Cookie": "session=s3cret"}),
            "/b": page(product(without=["image"])),
            "/moved": Reply(status=301, headers={"Location": "/b"}),
            "/terms.pdf": Reply(PDF, content_type="application/pdf"),
        }
    )
    project = workspace.project(site, audit={"rules": "baseline"}, scenario="spring")
    listed = [site.url(path) for path in ("/a", "/gone", "/moved", "/a", "/terms.pdf")]

    project.crawl("scrapling", "-O", "items.jsonl", urls=",".join(listed)).expect(0, "3 of 4")

    rows = project.staging()
    assert [(row["id"], row["url"]) for row in rows] == list(enumerate(listed, 1))
    assert [row["error_message"] for row in rows] == [None, "get=http_404", None, None, None]
    assert rows[0]["content_hash"] == f"sha256:{hashlib.sha256(stool.encode()).hexdigest()}"
    assert rows[4]["content_bytes"] == len(PDF)
    assert site.hits("/a") == 1
    assert CONTACT in site.visits[-1].headers["User-Agent"]

    kept = {entry["url"]: entry for entry in project.responses()}
    assert kept[site.url("/a")]["content"] == stool
    assert kept[site.url("/moved")]["final_url"] == site.url("/b")
    assert base64.b64decode(kept[site.url("/terms.pdf")]["body_base64"]) == PDF
    assert "s3cret" not in json.dumps(kept)

    items = sorted(read_lines(workspace.root / "items.jsonl"), key=lambda item: item["id"])
    assert [{name: item[name] for name in rows[0]} for item in items] == rows
    assert [item["http_status"] for item in items] == [200, 404, 200, 200, 200]
    assert items[0]["structured_data"][0]["name"] == "Stool"
    assert "missing_required" in [finding["code"] for finding in items[2]["findings"]]
    for item in items:
        assert "content" not in item
        validate(item, "item")

    assert [row[:4] for row in project.sheet()] == [
        ("Product", "TODO", site.url("/b"), "page-level"),
        ("Product", "EXISTS", site.url("/a"), "page-level"),
    ]
    assert f"| {site.url('/gone')} | get=http_404 |" in project.report("scrapling-ops.md")
    provenance = [event for event in project.events() if event["event_kind"] == "provenance"]
    assert [(e["target_table"], e["rows_written"]) for e in provenance] == [
        ("scrapling_staging_spring", 5),
        (None, 2),
    ]
    validate_outputs(project)


def test_a_second_run_of_the_day_adds_to_the_inbox_and_repeats_no_row(serve, workspace):
    project = workspace.project(serve({"/": page(product())}), urls=["/"])
    project.crawl("scrapling").expect(0)
    sheet, first_part = project.sheet(), project.file("inbox/scrapling/*.json")
    sealed = first_part.read_bytes()

    project.crawl("scrapling", "-O", "items.jsonl", with_content="true").expect(0)

    assert project.sheet() == sheet
    assert first_part.read_bytes() == sealed
    assert first_part.with_suffix(".2.json").exists()
    first, second = project.runs()
    assert first["run_id"] in first["outputs"]["staging"]
    assert second["outputs"]["staging"].endswith("_shop.json")
    outputs = first["outputs"]
    assert all((project.root / v).exists() for k, v in outputs.items() if "count" not in k)
    assert outputs["staging_path"] == outputs["staging"]
    assert outputs["report_path"] == outputs["run_report"]
    assert json.loads(outputs["tier_counts"])["get"] == int(outputs["row_count"])
    assert read_lines(workspace.root / "items.jsonl")[0]["content"] == page(product())


def test_pages_without_markup_finish_cleanly_with_a_notice(serve, workspace):
    project = workspace.project(serve({"/": page()}), urls=["/"])
    project.crawl("scrapling").expect(0, "No readable structured data")
    assert project.runs()[0]["status"] == "done"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"urls": "/a,/b,/c", "max_urls": 2}, "-a max_urls=3"),
        ({}, "There are no URLs"),
        ({"urls_file": "nowhere.csv"}, "nowhere.csv"),
        ({"urls": "/a", "max_teir": "get"}, "Did you mean 'max_tier'?"),
        ({"urls": "/a", "project": "shpo"}, "Did you mean 'shop'?"),
    ],
)
def test_bad_input_is_refused_before_any_request(serve, workspace, arguments, said):
    site = serve()
    workspace.project(site).crawl("scrapling", **arguments).expect(2, said)
    assert not site.visits


def test_a_list_saved_by_a_spreadsheet_reads_and_its_skipped_lines_are_counted(serve, workspace):
    site = serve({"*": page()})
    project = workspace.project(site)
    table = f"Title;URL\r\nA;{site.url('/a')}\r\n\r\nB;to do\r\nC;{site.url('/c')}\r\n"
    (workspace.root / "list.csv").write_text(table, "utf-16")
    result = project.crawl("scrapling", urls_file="list.csv").expect(0)
    assert "skipped" in result.err.lower()
    assert [row["url"] for row in project.staging()] == [site.url("/a"), site.url("/c")]


def test_every_saved_page_case_gets_its_answer_through_the_spider(serve, workspace):
    cases = {f"/{name}": answer for name, answer in case_answers().items() if "urls" not in answer}
    site = serve(
        {
            path: Reply(
                (CASES / path[1:]).read_bytes(),
                content_type=answer.get("serve_content_type", "text/html"),
            )
            for path, answer in cases.items()
        }
    )
    project = workspace.project(site, urls=list(cases))
    project.crawl("scrapling", "-O", "items.jsonl").expect(0)

    items = {item["url"]: item for item in read_lines(workspace.root / "items.jsonl")}
    for path, answer in cases.items():
        codes = [finding["code"] for finding in items[path]["findings"]]
        assert codes.count("invalid_json") == answer.get("syntax_errors", 0), path
        assert codes.count("empty_block") == answer.get("empty_blocks", 0), path
        if "names" in answer:
            assert [node["name"] for node in items[path]["structured_data"]] == answer["names"]
    assert {
        path: item["error_message"] for path, item in items.items() if not item["tier_used"]
    } == {
        "/challenge-with-200.html": "get=challenge",
        "/empty-body.html": "get=empty_body",
    }
    assert project.sheet()


@needs_corpus
@needs_linux
@pytest.mark.long
def test_real_pages_lose_no_valid_block_and_none_is_taken_for_a_wall(tmp_path):
    if subprocess.run(["sh", "-c", "unshare -rn true"], capture_output=True).returncode:
        pytest.skip("these pages may be served only where `unshare -rn` cuts off the network")
    crawl = [sys.executable, "-m", "tests.support.corpus_crawl", tmp_path]
    subprocess.run(["unshare", "-rn", *crawl], cwd=ROOT, check=True)

    items = {item["url"][1:]: item for item in read_lines(tmp_path / "items.jsonl")}
    assert len(items) == len(real_pages()) == 129
    assert {item["status"] for item in items.values()} == {"ok"}
    for known in read_json(CORPUS / "recipes" / "index.json"):
        item = items[known["file"]]
        unread = [f for f in item["findings"] if f["code"] in ("invalid_json", "empty_block")]
        assert len(unread) <= known["invalid_blocks"], known["file"]
        assert len(item["structured_data"]) >= known["jsonld_blocks"] - known["invalid_blocks"]
