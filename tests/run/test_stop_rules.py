from collections import Counter

import openpyxl
import pytest

from crawler.errors import Halt
from crawler.ladder.tiers import Tier
from crawler.run import stop_rules
from tests.support import faults
from tests.support.cli import read_lines
from tests.support.outputs import validate_outputs
from tests.support.pages import page, product


def test_exactly_half_may_fail_and_one_more_may_not():
    stop_rules.require_majority(2, ["get=http_404"] * 2)
    with pytest.raises(Halt, match=r"3 of 5 URLs.*For 2 of them, a bot .*\(challenge\)\. Ask"):
        stop_rules.require_majority(2, ["get=http_404", *["get=http_403; fetch=challenge"] * 2])


@pytest.mark.parametrize(
    ("attempts", "errors", "halts"), [(10, 10, False), (11, 6, True), (12, 6, False)]
)
def test_a_browser_is_judged_after_ten_attempts(attempts, errors, halts):
    halt = stop_rules.broken_browser(Counter({Tier.FETCH: attempts}), Counter({Tier.FETCH: errors}))
    assert (halt is not None) == halts


def failure(project):
    record = project.runs()[-1]
    reason = record["failure_reason"]
    return reason["code"], record["steps"][reason["step_index"]]["name"]


def test_a_halted_run_keeps_inbox_staging_feed_and_report_but_not_the_sheet(serve, workspace):
    project = workspace.project(serve({"/": page(product())}), urls=["/", "/x", "/y"])

    project.crawl("scrapling", "-O", "items.jsonl").expect(3, "2 of 3 URLs", "Check the URLs")

    assert failure(project) == ("too_many_durur", "tier_escalate")
    assert len(project.responses()) == 1
    assert len(project.staging()) == len(read_lines(workspace.root / "items.jsonl")) == 3
    assert "Halted" in project.report("scrapling-ops.md")
    assert not project.workbook.exists()
    assert project.sql("SELECT count(*) FROM frontier") == [(0,)]
    validate_outputs(project)


def test_strict_parse_halts_on_a_broken_block(serve, workspace):
    project = workspace.project(serve({"/": page(product(), '{"a": 1,}')}), urls=["/"])
    project.crawl("scrapling", strict_parse="true").expect(3, "block 2")
    assert failure(project) == ("invalid_json", "transform")
    assert not project.workbook.exists()


def test_an_inbox_that_cannot_be_written_halts_before_any_request(serve, workspace):
    site = serve({"/": page()})
    project = workspace.project(site, urls=["/"])
    (project.root / "inbox").touch()
    project.crawl("scrapling").expect(3, "is not writable")
    assert failure(project)[0] == "inbox_not_writable"
    assert not site.visits


def test_a_staging_row_that_breaks_its_schema_halts(serve, workspace):
    project = workspace.project(serve({"/": page(product())}), urls=["/"])
    project.crawl("scrapling", prepare=faults.misshape_staging_rows).expect(3, "staging.schema")
    assert failure(project) == ("schema_mismatch", "write_staging")
    assert project.responses()
    assert not project.files("_state/staging/*.json")
    assert not project.workbook.exists()


def test_a_browser_that_will_not_close_halts(serve, workspace):
    project = workspace.project(serve({"/": page(product())}), urls=["/"])
    project.crawl("scrapling", prepare=faults.browsers_will_not_close).expect(3, "would not close")
    assert failure(project) == ("browser_not_closed", "close_session")
    assert not project.workbook.exists()


@pytest.mark.parametrize(
    ("cell", "typed", "code"),
    [("B3", "state", "sheet_header_changed"), ("B4", "WIP", "unknown_status")],
)
def test_a_sheet_that_was_changed_is_left_alone(serve, workspace, cell, typed, code):
    project = workspace.project(serve({"/": page(product())}), urls=["/"])
    project.crawl("scrapling").expect(0)
    book = openpyxl.load_workbook(project.workbook)
    book["schema"][cell] = typed
    book.save(project.workbook)
    saved = project.workbook.read_bytes()

    project.crawl("scrapling").expect(3, typed)

    assert failure(project) == (code, "write_excel")
    assert project.workbook.read_bytes() == saved


def test_a_tier_that_ran_is_not_offered_as_the_remedy():
    with pytest.raises(Halt, match="allow the fetch tier"):
        stop_rules.require_majority(0, ["get=js_shell"])
    with pytest.raises(Halt, match="in a browser too"):
        stop_rules.require_majority(0, ["get=js_shell; fetch=js_shell"])


def test_a_browser_is_not_offered_as_the_only_remedy_for_a_wall():
    with pytest.raises(Halt, match=r"waiting room, try later.*consent or a sign-in.*`auth`"):
        stop_rules.require_majority(0, ["get=missing_content; fetch=browser_unavailable"])
    with pytest.raises(Halt, match="no browser could be started"):
        stop_rules.require_majority(0, ["get=js_shell; fetch=browser_unavailable"])
