"""Every output gives the same figure for the same thing."""

import json
import re
from collections import Counter

import pytest
from openpyxl import load_workbook
from parsel import Selector

from crawler.demo.server import Reply
from crawler.mcp_server.audits import audit_summary, compare
from crawler.wording import counted
from tests.support.cli import read_lines
from tests.support.pages import links, page, product
from tests.support.wordpress import deploy, needs_wordpress

NOINDEX = {"X-Robots-Tag": "noindex"}


def latest(project, ending):
    return max(project.files(f"outputs/reports/*-schema-{ending}"))


def assert_all_agree(project, ran):
    """Hold every output to the SQL views, and return the statuses of the pages."""
    *_, (audited, errors, warnings, infos, new, fixed) = project.sql(
        "SELECT pages, errors, warnings, infos, new, fixed FROM mart_audit_history ORDER BY audit"
    )
    found = project.sql("SELECT url, severity, incident FROM mart_findings")
    pages = project.sql("SELECT status, eligibility FROM mart_pages")
    severities = Counter(error=errors, warning=warnings, info=infos)
    incidents = {incident for _, _, incident in found if incident}
    regressed = len({url for url, _, incident in found if incident})
    verdicts = Counter(pair for _, of in pages if of for pair in json.loads(of).items())
    eligible = {name: (verdicts[name, True], verdicts[name, False]) for name, _ in verdicts}
    assert Counter(severity for _, severity, _ in found) == severities
    assert sum(of is not None for _, of in pages) == audited

    lines = read_lines(latest(project, "findings.jsonl"))
    assert Counter(line["severity"] for line in lines) == severities
    assert sum(line["new"] for line in lines) == new
    assert len({line["url"] for line in lines if line["regression"]}) == regressed
    book = load_workbook(latest(project, "findings.xlsx"))
    rows = [book[name].max_row - 1 for name in ("findings", "pages", "fixed")]
    assert rows == [len(found), len(pages), fixed]

    html = Selector(latest(project, "audit.html").read_text("utf-8"))
    markdown = latest(project, "audit.md").read_text("utf-8")
    data = json.loads(html.css("#data::text").get())
    issues = [issue for issue in data["issues"] if "open" in issue["siteStates"] or issue["open"]]
    for text in (ran.out + ran.err, markdown, html.css("#summary").xpath("string()").get()):
        assert f"{len(pages)} pages: {audited} audited" in text
        assert (
            f"Findings: {counted(errors, 'error')}, {counted(warnings, 'warning')}, {infos} for "
            f"information, grouped into {counted(len(issues), 'issue')}. "
            f"Since the last audit: {new} new, {fixed} fixed"
        ) in text
    assert html.css(".figure b::text").getall()[:3] == [*map(str, (regressed, errors, warnings))]
    assert html.css("#trend figure b::text").get() == str(errors)
    assert {incident["id"] for incident in data["incidents"]} == incidents
    assert len(re.findall(r"^- \*\*", markdown, re.MULTILINE)) == len(incidents)
    markups = (data["markup"]["values"][number] for number in data["markup"]["of"])
    assert Counter(tuple(pair) for of in markups if of for pair in of[2]) == verdicts
    assert sum(template["pages"] for template in data["templates"]) == audited
    assert len(data["features"]) == len(eligible)
    for feature in data["features"]:
        yes, no = eligible[feature["name"]]
        assert (feature["eligible"], feature["pages"]) == (yes, yes + no)
        assert f"| {feature['title']} | {yes} | {no} |" in markdown

    (status,) = json.loads(project.command("status", "--json").out)["projects"]
    assert {each["incident"] for each in status["regressions"]} == incidents
    agent = audit_summary(project.slug)
    assert (agent["pages_audited"], agent["pages_regressed"]) == (audited, regressed)
    assert {each["id"] for each in agent["incidents"]} == incidents
    assert [*agent["findings"].values()][:5] == [errors, warnings, infos, new, fixed]
    assert sum(agent["issues"][severity] for severity in severities) == len(issues)
    assert {name: tuple(n.values()) for name, n in agent["eligible_pages"].items()} == eligible
    facts = (data["facts"]["values"][number] for number in data["facts"]["of"])
    assert agent["coverage"]["pages"] == Counter(coverage for coverage, *_ in facts)
    assert compare(project.slug)["fails"] is bool(incidents)
    return Counter(status for status, _ in pages)


def test_the_figures_agree_through_a_bad_deploy_and_its_repair(serve, workspace, monkeypatch):
    monkeypatch.setenv("TIERCRAWL_WORKSPACE", str(workspace.root))
    products = dict.fromkeys(["/p/a", "/p/b", "/p/c", "/p/d"], page(product()))
    good = products | {"/": page(body=links(*products))}
    site = serve(dict(good))
    project = workspace.project(site)
    project.crawl("site").expect(0)

    site.routes |= {
        "/": page(body=links(*products, "/missing", "/refused", "/old")),
        "/p/a": page(),
        "/p/b": Reply(page(product()), headers=NOINDEX),
        "/p/c": Reply("", 403),
        "/refused": Reply("", 403),
        "/old": Reply("", 301, headers={"Location": "/p/d"}),
    }
    ran = project.crawl("site", fail_on="regression", max_tier="get")
    ran.expect(4, "regressions are open on 3 pages", "1 marked noindex (1 still counted as")
    assert (ran.out + ran.err).count("The page became noindex") == 1
    assert_all_agree(project, ran)
    assert "| Pages under /p/ | 4 | 3 | 1 |" in latest(project, "audit.md").read_text("utf-8")

    site.routes |= good
    ran = project.crawl("site", fail_on="regression")
    assert assert_all_agree(project, ran) == {"audited": 5}
    assert "orphaned" not in (ran.out + ran.err).lower()


@needs_wordpress
@pytest.mark.long
def test_the_figures_agree_on_the_wordpress_shop(serve, workspace, monkeypatch):
    monkeypatch.setenv("TIERCRAWL_WORKSPACE", str(workspace.root))
    deploy(site := serve({}), "before")
    project = workspace.project(site, profiles=["e-commerce"])
    project.crawl("site").expect(0)
    for state in ("after", "before"):
        deploy(site, state)
        statuses = assert_all_agree(project, project.crawl("site", fail_on="regression"))
        assert not statuses["orphaned"]
