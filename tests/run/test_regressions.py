import json
import shutil
from xml.etree.ElementTree import parse

import pytest

from crawler.demo.server import Reply
from tests.support.cli import read_lines
from tests.support.outputs import validate_outputs
from tests.support.pages import page, product
from tests.support.wordpress import FOLDER, deploy, needs_wordpress

GOOD, NO_IMAGE = page(product()), page(product(without=["image"]))
NOINDEX = Reply(GOOD, headers={"X-Robots-Tag": "noindex"})


def findings(project):
    return read_lines(project.file("outputs/reports/*-schema-findings.jsonl"))


def regressed(project):
    return {(f["code"], f["url"].rpartition("/")[2]) for f in findings(project) if f["regression"]}


def last_audit(project, columns):
    return project.sql(f"SELECT {columns} FROM mart_audit_history ORDER BY audit")[-1]


@needs_wordpress
def test_a_bad_deploy_of_a_real_shop_is_named_and_nothing_is_fixed(serve, workspace):
    deploy(site := serve({}), "before")
    project = workspace.project(site, profiles=["e-commerce"])
    project.crawl("site").expect(0)
    rows = project.sheet()
    project.crawl("site", fail_on="regression").expect(0, "0 new, 0 fixed")
    before = json.loads(last_audit(project, "eligibility")[0])

    deploy(site, "after")
    project.crawl("site", fail_on="regression").expect(4, "open on 12 pages", " 0 fixed")
    faults = json.loads((FOLDER / "index.json").read_bytes())["after"]
    codes = [
        ("markup_lost", "Product block dropped"),
        ("eligibility_lost", "Product block dropped"),
        ("soft_404", "soft 404"),
        ("became_noindex", "became noindex"),
        ("canonical_changed", "canonical names the staging host"),
        ("merchant_m7", "marked-up price is not on the page"),
        ("merchant_m7", "marked-up price is the struck-out one"),
        ("not_visible", "marked out of stock, but can be bought"),
    ]
    put_in = {(code, path.split("/")[2]) for code, fault in codes for path in faults[fault]}
    assert regressed(project) == put_in
    assert {f["severity"] for f in findings(project) if f["regression"]} == {"error"}
    now = json.loads(last_audit(project, "eligibility")[0])
    assert {n: f["pages"] for n, f in now.items()} == {n: f["pages"] for n, f in before.items()}
    assert project.report("schema-audit.md").split("\n\n")[1] == "## Regressions"
    sections = project.report("schema-audit.html").split('<section id="')[1:3]
    assert [section.partition('"')[0] for section in sections] == ["summary", "regressions"]

    deploy(site, "before")
    project.crawl("site", fail_on="regression").expect(0, " 0 new")
    assert project.sheet() == rows

    deploy(site, "noindex")
    project.crawl("site", fail_on="error").expect(4, "became noindex", " 0 fixed")
    assert set(rows) < set(project.sheet())
    project.command("notify").expect(0, "1 new incident", "noindex (38 pages across the site)")


@pytest.mark.long
def test_a_regression_stays_open_until_it_is_accepted(serve, workspace):
    site = serve({"/p/1": NO_IMAGE, "/p/2": GOOD, "/p/3": GOOD})
    project = workspace.project(site, urls=list(site.routes), audit={"fail_on": "regression"})
    project.crawl("scrapling").expect(0, "compared nothing", "scan NEW --against LIVE")
    rows = project.sheet()
    site.routes |= {"/p/1": page(), "/p/2": NOINDEX}
    project.crawl("scrapling", junit="junit.xml").expect(4, "lost its Product", " 0 fixed")
    cases = parse(workspace.root / "junit.xml").iter("testcase")
    assert [case.find("failure") is not None for case in cases] == [True, True, False]
    assert set(rows) < set(project.sheet())
    lost, new = regressed(project), last_audit(project, "new")

    project.command("audit").expect(4)
    assert last_audit(project, "new") == new
    site.routes["/p/1"] = Reply("", 500)
    project.crawl("scrapling").expect(4, "open on 2 pages")
    shutil.rmtree(project.root / "_state")
    project.command("audit").expect(4, "open on 2 pages")
    assert regressed(project) == lost | {("became_unavailable", "1")}
    project.command("status", "--check").expect(4, "became noindex", "/p/2")
    validate_outputs(project)

    project.command("accept", "--match", "(").expect(2, "not a regular expression")
    project.command("accept", "--match", "/p/2").expect(0, "Still open: those of 1 page")
    assert project.sql("SELECT url FROM mart_findings WHERE code = 'became_noindex'") == []
    project.command("accept").expect(0, "lost its Product")
    project.command("status", "--check").expect(0)
    project.command("audit").expect(0, "0 new, 0 fixed")
    assert regressed(project) == set()


def test_a_page_that_moved_is_compared_with_its_old_address(serve, workspace):
    site = serve({"/p/1": NO_IMAGE, "/p/2": GOOD})
    project = workspace.project(site, urls=list(site.routes))
    project.crawl("scrapling").expect(0)
    site.routes["/p/2"] = NOINDEX
    project.crawl("scrapling").expect(0)
    for old, reply in list(site.routes.items()):
        site.routes |= {f"{old}b": reply, old: Reply("", 301, headers={"Location": f"{old}b"})}
    project.crawl("scrapling", fail_on="regression").expect(4, "0 new, 0 fixed")
    assert regressed(project) == {("became_noindex", "2b")}


def test_an_offline_audit_under_other_rules_hides_nothing_from_the_next_crawl(serve, workspace):
    site = serve({"/p/1": GOOD})
    project = workspace.project(site, urls=["/p/1"])
    project.crawl("scrapling").expect(0)
    project.command("audit", "-a", "rules=baseline").expect(0, "0 new, 0 fixed")
    site.routes["/p/1"] = page(product(without=["name"]))
    project.crawl("scrapling", fail_on="regression").expect(
        4, "property name, which costs Merchant listing and Product snippet"
    )
    project.command("notify").expect(0, "1 new incident", "property name")


def test_a_gate_that_audited_nothing_fails_and_says_why(serve, workspace):
    site = serve({"/": NOINDEX})
    project = workspace.project(site, audit={"fail_on": "error"})
    project.crawl("site").expect(4, "No page was audited: 1 page marked noindex.")
    site.routes["/"] = GOOD
    project.configure(site={"target": ["/nowhere/"]})
    project.crawl("site").expect(4, "not matched by site.target")


def test_a_gate_that_audited_nothing_counts_a_dead_link_once(serve, workspace):
    home = Reply('<h1>Shop</h1><a href="/gone">Sale</a>', headers={"X-Robots-Tag": "noindex"})
    ran = workspace.project(serve({"/": home})).crawl("site", fail_on="error")
    ran.expect(4, "No page was audited: 1 page marked noindex; 1 page gone.")


def test_a_page_from_the_cache_is_reported_as_not_fetched(serve, workspace):
    project = workspace.project(serve({"/p/1": NO_IMAGE}), urls=["/p/1"])
    for expected in (("checked", True), ("not_fetched", False)):
        project.crawl("scrapling", cache="read-write").expect(0)
        assert {(f["coverage"], f["rechecked"]) for f in findings(project)} == {expected}


def test_a_broken_block_is_fixed_by_mending_it_and_not_by_removing_it(serve, workspace):
    def with_block(text):
        return page(product(), head=f'<script type="application/ld+json">{text}</script>')

    site = serve(dict.fromkeys(["/p/1", "/p/2"], with_block('{"@type": "WebSite" "name" ::')))
    project = workspace.project(site, urls=list(site.routes))
    project.crawl("scrapling").expect(0)
    mended = with_block('{"@context": "https://schema.org", "@type": "WebSite", "name": "Shop"}')
    site.routes |= {"/p/1": mended, "/p/2": GOOD}
    project.crawl("scrapling").expect(0, " 1 fixed")
