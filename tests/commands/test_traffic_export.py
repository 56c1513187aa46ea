"""`tiercrawl search-console FILE`, between real crawls."""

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
