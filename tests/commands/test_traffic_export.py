"""`tiercrawl search-console FILE`, between real crawls."""

import shutil
from datetime import timedelta
from types import SimpleNamespace

from crawler.clock import now, timestamp
from crawler.config.project import load_project
from crawler.operations.status import due_by
from tests.support.cli import read_lines
from tests.support.pages import links, page, product


def test_an_export_ranks_the_reports_at_once_and_its_pages_are_watched(serve, workspace, tmp_path):
    routes = {"/p/1": page(product(without=["name"])), "/unlinked": page(product())}
    site = serve({"/": page(body=links("/p/1", "/dead")), **routes})
    project, export = workspace.project(site), tmp_path / "Pages.csv"
    project.crawl("site").expect(0)

    clicks = {"/dead": 7456, "/unlinked": 80, "/cart?add-to-cart=1": 50}
    export.write_text("".join(f"{site.url(p)},{n},9000,9%,2\n" for p, n in clicks.items()))
    site.visits = []
    first = "Fix first: One of the most clicked pages is gone"
    said = first, "This page had 7,456 clicks", "2 URLs with 130 clicks", "1,000 pages"
    project.command("search-console", str(export)).expect(0, *said)
    assert not site.visits
    findings = read_lines(max(project.files("outputs/reports/????-??-??-schema-findings.jsonl")))
    assert {f["url"]: f["clicks"] for f in findings if f["clicks"] is not None} == {
        site.url("/dead"): 7456
    }

    export.write_text("https://other.example/,5,50,10%,1")
    project.command("search-console", str(export)).expect(2, "the stored traffic was kept")

    project.crawl("site", fail_on="regression").expect(0)
    del site.routes["/unlinked"]
    project.crawl("site", fail_on="regression").expect(4, "most clicked", "with 80 clicks")
    assert not [visit for visit in site.visits if "cart" in visit.path]


def test_an_import_keeps_the_crawls_caveats_and_the_workbook_and_outlives_the_state(
    serve, workspace, tmp_path
):
    site = serve({"/": page(body=links("/p/1", "/p/2")), "/p/1": page(product()), "/p/2": page()})
    project, export = workspace.project(site), tmp_path / "Pages.csv"
    project.crawl("site", max_pages=2).expect(0, "Stopped at max_pages")
    site.routes.clear()
    project.crawl("site").expect(3)

    project.configure(approval="manual", audit={"fail_on": "warning"})
    export.write_text(f"{site.url('/p/1')},80,9000,9%,2")
    saved = project.workbook.stat().st_mtime_ns
    assert "exit 4" not in project.command("search-console", str(export)).expect(0).err
    assert project.workbook.stat().st_mtime_ns == saved
    report = max(project.files("outputs/reports/????-??-??-schema-audit.md")).read_text("utf-8")
    for said in ("Stopped at max_pages", "failed. The last good one was", "had 80 clicks"):
        assert said in report

    shutil.rmtree(project.root / "_state")
    project.configure(approval="report-only", audit={"fail_on": "off"})
    project.command("audit").expect(0)
    assert project.sql("SELECT SUM(clicks) FROM mart_pages") == [(80,)]


def test_weekly_imports_that_stop_make_no_source_stale(serve, workspace, monkeypatch):
    workspace.project(serve({}))
    monkeypatch.chdir(workspace.root)
    times = (timestamp(now() - timedelta(weeks=n)) for n in (9, 8, 7, 6))
    runs = [SimpleNamespace(started_at=at, finished_at=at, spider="audit") for at in times]
    assert due_by(load_project("shop"), "site", runs, now()) < now()
    assert due_by(load_project("shop"), "audit", runs, now()) is None
