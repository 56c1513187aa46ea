import shutil

import openpyxl
import pytest

from crawler.demo.server import Reply
from crawler.monitor.storage import SiteState
from tests.support.cli import read_lines
from tests.support.nights import lacking, nights_in
from tests.support.outputs import validate_outputs
from tests.support.pages import page, product

BAD, GOOD = page(product(without=["image"])), page(product())
PATHS = ["/p/1", "/p/2", "/p/3", "/p/4"]


@pytest.fixture
def shop(serve, workspace):
    """Four products that each lack an image, audited once."""
    site = serve(dict.fromkeys(PATHS, BAD))
    project = workspace.project(site, urls=PATHS, audit={"rules": "baseline"})
    project.crawl("scrapling").expect(0)
    return site, project


def places(project):
    return [(row[1], row[2].rpartition("/")[2]) for row in project.sheet()]


def findings(project):
    return read_lines(project.file("outputs/reports/*-schema-findings.jsonl"))


def edit(project, **cells):
    book = openpyxl.load_workbook(project.workbook)
    for cell, value in cells.items():
        book["schema"][cell] = value
    book.save(project.workbook)


def test_rechecking_some_pages_updates_them_and_keeps_the_rest(shop):
    site, project = shop
    site.routes |= {"/p/1": GOOD, "/p/2": Reply("", 500), "/p/5": GOOD}
    project.crawl("scrapling", urls="/p/1,/p/2,/p/5").expect(0, "1 fixed", "not rechecked")
    unavailable = ("TODO", "2")
    assert places(project) == [unavailable, ("TODO", "3 URLs"), ("EXISTS", "1"), ("EXISTS", "5")]

    project.crawl("scrapling", urls="/p/5", sheet="replace").expect(0)
    assert places(project) == [("EXISTS", "5")]
    project.command("audit").expect(0)
    assert places(project) == [("EXISTS", "5")]


def test_a_page_found_gone_by_a_halted_run_leaves_at_the_next_write(shop):
    site, project = shop
    del site.routes["/p/1"]
    project.crawl("scrapling", urls="/p/1").expect(3)
    assert places(project) == [("TODO", "4 URLs")]
    project.crawl("scrapling", urls="/p/2").expect(0)
    assert places(project) == [("TODO", "3 URLs")]


def test_a_persons_status_notes_and_rows_survive(shop):
    site, project = shop
    edit(project, B4="DEFERRED", F4="ask Ana", A5="Event", B5="TODO", C5="later", E5="my own")
    site.routes["/p/1"] = GOOD
    project.crawl("scrapling").expect(0)
    assert places(project) == [("TODO", "later"), ("EXISTS", "1"), ("DEFERRED", "3 URLs")]
    assert openpyxl.load_workbook(project.workbook)["schema"]["F6"].value == "ask Ana"


def test_the_inbox_alone_rebuilds_the_audit(shop):
    site, project = shop
    site.routes |= {"/p/1": GOOD, "/p/2": Reply("", 500), "/p/3": Reply("", 410), "/p/5": GOOD}
    project.crawl("scrapling", urls="/p/1,/p/2,/p/3,/p/5").expect(0)
    sheet, visits = project.sheet(), len(site.visits)
    before = [(line["url"], line["message"]) for line in findings(project)]
    shutil.rmtree(project.root / "_state")

    project.command("audit").expect(0, "master.xlsx")

    assert project.sheet() == sheet
    assert [(line["url"], line["message"]) for line in findings(project)] == before
    assert len(site.visits) == visits
    validate_outputs(project)


def test_a_site_in_maintenance_with_status_200_does_not_empty_the_sheet(shop):
    site, project = shop
    before = project.sheet()
    site.routes |= dict.fromkeys(PATHS, "<title>Under maintenance</title><p>Back by noon.</p>")
    project.crawl("scrapling").expect(3, "lacks the content", "announces an outage")
    assert project.sheet() == before

    project.configure(ladder={"require": [{"match": "/p/", "css": "p"}]})
    project.crawl("scrapling").expect(0, "4 of 4 URLs seen")


def test_fail_on_counts_only_the_pages_that_were_checked(shop):
    site, project = shop
    project.crawl("scrapling", fail_on="error").expect(4, "fail_on=error", "/p/3: Product lacks")
    site.routes["/p/1"] = GOOD
    project.crawl("scrapling", urls="/p/1", fail_on="error").expect(0)
    project.crawl("scrapling", urls="/p/1", fail_on="warning").expect(4)


def test_report_only_leaves_the_workbook_alone(shop):
    site, project = shop
    before = project.workbook.read_bytes()
    site.routes["/p/1"] = GOOD
    project.crawl("scrapling", approval="report-only").expect(0, "1 fixed")
    assert project.workbook.read_bytes() == before


def test_an_approval_publishes_but_never_over_a_newer_result(shop):
    site, project = shop
    site.routes |= {"/p/1": GOOD, "/p/2": GOOD}
    project.crawl("scrapling", approval="manual").expect(0, "would write 4 rows", "approve shop")
    assert places(project) == [("TODO", "4 URLs")]
    assert project.runs()[-1]["status"] == "awaiting_approval"
    site.routes["/p/1"] = BAD
    project.crawl("scrapling", urls="/p/1").expect(0)

    project.command("approve").expect(0)

    assert places(project) == [("TODO", "3 URLs"), ("EXISTS", "2")]
    assert len(project.staging()) == 1
    project.command("approve").expect(2, "No run")
    validate_outputs(project)


def test_a_rejected_run_stays_out_even_of_a_replay(shop):
    site, project = shop
    site.routes["/p/1"] = GOOD
    project.crawl("scrapling", approval="manual").expect(0)
    project.command("reject").expect(0)
    project.command("audit").expect(0)
    assert places(project) == [("TODO", "4 URLs")]


def test_only_an_approved_run_counts_after_the_state_is_lost(shop):
    site, project = shop
    site.routes |= dict.fromkeys(PATHS, GOOD)
    for path, decision in zip(PATHS, ("reject", "approve", None), strict=False):
        project.crawl("scrapling", urls=path, approval="manual").expect(0)
        if decision:
            project.command(decision).expect(0)
    shutil.rmtree(project.root / "_state")
    project.command("audit").expect(0)
    assert places(project) == [("TODO", "3 URLs"), ("EXISTS", PATHS[1][-1])]


def test_a_write_that_an_open_workbook_stopped_can_be_finished(shop):
    site, project = shop
    site.routes["/p/1"] = GOOD
    lock = project.root / "~$master.xlsx"
    lock.touch()
    project.crawl("scrapling").expect(3, "tiercrawl approve shop")
    lock.unlink()
    project.command("approve").expect(0, "1 fixed")
    assert places(project) == [("TODO", "3 URLs"), ("EXISTS", "1")]
    assert project.runs()[-1]["status"] == "done"


def test_without_reports_a_run_writes_the_sheet_and_the_totals(tmp_path, monkeypatch):
    with nights_in(tmp_path, monkeypatch) as nights:
        written = nights.publish({"/a": lacking("image"), "/b": lacking("name")})
        reports = {*(nights.root / "outputs" / "reports").iterdir()}
        assert nights.publish({"/a": lacking("image")}, reports="false")["findings"].startswith(
            written["findings"]
        )
        before = nights.rows()
        nights.publish({"/b": lacking()}, reports="false")
        assert nights.rows() != before
        assert SiteState(nights.store).audits.latest().totals.fixed
        assert {*(nights.root / "outputs" / "reports").iterdir()} == reports
